//! Routes each message from a service to the right open HTTP response. The service itself writes as
//! if to a single pipe.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use countersign_consent::{Json, Reason, Refusal, Reply, ensure};
use parking_lot::Mutex;
use tokio::sync::mpsc::{self, Receiver, Sender};

use super::rejection::unknown_session;
use crate::http::{MirroredHeaders, on_one_line};
use crate::message::{self, INVALID_REQUEST, META_SUBSCRIPTION, PROGRESS, Request};
use crate::server_message::Envelope;

/// How many messages are buffered for a client that is not reading. One more slot is reserved for
/// the response.
const BACKLOG: usize = 256;
const PROGRESS_TOKEN: &str = "progressToken";
const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";

pub(super) enum Outgoing {
    /// A notification or a request from the server.
    Message(String),
    /// The response, with its code if it is an error.
    Response(String, Option<i32>),
}

pub(super) struct Streams {
    /// Whether the requests are stateless. Those may come from many clients that use the same ids,
    /// so each request is given a new id and progress token.
    pub(super) stateless: bool,
    pub(super) mirrors: MirroredHeaders,
    /// The table is removed when the session ends.
    table: Mutex<Option<Table>>,
}

struct Table {
    /// Oldest first.
    open: Vec<Stream>,
    opened: u64,
    /// Messages that arrived while no stream was open for them.
    undelivered: VecDeque<String>,
    last_closed: Instant,
}

struct Stream {
    serial: u64,
    sender: Sender<Outgoing>,
    /// The request that the stream answers. The `GET` stream has none.
    request: Option<OpenRequest>,
}

struct OpenRequest {
    method: String,
    id: IdMapping,
    progress: Option<IdMapping>,
    wants_logs: bool,
}

struct IdMapping {
    for_client: Json,
    for_service: Json,
}

impl Streams {
    pub(super) fn new(stateless: bool) -> Self {
        let (open, undelivered) = Default::default();
        let table = Table { open, opened: 0, undelivered, last_closed: Instant::now() };
        Self { stateless, mirrors: MirroredHeaders::default(), table: Mutex::new(Some(table)) }
    }

    /// Opens the stream for a request. Without a request, it opens a `GET` stream in place of any
    /// earlier one.
    pub(super) fn open(
        &self,
        request: Option<&mut Request>,
    ) -> Result<(u64, Receiver<Outgoing>), Refusal> {
        let mut table = self.table.lock();
        let table = table.as_mut().ok_or_else(unknown_session)?;
        table.opened += 1;
        let (serial, (sender, receiver)) = (table.opened, mpsc::channel(BACKLOG + 1));
        let stream =
            Stream { serial, sender, request: request.map(|r| self.prepare_request(r, serial)) };
        if let Some(OpenRequest { id, .. }) = &stream.request {
            let is_free = !table.open.iter().any(|open| open.answers(&id.for_service));
            ensure!(is_free, Reason::MessageInvalid, "that id is still in use");
        } else {
            table.open.retain(|open| open.request.is_some());
            table.undelivered.drain(..).for_each(|message| stream.send(message));
        }
        table.open.push(stream);
        Ok((serial, receiver))
    }

    fn prepare_request(&self, request: &mut Request, serial: u64) -> OpenRequest {
        let remap = |slot: &mut Json| {
            let for_client = slot.clone();
            if self.stateless {
                *slot = Json::Number(serial.to_string());
            }
            IdMapping { for_client, for_service: slot.clone() }
        };
        let id = remap(&mut request.id);
        request.body.set("id", request.id.clone());
        let has_level = request.param("_meta").is_some_and(|meta| meta.get(LOG_LEVEL).is_some());
        let progress =
            request.param_mut("_meta").and_then(|meta| meta.get_mut(PROGRESS_TOKEN)).map(remap);
        let wants_logs = has_level || !self.stateless;
        OpenRequest { method: request.method.clone(), id, progress, wants_logs }
    }

    /// Closes a stream. Returns the service's id for its request, if that was still unanswered.
    pub(super) fn close(&self, serial: u64) -> Option<Json> {
        Some(self.take(|stream| stream.serial == serial)?.request?.id.for_service)
    }

    pub(super) fn close_request(&self, id: &Json) {
        self.take(|stream| stream.answers(id));
    }

    pub(super) fn close_all(&self) {
        self.table.lock().take();
    }

    pub(super) fn idle(&self) -> Option<Duration> {
        let table = self.table.lock();
        table
            .as_ref()
            .filter(|table| table.open.is_empty())
            .map(|table| table.last_closed.elapsed())
    }

    fn take(&self, wanted: impl Fn(&Stream) -> bool) -> Option<Stream> {
        let mut table = self.table.lock();
        let table = table.as_mut()?;
        table.last_closed = Instant::now();
        let index = table.open.iter().position(wanted)?;
        Some(table.open.remove(index))
    }

    pub(super) fn route(&self, message: &str) {
        match serde_json::from_str(message) {
            Ok(Envelope { method: Some(method), .. }) => {
                self.route_server_message(&method, message)
            }
            Ok(Envelope { id: Some(id), error: Some(error), .. }) => {
                self.answer(&id, Reply::Error(on_one_line(error.get())));
            }
            Ok(Envelope { id: Some(id), result: Some(result), .. }) => {
                self.answer(&id, Reply::Result(on_one_line(result.get())));
            }
            _ => {}
        }
    }

    fn answer(&self, id: &Json, mut reply: Reply) {
        let stream = self.take(|stream| stream.answers(id));
        let Some(Stream { sender, request: Some(OpenRequest { method, id, .. }), .. }) = stream
        else {
            return;
        };
        let code = match &mut reply {
            Reply::Error(error) => {
                let code = Json::parse(error).ok().and_then(|e| e.get("code")?.text().parse().ok());
                code.or(Some(INVALID_REQUEST))
            }
            Reply::Result(text) => {
                if method == "subscriptions/listen"
                    && let Ok(mut result) = Json::parse(text)
                    && let Some(slot) = subscription_of(&mut result)
                {
                    *slot = id.for_client.clone();
                    *text = result.text();
                }
                None
            }
        };
        let response = message::response(&id.for_client, &reply);
        if method == "tools/list" && self.stateless {
            self.mirrors.record_tools(&response);
        }
        let _ = sender.try_send(Outgoing::Response(response, code));
    }

    /// Routes a server's notification or request. If it names a request by progress token or
    /// subscription, it goes to that request's stream. Otherwise it goes to the newest stream that
    /// it could belong to.
    fn route_server_message(&self, method: &str, message: &str) {
        let Ok(mut message) = Json::parse(message) else { return };
        let mut table = self.table.lock();
        let Some(table) = table.as_mut() else { return };
        if let Some(stream) = table.stream_named_by(method, &mut message) {
            stream.send(message.text());
        } else if let Some(stream) = table.likeliest_stream(method, self.stateless) {
            stream.send(message.text());
        } else if !self.stateless && table.undelivered.len() < BACKLOG {
            table.undelivered.push_back(message.text());
        }
    }
}

impl Table {
    /// The stream of the request that a message names, by progress token or subscription id. That
    /// name is changed back to the one that the client used.
    fn stream_named_by(&self, method: &str, message: &mut Json) -> Option<&Stream> {
        let is_progress = method == PROGRESS;
        let params = message.get_mut("params")?;
        let name =
            if is_progress { params.get_mut(PROGRESS_TOKEN)? } else { subscription_of(params)? };
        for stream in self.open.iter().rev() {
            let Some(request) = &stream.request else { continue };
            let mapping = if is_progress { request.progress.as_ref() } else { Some(&request.id) };
            if let Some(mapping) = mapping
                && mapping.for_service == *name
            {
                *name = mapping.for_client.clone();
                return Some(stream);
            }
        }
        None
    }

    /// The stream for a message that names no request: that of the newest request that it could be
    /// about, preferring a tool call, or else the `GET` stream.
    fn likeliest_stream(&self, method: &str, stateless: bool) -> Option<&Stream> {
        let is_change_notice = method.ends_with("/list_changed") || method.ends_with("/updated");
        let could_be_about = |request: &OpenRequest| match method {
            "notifications/message" => request.wants_logs,
            PROGRESS => false,
            _ => !stateless && !is_change_notice,
        };
        let candidates =
            self.open.iter().filter(|s| s.request.as_ref().is_some_and(could_be_about));
        let newest = candidates.max_by_key(|stream| stream.is_tool_call());
        newest.or_else(|| self.open.iter().find(|stream| stream.request.is_none()))
    }
}

fn subscription_of(params: &mut Json) -> Option<&mut Json> {
    params.get_mut("_meta")?.get_mut(META_SUBSCRIPTION)
}

impl Stream {
    fn answers(&self, id: &Json) -> bool {
        self.request.as_ref().is_some_and(|request| request.id.for_service == *id)
    }

    fn is_tool_call(&self) -> bool {
        self.request.as_ref().is_some_and(|request| request.method == "tools/call")
    }

    /// Queues a message, or drops it if only the slot that is reserved for the response is left.
    fn send(&self, message: String) {
        if self.sender.capacity() > 1 {
            let _ = self.sender.try_send(Outgoing::Message(message));
        }
    }
}
