//! HTTP requests. A [`Planner`](crate::Planner) describes them, and only a
//! [`Reader`](crate::Reader) or a [`Preparer`](crate::Preparer) may send them. The host adds the
//! account's credential.

use std::fmt::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use serde_json::Value;

pub use crate::bindings::imports::countersign::plugin::http_read::send;
pub use crate::bindings::imports::countersign::plugin::http_types::{Method, Request, Response};
use crate::{BodyPart, Step};
use crate::{Content, Failure, HttpPlan, Operation, Result, Route, SignIn, Token, ToolResult};

/// An id from the agent as one segment of a URL's path, so that it can name nothing else.
pub fn segment(id: &str) -> Result<String> {
    if matches!(id, "" | "." | "..") || id.contains(['/', '\\', '%', ';']) {
        return Err(Failure::invalid("an id cannot be empty, `.` or `..`, or hold / \\ % or ;"));
    }
    let mut encoded = String::new();
    for byte in id.bytes() {
        if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
            encoded.push(byte.into());
        } else {
            let _ = write!(encoded, "%{byte:02X}");
        }
    }
    Ok(encoded)
}

/// A path from the agent, such as `docs/a b.md`, as segments of a URL's path.
pub fn segments(path: &str) -> Result<String> {
    Ok(path.split('/').map(segment).collect::<Result<Vec<_>>>()?.join("/"))
}

/// The bytes of a reply's base64 text, which may be unpadded, URL-safe or broken into lines.
pub fn decode_base64(text: &str) -> Result<Vec<u8>> {
    let joined: String = text.split_ascii_whitespace().collect();
    let standard = joined.trim_end_matches('=').replace('-', "+").replace('_', "/");
    let decoded = STANDARD_NO_PAD.decode(standard);
    decoded.map_err(|error| Failure::failed(format!("the service's reply is not base64: {error}")))
}

impl Request {
    /// `url` is an origin and a percent-encoded path, without a query.
    pub fn new(method: Method, url: impl Into<String>) -> Self {
        Self { method, url: url.into(), query: Vec::new(), headers: Vec::new() }
    }

    /// A GET.
    pub fn get(url: impl Into<String>) -> Self {
        Self::new(Method::Get, url)
    }

    /// A POST.
    pub fn post(url: impl Into<String>) -> Self {
        Self::new(Method::Post, url)
    }

    /// A PUT.
    pub fn put(url: impl Into<String>) -> Self {
        Self::new(Method::Put, url)
    }

    /// A PATCH.
    pub fn patch(url: impl Into<String>) -> Self {
        Self::new(Method::Patch, url)
    }

    /// A DELETE.
    pub fn delete(url: impl Into<String>) -> Self {
        Self::new(Method::Delete, url)
    }

    /// Adds a query parameter, which the host encodes.
    #[must_use]
    pub fn query(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.query.push((name.into(), value.into()));
        self
    }

    /// Adds a header. The host sends only those that cannot change the method or the identity.
    #[must_use]
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sends it without a body. For a reader or a preparer only.
    pub fn fetch(&self) -> Result<Response> {
        send(self, &[]).map_err(Failure::Failed)
    }

    /// Sends it with a JSON body, as a search does. For a reader or a preparer only.
    pub fn fetch_json(self, body: &Value) -> Result<Response> {
        send(&self.of_json(), body.to_string().as_bytes()).map_err(Failure::Failed)
    }

    /// The plan that sends it with this body.
    pub fn plan(self, body: Vec<Content>) -> Operation {
        Operation::Http(HttpPlan { request: self, body })
    }

    /// The plan that sends it with a JSON body.
    pub fn plan_json(self, body: &Value) -> Operation {
        self.of_json().plan(vec![Content::Bytes(body.to_string().into())])
    }

    fn of_json(self) -> Self {
        self.header("content-type", "application/json")
    }
}

impl Step {
    /// A request with no body yet. The host remembers by `name` that the step ran, so give it the same
    /// name whenever the call is planned, and put no content in it.
    pub fn new(name: impl Into<String>, request: Request) -> Self {
        Self { name: name.into(), request, body: Vec::new(), extra: Vec::new() }
    }

    /// Sends these parts, one after another.
    #[must_use]
    pub fn body(self, body: Vec<BodyPart>) -> Self {
        Self { body, ..self }
    }

    /// Sends a JSON body.
    #[must_use]
    pub fn json(self, body: &Value) -> Self {
        self.with_json(vec![BodyPart::Plain(Content::text(body.to_string()))])
    }

    /// Sends the members of the JSON object `body`, and then the member `name`, whose value is `content`
    /// in base64. The host encodes it, so the person is not shown a wall of base64.
    #[must_use]
    pub fn json_with_base64(self, body: &Value, name: &str, content: Content) -> Self {
        let others = body.as_object().into_iter().flatten().filter(|(other, _)| *other != name);
        let others: String =
            others.map(|(name, value)| format!("{}:{value},", Value::from(&**name))).collect();
        self.with_json(vec![
            BodyPart::Plain(Content::text(format!("{{{others}{}:\"", Value::from(name)))),
            BodyPart::Base64(content),
            BodyPart::Plain(Content::text("\"}")),
        ])
    }

    fn with_json(self, body: Vec<BodyPart>) -> Self {
        Self { request: self.request.of_json(), body, ..self }
    }
}

impl Response {
    /// Whether the status is 2xx.
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// The body as UTF-8, with U+FFFD for what is not.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }

    /// The JSON body of a success. Any other response is a failure.
    pub fn json(&self) -> Result<Value> {
        if !self.is_success() {
            return Err(Failure::failed(self.complaint()));
        }
        serde_json::from_slice(&self.body)
            .map_err(|error| Failure::failed(format!("the service's reply is not JSON: {error}")))
    }

    /// The body as a tool's result, which is an error unless the status is 2xx.
    pub fn result(&self) -> ToolResult {
        if self.is_success() {
            ToolResult::text(&self.text())
        } else {
            ToolResult::error(&self.complaint())
        }
    }

    fn complaint(&self) -> String {
        format!("the service answered {}: {}", self.status, self.text())
    }
}

impl Route {
    /// Requests may go to `origin`, such as `https://api.example.com`, under `prefix`, such as `/v2`.
    pub fn new(origin: impl Into<String>, prefix: impl Into<String>) -> Self {
        Self { origin: origin.into(), prefix: prefix.into(), read_posts: Vec::new() }
    }

    /// Lets the reader POST to this whole path, such as `/v2/search`.
    #[must_use]
    pub fn read_post(mut self, path: impl Into<String>) -> Self {
        self.read_posts.push(path.into());
        self
    }
}

impl SignIn {
    /// A pasted token, sent as `Authorization: Bearer TOKEN`.
    pub fn bearer() -> Self {
        Self::Token(Token { header: "Authorization".into(), prefix: "Bearer ".into() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn base64_is_read_as_services_write_it() {
        for text in ["Pz8/Pg==", "Pz8_Pg", "Pz8/\r\nPg==\n"] {
            assert_eq!(decode_base64(text).unwrap(), b"???>", "{text}");
        }
        assert!(matches!(decode_base64("<html>"), Err(Failure::Failed(_))));
    }

    #[test]
    fn a_path_keeps_its_slashes_and_cannot_climb() {
        assert_eq!(segments("docs/a b.md").unwrap(), "docs/a%20b.md");
        assert!(["a/../b", "/a", "a//b"].iter().all(|path| segments(path).is_err()));
    }

    #[test]
    fn an_id_stays_one_segment() {
        assert_eq!(segment("a@b.c?é#").unwrap(), "a%40b.c%3F%C3%A9%23");
        for id in ["", ".", "..", "a/b", "a\\b", "%2e", "a;b"] {
            assert!(matches!(segment(id), Err(Failure::Invalid(_))), "{id}");
        }
    }
}
