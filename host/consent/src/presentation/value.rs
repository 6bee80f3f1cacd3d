//! A call's arguments and a plugin's fields, as text to read.

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use serde::Serialize;

use super::contents::Contents;
use super::held::Held;
use super::line::{Line, Span, legible};
use super::paths::relative;
use crate::effect::Effect;
use crate::text::visible_json;
use crate::{Digest, Json};

/// Shorter words and ids are often valid base64 by chance.
const MIN_BASE64_CHARS: usize = 64;
/// Two values of this length are not the same by chance.
const MIN_DISTINCTIVE_BYTES: usize = 40;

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
        let (name, bytes, digest) = (legible(name), raw.len(), Digest::of(raw));
        Self { name, text, bytes, digest, lines, redundant: false }
    }

    pub(super) fn field(name: &str, raw: &str, held: &Held) -> Self {
        let project = held.project.as_deref().filter(|_| is_path_of_effect(raw, held));
        let text = relative(raw, project);
        Self::new(name, raw, legible(&text), text_lines(&text))
    }

    pub fn argument(name: &str, value: &Json) -> Self {
        let json = value.text();
        Self::new(name, value.as_str().unwrap_or(&json), visible_json(&json), json_lines(value))
    }
}

/// The arguments, and then whatever is sent beside them.
pub(super) fn arguments(held: &Held) -> Vec<Value> {
    let own = held.intent.arguments.members().iter().map(|(name, value)| {
        let pointer = format!("/{}", pointer_token(name));
        let redundant = is_shown_elsewhere(name, &pointer, value, held);
        Value { redundant, ..Value::argument(name, value) }
    });
    let beside = held.intent.continuation.iter().flat_map(Json::members);
    let beside = beside
        .map(|(name, value)| Value::argument(&format!("(beside the arguments) {name}"), value));
    own.chain(beside).collect()
}

fn pointer_token(name: &str) -> String {
    name.replace('~', "~0").replace('/', "~1")
}

fn is_shown_elsewhere(name: &str, pointer: &str, value: &Json, held: &Held) -> bool {
    let inner = |token: &str, value| {
        is_shown_elsewhere(name, &format!("{pointer}/{}", pointer_token(token)), value, held)
    };
    match value {
        Json::String(text) => {
            let is_field = |(label, shown): &(String, String)| {
                shown == text
                    && (label.eq_ignore_ascii_case(name) || text.len() >= MIN_DISTINCTIVE_BYTES)
            };
            held.preview.diffs.iter().flat_map(|diff| &diff.shows).any(|shown| shown == pointer)
                || held.preview.code.as_ref() == Some(text)
                || held.preview.fields.iter().any(is_field)
                || is_path_of_effect(text, held)
        }
        Json::Array(items) if !items.is_empty() => {
            items.iter().enumerate().all(|(index, item)| inner(&index.to_string(), item))
        }
        Json::Object(members) if !members.is_empty() => {
            members.iter().all(|(key, member)| inner(key, member))
        }
        _ => false,
    }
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
