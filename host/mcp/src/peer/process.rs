//! One running server process, or one session with a remote server. It sends requests and matches
//! each reply to its caller. Sending never waits for the server to read.
//!
//! Only the JSON-RPC envelope of a server's message is parsed. The rest is passed on unchanged.

use std::collections::HashMap;
use std::fs::File;
use std::io::BufReader;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

use countersign_consent::{Delivery, Json, Reason, Refusal, Reply, Result};
use countersign_gate::Catalog;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::remote::{Connection, Endpoint, Incoming};
use crate::framing::{self, Frame};
use crate::launcher::{Processes, Program};
use crate::message::{self, META_PREFIX};
use crate::pipe_writer::{PipeWriter, SendError};
use crate::send_queue::server_is_not_reading;

/// How long the host waits for the reply to one of its own requests.
const REPLY_TIMEOUT: Duration = Duration::from_secs(60);
const OWN_ID_PREFIX: &str = "countersign-";

/// Receives the notifications and requests that a server sends.
pub(crate) trait Listener: Send + Sync {
    fn notification(&self, method: &str, line: &str);
    fn request(&self, process: &Process, id: Json, method: &str, line: &str);
}

type OnReply = Box<dyn FnOnce(Delivery) + Send>;

/// A request that the server has not answered yet.
struct Waiting {
    id: Json,
    on_reply: OnReply,
}

enum Transport {
    Child { input: Arc<PipeWriter>, processes: Arc<dyn Processes> },
    Remote(Arc<Connection>),
}

pub(crate) struct Process {
    transport: Transport,
    /// The unanswered requests, by id. The map is removed when the server's output ends.
    waiting: Mutex<Option<HashMap<String, Waiting>>>,
    next_id: AtomicU64,
    /// How many `tools/list_changed` notifications the server has sent.
    pub(super) changes: AtomicU64,
    /// The cached tool list, with the value that `changes` had when it was fetched.
    pub(super) catalog: Mutex<Option<(u64, Arc<Catalog>)>>,
    /// The version that the server reported in its handshake.
    pub(super) version: OnceLock<String>,
    /// The `_meta` entries that the host adds when it is itself the client. Unset when it relays one.
    pub(crate) own_meta: OnceLock<Json>,
}

#[derive(Deserialize)]
pub(crate) struct Envelope<'a> {
    pub(crate) id: Option<Json>,
    pub(crate) method: Option<String>,
    #[serde(borrow, default, deserialize_with = "present")]
    pub(crate) result: Option<&'a RawValue>,
    #[serde(borrow)]
    pub(crate) error: Option<&'a RawValue>,
}

/// Distinguishes a `null` result from a missing one.
fn present<'de, D: serde::Deserializer<'de>>(value: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(value).map(Some)
}

pub(crate) fn server_exited(when: &str) -> Refusal {
    Reason::UpstreamUnavailable.because(format!(
        "the server exited {when}. The next call starts it again; if it keeps exiting, its stderr says why."
    ))
}

impl Process {
    pub(super) fn start(program: Program, listener: Arc<dyn Listener>) -> Result<Arc<Self>> {
        let Program { input, output, processes } = program;
        // A server that closes its input can take no more calls. Ending it fails those that wait.
        let unusable = processes.clone();
        let input = PipeWriter::new(input, move || unusable.end());
        let process = Self::new(Transport::Child { input, processes });
        let reader = process.clone();
        process.with_reader(move || reader.read_output(output.into(), &*listener))
    }

    pub(super) fn connect(endpoint: Endpoint, listener: Arc<dyn Listener>) -> Result<Arc<Self>> {
        let (connection, events) = Connection::open(endpoint)?;
        let process = Self::new(Transport::Remote(connection));
        let reader = process.clone();
        let read_output = move || {
            for incoming in events {
                match incoming {
                    Incoming::Message(line) => reader.handle_line(&line, &*listener),
                    Incoming::Failed(id, delivery) => reader.deliver(&id, delivery),
                }
            }
            let detail = "the session with the server ended before it answered";
            reader.end(&Reason::UpstreamUnavailable.because(detail));
        };
        process.with_reader(read_output)
    }

    /// Starts the thread that reads what the server sends. If that fails, the server is stopped.
    fn with_reader(self: Arc<Self>, read: impl FnOnce() + Send + 'static) -> Result<Arc<Self>> {
        std::thread::Builder::new().spawn(read).map_err(|error| {
            self.stop();
            Reason::TooManyCalls.because(error.to_string())
        })?;
        Ok(self)
    }

    fn new(transport: Transport) -> Arc<Self> {
        Arc::new(Self {
            transport,
            waiting: Mutex::new(Some(HashMap::new())),
            next_id: AtomicU64::new(1),
            changes: AtomicU64::new(0),
            catalog: Mutex::default(),
            version: OnceLock::new(),
            own_meta: OnceLock::new(),
        })
    }

    fn read_output(&self, output: File, listener: &dyn Listener) {
        let mut output = BufReader::with_capacity(1 << 16, output);
        while let Ok(Some(frame)) = framing::next(&mut output) {
            match frame {
                Frame::Line(line) => {
                    self.handle_line(String::from_utf8_lossy(&line).trim(), listener)
                }
                Frame::TooLarge { id: Some(id), is_request: false } => {
                    self.deliver(&id, Delivery::Lost(framing::too_large()))
                }
                Frame::TooLarge { .. } => {
                    tracing::warn!("a server's message was past the size limit")
                }
            }
        }
        self.end(&server_exited("before it answered"));
    }

    fn end(&self, why: &Refusal) {
        let waiting = self.waiting.lock().take();
        for (_, Waiting { id, on_reply }) in waiting.into_iter().flatten() {
            on_reply(self.give_up_on(&id, why.clone()));
        }
        self.stop();
    }

    fn handle_line(&self, line: &str, listener: &dyn Listener) {
        let envelope =
            serde_json::from_str::<Envelope>(line).ok().filter(|_| line.starts_with('{'));
        let Some(Envelope { id, method, result, error }) = envelope else {
            return tracing::debug!("a line of a server's output was not a message");
        };
        match (id, method, error, result) {
            (Some(id), Some(method), ..) => listener.request(self, id, &method, line),
            (None, Some(method), ..) => {
                if method == "notifications/tools/list_changed" {
                    self.changes.fetch_add(1, Ordering::SeqCst);
                }
                listener.notification(&method, line);
            }
            (Some(id), None, Some(error), _) => {
                self.deliver(&id, Delivery::Answered(Reply::Error(error.get().into())))
            }
            (Some(id), None, None, Some(result)) => {
                self.deliver(&id, Delivery::Answered(Reply::Result(result.get().into())))
            }
            (Some(id), None, None, None) => {
                self.deliver(
                    &id,
                    Delivery::Lost(
                        Reason::UpstreamInvalid.because("the server's reply has no result"),
                    ),
                );
            }
            (None, None, ..) => {}
        }
    }

    /// Passes an outcome to the caller that is waiting for this id, if there still is one.
    pub(crate) fn deliver(&self, id: &Json, answer: Delivery) {
        let Some(on_reply) = self.stop_waiting(id) else { return };
        match answer {
            Delivery::Lost(why) => on_reply(self.give_up_on(id, why)),
            answer => on_reply(answer),
        }
    }

    /// The outcome of a request that will get no answer. If it is still queued, it is never sent.
    fn give_up_on(&self, id: &Json, why: Refusal) -> Delivery {
        if self.withdraw(id) { Delivery::NotSent(why) } else { Delivery::Lost(why) }
    }

    /// Takes a request back if the server has received none of it. Returns whether it did.
    fn withdraw(&self, id: &Json) -> bool {
        match &self.transport {
            Transport::Child { input, .. } => input.withdraw(id),
            Transport::Remote(connection) => connection.withdraw(id),
        }
    }

    fn stop_waiting(&self, id: &Json) -> Option<OnReply> {
        Some(self.waiting.lock().as_mut()?.remove(&id.text())?.on_reply)
    }

    pub(crate) fn is_alive(&self) -> bool {
        let is_closed =
            matches!(&self.transport, Transport::Remote(connection) if !connection.is_open());
        !is_closed && self.waiting.lock().is_some()
    }

    /// Sends a notification or a response. It never waits for the server to read.
    pub(crate) fn write(&self, message: String) -> Result<()> {
        self.send(message, None)
    }

    fn send(&self, message: String, request: Option<&Json>) -> Result<()> {
        match &self.transport {
            Transport::Child { input, .. } => {
                input.try_send(message, request).map_err(|e| match e {
                    SendError::Closed => server_exited("before the message could be sent"),
                    SendError::QueueFull => server_is_not_reading(),
                })
            }
            Transport::Remote(connection) => connection.send(&message),
        }
    }

    pub(crate) fn respond(&self, id: &Json, reply: &Reply) {
        // If the server has exited or is not reading, the response is dropped.
        let _ = self.write(message::response(id, reply));
    }

    /// Sends or queues a request, and returns the id that it was given. That is `wanted` if every
    /// server can echo it exactly, and otherwise a new one. On an error nothing was sent, and
    /// `on_reply` is never called.
    pub(crate) fn request(
        &self,
        wanted: Option<&Json>,
        mut message: Json,
        on_reply: OnReply,
    ) -> Result<Json> {
        let is_echoable = |id: &&Json| match id {
            Json::Number(digits) => {
                digits.parse::<i32>().is_ok_and(|number| number.to_string() == *digits)
            }
            other => other.as_str().is_some_and(|text| !text.starts_with(OWN_ID_PREFIX)),
        };
        let own = || {
            Json::String(format!("{OWN_ID_PREFIX}{}", self.next_id.fetch_add(1, Ordering::Relaxed)))
        };
        let id = wanted.filter(is_echoable).cloned().unwrap_or_else(own);
        message.set("id", id.clone());
        self.waiting
            .lock()
            .as_mut()
            .ok_or_else(|| server_exited("before the message could be sent"))?
            .insert(id.text(), Waiting { id: id.clone(), on_reply });
        match self.send(message.text(), Some(&id)) {
            Err(refusal) if self.stop_waiting(&id).is_some() => Err(refusal),
            _ => Ok(id),
        }
    }

    /// Sends one of the host's own requests, and waits for the reply.
    pub(crate) fn ask(&self, message: Json) -> Result<Reply> {
        let (reply, replied) = mpsc::channel();
        let id = self.request(None, message, Box::new(move |answer| drop(reply.send(answer))))?;
        match replied.recv_timeout(REPLY_TIMEOUT) {
            Ok(Delivery::Answered(reply)) => Ok(reply),
            Ok(Delivery::NotSent(refusal) | Delivery::Lost(refusal)) => Err(refusal),
            Err(_) => {
                self.stop_waiting(&id);
                self.withdraw(&id);
                let detail = format!(
                    "the server did not answer in {} s. Restart it.",
                    REPLY_TIMEOUT.as_secs()
                );
                Err(Reason::UpstreamUnavailable.because(detail))
            }
        }
    }

    /// Cancels a request. One that is still queued is dropped, and the server never learns of it.
    /// Otherwise the notice is forwarded, and no reply is expected.
    pub(crate) fn cancel(&self, id: &Json, mut notice: Json) {
        let Some(on_reply) = self.stop_waiting(id) else { return };
        if self.withdraw(id) {
            let why = Reason::CallCancelled.because("the client cancelled it before it was sent");
            return on_reply(Delivery::NotSent(why));
        }
        if let Some(params) = notice.get_mut("params") {
            params.set("requestId", id.clone());
        }
        let _ = self.write(notice.text());
        let why = Reason::CallCancelled.because("the client cancelled it after it was sent");
        on_reply(Delivery::Lost(why));
    }

    /// Notes the version in the result of `initialize`.
    pub(crate) fn note_version(&self, result: &str) {
        let result = Json::parse(result).unwrap_or(Json::Null);
        let version = result.pointer("/serverInfo/version").and_then(Json::as_str);
        let _ = self.version.set(version.unwrap_or_default().to_owned());
    }

    /// When the host itself is the server's client, replaces the agent's `_meta` identity with the
    /// host's.
    pub(crate) fn add_own_meta(&self, params: &mut Json) {
        let Some(own) = self.own_meta.get() else { return };
        let given = params.remove("_meta").unwrap_or(Json::EMPTY);
        let from_agent = given.members().iter().filter(|(key, _)| !key.starts_with(META_PREFIX));
        let meta: Vec<_> = from_agent.chain(own.members()).cloned().collect();
        if !meta.is_empty() {
            params.set("_meta", Json::Object(meta));
        }
    }

    pub(super) fn stop(&self) {
        match &self.transport {
            Transport::Child { input, processes } => {
                input.close();
                processes.end();
            }
            Transport::Remote(connection) => connection.close(),
        }
    }
}
