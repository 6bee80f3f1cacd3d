//! Guards the Drive, Gmail and Calendar tools of PyPI's `workspace-mcp`.

mod aliases;
mod audience;
mod calendar;
mod drive;
mod gmail;
mod upload;

use std::borrow::Cow;

use countersign_plugin::{Call, Categorizer, Effect, Field, Item, KnownTool, Object, Operand};
use countersign_plugin::{Outline, Resolver, Resource, Result, export};
use tool_table::Place::{Found, Nowhere};
use tool_table::{Table, Tool, is_given, plain, tool, update};

const SIGN_IN: Tool =
    tool("start_google_auth", "user_google_email service_name", &[update(Nowhere)])
        .says("Start signing the server in to a Google account");

#[rustfmt::skip]
const TABLE: Table = Table {
    tools: &[drive::TOOLS, gmail::TOOLS, calendar::TOOLS, &[SIGN_IN]],
    fallback: Found(named_file),
    fields: &[
        ("To", "to"), ("Cc", "cc"), ("Bcc", "bcc"), ("Guests", "attendees"),
        ("New owner", "new_owner_email"), ("Share with", "share_with"),
        ("Share with", "recipients"), ("Audience", "share_type"), ("Role", "role"),
        ("Link sharing", "link_sharing"), ("Action", "action"), ("Filter does", "filter_action"),
        ("Filter matches", "criteria"), ("Into folders", "add_parents"),
        ("Out of folders", "remove_parents"), ("Binned", "trashed"),
        ("Editors may share", "writers_can_share"), ("Add labels", "add_label_ids"),
        ("Remove labels", "remove_label_ids"), ("Upload", "file_path"), ("Upload", "file_url"),
        ("Upload", "fileUrl"), ("Forwards", "forward_message_id"), ("From", "from_email"),
        ("Subject", "subject"), ("Title", "summary"), ("Starts", "start_time"),
        ("Ends", "end_time"), ("Answer", "response"), ("Name", "file_name"),
        ("Name", "folder_name"), ("Name", "new_name"), ("Name", "name"), ("Query", "query"),
    ],
};

struct Workspace;

export!(Workspace: Categorizer, Resolver);

impl Categorizer for Workspace {
    fn tools(_settings: Object) -> Result<Vec<KnownTool>> {
        Ok(TABLE.known())
    }

    fn categorize(sent: &Call, _earlier: &[Effect]) -> Result<Vec<Effect>> {
        let call = as_the_server_reads(sent)?;
        if gmail::composes(&call) {
            gmail::check_headers(&call)?;
        }
        Ok(upload::name_arguments(sent, TABLE.effects(&call)?))
    }
}

impl Resolver for Workspace {
    fn resolve(call: &Call, operand: Operand) -> Result<Resource> {
        let Operand::Item(mut segments) = operand else {
            return Resource::from_operand(operand, |typed| upload::locate(call, typed));
        };
        let call = as_the_server_reads(call)?;
        let address: Option<&str> = call.arguments().optional("user_google_email")?;
        let account = address
            .map(|address| address.trim().to_lowercase())
            .filter(|address| !address.is_empty());
        // A calendar's id is an address, and the account's own is another name for `primary`.
        if let [service, id, ..] = segments.as_mut_slice()
            && service == "calendar"
        {
            *id = id.to_lowercase();
            if account.as_ref() == Some(id) {
                *id = "primary".into();
            }
        }
        Ok(Resource::Item(Item { account, segments }))
    }

    fn preview(call: &Call) -> Result<Outline> {
        let call = as_the_server_reads(call)?;
        let mut outline = TABLE.outline(&call);
        if call.tool == "copy_drive_file" && drive::copies_beside_source(&call)? {
            outline = outline.field("Lands in", "the source's own folder, which may be shared");
        }
        if gmail::composes(&call) {
            if let Some(value) = implied_recipients(call.arguments()) {
                outline.fields.insert(0, Field { label: "Also to".into(), value: value.into() });
            }
            for attachment in gmail::attachment_list(&call).unwrap_or_default() {
                let source =
                    ["url", "path", "filename"].into_iter().find_map(|name| attachment.get(name));
                outline = outline.field("Attachment", source.map_or("unnamed".into(), plain));
            }
        }
        Ok(outline)
    }
}

/// The Drive file that a call names, if it names one.
fn named_file(call: &Call) -> Result<Vec<Operand>> {
    let id = call.arguments().optional("file_id")?.filter(|id: &&str| !id.is_empty());
    Ok(vec![id.map_or(Operand::None, |id| Operand::item(["drive", id]))])
}

fn as_the_server_reads(call: &Call) -> Result<Cow<'_, Call>> {
    TABLE.find(call).map_or(Ok(Cow::Borrowed(call)), |tool| aliases::renamed(call, tool))
}

/// Recipients that the server takes from the thread, and the arguments do not show.
fn implied_recipients(arguments: Object) -> Option<&'static str> {
    if arguments.get("reply_all").is_some_and(|value| value != false) {
        Some("everyone on the message that this answers")
    } else if is_given(arguments, "thread_id") && !is_given(arguments, "to") {
        Some("the sender of the message that this answers")
    } else {
        None
    }
}
