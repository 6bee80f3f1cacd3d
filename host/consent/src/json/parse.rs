//! Builds a [`Json`] from text whose syntax serde_json has checked.

use std::collections::HashSet;

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use super::Json;

pub const MAX_DEPTH: usize = 128;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum JsonError {
    #[error("not valid JSON: {0}")]
    Syntax(String),
    #[error("JSON nested more than {MAX_DEPTH} levels deep")]
    TooDeep,
    #[error("the key {} appears twice in one object", crate::text::quoted(.0))]
    RepeatedKey(String),
}

impl From<serde_json::Error> for JsonError {
    fn from(error: serde_json::Error) -> Self {
        Self::Syntax(error.to_string())
    }
}

impl Json {
    pub fn parse(text: &str) -> Result<Self, JsonError> {
        document(text, MAX_DEPTH)
    }

    /// One of the host's own values as JSON.
    #[expect(clippy::expect_used, reason = "the host's types have string keys and bounded depth")]
    pub fn of(value: &impl Serialize) -> Self {
        let text = serde_json::to_string(value).expect("the value is representable as JSON");
        document(&text, 2 * MAX_DEPTH).expect("serde_json writes valid JSON")
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = Box::<RawValue>::deserialize(deserializer)?;
        Self::parse(raw.get()).map_err(serde::de::Error::custom)
    }
}

fn document(text: &str, levels: usize) -> Result<Json, JsonError> {
    serde_json::from_str::<IgnoredAny>(text)?;
    Cursor { rest: text }.value(levels)
}

struct Cursor<'a> {
    rest: &'a str,
}

impl Cursor<'_> {
    /// Consumes this token if it is next. The syntax was already checked, so commas and colons can
    /// be skipped like whitespace.
    fn take(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\n', '\r', ',', ':']);
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn value(&mut self, levels: usize) -> Result<Json, JsonError> {
        let inner = levels.checked_sub(1).ok_or(JsonError::TooDeep);
        Ok(if self.take("{") {
            self.object(inner?)?
        } else if self.take("[") {
            self.array(inner?)?
        } else if self.take("null") {
            Json::Null
        } else if self.take("true") {
            Json::Bool(true)
        } else if self.take("false") {
            Json::Bool(false)
        } else if self.rest.starts_with('"') {
            Json::String(self.string()?)
        } else {
            let end = self.rest.find(|c| !matches!(c, '0'..='9' | '-' | '+' | '.' | 'e' | 'E'));
            let (digits, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
            self.rest = rest;
            Json::Number(digits.to_owned())
        })
    }

    fn array(&mut self, levels: usize) -> Result<Json, JsonError> {
        let mut items = Vec::new();
        while !self.take("]") {
            items.push(self.value(levels)?);
        }
        Ok(Json::Array(items))
    }

    fn object(&mut self, levels: usize) -> Result<Json, JsonError> {
        let mut members = Vec::new();
        while !self.take("}") {
            members.push((self.string()?, self.value(levels)?));
        }
        let mut seen = HashSet::new();
        if let Some((key, _)) = members.iter().find(|(key, _)| !seen.insert(key)) {
            return Err(JsonError::RepeatedKey(key.clone()));
        }
        Ok(Json::Object(members))
    }

    /// Fails on an unpaired surrogate, because other parsers disagree on what it means.
    fn string(&mut self) -> Result<String, JsonError> {
        let mut stream = serde_json::Deserializer::from_str(self.rest).into_iter::<String>();
        let text = stream.next().unwrap_or_else(|| serde_json::from_str(""))?;
        self.rest = &self.rest[stream.byte_offset()..];
        Ok(text)
    }
}
