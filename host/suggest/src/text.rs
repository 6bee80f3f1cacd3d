//! Entries and definitions as text. Whatever a server has said stays inside a string or a comment.

use countersign_consent::Json;
use countersign_consent::text::visible;

/// The most characters of a definition's text that go on one line.
const PIECE_CHARS: usize = 60;

/// A tool's entry as TOML, from its `[tools.NAME]` line on.
pub fn toml(tool: &str, entry: &Json) -> String {
    let mut text = format!("[tools.{}]\n", key(tool));
    for (name, member) in entry.members() {
        let written = match member {
            Json::Array(rules) if name == "also" => {
                let lines: String =
                    rules.iter().map(|rule| format!("  {},\n", value(rule))).collect();
                format!("[\n{lines}]")
            }
            _ => value(member),
        };
        text += &format!("{} = {written}\n", key(name));
    }
    text
}

/// A value as TOML, on one line.
pub fn value(json: &Json) -> String {
    match json {
        Json::String(text) => string(text),
        Json::Array(entries) => {
            format!("[{}]", entries.iter().map(value).collect::<Vec<_>>().join(", "))
        }
        Json::Object(members) => {
            let pair =
                |(name, member): &(String, Json)| format!("{} = {}", key(name), value(member));
            format!("{{ {} }}", members.iter().map(pair).collect::<Vec<_>>().join(", "))
        }
        Json::Null | Json::Bool(_) | Json::Number(_) => json.text(),
    }
}

fn key(name: &str) -> String {
    let is_bare = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    if !name.is_empty() && name.chars().all(is_bare) { name.to_owned() } else { string(name) }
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

/// A definition as an outline, for comparing with another. Keys are sorted, and lines are short so that
/// a screen cuts no change off.
pub fn outline(definition: &Json) -> String {
    let mut text = String::new();
    write_members(&mut text, definition, 0);
    text
}

fn write_members(out: &mut String, parent: &Json, indent: usize) {
    let mut members: Vec<_> = parent.members().iter().map(|(name, it)| (key(name), it)).collect();
    members.sort_by(|a, b| a.0.cmp(&b.0));
    if let Json::Array(entries) = parent {
        members.extend(entries.iter().map(|entry| ("-".to_owned(), entry)));
    }
    for (name, member) in members {
        let is_nested = |json: &Json| !json.members().is_empty();
        if is_nested(member) || matches!(member, Json::Array(list) if list.iter().any(is_nested)) {
            *out += &format!("{:indent$}{name}:\n", "");
            write_members(out, member, indent + 2);
            continue;
        }
        // Each sentence starts a line, so that a change to one leaves the others as they were.
        let (line, mut margin) = (format!("{name}: {}", member.text()), indent);
        for piece in line.split_inclusive(". ").flat_map(pieces) {
            *out += &format!("{:margin$}{piece}\n", "");
            margin = indent + 4;
        }
    }
}

fn pieces(sentence: &str) -> Vec<String> {
    let mut pieces = vec![String::new()];
    for word in sentence.split_inclusive(' ') {
        let is_long = word.chars().count() > PIECE_CHARS;
        for part in word.split_inclusive(|_| is_long) {
            match pieces.last_mut() {
                Some(last) if last.chars().count() + part.chars().count() <= PIECE_CHARS => {
                    *last += part;
                }
                _ => pieces.push(part.to_owned()),
            }
        }
    }
    pieces
}
