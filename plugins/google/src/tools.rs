//! The tools on offer. Their descriptions and arguments are in `tools.json`.

use countersign_plugin::Category::{self, Create, Delete, Read, Share, Update};
use countersign_plugin::serde_json::{self, json};
use countersign_plugin::{Failure, KnownTool, Result, Value};

use crate::settings::{Service, Settings};

const TOOLS: [(&str, &[Category]); 15] = [
    ("drive_list", &[Read]),
    ("drive_search", &[Read]),
    ("drive_get", &[Read]),
    ("drive_read", &[Read]),
    ("drive_permissions_list", &[Read]),
    ("drive_create", &[Create]),
    ("drive_update", &[Update, Delete, Create, Share]),
    ("drive_copy", &[Read, Create]),
    ("drive_upload", &[Read, Create]),
    ("drive_permissions_create", &[Share]),
    ("drive_permissions_delete", &[Share]),
    ("gmail_list", &[Read]),
    ("gmail_get", &[Read]),
    ("gmail_draft_create", &[Create]),
    ("calendar_list", &[Read]),
];

/// The MCP `Tool` objects.
pub(crate) fn definitions(settings: &Settings) -> Result<Vec<Value>> {
    let mut texts = texts()?;
    let definition = |(name, categories): (&str, &[Category])| {
        let text = &mut texts[name];
        text["properties"]["account"] = json!({
            "type": "string",
            "description": "The name that the person gave the account. By default `default`.",
        });
        json!({
            "name": name,
            "description": text["description"],
            "inputSchema": {
                "type": "object",
                "properties": text["properties"],
                "required": text["required"],
            },
            "annotations": {"readOnlyHint": categories == [Read]},
        })
    };
    Ok(offered(settings).map(definition).collect())
}

pub(crate) fn known(settings: &Settings) -> Result<Vec<KnownTool>> {
    let texts = texts()?;
    let known = |(name, categories): (&str, &[Category])| {
        let own = texts[name]["properties"].as_object().into_iter().flat_map(|all| all.keys());
        let arguments = own.map(String::as_str).chain(["account"]);
        let tool = KnownTool::new(name, arguments, categories.iter().copied());
        match name {
            "drive_permissions_create" => tool.fact(recipients::TO).fact("role"),
            "drive_update" => tool.fact(recipients::TO),
            _ => tool,
        }
    };
    Ok(offered(settings).map(known).collect())
}

fn offered(settings: &Settings) -> impl Iterator<Item = (&'static str, &'static [Category])> {
    TOOLS.into_iter().filter(|(name, categories)| {
        Service::of_tool(name).is_some_and(|service| settings.services.contains(&service))
            && (!settings.read_only || *categories == [Read])
    })
}

fn texts() -> Result<Value> {
    serde_json::from_str(include_str!("tools.json"))
        .map_err(|_| Failure::failed("the built-in tool list is damaged"))
}
