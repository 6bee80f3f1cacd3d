//! Refuses arguments with which the server would reach something other than what they seem to name.

use countersign_plugin::{Call, Failure, Result};
use tool_table::Tool;

use crate::server::may_be_npm;

/// Arguments that the server puts into a URL as one segment.
#[rustfmt::skip]
const NAMES: &[&str] = &[
    "owner", "repo", "org", "organization", "related_owner", "related_repo", "item_owner",
    "item_repo", "user", "username", "team_slug", "gist_id", "ghsaId", "notificationID",
];

/// Arguments that it puts into a URL with their slashes.
#[rustfmt::skip]
const PATHS: &[&str] = &[
    "branch", "from_branch", "ref", "sha", "tree_sha", "tag", "resource_id", "workflow_id",
    "threadID",
];

pub(crate) fn check(call: &Call, tool: &Tool) -> Result<()> {
    for (name, value) in call.arguments().entries() {
        if !tool.takes(name) {
            lookalike(name, tool.arguments())?;
        } else if let Some(text) = value.as_str() {
            if NAMES.contains(&name) {
                url_segment(name, text)?;
            } else if PATHS.contains(&name) {
                url_path(name, text, &[".", ".."], &['?', '#'])?;
                unescaped(call, name, text)?;
            }
        }
    }
    Ok(())
}

/// Some tools match argument names in any case, by Unicode's rules, and prefer `Owner` to `owner`.
pub(crate) fn lookalike<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Result<()> {
    if !name.is_ascii() || known.into_iter().any(|known| known.eq_ignore_ascii_case(name)) {
        return Err(Failure::invalid(format!(
            "the server may take `{name}` for another argument; spell it as the tool's schema does"
        )));
    }
    Ok(())
}

pub(crate) fn url_segment(name: &str, text: &str) -> Result<()> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.[]".contains(c);
    if !text.chars().all(allowed) || matches!(text, "." | "..") {
        return Err(Failure::invalid(format!(
            "`{name}` must be one plain name, of letters, digits, `-`, `_` and `.`"
        )));
    }
    Ok(())
}

/// Not every tool escapes a path before it goes into a URL, where `..` could climb to another
/// repository, a `%` escape would read as something else, and `?` or `#` would end it early.
pub(crate) fn url_path(name: &str, text: &str, refused: &[&str], endings: &[char]) -> Result<()> {
    let is_escape = |bytes: &[u8]| matches!(bytes, [b'%', digits @ ..] if digits.iter().all(u8::is_ascii_hexdigit));
    let problem = if let Some(segment) = text.split('/').find(|segment| refused.contains(segment)) {
        format!("a `{segment}` segment")
    } else if let Some(ending) = text.chars().find(|c| endings.contains(c)) {
        format!("`{ending}`")
    } else if text.as_bytes().windows(3).any(is_escape) {
        "a `%` escape".into()
    } else {
        return Ok(());
    };
    Err(Failure::invalid(format!("`{name}` may not hold {problem}: the server puts it in a URL")))
}

/// The server from npm leaves its URLs to `fetch`, which reads `\` as `/`, and drops tabs, line breaks and
/// a space at the end.
fn unescaped(call: &Call, name: &str, text: &str) -> Result<()> {
    let is_altered = text.contains(|c: char| c == '\\' || c.is_control()) || text.ends_with(' ');
    if is_altered && may_be_npm(call)? {
        return Err(Failure::invalid(format!(
            "`{name}` may not hold a backslash or a control character, or end in a space: the server \
             puts it in a URL"
        )));
    }
    Ok(())
}

/// The names in the path of a repository's file.
pub(crate) fn file_path<'a>(call: &Call, path: &'a str) -> Result<Vec<&'a str>> {
    // The other tools escape `?` and `#`, or send the path in a body.
    let endings: &[char] = if call.tool == "create_or_update_file" { &['?', '#'] } else { &[] };
    url_path("path", path, &[".."], endings)?;
    unescaped(call, "path", path)?;
    Ok(path.split('/').filter(|name| !matches!(*name, "" | ".")).collect())
}
