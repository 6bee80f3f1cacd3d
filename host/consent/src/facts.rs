//! Facts: what a plugin tells policy about an effect beyond its resource, such as a mail's recipient.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// The value of a fact that cannot be known before the call runs.
pub const UNKNOWN: &str = "?";

/// The fact that says whom a share reaches.
pub const RECIPIENT: &str = "to";

/// Facts are kept in the audit log, which must stay small and hold no content.
pub const MAX_FACTS: usize = 32;
pub const MAX_NAME_BYTES: usize = 64;
pub const MAX_VALUE_BYTES: usize = 512;

/// Names and their values, in the order of the names. A value may be the agent's own text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Facts(BTreeMap<String, String>);

impl Facts {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn insert(&mut self, name: &str, value: &str) {
        self.0.insert(name.to_owned(), value.to_owned());
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> + Clone {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// The names of the facts whose values cannot be known before the call runs.
    pub fn unknown(&self) -> impl Iterator<Item = &str> {
        self.iter().filter(|(_, value)| *value == UNKNOWN).map(|(name, _)| name)
    }

    /// The facts of both, unless they give one name two values.
    pub fn merged(&self, other: &Self) -> Option<Self> {
        let agrees = |(name, value)| self.get(name).is_none_or(|own| own == value);
        other
            .iter()
            .all(agrees)
            .then(|| self.0.clone().into_iter().chain(other.0.clone()).collect())
    }
}

impl FromIterator<(String, String)> for Facts {
    fn from_iter<T: IntoIterator<Item = (String, String)>>(pairs: T) -> Self {
        Self(pairs.into_iter().collect())
    }
}

/// `[branch=main, to=ana@example.com]`. It is not yet escaped for a screen.
impl fmt::Display for Facts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs =
            self.iter().map(|(name, value)| format!("{}={}", spelled(name), spelled(value)));
        write!(f, "[{}]", pairs.collect::<Vec<_>>().join(", "))
    }
}

/// A name or a value, in quotes if it could otherwise pass for several facts or for none.
pub fn spelled(text: &str) -> String {
    let is_plain = !text.is_empty() && text.trim() == text && !text.contains([',', '[', ']', '"']);
    if is_plain { text.to_owned() } else { serde_json::Value::from(text).to_string() }
}
