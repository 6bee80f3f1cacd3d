//! Reading one line of a server's output. Only the JSON-RPC envelope is parsed, and a sound message is
//! passed on unchanged.
//!
//! A client drops a message that it cannot parse, and its call then waits for ever. So a message is
//! either made readable here, or turned into a named error for the call that it belongs to.

use std::borrow::Cow;

use countersign_consent::text::quoted;
use countersign_consent::{Json, Reason, Refusal, Reply, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

#[derive(Debug)]
pub(crate) enum ServerMessage {
    Request {
        id: Json,
        method: String,
    },
    Notification {
        method: String,
    },
    Reply {
        id: Json,
        reply: Result<Reply>,
    },
    /// A reply that is so damaged that its id is lost.
    ReplyWithoutId,
    /// Anything else, such as a banner or a log line.
    Noise,
}

#[derive(Deserialize)]
pub(crate) struct Envelope<'a> {
    jsonrpc: Option<IgnoredAny>,
    pub(crate) id: Option<Json>,
    pub(crate) method: Option<String>,
    #[serde(borrow, default, deserialize_with = "present")]
    pub(crate) result: Option<&'a RawValue>,
    #[serde(borrow)]
    pub(crate) error: Option<&'a RawValue>,
}

/// Distinguishes a `null` result from a missing one.
fn present<'de, D: serde::Deserializer<'de>>(value: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(value).map(Some)
}

/// Returns what the line is, and its text as it may be passed on.
pub(crate) fn read(line: &str) -> (ServerMessage, Cow<'_, str>) {
    let line = line.trim_start_matches('\u{feff}').trim();
    if !line.starts_with('{') {
        return (ServerMessage::Noise, line.into());
    }
    let may_have_surrogate = line.contains("\\ud") || line.contains("\\uD");
    if !may_have_surrogate && let Ok(envelope) = serde_json::from_str(line) {
        return (classify(envelope), line.into());
    }
    let line = repair(line);
    (serde_json::from_str(&line).map_or_else(|_| damaged(&line), classify), line.into())
}

/// The host's id in a reply. Some servers echo 7 as "7" or as 7.0.
pub(crate) fn own_id(id: &Json) -> Option<u64> {
    let (Json::Number(text) | Json::String(text)) = id else { return None };
    text.strip_suffix(".0").unwrap_or(text).parse().ok()
}

pub(crate) fn invalid_reply(what: &str) -> Refusal {
    Reason::UpstreamInvalid.because(format!("the server's reply {what}"))
}

fn classify(Envelope { jsonrpc, id, method, result, error }: Envelope) -> ServerMessage {
    match (id, method) {
        (Some(id), Some(method)) => ServerMessage::Request { id, method },
        (None, Some(method)) => ServerMessage::Notification { method },
        // A line of a JSON log can have an `id` too.
        (Some(id), None) if jsonrpc.is_some() || result.is_some() || error.is_some() => {
            let reply = reply(result.map(RawValue::get), error.map(RawValue::get));
            ServerMessage::Reply { id, reply }
        }
        (_, None) => ServerMessage::Noise,
    }
}

fn reply(result: Option<&str>, error: Option<&str>) -> Result<Reply> {
    #[derive(Deserialize)]
    #[expect(dead_code, reason = "only the types of the fields are checked")]
    struct Error {
        code: i64,
        message: String,
    }
    let is_sound =
        |error: &str| error.starts_with('{') && serde_json::from_str::<Error>(error).is_ok();
    match (result, error) {
        (None | Some("null"), Some(error)) if is_sound(error) => Ok(Reply::Error(error.into())),
        (None | Some("null"), Some(error)) => {
            Err(invalid_reply(&format!("has a malformed error: {}", quoted(error))))
        }
        (Some(_), Some(error)) => {
            Err(invalid_reply(&format!("has both a result and an error: {}", quoted(error))))
        }
        (Some(result), None) if result.starts_with('{') || result == "null" => {
            Ok(Reply::Result(result.into()))
        }
        (Some(_), None) => Err(invalid_reply("has a result that is not an object")),
        (None, None) => Err(invalid_reply("has neither a result nor an error")),
    }
}

/// Rewrites what lenient encoders write and strict parsers refuse. `NaN` and `Infinity` become `null`,
/// as in JavaScript. Half a surrogate pair becomes U+FFFD, and a raw control character is escaped.
fn repair(line: &str) -> String {
    let (mut out, mut rest, mut in_string) = (String::with_capacity(line.len()), line, false);
    let is_high = |text: &str| code_unit(text).is_some_and(|unit| (0xd800..0xdc00).contains(&unit));
    let is_low = |text: &str| code_unit(text).is_some_and(|unit| (0xdc00..0xe000).contains(&unit));
    while let Some(first) = rest.chars().next() {
        let constant =
            || ["NaN", "Infinity", "-Infinity"].into_iter().find(|c| rest.starts_with(c));
        let (length, replacement): (usize, Option<Cow<str>>) = match first {
            '"' => {
                in_string = !in_string;
                (1, None)
            }
            '\\' if is_high(rest) && is_low(&rest[6..]) => (12, None),
            '\\' if is_high(rest) || is_low(rest) => (6, Some("\\ufffd".into())),
            '\\' => (1 + rest[1..].chars().next().map_or(0, char::len_utf8), None),
            ..' ' if in_string => (1, Some(format!("\\u{:04x}", u32::from(first)).into())),
            'N' | 'I' | '-' if !in_string => {
                constant().map_or((1, None), |word| (word.len(), Some("null".into())))
            }
            other => (other.len_utf8(), None),
        };
        out += replacement.as_deref().unwrap_or(&rest[..length]);
        rest = &rest[length..];
    }
    out
}

/// The value of the `\uXXXX` escape that this text starts with.
fn code_unit(text: &str) -> Option<u16> {
    u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok()
}

/// Finds out which request a line that is not valid JSON was meant to answer.
fn damaged(line: &str) -> ServerMessage {
    let members = top_level_members(line);
    let value = |key: &str| members.iter().find(|(name, _)| *name == key).map(|(_, value)| *value);
    if value("method").is_some() || value("jsonrpc").or(value("result")).is_none() {
        return ServerMessage::Noise;
    }
    // An id at the very end of the line may have lost its last digits.
    match value("id").and_then(|rest| Json::parse(&rest[..rest.find([',', '}'])?]).ok()) {
        Some(id) => ServerMessage::Reply { id, reply: Err(invalid_reply("is not valid JSON")) },
        None => ServerMessage::ReplyWithoutId,
    }
}

/// The first few keys of the outermost object, each with all the text after its colon.
fn top_level_members(line: &str) -> Vec<(&str, &str)> {
    let (mut members, mut depth, mut string_start) = (Vec::new(), 0_usize, None);
    let mut bytes = line.bytes().enumerate();
    while members.len() < 16
        && let Some((index, byte)) = bytes.next()
    {
        match (byte, string_start) {
            (b'\\', Some(_)) => drop(bytes.next()),
            (b'"', Some(start)) => {
                let value = line[index + 1..].trim_start().strip_prefix(':').filter(|_| depth == 1);
                members.extend(value.map(|value| (&line[start..index], value)));
                string_start = None;
            }
            (b'"', None) => string_start = Some(index + 1),
            (b'{' | b'[', None) => depth += 1,
            (b'}' | b']', None) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    members
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_not_json_is_repaired() {
        let sound = r#"{"a":"NaN \"Infinity\\","b":"\ud83d\ude00 \\ud800 é","c":-1.10}"#;
        assert_eq!(repair(sound), sound);
        assert_eq!(repair("[NaN,-Infinity,Infinity,\t\"\t\"]"), "[null,null,null,\t\"\\u0009\"]");
        assert_eq!(repair(r#""\ud83d\ud83d\ude00\uDE00"#), r#""\ufffd\ud83d\ude00\ufffd"#);
    }

    #[test]
    fn a_reply_that_is_cut_anywhere_is_never_given_to_another_request() {
        let whole = r#"{"result":{"id":7,"é":"\"id\":8,\ud83d"},"jsonrpc":"2.0","id":12,"x":[1]}"#;
        let mut named = 0;
        for (end, _) in whole.char_indices() {
            match read(&whole[..end]).0 {
                ServerMessage::Reply { id, reply } => {
                    assert_eq!((id.text().as_str(), reply.is_err()), ("12", true));
                    named += 1;
                }
                ServerMessage::ReplyWithoutId | ServerMessage::Noise => {}
                other => panic!("{other:?}"),
            }
        }
        assert_eq!(named, r#""x":[1]}"#.len());
    }

    #[test]
    fn a_log_line_with_an_id_is_not_a_reply() {
        for line in [r#"{"level":30,"id":1}"#, "{'jsonrpc': '2.0', 'id': 1}", r#"sent {"id":1}"#] {
            assert!(matches!(read(line).0, ServerMessage::Noise), "{line}");
        }
    }
}
