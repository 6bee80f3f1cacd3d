//! Code shared by the streamable HTTP client and server. A stdio host starts none of it.

mod mirrors;

use std::sync::LazyLock;

use countersign_consent::{Reason, Result};
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use tokio::runtime::{Builder, Runtime};

pub(crate) use mirrors::MirroredHeaders;

pub(crate) const SESSION: &str = "mcp-session-id";
pub(crate) const VERSION: &str = "mcp-protocol-version";
pub(crate) const JSON: &str = "application/json";
pub(crate) const EVENTS: &str = "text/event-stream";

/// The async runtime, which does only network I/O. Anything that can block runs on another thread.
pub(crate) fn runtime() -> Result<&'static Runtime> {
    static RUNTIME: LazyLock<std::io::Result<Runtime>> =
        LazyLock::new(|| Builder::new_multi_thread().worker_threads(2).enable_all().build());
    RUNTIME.as_ref().map_err(|error| Reason::IoFailed.because(format!("cannot use HTTP: {error}")))
}

pub(crate) fn has_type(headers: &HeaderMap, wanted: &str) -> bool {
    let given = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next());
    given.is_some_and(|given| given.trim().eq_ignore_ascii_case(wanted))
}

/// Replaces line breaks with spaces. In JSON they are only whitespace, but on a pipe or in a
/// server-sent event they would end the message.
pub(crate) fn on_one_line(json: &str) -> String {
    json.trim().replace(['\r', '\n'], " ")
}
