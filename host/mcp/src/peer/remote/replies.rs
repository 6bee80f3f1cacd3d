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
use super::{Connection, Heard};
use crate::framing::{MAX_MESSAGE_BYTES, Outline, too_large};
use crate::http::{EVENTS, SESSION, VERSION, has_type, on_one_line};
use crate::message::{method_of, stated_version};

/// The statuses which say that a request was turned away. After any other it may have run.
const TURNED_AWAY: [u16; 11] = [301, 307, 308, 400, 401, 403, 404, 405, 406, 415, 429];
/// How often in a row a stream is taken up again without anything new coming of it.
const MAX_STALLS: u32 = 3;
const PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// How far a stream has got, for taking it up again.
#[derive(Default)]
struct Bookmark {
    event: Option<String>,
    pause: Option<Duration>,
}

impl Connection {
    /// Posts a request, and passes on all that comes of it.
    pub(super) async fn ask(&self, id: &Json, request: &Json) {
        if let Err(delivery) = self.exchange(request).await {
            self.hear(Heard::Over(id.clone(), delivery)).await;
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
                Delivery::Lost(self.broke_off())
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
            if self.pass_on(&text, Some(request)).await {
                return Ok(());
            }
            let detail = format!("{} did not answer in MCP. Check its URL.", self.endpoint);
            return Err(Delivery::Lost(Reason::UpstreamInvalid.because(detail)));
        }
        // In the older generation a server may hang up, and expect to be asked for the rest.
        let (mut bookmark, mut stalls) = (Bookmark::default(), 0);
        loop {
            let before = bookmark.event.clone();
            if self.follow(response, Some(request), &mut bookmark).await.map_err(Delivery::Lost)? {
                return Ok(());
            }
            stalls = if bookmark.event == before { stalls + 1 } else { 0 };
            if bookmark.event.is_none() || stated_version(request).is_some() || stalls >= MAX_STALLS
            {
                return Err(Delivery::Lost(self.broke_off()));
            }
            sleep(bookmark.pause.unwrap_or(PAUSE)).await;
            let resumed = self.get(&bookmark).await.filter(is_stream);
            response = resumed.ok_or_else(|| Delivery::Lost(self.broke_off()))?;
        }
    }

    /// Hears what the server says outside any request, if it has a stream for that.
    pub(super) async fn listen(self: Arc<Self>) {
        let (mut bookmark, mut pause) = (Bookmark::default(), PAUSE);
        let mut has_stream = false;
        loop {
            match self.get(&bookmark).await {
                Some(response) if is_stream(&response) => {
                    let _ = self.follow(response, None, &mut bookmark).await;
                    (has_stream, pause) = (true, bookmark.pause.unwrap_or(PAUSE).max(PAUSE));
                }
                // Some servers that have no such stream say so with a 404.
                Some(response) if has_stream && self.note_expiry(response.status()) => {
                    self.closed.send_replace(true);
                }
                Some(response) if !response.status().is_server_error() => return,
                _ => pause = (pause * 2).min(LONGEST_PAUSE),
            }
            sleep(pause).await;
        }
    }

    async fn get(&self, bookmark: &Bookmark) -> Option<Response> {
        let mut request = self.request(Method::GET).header(ACCEPT, EVENTS);
        if let Some(event) = &bookmark.event {
            request = request.header("last-event-id", event);
        }
        request.send().await.ok()
    }

    /// Passes on a stream's messages, until it ends or `request` is answered. Says whether it was.
    async fn follow(
        &self,
        response: Response,
        request: Option<&Json>,
        bookmark: &mut Bookmark,
    ) -> Result<bool> {
        // The parser keeps an event until it is whole, so it is cut off from one that never ends.
        let kept = AtomicUsize::new(0);
        let is_flooded = || kept.load(Ordering::Relaxed) > MAX_MESSAGE_BYTES + (1 << 20);
        let bytes = response.bytes_stream().take_while(|piece| {
            kept.fetch_add(piece.as_ref().map_or(0, |piece| piece.len()), Ordering::Relaxed);
            future::ready(!is_flooded())
        });
        let mut events = pin!(SseStream::from_bytes_stream(bytes));
        while let Some(Ok(event)) = events.next().await {
            kept.store(0, Ordering::Relaxed);
            bookmark.event = event.id.or(bookmark.event.take());
            let pause = event.retry.map(|millis| Duration::from_millis(millis).min(LONGEST_PAUSE));
            bookmark.pause = pause.or(bookmark.pause);
            let data = event.data.unwrap_or_default();
            if data.len() > MAX_MESSAGE_BYTES {
                return Err(too_large());
            }
            if event.event.is_none_or(|kind| kind == "message")
                && self.pass_on(&data, request).await
            {
                return Ok(true);
            }
        }
        if is_flooded() { Err(too_large()) } else { Ok(false) }
    }

    /// Says whether this is the response to `request`.
    async fn pass_on(&self, text: &str, request: Option<&Json>) -> bool {
        let line = self.endpoint.without_secrets(on_one_line(text));
        let outline = serde_json::from_str::<Outline>(&line).ok().filter(|_| line.starts_with('{'));
        let Some(Outline { id, method }) = outline else { return false };
        let answered =
            request.filter(|request| method.is_none() && request.get("id") == id.as_ref());
        match answered.and_then(method_of) {
            Some("initialize") => self.note_version(&line),
            Some("tools/list") => self.mirrors.learn(&line),
            _ => {}
        }
        self.hear(Heard::Message(line)).await;
        answered.is_some()
    }

    fn note_version(&self, response: &str) {
        let response = Json::parse(response).unwrap_or(Json::Null);
        let version = response.pointer("/result/protocolVersion").and_then(Json::as_str);
        if let Some(version) = version.and_then(|version| HeaderValue::try_from(version).ok()) {
            self.session.lock().headers.insert(VERSION, version);
        }
    }

    /// Says whether this status means that the session is over.
    fn note_expiry(&self, status: StatusCode) -> bool {
        let mut session = self.session.lock();
        session.has_expired |=
            status == StatusCode::NOT_FOUND && session.headers.contains_key(SESSION);
        session.has_expired
    }

    async fn failure(&self, request: &Json, response: Response) -> Delivery {
        let status = response.status();
        let turned_away = TURNED_AWAY.contains(&status.as_u16());
        if turned_away && stated_version(request).is_none() && self.note_expiry(status) {
            return Delivery::NotSent(self.expired());
        }
        // What a stranger says of a credential may hold a part of it.
        if matches!(status.as_u16(), 401 | 403) && self.endpoint.serve.is_none() {
            let what =
                format!("answered {status}. A person should check its `headers` in config.toml.");
            return Delivery::NotSent(self.unavailable(&what));
        }
        let text = self.body(response).await.unwrap_or_default();
        let body = Json::parse(&self.endpoint.without_secrets(text)).unwrap_or(Json::Null);
        let refusal = self.unavailable(&format!("answered {status}"));
        match body.get("error").filter(|error| error.get("code").is_some()) {
            Some(error) if turned_away && body.get("jsonrpc").is_some() => {
                Delivery::Answered(Reply::Error(error.text()))
            }
            _ if turned_away => Delivery::NotSent(refusal),
            _ => Delivery::Lost(refusal),
        }
    }

    async fn body(&self, mut response: Response) -> Result<String> {
        let mut bytes = Vec::new();
        while let Some(piece) = response.chunk().await.map_err(|_| self.broke_off())? {
            bytes.extend_from_slice(&piece);
            if bytes.len() > MAX_MESSAGE_BYTES {
                return Err(too_large());
            }
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn broke_off(&self) -> Refusal {
        self.unavailable("broke off before it answered")
    }
}

fn is_stream(response: &Response) -> bool {
    response.status().is_success() && has_type(response.headers(), EVENTS)
}
