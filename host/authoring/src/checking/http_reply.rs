//! An entry of a case's `http` list.

use std::collections::BTreeMap;

use countersign_consent::route::{self, Request};
use serde::Deserialize;

/// One request that a reader or a preparer must send, and what it gets back.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Reply {
    #[serde(default)]
    method: Method,
    url: String,
    /// Parameters that the request must have, among any others.
    #[serde(default)]
    query: BTreeMap<String, String>,
    pub(super) status: Option<u16>,
    #[serde(default)]
    pub(super) headers: BTreeMap<String, String>,
    #[serde(default)]
    pub(super) body: String,
}

/// The only methods that a reader may use.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Method {
    #[default]
    Get,
    Post,
}

impl Reply {
    pub(super) fn request(&self) -> Request {
        let method = match self.method {
            Method::Get => route::Method::Get,
            Method::Post => route::Method::Post,
        };
        let query = self.query.clone().into_iter().collect();
        Request { method, url: self.url.clone(), query, headers: Vec::new() }
    }

    pub(super) fn answers(&self, request: &Request) -> bool {
        let Request { method, url, query, .. } = self.request();
        (method, &url) == (request.method, &request.url)
            && query.iter().all(|pair| request.query.contains(pair))
    }
}
