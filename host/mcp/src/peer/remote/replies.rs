//! What a remote server sends back: one JSON message, a stream of events, or an HTTP error.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use countersign_consent::{Delivery, Json, Reason, Refusal, Reply, Result};
use futures_util::{StreamExt, future};
use reqwest::header::{ACCEPT, HeaderValue};
use reqwest::{Method, Response, StatusCode};
use sse_stream::SseStream;
use tokio::time::sleep;

use super::endpoint::cause;
use super::{Connection, Incoming};
use crate::framing::{MAX_MESSAGE_BYTES, MessageHead, too_large};
use crate::http::{EVENTS, SESSION, VERSION, has_type, on_one_line};
use crate::message::{method_of, stated_version};

/// The HTTP statuses that mean a request was not run. After any other error status, it may have
/// run.
const REJECTED: [u16; 11] = [301, 307, 308, 400, 401, 403, 404, 405, 406, 415, 429];
/// How many times in a row a stream is resumed without delivering a new event.
const MAX_STALLS: u32 = 3;
const RETRY_DELAY: Duration = Duration::from_secs(1);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(30);

/// The last event id and retry delay of a stream, which are needed to resume it.
#[derive(Default)]
struct StreamPosition {
    event: Option<String>,
    retry_delay: Option<Duration>,
}

impl Connection {
    /// Posts a request, and emits its response or its failure.
    pub(super) async fn send_request(&self, id: &Json, request: &Json) {
        if let Err(delivery) = self.exchange(request).await {
            self.emit(Incoming::Failed(id.clone(), delivery)).await;
        }
        if self.session.lock().has_expired {
            self.closed.send_replace(true);
        }
    }

    async fn exchange(&self, request: &Json) -> Result<(), Delivery> {
        let mut response = self.post(request).send().await.map_err(|error| {
            if error.is_connect() {
                Delivery::NotSent(
                    self.unavailable(&format!("cannot be reached ({})", cause(error))),
                )
            } else {
                Delivery::Lost(self.disconnected())
            }
        })?;
        if !response.status().is_success() {
            return Err(self.failure(request, response).await);
        }
        if method_of(request) == Some("initialize")
            && let Some(id) = response.headers().get(SESSION)
        {
            self.session.lock().headers.insert(SESSION, id.clone());
        }
        if !has_type(response.headers(), EVENTS) {
            let text = self.body(response).await.map_err(Delivery::Lost)?;
            if self.dispatch(&text, Some(request)).await {
                return Ok(());
            }
            let detail = format!("{} did not answer in MCP. Check its URL.", self.endpoint);
            return Err(Delivery::Lost(Reason::UpstreamInvalid.because(detail)));
        }
        // In stateful MCP, a server may close the stream early and expect the client to resume it.
        let (mut position, mut stalls) = (StreamPosition::default(), 0);
        loop {
            let before = position.event.clone();
            if self
                .read_stream(response, Some(request), &mut position)
                .await
                .map_err(Delivery::Lost)?
            {
                return Ok(());
            }
            stalls = if position.event == before { stalls + 1 } else { 0 };
            if position.event.is_none() || stated_version(request).is_some() || stalls >= MAX_STALLS
            {
                return Err(Delivery::Lost(self.disconnected()));
            }
            sleep(position.retry_delay.unwrap_or(RETRY_DELAY)).await;
            let resumed = self.get(&position).await.filter(is_stream);
            response = resumed.ok_or_else(|| Delivery::Lost(self.disconnected()))?;
        }
    }

    /// Reads the server's stream of messages that belong to no request, if it offers one.
    pub(super) async fn listen(self: Arc<Self>) {
        let (mut position, mut retry_delay) = (StreamPosition::default(), RETRY_DELAY);
        let mut has_stream = false;
        loop {
            match self.get(&position).await {
                Some(response) if is_stream(&response) => {
                    let _ = self.read_stream(response, None, &mut position).await;
                    (has_stream, retry_delay) =
                        (true, position.retry_delay.unwrap_or(RETRY_DELAY).max(RETRY_DELAY));
                }
                // Some servers that have no such stream say so with a 404.
                Some(response) if has_stream && self.check_expiry(response.status()) => {
                    self.closed.send_replace(true);
                }
                Some(response) if !response.status().is_server_error() => return,
                _ => retry_delay = (retry_delay * 2).min(MAX_RETRY_DELAY),
            }
            sleep(retry_delay).await;
        }
    }

    async fn get(&self, position: &StreamPosition) -> Option<Response> {
        let mut request = self.request(Method::GET).header(ACCEPT, EVENTS);
        if let Some(event) = &position.event {
            request = request.header("last-event-id", event);
        }
        request.send().await.ok()
    }

    /// Emits a stream's messages until it ends or `request` is answered. Returns whether it was
    /// answered.
    async fn read_stream(
        &self,
        response: Response,
        request: Option<&Json>,
        position: &mut StreamPosition,
    ) -> Result<bool> {
        // The parser buffers each event until it is complete, so stop reading if one grows past the
        // limit.
        let buffered = AtomicUsize::new(0);
        let is_too_large = || buffered.load(Ordering::Relaxed) > MAX_MESSAGE_BYTES + (1 << 20);
        let bytes = response.bytes_stream().take_while(|piece| {
            buffered.fetch_add(piece.as_ref().map_or(0, |piece| piece.len()), Ordering::Relaxed);
            future::ready(!is_too_large())
        });
        let mut events = pin!(SseStream::from_bytes_stream(bytes));
        while let Some(Ok(event)) = events.next().await {
            buffered.store(0, Ordering::Relaxed);
            position.event = event.id.or(position.event.take());
            let retry_delay =
                event.retry.map(|millis| Duration::from_millis(millis).min(MAX_RETRY_DELAY));
            position.retry_delay = retry_delay.or(position.retry_delay);
            let data = event.data.unwrap_or_default();
            if data.len() > MAX_MESSAGE_BYTES {
                return Err(too_large());
            }
            if event.event.is_none_or(|kind| kind == "message")
                && self.dispatch(&data, request).await
            {
                return Ok(true);
            }
        }
        if is_too_large() { Err(too_large()) } else { Ok(false) }
    }

    /// Emits one message. Returns whether it is the response to `request`.
    async fn dispatch(&self, text: &str, request: Option<&Json>) -> bool {
        let line = self.endpoint.without_secrets(on_one_line(text));
        let head =
            serde_json::from_str::<MessageHead>(&line).ok().filter(|_| line.starts_with('{'));
        let Some(MessageHead { id, method }) = head else { return false };
        let answered =
            request.filter(|request| method.is_none() && request.get("id") == id.as_ref());
        match answered.and_then(method_of) {
            Some("initialize") => self.note_version(&line),
            Some("tools/list") => self.mirrors.record_tools(&line),
            _ => {}
        }
        self.emit(Incoming::Message(line)).await;
        answered.is_some()
    }

    fn note_version(&self, response: &str) {
        let response = Json::parse(response).unwrap_or(Json::Null);
        let version = response.pointer("/result/protocolVersion").and_then(Json::as_str);
        if let Some(version) = version.and_then(|version| HeaderValue::try_from(version).ok()) {
            self.session.lock().headers.insert(VERSION, version);
        }
    }

    /// Marks the session as expired if this status says so. Returns whether it has expired.
    fn check_expiry(&self, status: StatusCode) -> bool {
        let mut session = self.session.lock();
        session.has_expired |=
            status == StatusCode::NOT_FOUND && session.headers.contains_key(SESSION);
        session.has_expired
    }

    async fn failure(&self, request: &Json, response: Response) -> Delivery {
        let status = response.status();
        let was_rejected = REJECTED.contains(&status.as_u16());
        if was_rejected && stated_version(request).is_none() && self.check_expiry(status) {
            return Delivery::NotSent(self.expired());
        }
        // Drop the body of an authentication error, because it may quote part of the credential.
        if matches!(status.as_u16(), 401 | 403) && self.endpoint.serve.is_none() {
            let what =
                format!("answered {status}. A person should check its `headers` in config.toml.");
            return Delivery::NotSent(self.unavailable(&what));
        }
        let text = self.body(response).await.unwrap_or_default();
        let body = Json::parse(&self.endpoint.without_secrets(text)).unwrap_or(Json::Null);
        let refusal = self.unavailable(&format!("answered {status}"));
        match body.get("error").filter(|error| error.get("code").is_some()) {
            Some(error) if was_rejected && body.get("jsonrpc").is_some() => {
                Delivery::Answered(Reply::Error(error.text()))
            }
            _ if was_rejected => Delivery::NotSent(refusal),
            _ => Delivery::Lost(refusal),
        }
    }

    async fn body(&self, mut response: Response) -> Result<String> {
        let mut bytes = Vec::new();
        while let Some(piece) = response.chunk().await.map_err(|_| self.disconnected())? {
            bytes.extend_from_slice(&piece);
            if bytes.len() > MAX_MESSAGE_BYTES {
                return Err(too_large());
            }
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn disconnected(&self) -> Refusal {
        self.unavailable("closed the connection before it answered")
    }
}

fn is_stream(response: &Response) -> bool {
    response.status().is_success() && has_type(response.headers(), EVENTS)
}
