//! Our JSON means what serde_json's does, survives being written, and has one canonical form.

use countersign_consent::Json;
use countersign_consent::json::JsonError;
use countersign_consent::text::visible_json;
use serde::de::IgnoredAny;
use serde_json::Value;

pub fn check(bytes: &[u8]) {
    let Ok(text) = str::from_utf8(bytes) else { return };
    let theirs = serde_json::from_str::<Value>(text);
    let ours = match Json::parse(text) {
        Ok(ours) => ours,
        Err(JsonError::Syntax(_) | JsonError::TooDeep) => return assert!(theirs.is_err()),
        Err(JsonError::RepeatedKey(_)) => {
            return assert!(serde_json::from_str::<IgnoredAny>(text).is_ok());
        }
    };
    let canonical = ours.canonical();
    match theirs {
        Ok(theirs) => {
            assert_eq!(value(&ours), theirs);
            assert_eq!(serde_json::from_str::<Value>(&canonical).unwrap(), theirs);
        }
        // We keep the digits of any number, and go one level deeper.
        Err(error) => {
            let why = error.to_string();
            assert!(why.contains("out of range") || why.contains("recursion limit"), "{why}");
        }
    }
    assert!(!ours.text().contains(['\n', '\r']));
    assert_eq!(Json::parse(&ours.text()).unwrap(), ours);
    assert_eq!(Json::parse(&visible_json(&ours.text())).unwrap(), ours);
    assert_eq!(Json::of(&ours), ours);
    assert_eq!(serde_json::from_str::<Json>(text).unwrap(), ours);
    assert_eq!(Json::parse(&canonical).unwrap().text(), canonical);
    assert_eq!(reordered(ours).canonical(), canonical);
}

pub(crate) fn value(json: &Json) -> Value {
    match json {
        Json::Null => Value::Null,
        Json::Bool(truth) => (*truth).into(),
        Json::Number(digits) => Value::Number(serde_json::from_str(digits).unwrap()),
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => items.iter().map(value).collect(),
        Json::Object(members) => members.iter().map(|(key, of)| (key.clone(), value(of))).collect(),
    }
}

fn reordered(json: Json) -> Json {
    match json {
        Json::Array(items) => Json::Array(items.into_iter().map(reordered).collect()),
        Json::Object(members) => {
            Json::Object(members.into_iter().rev().map(|(key, of)| (key, reordered(of))).collect())
        }
        plain => plain,
    }
}
