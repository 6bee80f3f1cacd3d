//! Drafting a table for the `rules` plugin from a server's tool list.
//!
//! Nothing that a server says can make a call easier: each tool's category is drafted as `unknown`, and
//! the server's own words appear only in comments and in escaped strings.

use std::path::Path;

use countersign_consent::effect::Category;
use countersign_consent::text::{excerpt, visible};
use countersign_consent::{Json, Reason, Result, ensure};
use countersign_gate::{Catalog, Tool};
use countersign_ledger::StateDir;
use countersign_suggest::{Context, Suggestion, text};

const HEADING: &str = "\
# A table for Countersign's `rules` plugin, drafted from a server's tool list.
#
# Each tool starts as \"unknown\", so every call of it asks. For a tool that you understand:
#   category   read, create, update, delete, or share if it reaches other people
#   path       the argument that names a local path; or
#   item       the arguments that name anything else, widest first
#   subtree    true if it also reaches everything beneath that
# The other keys are guesses from names and schemas. What the server says is not verified.
version = 1";

const DESCRIPTION_CHARS: usize = 160;

/// Drafts the table as TOML text, with hidden characters escaped.
pub fn draft(catalog: &Catalog) -> Result<String> {
    let detail = "the server lists no tools, so there is nothing to draft. Check its command line.";
    ensure!(!catalog.tools.is_empty(), Reason::UpstreamInvalid, detail);
    let entries = catalog.tools.iter().map(entry);
    Ok(std::iter::once(HEADING.to_owned()).chain(entries).collect::<Vec<_>>().join("\n\n"))
}

/// What to do with a draft, in text that is safe to show.
pub fn how_to_use_draft(command: &[String], home: &Path) -> String {
    let folder = visible(&home.join(StateDir::TABLES).to_string_lossy());
    format!(
        "Save this table as NAME.toml in {folder}, edit it, and run `countersign trust`. Then give \
         `wrap` the option `--plugin NAME`, or add these lines to {config} and trust that:\n\n\
         [servers.NAME]\n\
         command = {command}\n\
         plugins = [\"NAME\"]\n\
         # roots = [\"/where/relative/paths/start\"]",
        config = StateDir::CONFIG,
        command = text::value(&Json::of(&command)),
    )
}

fn entry(tool: &Tool) -> String {
    let mut lines = Vec::new();
    if let Some(description) = tool.definition.get("description").and_then(Json::as_str) {
        let words = description.split_whitespace().collect::<Vec<_>>().join(" ");
        lines.push(format!("# Described as: {}", visible(&excerpt(&words, DESCRIPTION_CHARS))));
    }
    let hint = |name: &str| tool.definition.pointer(&format!("/annotations/{name}"));
    lines.extend(match hint("readOnlyHint") {
        Some(Json::Bool(true)) => Some("# The server says that it only reads.".to_owned()),
        Some(Json::Bool(false)) => Some("# The server says that it writes.".to_owned()),
        _ => None,
    });
    let mut suggestion = Suggestion::of(&tool.definition, Context::default());
    match suggestion.category {
        // The category that the author fills in should apply to the tool's path, as it does in a read.
        Category::Unknown => suggestion.category = Category::Read,
        category => lines.push(format!("# Suggested category: {category}")),
    }
    let mut entry = suggestion.entry(None);
    entry.set("category", Json::of(&Category::Unknown));
    if hint("destructiveHint") == Some(&Json::Bool(true)) {
        entry.set("each-time", "its server says that it is destructive".into());
    }
    lines.push(text::toml(&tool.name, &entry).trim_end().to_owned());
    lines.join("\n")
}
