//! Values that several keys take.

use countersign_authoring::checking::json_of_toml;
use countersign_consent::Json;
use countersign_consent::time::Seconds;
use countersign_control::parse_duration;
use serde::Deserialize;
use toml::Value;

/// One text, or a list of them.
#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct Texts(pub(crate) Vec<String>);

impl TryFrom<Value> for Texts {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value {
            Value::String(one) => Ok(Self(vec![one])),
            more => more.try_into().map(Self).map_err(|_| "expected text, or a list of texts"),
        }
    }
}

/// The fragments that a key such as `result` or `prompt-lacks` looks for. An empty one is refused, because
/// it would match any text.
#[derive(Default, Deserialize, Clone)]
#[serde(try_from = "Texts")]
pub(crate) struct Parts(pub(crate) Vec<String>);

impl TryFrom<Texts> for Parts {
    type Error = &'static str;

    fn try_from(Texts(parts): Texts) -> Result<Self, Self::Error> {
        if parts.is_empty() || parts.iter().any(|part| part.trim().is_empty()) {
            return Err("anything would match empty text, so give a part of the text");
        }
        Ok(Self(parts))
    }
}

/// JSON, written as TOML or as a string. A string can also hold `null` and numbers past 64 bits.
#[derive(Clone, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct JsonValue(pub(crate) Json);

impl TryFrom<Value> for JsonValue {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match value {
            Value::String(text) => Json::parse(&text).map_err(|why| format!("not JSON: {why}")),
            other => json_of_toml(&other),
        }
        .map(Self)
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct Duration(pub(crate) Seconds);

impl TryFrom<Value> for Duration {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        const TEN_YEARS: Seconds = Seconds(10 * 365 * 24 * 3600);
        let span = parse_duration(&text_of(&value))?;
        if span.0 == 0 || span > TEN_YEARS {
            return Err("a duration is from 1s to 10 years".to_owned());
        }
        Ok(Self(span))
    }
}

/// The value of a header or a parameter, which may be written as a number or a switch.
#[derive(Clone, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct Scalar(pub(crate) String);

impl TryFrom<Value> for Scalar {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        if value.is_array() || value.is_table() {
            return Err("expected text or a number");
        }
        Ok(Self(text_of(&value)))
    }
}

fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
