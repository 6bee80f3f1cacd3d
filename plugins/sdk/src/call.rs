//! A tool call, and typed access to its arguments.

use serde_json::{Map, Value};

use crate::bindings::imports::countersign::plugin::types::Call as RawCall;
use crate::{Failure, Result};

/// One tool call, and what is known about the server that would run it.
#[derive(Clone, Debug)]
pub struct Call {
    /// The tool's name as its server lists it.
    pub tool: String,
    /// The folders in which the server works: absolute, links resolved, in the order given.
    pub roots: Vec<String>,
    /// The folder that `~` stands for in the server's process.
    pub home: Option<String>,
    /// The working directory of the server's process.
    pub working_directory: String,
    arguments: Map<String, Value>,
    settings: Map<String, Value>,
    extra: Vec<(String, String)>,
    prepared: Option<Value>,
}

impl Call {
    /// A call for a native test, with no roots and no home, working in `/`. Both texts must be JSON
    /// objects.
    pub fn new(tool: &str, arguments: &str, settings: &str) -> Result<Self> {
        Ok(Self {
            tool: tool.into(),
            roots: Vec::new(),
            home: None,
            working_directory: "/".into(),
            arguments: parse_object("arguments", arguments)?,
            settings: parse_object("settings", settings)?,
            extra: Vec::new(),
            prepared: None,
        })
    }

    /// The arguments as the agent sent them.
    pub fn arguments(&self) -> Object<'_> {
        Object(&self.arguments)
    }

    /// This plugin's settings for this server, as the person trusted them.
    pub fn settings(&self) -> Object<'_> {
        Object(&self.settings)
    }

    /// For a planner: the value that this plugin's [`Preparer`](crate::Preparer) gave.
    pub fn prepared(&self) -> Option<&Value> {
        self.prepared.as_ref()
    }

    /// For a preparer or a planner: the names of the steps that ran when an identical call stopped
    /// half-way. The host leaves those out by itself.
    pub fn steps_done(&self) -> Vec<String> {
        self.words("steps-done")
    }

    /// The server's command line, with credentials masked. It is empty if the server is not a program.
    pub fn command(&self) -> Vec<String> {
        self.words("command")
    }

    /// The names of the environment variables that may be set for the server's program.
    pub fn variables(&self) -> Vec<String> {
        self.words("variables")
    }

    fn words(&self, name: &str) -> Vec<String> {
        let list = crate::extra::get(&self.extra, name).unwrap_or_default();
        Vec::<&str>::from_json(&list).unwrap_or_default().into_iter().map(Into::into).collect()
    }

    pub(crate) fn parse(raw: RawCall) -> Result<Self> {
        let RawCall { tool, arguments, settings, roots, home, working_directory, extra } = raw;
        let prepared = crate::extra::get(&extra, "prepared");
        Ok(Self {
            roots,
            home,
            working_directory,
            extra,
            prepared,
            ..Self::new(&tool, &arguments, &settings)?
        })
    }
}

/// A view of a JSON object: the arguments, the settings, or an object inside them.
///
/// `null` counts as absent. A value of the wrong type is [`Failure::Invalid`], never a default,
/// because the server might make something else of it.
#[derive(Clone, Copy, Debug)]
pub struct Object<'a>(&'a Map<String, Value>);

impl<'a> Object<'a> {
    /// The value under `name`, whatever its type.
    pub fn get(self, name: &str) -> Option<&'a Value> {
        self.0.get(name).filter(|value| !value.is_null())
    }

    /// The value under `name`, which must be there and be a `T`.
    pub fn required<T: FromJson<'a>>(self, name: &str) -> Result<T> {
        self.optional(name)?.ok_or_else(|| {
            Failure::invalid(format!("`{name}` is missing; it must be {}", T::expected()))
        })
    }

    /// The value under `name`, which must be a `T` if it is there.
    pub fn optional<T: FromJson<'a>>(self, name: &str) -> Result<Option<T>> {
        let mistyped = || Failure::invalid(format!("`{name}` must be {}", T::expected()));
        self.get(name).map(|value| T::from_json(value).ok_or_else(mistyped)).transpose()
    }

    /// The names and values that are present, sorted by name.
    pub fn entries(self) -> impl Iterator<Item = (&'a str, &'a Value)> {
        self.0.iter().filter(|(_, value)| !value.is_null()).map(|(name, value)| (&**name, value))
    }
}

impl<'a> From<&'a Map<String, Value>> for Object<'a> {
    fn from(map: &'a Map<String, Value>) -> Self {
        Self(map)
    }
}

/// A type that [`Object::required`] and [`Object::optional`] can give.
pub trait FromJson<'a>: Sized {
    /// What the value should have been, to finish the sentence "`path` must be …".
    fn expected() -> String;

    /// The value as this type, if it is one.
    fn from_json(value: &'a Value) -> Option<Self>;
}

macro_rules! from_json {
    ($type:ty, $expected:literal, $convert:expr) => {
        impl<'a> FromJson<'a> for $type {
            fn expected() -> String {
                $expected.into()
            }

            fn from_json(value: &'a Value) -> Option<Self> {
                $convert(value)
            }
        }
    };
}

from_json!(&'a str, "a string", Value::as_str);
from_json!(bool, "true or false", Value::as_bool);
from_json!(u64, "a whole number, 0 or more", Value::as_u64);
from_json!(i64, "a whole number", Value::as_i64);
from_json!(&'a Value, "a value", Some);
from_json!(Object<'a>, "an object", |value: &'a Value| value.as_object().map(Object));

impl<'a, T: FromJson<'a>> FromJson<'a> for Vec<T> {
    fn expected() -> String {
        format!("a list in which each entry is {}", T::expected())
    }

    fn from_json(value: &'a Value) -> Option<Self> {
        value.as_array()?.iter().map(T::from_json).collect()
    }
}

pub(crate) fn parse_object(what: &str, json: &str) -> Result<Map<String, Value>> {
    match serde_json::from_str(json) {
        Ok(Value::Object(map)) => Ok(map),
        Ok(_) => Err(Failure::invalid(format!("the {what} must be a JSON object"))),
        Err(error) => Err(Failure::invalid(format!("the {what} cannot be read: {error}"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(arguments: &str) -> Call {
        Call::new("tool", arguments, "{}").unwrap()
    }

    #[test]
    fn null_is_absent() {
        let call = call(r#"{"path": null}"#);
        assert_eq!(call.arguments().optional::<&str>("path"), Ok(None));
        assert_eq!(call.arguments().entries().count(), 0);
        assert_eq!(
            call.arguments().required::<&str>("path"),
            Err(Failure::invalid("`path` is missing; it must be a string"))
        );
    }

    #[test]
    fn a_wrong_type_is_invalid_and_never_a_default() {
        let call = call(r#"{"force": "true", "paths": ["a", 1]}"#);
        assert_eq!(
            call.arguments().optional::<bool>("force"),
            Err(Failure::invalid("`force` must be true or false"))
        );
        assert_eq!(
            call.arguments().required::<Vec<&str>>("paths"),
            Err(Failure::invalid("`paths` must be a list in which each entry is a string"))
        );
    }

    #[test]
    fn a_large_id_keeps_its_digits() {
        let call = call(r#"{"id": 9007199254740995}"#);
        assert_eq!(call.arguments().required("id"), Ok(9_007_199_254_740_995_u64));
    }

    #[test]
    fn arguments_must_be_an_object() {
        let failure = Call::new("tool", "[]", "{}").unwrap_err();
        assert_eq!(failure, Failure::invalid("the arguments must be a JSON object"));
    }
}
