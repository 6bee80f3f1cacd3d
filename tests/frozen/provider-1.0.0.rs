//! The source of `provider-1.0.0.wasm`, for reading only: that component is never built again. It
//! stands for the plugins that people have compiled against WIT 1.0.0, so it plays every role and
//! calls every import. A later WIT version gets a component of its own beside this one.

use countersign_plugin::Category::{Create, Read, Update};
use countersign_plugin::http::{self, Method, Request};
use countersign_plugin::serde_json::json;
use countersign_plugin::{Call, Categorizer, Content, Declaration, Effect, Failure, KnownTool};
use countersign_plugin::{
    Object, Operand, Operation, Outline, Planner, Provider, Reader, Resolver,
};
use countersign_plugin::{Result, Source, ToolResult, WritePlan, export, file, path};

struct Frozen;

export!(Frozen: Categorizer, Resolver, Reader, Planner, Provider);

fn target(call: &Call) -> Result<String> {
    path::absolute(call, call.arguments().required("path")?)
}

impl Provider for Frozen {
    fn declare(_settings: Object) -> Result<Declaration> {
        let tool =
            |name| json!({"name": name, "description": name, "inputSchema": {"type": "object"}});
        Ok(Declaration::new("1", &["show", "fetch", "save"].map(tool)))
    }
}

impl Categorizer for Frozen {
    fn tools(_settings: Object) -> Result<Vec<KnownTool>> {
        Ok(vec![
            KnownTool::new("show", ["path"], [Read]),
            KnownTool::new("fetch", [], [Read]),
            KnownTool::new("save", ["path", "text"], [Create, Update]),
        ])
    }

    fn categorize(call: &Call, _earlier: &[Effect]) -> Result<Vec<Effect>> {
        if call.tool == "fetch" {
            return Ok(vec![Effect::read(Operand::item(["page"]))]);
        }
        let typed = Operand::path(call.arguments().required::<&str>("path")?);
        Ok(vec![match (call.tool.as_str(), path::kind(&target(call)?)) {
            ("show", _) => Effect::read(typed),
            (_, Some(path::Kind::Missing)) => Effect::create(typed),
            _ => Effect::update(typed).each_time("the frozen plugin found a file there"),
        }])
    }
}

impl Resolver for Frozen {
    fn preview(call: &Call) -> Result<Outline> {
        Ok(Outline::new("A frozen summary").field("Frozen tool", &call.tool))
    }
}

impl Reader for Frozen {
    fn observe(_call: &Call) -> Result<Source> {
        Ok(Source::new("frozen", "1"))
    }

    fn read(call: &Call) -> Result<ToolResult> {
        if call.tool == "fetch" {
            let url = "https://frozen.invalid/page".into();
            let request = Request { method: Method::Get, url, query: vec![], headers: vec![] };
            return Ok(match http::send(&request, &[]) {
                Ok(response) => ToolResult::text(&response.status.to_string()),
                Err(why) => ToolResult::error(&why),
            });
        }
        let path = target(call)?;
        let text = match file::list_folder(&path) {
            Ok(entries) => entries.into_iter().map(|entry| entry.name + "\n").collect(),
            Err(_) => {
                let bytes = file::read(&path, 0, 1024).map_err(Failure::failed)?;
                String::from_utf8_lossy(&bytes).into_owned()
            }
        };
        Ok(ToolResult::text(&text))
    }
}

impl Planner for Frozen {
    fn plan(call: &Call) -> Result<Operation> {
        let body = vec![Content::Bytes(b"frozen: ".to_vec()), Content::Argument("/text".into())];
        Ok(Operation::WriteFile(WritePlan { path: target(call)?, body }))
    }
}
