//! Copying a file with one setting a line: INI, properties, `.env`, `.npmrc` or simple YAML.

use countersign_consent::credentials::Masked;

use super::found::Found;
use crate::profiles::format::CopyRule;
use crate::profiles::pattern::any_matches;
use crate::profiles::scrub;

/// Comments are left out, since people keep old tokens in them.
pub(super) fn copy(rule: &CopyRule, text: &str, found: &mut Found) -> String {
    let mut copy = String::new();
    // The indent of the last line that was left out. Lines indented further continue its value.
    let mut dropped_at = None;
    for line in text.replace("\r\n", "\n").replace("\\\n", "").lines() {
        let content = line.trim_start();
        let indent = &line[..line.len() - content.len()];
        let is_continuation = dropped_at.is_some_and(|dropped| indent.len() > dropped);
        if content.is_empty() || content.starts_with(['#', ';', '!']) || is_continuation {
            continue;
        }
        let clean = setting(rule, without_comment(content), found);
        dropped_at = clean.is_none().then_some(indent.len());
        copy.extend(clean.map(|clean| format!("{indent}{clean}\n")));
    }
    copy
}

fn without_comment(line: &str) -> &str {
    let start = [" #", " ;", "\t#", "\t;"].iter().filter_map(|mark| line.find(mark)).min();
    line[..start.unwrap_or(line.len())].trim_end()
}

fn setting(rule: &CopyRule, line: &str, found: &mut Found) -> Option<String> {
    let (key, value) = split(line);
    // In `.npmrc`, a registry's address and a colon may come before the name.
    let name = key.trim_end_matches([' ', '\t', '=', ':']).trim_matches(['"', '\'']);
    let name = name.rsplit([':', ' ']).next().unwrap_or_default();

    let is_kept = rule.keep.is_empty() || any_matches(&rule.keep, name);
    if !is_kept || any_matches(&rule.remove, name) {
        return None;
    }
    if any_matches(&rule.verbatim, name) {
        found.has_credential |= scrub::is_secret_name(name);
        return Some(line.to_owned());
    }
    if key.split('/').any(|part| scrub::hides(Masked::text(part))) {
        return None;
    }
    let value = scrub::value(name, value)?;
    if any_matches(&rule.names_files, name) {
        found.named_files.push(value.trim_matches(['"', '\'']).to_owned());
    }
    Some(format!("{key}{value}"))
}

/// The key with the separator after it, and the value. A line that is only a value has an empty key.
fn split(line: &str) -> (&str, &str) {
    let start = if line.starts_with("export ") { "export ".len() } else { 0 };
    let end = line[start..].find(['=', ' ', '\t']).map_or(line.len(), |length| start + length);
    let key = &line[..end];
    if key.contains("://") && !key.trim_end_matches(['"', '\'']).ends_with(':') {
        return ("", line);
    }
    let value = line[end..].trim_start();
    let value = value.strip_prefix(['=', ':']).unwrap_or(value).trim_start();
    // INI also allows `key:value`, with no space.
    match key.find(':').filter(|colon| end == line.len() && colon + 1 < end) {
        Some(colon) => line.split_at(colon + 1),
        None => line.split_at(line.len() - value.len()),
    }
}
