//! Stateless MCP repeats parts of a request's body in HTTP headers. This builds and checks those.

use std::collections::HashMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use countersign_consent::Json;
use parking_lot::Mutex;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use super::VERSION;
use crate::message::{method_of, stated_version};

/// A header name, and the path of the tool argument that it repeats.
type Mirrored = (HeaderName, Vec<String>);

/// For each tool, the arguments that its schema marks with `x-mcp-header`.
#[derive(Default)]
pub(crate) struct MirroredHeaders(Mutex<HashMap<String, Vec<Mirrored>>>);

impl MirroredHeaders {
    /// Records the marked arguments of each tool in a `tools/list` response.
    pub(crate) fn record_tools(&self, response: &str) {
        let response = Json::parse(response).unwrap_or(Json::Null);
        let Some(Json::Array(tools)) = response.pointer("/result/tools") else { return };
        for tool in tools {
            if let (Some(Json::String(name)), Some(schema)) =
                (tool.get("name"), tool.get("inputSchema"))
            {
                self.0.lock().insert(name.clone(), mirrored_arguments(schema, &[]));
            }
        }
    }

    pub(crate) fn headers(&self, request: &Json) -> HeaderMap {
        let header = |(name, value): (HeaderName, Option<String>)| Some((name, encode(&value?)?));
        self.values(request).into_iter().filter_map(header).collect()
    }

    /// The first header that does not match the request's body.
    pub(crate) fn mismatch(&self, request: &Json, headers: &HeaderMap) -> Option<HeaderName> {
        let differs = |(name, value): &(HeaderName, Option<String>)| {
            !headers.get_all(name).iter().map(decode).eq(value.clone().map(Some))
        };
        self.values(request).into_iter().find(differs).map(|(name, _)| name)
    }

    fn values(&self, request: &Json) -> Vec<(HeaderName, Option<String>)> {
        let param = |name| request.get("params")?.get(name);
        let mut values = vec![
            (HeaderName::from_static(VERSION), stated_version(request)),
            (HeaderName::from_static("mcp-method"), request.get("method")),
        ];
        let subject = match method_of(request) {
            Some("tools/call" | "prompts/get") => param("name"),
            Some("resources/read") => param("uri"),
            Some("tasks/get" | "tasks/update" | "tasks/cancel") => param("taskId"),
            _ => None,
        };
        values.extend(subject.map(|value| (HeaderName::from_static("mcp-name"), Some(value))));
        if let (Some("tools/call"), Some(Json::String(tool))) = (method_of(request), subject) {
            for (name, path) in self.0.lock().get(tool).into_iter().flatten() {
                let value = path.iter().fold(param("arguments"), |value, key| value?.get(key));
                values.push((name.clone(), value));
            }
        }
        values.into_iter().map(|(name, value)| (name, value.and_then(as_text))).collect()
    }
}

fn mirrored_arguments(schema: &Json, path: &[String]) -> Vec<Mirrored> {
    let mut found = Vec::new();
    for (key, property) in schema.get("properties").into_iter().flat_map(Json::members) {
        let path = [path, std::slice::from_ref(key)].concat();
        found.extend(mirrored_arguments(property, &path));
        let mark = property.get("x-mcp-header").and_then(Json::as_str);
        let name = mark.and_then(|mark| HeaderName::try_from(format!("mcp-param-{mark}")).ok());
        found.extend(name.map(|name| (name, path)));
    }
    found
}

fn as_text(value: &Json) -> Option<String> {
    match value {
        Json::String(text) => Some(text.clone()),
        Json::Number(digits) => Some(digits.strip_suffix(".0").unwrap_or(digits).to_owned()),
        Json::Bool(value) => Some(value.to_string()),
        _ => None,
    }
}

fn encoded_part(text: &str) -> Option<&str> {
    text.strip_prefix("=?base64?")?.strip_suffix("?=")
}

fn encode(text: &str) -> Option<HeaderValue> {
    let is_plain = text.chars().all(|c| c.is_ascii_graphic() || c == ' ') && text.trim() == text;
    if is_plain && encoded_part(text).is_none() {
        return text.try_into().ok();
    }
    format!("=?base64?{}?=", STANDARD.encode(text)).try_into().ok()
}

fn decode(value: &HeaderValue) -> Option<String> {
    let text = value.to_str().ok()?;
    match encoded_part(text) {
        Some(encoded) => String::from_utf8(STANDARD.decode(encoded).ok()?).ok(),
        None => Some(text.to_owned()),
    }
}
