//! A call's arguments and a plugin's fields, as text to read.

use std::fmt::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use serde::Serialize;

use super::contents::Contents;
use super::held::Held;
use super::line::{Line, Span, legible};
use super::paths::relative;
use super::redundancy;
use super::room::Room;
use crate::effect::Effect;
use crate::text::visible_json;
use crate::{Digest, Json};

/// Shorter words and ids are often valid base64 by chance.
const MIN_BASE64_CHARS: usize = 64;
/// A label repeats the keys above its part, so long keys would multiply the size of a value.
const MAX_LABEL_BYTES: usize = 200;

/// A named value, whole. A surface that shortens it says so, with the size and digest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Value {
    pub name: String,
    /// The value on one line. For an argument, this is JSON.
    pub text: String,
    /// The size and digest of the value itself, before any escaping.
    pub bytes: usize,
    pub digest: Digest,
    /// The value as it is read. There is always at least one line.
    pub lines: Vec<Line>,
    /// Whether a diff, the code, a field or an effect shows all of this argument already.
    pub redundant: bool,
}

impl Value {
    fn new(name: &str, raw: &str, text: String, lines: Vec<Line>) -> Self {
        let (name, bytes, digest) = (one_line(name), raw.len(), Digest::of(raw));
        Self { name, text, bytes, digest, lines, redundant: false }
    }

    pub(super) fn field(name: &str, raw: &str, held: &Held, room: &mut Room) -> Self {
        let project = held.project.as_deref().filter(|_| is_path_of_effect(raw, held));
        let text = relative(raw, project);
        if room.takes(&text) {
            return Self::new(name, raw, legible(&text), text_lines(&text));
        }
        let line = compact(&Json::from(&*text));
        Self::new(name, raw, line.plain(), vec![line])
    }

    pub fn argument(name: &str, value: &Json) -> Self {
        Self::argument_within(name, value, &mut Room::default())
    }

    fn argument_within(name: &str, value: &Json, room: &mut Room) -> Self {
        let json = value.text();
        let lines = if room.takes_json(value) { json_lines(value) } else { vec![compact(value)] };
        Self::new(name, value.as_str().unwrap_or(&json), visible_json(&json), lines)
    }
}

/// The arguments, and then whatever is sent beside them.
pub(super) fn arguments(held: &Held) -> Vec<Value> {
    let (mut values, mut room) = (Vec::new(), Room::default());
    let own = held.intent.arguments.members().iter().zip(redundancy::of_arguments(held));
    for ((name, value), redundant) in own {
        values.push(Value { redundant, ..Value::argument_within(name, value, &mut room) });
    }
    for (name, value) in held.intent.continuation.iter().flat_map(Json::members) {
        let name = format!("(beside the arguments) {name}");
        values.push(Value::argument_within(&name, value, &mut room));
    }
    values
}

/// The lines of a command, a script or a patch.
pub(super) fn code(text: &str) -> Vec<Line> {
    if Room::default().takes(text) { Line::split(text) } else { vec![compact(&text.into())] }
}

/// A name or a sentence that an agent can make as long as it likes.
pub(super) fn one_line(text: &str) -> String {
    if Room::default().takes(text) { legible(text) } else { compact(&text.into()).plain() }
}

/// A value with too many lines and marks, as one line of JSON. It is all ASCII, so it needs no marks.
fn compact(value: &Json) -> Line {
    let mut json = String::new();
    for c in value.text().chars() {
        match c {
            ' '..='~' => json.push(c),
            _ => c.encode_utf16(&mut [0; 2]).iter().for_each(|unit| {
                let _ = write!(json, "\\u{unit:04x}");
            }),
        }
    }
    let mut line = Line::label("as JSON");
    line.spans.push(Span::Text(json));
    line
}

fn is_path_of_effect(text: &str, held: &Held) -> bool {
    held.intent.effects.iter().filter_map(Effect::path).any(|path| path == text)
}

fn json_lines(value: &Json) -> Vec<Line> {
    match value {
        // The string "true" keeps its quotes, or it would look like the value true.
        Json::String(text) if !could_be_json(text) => text_lines(text),
        Json::Array(_) | Json::Object(_) => {
            labelled_parts(value).unwrap_or_else(|| vec![Line::of(&value.text())])
        }
        _ => vec![Line::of(&value.text())],
    }
}

fn could_be_json(text: &str) -> bool {
    text.is_empty() || (!text.contains('\n') && Json::parse(text).is_ok())
}

fn text_lines(text: &str) -> Vec<Line> {
    let label =
        decoded(text).map(|bytes| Line::label(&format!("base64: {}", Contents::of(&bytes))));
    label.into_iter().chain(Line::split(text)).collect()
}

/// The bytes that a long run of base64, or a `data:` URL, stands for.
fn decoded(text: &str) -> Option<Vec<u8>> {
    let in_url = text.strip_prefix("data:").and_then(|url| url.split_once(";base64,"));
    let digits = in_url.map_or(text, |(_, digits)| digits);
    let is_mixed = [u8::is_ascii_uppercase, u8::is_ascii_lowercase]
        .iter()
        .all(|is_of_case| digits.as_bytes().iter().any(is_of_case));
    if digits.len() < MIN_BASE64_CHARS || !is_mixed || digits.contains(' ') {
        return None;
    }
    let digits = digits.replace(['\r', '\n'], "");
    BASE64_STANDARD_NO_PAD.decode(digits.trim_end_matches('=')).ok()
}

/// A list or an object that holds a body of text, with each of its parts under a label such as
/// `‹[0].content›`. Any other reads well enough as JSON.
fn labelled_parts(value: &Json) -> Option<Vec<Line>> {
    let mut parts = Vec::new();
    collect_parts(String::new(), value, &mut parts)?;
    let is_body = |text: &str| text.contains('\n') || decoded(text).is_some();
    if !parts.iter().filter_map(|(_, part)| part.as_str()).any(is_body) {
        return None;
    }
    let mut lines = Vec::new();
    for (place, part) in parts {
        let (mut label, mut text) = (Line::label(&place), json_lines(part));
        if let [only] = &mut text[..] {
            label.spans.push(Span::Text(" ".to_owned()));
            label.spans.append(&mut only.spans);
            text.clear();
        }
        lines.push(label);
        lines.extend(text);
    }
    Some(lines)
}

/// Fails on a key that is not a simple word, because a label must not hold free text from an agent.
fn collect_parts<'a>(
    place: String,
    value: &'a Json,
    parts: &mut Vec<(String, &'a Json)>,
) -> Option<()> {
    match value {
        _ if place.len() > MAX_LABEL_BYTES => return None,
        Json::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                collect_parts(format!("{place}[{index}]"), item, parts)?;
            }
        }
        Json::Object(members) if !members.is_empty() => {
            for (key, member) in members {
                if !key.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-')) {
                    return None;
                }
                collect_parts(format!("{place}.{key}"), member, parts)?;
            }
        }
        _ if place.is_empty() => return None,
        _ => parts.push((place, value)),
    }
    Some(())
}
