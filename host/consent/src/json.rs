//! A JSON value that every parser would read in the same way.
//!
//! Numbers keep their digits, because two different 64-bit ids could round to the same float and so
//! share a digest. Duplicate keys are refused, because parsers disagree on which one wins.
//! `serde_json::Value` does neither.

mod parse;

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

pub use parse::{JsonError, MAX_DEPTH};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Json {
    Null,
    Bool(bool),
    /// The digits as they were written.
    Number(String),
    String(String),
    Array(Vec<Json>),
    /// Members in their order of arrival, with no key twice.
    Object(Vec<(String, Json)>),
}

impl Json {
    pub const EMPTY: Self = Self::Object(Vec::new());

    /// Compact text, with members in their own order.
    pub fn text(&self) -> String {
        let mut out = String::new();
        self.write(&mut out, false);
        out
    }

    /// The form that digests are taken over: RFC 8785, except that numbers keep their digits.
    pub fn canonical(&self) -> String {
        let mut out = String::new();
        self.write(&mut out, true);
        out
    }

    fn write(&self, out: &mut String, sorted: bool) {
        match self {
            Self::Null => out.push_str("null"),
            Self::Bool(value) => out.push_str(if *value { "true" } else { "false" }),
            Self::Number(digits) => out.push_str(digits),
            Self::String(text) => write_string(out, text),
            Self::Array(items) => {
                write_list(out, ['[', ']'], items, |out, item| item.write(out, sorted));
            }
            Self::Object(members) => {
                let mut members: Vec<_> = members.iter().collect();
                if sorted {
                    members.sort_by(|a, b| a.0.encode_utf16().cmp(b.0.encode_utf16()));
                }
                write_list(out, ['{', '}'], &members, |out, (key, value)| {
                    write_string(out, key);
                    out.push(':');
                    value.write(out, sorted);
                });
            }
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    pub fn is_object(&self) -> bool {
        matches!(self, Self::Object(_))
    }

    /// An object's members. The slice is empty for any other kind of value.
    pub fn members(&self) -> &[(String, Self)] {
        if let Self::Object(members) = self { members } else { &[] }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.members().iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Self> {
        let Self::Object(members) = self else { return None };
        members.iter_mut().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// Sets a member of an object, in its old place if it had one.
    pub fn set(&mut self, key: &str, value: Self) {
        if let Some(old) = self.get_mut(key) {
            *old = value;
        } else if let Self::Object(members) = self {
            members.push((key.to_owned(), value));
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Self> {
        let Self::Object(members) = self else { return None };
        let index = members.iter().position(|(name, _)| name == key)?;
        Some(members.remove(index).1)
    }

    /// The value at a JSON Pointer (RFC 6901).
    pub fn pointer(&self, pointer: &str) -> Option<&Self> {
        let mut tokens = pointer.split('/');
        tokens.next().filter(|before_first_slash| before_first_slash.is_empty())?;
        tokens.try_fold(self, |value, token| match value {
            Self::Array(items) => items.get(token.parse::<usize>().ok()?),
            _ => value.get(&token.replace("~1", "/").replace("~0", "~")),
        })
    }

    /// As [`Json::pointer`], for changing the value.
    pub fn pointer_mut(&mut self, pointer: &str) -> Option<&mut Self> {
        let mut tokens = pointer.split('/');
        tokens.next().filter(|before_first_slash| before_first_slash.is_empty())?;
        tokens.try_fold(self, |value, token| match value {
            Self::Array(items) => items.get_mut(token.parse::<usize>().ok()?),
            _ => value.get_mut(&token.replace("~1", "/").replace("~0", "~")),
        })
    }
}

fn write_string(out: &mut String, text: &str) {
    // serde_json escapes exactly the characters that RFC 8785 does, and never fails on a `str`.
    out.extend(serde_json::to_string(text));
}

fn write_list<T>(out: &mut String, ends: [char; 2], items: &[T], each: impl Fn(&mut String, &T)) {
    out.push(ends[0]);
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            out.push(',');
        }
        each(out, item);
    }
    out.push(ends[1]);
}

impl From<&str> for Json {
    fn from(text: &str) -> Self {
        Self::String(text.to_owned())
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        RawValue::from_string(self.text()).map_err(serde::ser::Error::custom)?.serialize(serializer)
    }
}
