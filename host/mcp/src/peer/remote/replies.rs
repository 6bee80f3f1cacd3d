//! What a remote server sends back: one JSON message, a stream of events, or an HTTP error.

use std::sync::Arc;
use std::time::Duration;

use countersign_consent::{Delivery, Json, Reason, Reply, Result};
use reqwest::header::{ACCEPT, HeaderValue};
use reqwest::{Method, Response, StatusCode};
use tokio::time::sleep;

use super::event_stream::{EventStream, is_stream, message_of};
use super::{Connection, Incoming};
use crate::framing::{MAX_MESSAGE_BYTES, too_large};
use crate::http::{EVENTS, SESSION, VERSION, has_type, on_one_line};
use crate::message::{method_of, stated_version};
use crate::server_message::{self, ServerMessage, invalid_reply, own_id};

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
    pub(super) async fn send_request(self: &Arc<Self>, id: &Json, request: &Json) {
        if let Err(delivery) = self.exchange_or_stand_in(request).await {
            self.fail(id, delivery).await;
        }
        if self.session.lock().has_expired {
            self.closed.send_replace(true);
        }
    }

    pub(super) async fn exchange(self: &Arc<Self>, request: &Json) -> Result<(), Delivery> {
        if self.speaks_sse() {
            return self.post_over_sse(request).await;
        }
        let mut response = self.post_authorized(request).await?;
        let status = response.status();
        if !status.is_success() {
            let failure = self.failure(request, response).await;
            return self.fall_back_to_sse(request, status, failure).await;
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
                None if self.check_sign_in().is_err() => return,
                _ => retry_delay = (retry_delay * 2).min(MAX_RETRY_DELAY),
            }
            sleep(retry_delay).await;
        }
    }

    async fn get(&self, position: &StreamPosition) -> Option<Response> {
        let get = || {
            let request = self.request(Method::GET).header(ACCEPT, EVENTS);
            position.event.iter().fold(request, |request, id| request.header("last-event-id", id))
        };
        self.send_authorized(get).await.ok()
    }

    /// Emits a stream's messages until it ends or `request` is answered. Returns whether it was
    /// answered.
    async fn read_stream(
        &self,
        response: Response,
        request: Option<&Json>,
        position: &mut StreamPosition,
    ) -> Result<bool> {
        let mut events = EventStream::new(response);
        while let Some(mut event) = events.next().await? {
            position.event = event.id.take().or(position.event.take());
            let retry_delay =
                event.retry.map(|millis| Duration::from_millis(millis).min(MAX_RETRY_DELAY));
            position.retry_delay = retry_delay.or(position.retry_delay);
            if let Some(text) = message_of(event)
                && self.dispatch(&text, request).await
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Emits one message. `request` is the one whose HTTP response holds it, and nothing that is wrong
    /// with that response may affect another. Returns whether `request` now has its outcome.
    pub(super) async fn dispatch(&self, text: &str, request: Option<&Json>) -> bool {
        let text = on_one_line(text);
        let (message, line) = server_message::read(&text);
        let asked = request.and_then(|request| request.get("id"));
        let responds_to = match (message, asked) {
            (ServerMessage::Request { .. } | ServerMessage::Notification { .. }, _) => None,
            (ServerMessage::Reply { id, .. }, None) => Some(id),
            (ServerMessage::Reply { id, .. }, Some(asked)) if own_id(&id) == own_id(asked) => {
                Some(id)
            }
            (ServerMessage::ReplyWithoutId, Some(asked)) => {
                self.fail(asked, Delivery::Lost(invalid_reply("is not valid JSON"))).await;
                return true;
            }
            // The one stream of the 2024 transport carries the replies to all requests.
            (ServerMessage::ReplyWithoutId, None) if self.speaks_sse() => None,
            _ => return false,
        };
        let line = self.without_secrets(line.into_owned());
        let answered = request.filter(|_| responds_to.is_some());
        match answered.and_then(method_of) {
            Some("initialize") => self.note_version(&line),
            Some("tools/list") => self.mirrors.record_tools(&line),
            _ => {}
        }
        self.emit(Incoming::Message(line)).await;
        if let Some(id) = responds_to.as_ref().and_then(own_id) {
            self.note_answered(&Json::Number(id.to_string()));
        }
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
        let has_session = session.headers.contains_key(SESSION) || self.speaks_sse();
        session.has_expired |= status == StatusCode::NOT_FOUND && has_session;
        session.has_expired
    }

    pub(super) async fn failure(&self, request: &Json, response: Response) -> Delivery {
        let status = response.status();
        let was_rejected = REJECTED.contains(&status.as_u16());
        if was_rejected && stated_version(request).is_none() && self.check_expiry(status) {
            return Delivery::NotSent(self.expired());
        }
        if let Some(refusal) = self.lack_of_authority(&response).await {
            return Delivery::NotSent(refusal);
        }
        let text = self.body(response).await.unwrap_or_default();
        let body = Json::parse(&self.without_secrets(text)).unwrap_or(Json::Null);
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
}
