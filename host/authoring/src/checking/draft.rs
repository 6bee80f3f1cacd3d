//! Drafting a table for the `rules` plugin from a server's tool list.
//!
//! Nothing that a server says can make a call easier: every category is drafted as `unknown`, and
//! the server's own words appear only in comments and in escaped strings.

use std::path::Path;

use countersign_consent::text::{excerpt, visible};
use countersign_consent::{Json, Reason, Result, ensure};
use countersign_gate::{Catalog, Tool};
use countersign_ledger::StateDir;

use super::coverage::arguments_of;
use super::subject::RULES;

const HEADING: &str = "\
# A table for Countersign's `rules` plugin, drafted from a server's tool list.
#
# Each tool starts as \"unknown\", so every call of it asks. For a tool that you understand:
#   category   read, create, update, delete, or share if it reaches other people
#   path       the argument that names a local path; or
#   item       the arguments that name anything else, widest first
#   subtree    true if it also reaches everything beneath that
# `path` and `item` are guesses from the arguments' names. What the server says is not verified.
version = 1";

const DESCRIPTION_CHARS: usize = 160;
const PATH_WORDS: [&str; 10] = [
    "path",
    "paths",
    "file",
    "files",
    "filename",
    "filepath",
    "dir",
    "directory",
    "source",
    "destination",
];
const ITEM_WORDS: [&str; 10] =
    ["id", "ids", "key", "name", "names", "number", "owner", "project", "repo", "table"];

/// Drafts the table as TOML text, with hidden characters escaped.
pub fn draft(catalog: &Catalog) -> Result<String> {
    let detail = "the server lists no tools, so there is nothing to draft. Check its command line.";
    ensure!(!catalog.tools.is_empty(), Reason::UpstreamInvalid, detail);
    let entries = catalog.tools.iter().map(entry);
    Ok(std::iter::once(HEADING.to_owned()).chain(entries).collect::<Vec<_>>().join("\n\n"))
}

/// What to do with a draft, in text that is safe to show.
pub fn how_to_use_draft(command: &[String], home: &Path) -> String {
    let folder = visible(&home.to_string_lossy());
    format!(
        "Save this table as NAME.toml in {folder} and edit it. Then add these lines to {config} \
         there, and run `countersign trust`:\n\n\
         [servers.NAME]\n\
         command = {command}\n\
         plugins = [\"{RULES}\"]\n\
         # roots = [\"/where/relative/paths/start\"]\n\n\
         [servers.NAME.settings]\n\
         {RULES} = \"NAME.toml\"",
        config = StateDir::CONFIG,
        command = list(command.iter().map(String::as_str)),
    )
}

fn entry(tool: &Tool) -> String {
    let hint = |name: &str| tool.definition.pointer(&format!("/annotations/{name}")).cloned();
    let mut lines = Vec::new();
    if let Some(description) = tool.definition.get("description").and_then(Json::as_str) {
        let words = description.split_whitespace().collect::<Vec<_>>().join(" ");
        lines.push(format!("# Described as: {}", visible(&excerpt(&words, DESCRIPTION_CHARS))));
    }
    let is_bare = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    let is_bare = !tool.name.is_empty() && tool.name.chars().all(is_bare);
    lines.push(format!("[tools.{}]", if is_bare { tool.name.clone() } else { string(&tool.name) }));
    let claim = match hint("readOnlyHint") {
        Some(Json::Bool(true)) => " # The server says that it only reads.",
        Some(Json::Bool(false)) => " # The server says that it writes.",
        _ => "",
    };
    lines.push(format!("category = \"unknown\"{claim}"));
    if hint("destructiveHint") == Some(Json::Bool(true)) {
        lines.push("each-time = \"its server says that it is destructive\"".to_owned());
    }

    let (paths, items) =
        (arguments_ending_in(tool, &PATH_WORDS), arguments_ending_in(tool, &ITEM_WORDS));
    let named = match paths.split_first() {
        Some((first, further)) => {
            lines.push(format!("path = {}", string(first)));
            let also =
                |path: &&str| format!("{{ category = \"unknown\", path = {} }}", string(path));
            let also: Vec<_> = further.iter().map(also).collect();
            lines.extend((!also.is_empty()).then(|| format!("also = [{}]", also.join(", "))));
            paths
        }
        None => {
            lines.extend((!items.is_empty()).then(|| format!("item = {}", list(items.clone()))));
            items
        }
    };
    let all = arguments_of(tool).iter().map(|(name, _)| name.as_str());
    let others: Vec<_> = all.filter(|name| !named.contains(name)).collect();
    lines.extend((!others.is_empty()).then(|| format!("arguments = {}", list(others))));
    lines.join("\n")
}

/// The arguments whose last word is one of these, and whose values can be names.
fn arguments_ending_in<'a>(tool: &'a Tool, words: &[&str]) -> Vec<&'a str> {
    let fits = |(name, schema): &&(String, Json)| {
        let kind = schema.pointer("/items/type").or(schema.get("type")).and_then(Json::as_str);
        matches!(kind, Some("string" | "integer" | "number")) && words.contains(&&*last_word(name))
    };
    arguments_of(tool).iter().filter(fits).map(|(name, _)| name.as_str()).collect()
}

/// The last word of a name: `path` for `repo_path`, `repo-path` or `repoPath`.
fn last_word(name: &str) -> String {
    let last = name.rsplit(['_', '-']).next().unwrap_or(name);
    let pairs = last.char_indices().zip(last.chars().skip(1));
    let boundaries =
        pairs.filter(|((_, before), after)| before.is_lowercase() && after.is_uppercase());
    let start = boundaries.last().map_or(0, |((at, before), _)| at + before.len_utf8());
    last[start..].to_lowercase()
}

/// A TOML string with no hidden character in it. TOML libraries leave most of those as they are.
fn string(text: &str) -> String {
    let escaped = |c: char| match c.to_string() {
        plain if matches!(c, '"' | '\\') => format!("\\{plain}"),
        plain if visible(&plain) == plain => plain,
        _ => format!("\\U{:08X}", u32::from(c)),
    };
    format!("\"{}\"", text.chars().map(escaped).collect::<String>())
}

fn list<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    format!("[{}]", texts.into_iter().map(string).collect::<Vec<_>>().join(", "))
}
