//! One run of a server, or one session with a remote one: requests out, and replies back to whoever waits for each.
//!
//! Only the envelope of what a server says is parsed. The rest is passed on as the text that it was.

use std::collections::{BTreeMap, HashMap};
use std::io::{BufReader, Write};
use std::process::{ChildStdin, ChildStdout};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

use countersign_consent::text::quoted;
use countersign_consent::{Delivery, Json, Reason, Refusal, Reply, Result};
use countersign_gate::Catalog;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::child::Group;
use super::remote::{Connection, Endpoint, Heard};
use crate::framing::{self, Frame};
use crate::message::{self, META_PREFIX};

/// How long the host waits for an answer to a question of its own.
const PATIENCE: Duration = Duration::from_secs(60);
const OWN_IDS: &str = "countersign-";

/// Hears what a server says unasked.
pub(crate) trait Listener: Send + Sync {
    fn notification(&self, method: &str, line: &str);
    fn request(&self, process: &Process, id: Json, method: &str, line: &str);
}

type OnReply = Box<dyn FnOnce(Delivery) + Send>;

enum Link {
    Child { input: Mutex<Option<ChildStdin>>, group: Mutex<Option<Group>> },
    Remote(Arc<Connection>),
}

pub(crate) struct Process {
    link: Link,
    /// By id. None once the server's output has ended.
    waiting: Mutex<Option<HashMap<String, OnReply>>>,
    next_id: AtomicU64,
    /// How often it has said that its tools changed.
    pub(super) changes: AtomicU64,
    /// Its tools, and the count of changes that they are as of.
    pub(super) catalog: Mutex<Option<(u64, Arc<Catalog>)>>,
    /// What it said its version was, in its handshake.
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

/// Tells a `null` result from none.
fn present<'de, D: serde::Deserializer<'de>>(value: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(value).map(Some)
}

pub(crate) fn gone(when: &str) -> Refusal {
    Reason::UpstreamUnavailable.because(format!(
        "the server exited {when}. The next call starts it again; if it keeps exiting, its stderr says why."
    ))
}

impl Process {
    pub(super) fn start(
        command: &[String],
        env: &BTreeMap<String, String>,
        listener: Arc<dyn Listener>,
    ) -> Result<Arc<Self>> {
        let unavailable = |error| {
            let program = quoted(command.first().map_or("", String::as_str));
            let detail = format!(
                "the server's program {program} cannot be started ({error}). Check its command line."
            );
            Reason::UpstreamUnavailable.because(detail)
        };
        let (group, input, output) = Group::spawn(command, env).map_err(unavailable)?;
        let (input, group) = (Mutex::new(Some(input)), Mutex::new(Some(group)));
        let process = Self::new(Link::Child { input, group });
        let reader = process.clone();
        std::thread::Builder::new()
            .spawn(move || reader.listen(output, &*listener))
            .map_err(unavailable)?;
        Ok(process)
    }

    pub(super) fn connect(endpoint: Endpoint, listener: Arc<dyn Listener>) -> Result<Arc<Self>> {
        let (connection, news) = Connection::open(endpoint)?;
        let process = Self::new(Link::Remote(connection));
        let reader = process.clone();
        let listen = move || {
            for heard in news {
                match heard {
                    Heard::Message(line) => reader.hear(&line, &*listener),
                    Heard::Over(id, delivery) => reader.deliver(&id, delivery),
                }
            }
            let detail = "the session with the server ended before it answered";
            reader.end(&Reason::UpstreamUnavailable.because(detail));
        };
        std::thread::Builder::new().spawn(listen).map_err(|error| {
            process.stop();
            Reason::TooManyCalls.because(error.to_string())
        })?;
        Ok(process)
    }

    fn new(link: Link) -> Arc<Self> {
        Arc::new(Self {
            link,
            waiting: Mutex::new(Some(HashMap::new())),
            next_id: AtomicU64::new(1),
            changes: AtomicU64::new(0),
            catalog: Mutex::default(),
            version: OnceLock::new(),
            own_meta: OnceLock::new(),
        })
    }

    fn listen(&self, output: ChildStdout, listener: &dyn Listener) {
        let mut output = BufReader::with_capacity(1 << 16, output);
        while let Ok(Some(frame)) = framing::next(&mut output) {
            match frame {
                Frame::Line(line) => self.hear(String::from_utf8_lossy(&line).trim(), listener),
                Frame::TooLarge { id: Some(id), is_request: false } => {
                    self.deliver(&id, Delivery::Lost(framing::too_large()))
                }
                Frame::TooLarge { .. } => {
                    tracing::warn!("a server's message was past the size limit")
                }
            }
        }
        self.end(&gone("before it answered"));
    }

    fn end(&self, why: &Refusal) {
        let waiting = self.waiting.lock().take();
        waiting
            .into_iter()
            .flatten()
            .for_each(|(_, on_reply)| on_reply(Delivery::Lost(why.clone())));
        self.stop();
    }

    fn hear(&self, line: &str, listener: &dyn Listener) {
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

    /// Hands an answer to whoever waits for this id, if anyone still does.
    pub(crate) fn deliver(&self, id: &Json, answer: Delivery) {
        if let Some(on_reply) = self.stop_waiting(id) {
            on_reply(answer);
        }
    }

    fn stop_waiting(&self, id: &Json) -> Option<OnReply> {
        self.waiting.lock().as_mut()?.remove(&id.text())
    }

    pub(crate) fn is_alive(&self) -> bool {
        let is_closed = matches!(&self.link, Link::Remote(connection) if !connection.is_open());
        !is_closed && self.waiting.lock().is_some()
    }

    pub(super) fn reaches(&self, endpoint: &Endpoint) -> bool {
        matches!(&self.link, Link::Remote(connection) if connection.endpoint == *endpoint)
    }

    pub(crate) fn write(&self, mut message: String) -> Result<()> {
        let input = match &self.link {
            Link::Child { input, .. } => input,
            Link::Remote(connection) => return connection.send(&message),
        };
        message.push('\n');
        let written = input.lock().as_mut().map(|input| input.write_all(message.as_bytes()));
        if matches!(written, Some(Ok(()))) {
            Ok(())
        } else {
            Err(gone("before the message could be sent"))
        }
    }

    pub(crate) fn respond(&self, id: &Json, reply: &Reply) {
        // A server that has gone needs no answer.
        let _ = self.write(message::response(id, reply));
    }

    /// Sends a request and returns its id: the one that is wanted, if any server can echo it exactly. An
    /// error means that it was not sent, and then `on_reply` is not called.
    pub(crate) fn request(
        &self,
        wanted: Option<&Json>,
        mut message: Json,
        on_reply: OnReply,
    ) -> Result<Json> {
        let survives = |id: &&Json| match id {
            Json::Number(digits) => {
                digits.parse::<i32>().is_ok_and(|number| number.to_string() == *digits)
            }
            other => other.as_str().is_some_and(|text| !text.starts_with(OWN_IDS)),
        };
        let own =
            || Json::String(format!("{OWN_IDS}{}", self.next_id.fetch_add(1, Ordering::Relaxed)));
        let id = wanted.filter(survives).cloned().unwrap_or_else(own);
        message.set("id", id.clone());
        self.waiting
            .lock()
            .as_mut()
            .ok_or_else(|| gone("before the message could be sent"))?
            .insert(id.text(), on_reply);
        match self.write(message.text()) {
            Err(refusal) if self.stop_waiting(&id).is_some() => Err(refusal),
            _ => Ok(id),
        }
    }

    /// Asks a question of the host's own, and waits for the answer.
    pub(crate) fn ask(&self, message: Json) -> Result<Reply> {
        let (reply, replied) = mpsc::channel();
        let id = self.request(None, message, Box::new(move |answer| drop(reply.send(answer))))?;
        match replied.recv_timeout(PATIENCE) {
            Ok(Delivery::Answered(reply)) => Ok(reply),
            Ok(Delivery::NotSent(refusal) | Delivery::Lost(refusal)) => Err(refusal),
            Err(_) => {
                self.stop_waiting(&id);
                let detail =
                    format!("the server did not answer in {} s. Restart it.", PATIENCE.as_secs());
                Err(Reason::UpstreamUnavailable.because(detail))
            }
        }
    }

    /// Passes a client's cancellation on. A server does not answer a cancelled request.
    pub(crate) fn cancel(&self, id: &Json, mut notice: Json) {
        let Some(on_reply) = self.stop_waiting(id) else { return };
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

    /// Where the host is the client, puts what it says of itself in place of what the agent said.
    pub(crate) fn add_own_meta(&self, params: &mut Json) {
        let Some(own) = self.own_meta.get() else { return };
        let given = params.remove("_meta").unwrap_or(Json::EMPTY);
        let kept = given.members().iter().filter(|(key, _)| !key.starts_with(META_PREFIX));
        let meta: Vec<_> = kept.chain(own.members()).cloned().collect();
        if !meta.is_empty() {
            params.set("_meta", Json::Object(meta));
        }
    }

    pub(super) fn stop(&self) {
        let (input, group) = match &self.link {
            Link::Child { input, group } => (input, group),
            Link::Remote(connection) => return connection.close(),
        };
        // A writer that is stuck on a full pipe holds this lock until the server is gone.
        drop(input.try_lock().and_then(|mut input| input.take()));
        // Held throughout, so that a second caller also returns only when all is over.
        let mut group = group.lock();
        if let Some(group) = group.take() {
            group.end();
        }
    }
}
