//! HTTP requests. A [`Planner`](crate::Planner) describes them, and only a
//! [`Reader`](crate::Reader) may send them. The host adds the account's credential.

use std::fmt::Write;

use serde_json::Value;

pub use crate::bindings::imports::countersign::plugin::http_read::send;
pub use crate::bindings::imports::countersign::plugin::http_types::{Method, Request, Response};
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

    /// Sends it without a body. For a reader only.
    pub fn fetch(&self) -> Result<Response> {
        send(self, &[]).map_err(Failure::Failed)
    }

    /// Sends it with a JSON body, as a search does. For a reader only.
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
    fn an_id_stays_one_segment() {
        assert_eq!(segment("a@b.c?é#").unwrap(), "a%40b.c%3F%C3%A9%23");
        for id in ["", ".", "..", "a/b", "a\\b", "%2e", "a;b"] {
            assert!(matches!(segment(id), Err(Failure::Invalid(_))), "{id}");
        }
    }
}
