//! What a client may send. Whatever the gate and a server could read differently is refused here,
//! and what goes on is written afresh from the parsed value.

use std::collections::HashSet;

use countersign_consent::json::JsonError;
use countersign_consent::text::quoted;
use countersign_consent::{Json, Reason, Refusal};

use crate::framing::MessageHead;

pub(crate) const PARSE_ERROR: i32 = -32700;
pub(crate) const INVALID_REQUEST: i32 = -32600;
pub(crate) const METHOD_NOT_FOUND: i32 = -32601;
pub(crate) const INVALID_PARAMS: i32 = -32602;
pub(crate) const INTERNAL_ERROR: i32 = -32603;
pub(crate) const HEADER_MISMATCH: i32 = -32020;
pub(crate) const MISSING_CAPABILITY: i32 = -32021;
pub(crate) const UNSUPPORTED_VERSION: i32 = -32022;

/// Where the stateless generation of MCP puts, on every request, what `initialize` used to say once.
pub(crate) const META_PREFIX: &str = "io.modelcontextprotocol/";
pub(crate) const META_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub(crate) const META_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub(crate) const META_CLIENT: &str = "io.modelcontextprotocol/clientInfo";
pub(crate) const META_SERVER: &str = "io.modelcontextprotocol/serverInfo";
/// Names the `subscriptions/listen` request that a notification belongs to.
pub(crate) const META_SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";

pub(crate) const PROGRESS: &str = "notifications/progress";

/// Newest first.
pub(crate) const STATEFUL_VERSIONS: [&str; 4] =
    ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
pub(crate) const STATELESS_VERSION: &str = "2026-07-28";

const ENVELOPE: [&str; 6] = ["jsonrpc", "id", "method", "params", "result", "error"];
const PARAMS: [&str; 6] = ["name", "arguments", "uri", "_meta", "inputResponses", "notifications"];

pub(crate) enum Message {
    Request(Request),
    Notification { method: String, body: Json },
    Response { id: Json, body: Json },
}

#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) id: Json,
    pub(crate) method: String,
    /// The whole message.
    pub(crate) body: Json,
}

/// A message that is not a valid request.
pub(crate) struct Invalid {
    pub(crate) id: Json,
    pub(crate) code: i32,
    pub(crate) refusal: Refusal,
}

impl Invalid {
    pub(crate) fn new(id: Option<Json>, code: i32, refusal: Refusal) -> Self {
        Self { id: id.filter(is_id).unwrap_or(Json::Null), code, refusal }
    }
}

fn is_id(id: &Json) -> bool {
    match id {
        Json::String(text) => text.len() <= 1024,
        Json::Number(digits) => digits.len() <= 64,
        _ => false,
    }
}

impl Request {
    pub(crate) fn param(&self, name: &str) -> Option<&Json> {
        self.body.get("params")?.get(name)
    }

    pub(crate) fn param_mut(&mut self, name: &str) -> Option<&mut Json> {
        self.body.get_mut("params")?.get_mut(name)
    }

    /// Whether it is in the stateless generation of MCP.
    pub(crate) fn is_stateless(&self) -> bool {
        stated_version(&self.body).is_some()
    }
}

/// The version that a message of the stateless generation names.
pub(crate) fn stated_version(message: &Json) -> Option<&Json> {
    message.get("params")?.get("_meta")?.get(META_VERSION)
}

/// The entries of a request's `_meta` that say who the client is.
pub(crate) fn client_identity(meta: &Json) -> Json {
    let keys = [META_VERSION, META_CAPABILITIES, META_CLIENT];
    Json::Object(meta.members().iter().filter(|(key, _)| keys.contains(&&**key)).cloned().collect())
}

pub(crate) fn method_of(message: &Json) -> Option<&str> {
    message.get("method")?.as_str()
}

pub(crate) fn parse(line: &[u8]) -> Result<Message, Invalid> {
    let text = std::str::from_utf8(line).map_err(|error| JsonError::Syntax(error.to_string()));
    let body = text.and_then(Json::parse).map_err(|error| {
        let id = serde_json::from_slice::<MessageHead>(line)
            .ok()
            .filter(|_| line.trim_ascii().starts_with(b"{"));
        let (code, reason) = match error {
            JsonError::Syntax(_) => (PARSE_ERROR, Reason::MessageInvalid),
            JsonError::RepeatedKey(_) => (INVALID_REQUEST, Reason::MessageInvalid),
            JsonError::TooDeep => (INVALID_REQUEST, Reason::MessageTooDeep),
        };
        Invalid::new(id.and_then(|head| head.id), code, reason.because(error.to_string()))
    })?;
    let id = body.get("id").cloned();
    classify(body)
        .map_err(|why| Invalid::new(id, INVALID_REQUEST, Reason::MessageInvalid.because(why)))
}

fn classify(body: Json) -> Result<Message, String> {
    if !body.is_object() {
        return Err("send one JSON-RPC object to a line; batches are not taken".to_owned());
    }
    if body.get("jsonrpc").and_then(Json::as_str) != Some("2.0") {
        return Err("`jsonrpc` must be \"2.0\"".to_owned());
    }
    check_case(&body, &ENVELOPE)?;
    match body.get("params") {
        Some(params) if params.is_object() => check_case(params, &PARAMS)?,
        None | Some(Json::Null) => {}
        Some(_) => return Err("`params` must be an object".to_owned()),
    }
    if let Some(wanted) = body.pointer("/params/notifications") {
        check_case(wanted, &["resourceSubscriptions"])?;
    }
    let answers = ["result", "error"].iter().filter(|key| body.get(key).is_some()).count();
    match (body.get("id").cloned(), body.get("method").cloned(), answers) {
        (Some(id), Some(Json::String(method)), 0) if is_id(&id) => {
            Ok(Message::Request(Request { id, method, body }))
        }
        (None, Some(Json::String(method)), 0) => Ok(Message::Notification { method, body }),
        (Some(id), None, 1) => Ok(Message::Response { id, body }),
        _ => Err("a request needs a `method`, and an `id` that is a string or a number".to_owned()),
    }
}

/// Some parsers, Go's among them, match keys without regard to case: to them `Name` is `name`.
pub(crate) fn check_case(object: &Json, known: &[&str]) -> Result<(), String> {
    let fold = |key: &str| key.to_uppercase().to_lowercase();
    let absent = known.iter().filter(|key| object.get(key).is_none());
    let mut seen: HashSet<String> = absent.map(|key| fold(key)).collect();
    match object.members().iter().find(|(key, _)| !seen.insert(fold(key))) {
        Some((key, _)) => Err(format!("the key {} differs from another only in case", quoted(key))),
        None => Ok(()),
    }
}

/// A message of the host's own, without an id.
pub(crate) fn compose(method: &str, params: serde_json::Value) -> Json {
    Json::of(&serde_json::json!({"jsonrpc": "2.0", "method": method, "params": params}))
}

pub(crate) fn response(id: &Json, reply: &countersign_consent::Reply) -> String {
    let (key, value) = match reply {
        countersign_consent::Reply::Result(result) => ("result", result),
        countersign_consent::Reply::Error(error) => ("error", error),
    };
    format!(r#"{{"jsonrpc":"2.0","id":{},"{key}":{value}}}"#, id.text())
}
