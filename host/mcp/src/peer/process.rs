//! One running server process, or one session with a remote server. It sends requests and matches
//! each reply to its caller. Sending never waits for the server to read.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak, mpsc};

use countersign_consent::{Delivery, Json, Reason, Refusal, Reply, Result};
use countersign_gate::{Catalog, OnDelivery};
use parking_lot::Mutex;

use super::pending::{Kind, Pending, Waiting};
use super::remote::{Connection, Endpoint, Incoming};
use super::timeouts::TIMEOUTS;
use crate::launcher::{Processes, Program};
use crate::message::{self, META_PREFIX};
use crate::pipe_writer::{PipeWriter, SendError};
use crate::send_queue::server_is_not_reading;
use crate::server_message::own_id;

/// Receives the notifications and requests that a server sends.
pub(crate) trait Listener: Send + Sync {
    fn notification(&self, process: &Process, method: &str, line: &str);
    fn request(&self, process: &Process, id: Json, method: &str, line: &str);
}

enum Transport {
    Child { input: Arc<PipeWriter>, processes: Arc<dyn Processes> },
    Remote(Arc<Connection>),
}

pub(crate) struct Process {
    transport: Transport,
    pub(super) this: Weak<Self>,
    /// Removed when the server's output ends.
    pending: Mutex<Option<Pending>>,
    pub(super) is_watched: AtomicBool,
    /// Whether it has been sent a call, which could be what made it exit.
    pub(super) was_called: AtomicBool,
    /// How the client identifies itself, if it speaks the stateless generation.
    pub(super) stateless_meta: OnceLock<Json>,
    /// What the server declared, when the host is itself the client.
    pub(crate) capabilities: OnceLock<Json>,
    /// How many `tools/list_changed` notifications the server has sent.
    pub(super) changes: AtomicU64,
    /// The cached tool list, with the value that `changes` had when it was fetched.
    pub(super) catalog: Mutex<Option<(u64, Arc<Catalog>)>>,
    /// The version that the server reported in its handshake.
    pub(super) version: OnceLock<String>,
    /// The `_meta` entries that the host adds when it is itself the client. Unset when it relays one.
    pub(crate) own_meta: OnceLock<Json>,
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
                    Incoming::Failed(id, error @ Delivery::Answered(_)) => {
                        reader.deliver_reply(&id, error)
                    }
                    Incoming::Failed(id, delivery) => {
                        if let Some(id) = own_id(&id) {
                            reader.with_pending(|pending| pending.note_failure(id, &TIMEOUTS));
                        }
                        reader.deliver(&id, delivery)
                    }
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
        Arc::new_cyclic(|this| Self {
            transport,
            this: this.clone(),
            pending: Mutex::new(Some(Pending::default())),
            is_watched: AtomicBool::new(false),
            was_called: AtomicBool::new(false),
            stateless_meta: OnceLock::new(),
            capabilities: OnceLock::new(),
            changes: AtomicU64::new(0),
            catalog: Mutex::default(),
            version: OnceLock::new(),
            own_meta: OnceLock::new(),
        })
    }

    /// None once the server has ended.
    pub(super) fn with_pending<T>(&self, work: impl FnOnce(&mut Pending) -> T) -> Option<T> {
        self.pending.lock().as_mut().map(work)
    }

    /// Fails every request, and stops the server.
    pub(super) fn end(&self, why: &Refusal) {
        let pending = self.pending.lock().take();
        for (id, waiting) in pending.into_iter().flat_map(|pending| pending.requests) {
            (waiting.on_reply)(self.give_up_on(&Json::Number(id.to_string()), why.clone()));
        }
        self.stop();
    }

    /// As [`Process::deliver`], for an outcome that shows that the server is alive.
    pub(super) fn deliver_reply(&self, id: &Json, answer: Delivery) {
        self.with_pending(|pending| pending.heard_reply(own_id(id)));
        self.deliver(id, answer);
    }

    /// Passes an outcome to the caller that is waiting for this id, if there still is one.
    fn deliver(&self, id: &Json, answer: Delivery) {
        let waiting = self.with_pending(|pending| pending.requests.remove(&own_id(id)?));
        let Some(Waiting { on_reply, .. }) = waiting.flatten() else { return };
        match answer {
            Delivery::Lost(why) => on_reply(self.give_up_on(id, why)),
            answer => on_reply(answer),
        }
    }

    /// The outcome of a request that will get no answer. If it is still queued, it is never sent.
    pub(super) fn give_up_on(&self, id: &Json, why: Refusal) -> Delivery {
        if self.withdraw(id) { Delivery::NotSent(why) } else { Delivery::Lost(why) }
    }

    /// Takes a request back if the server has received none of it. Returns whether it did.
    fn withdraw(&self, id: &Json) -> bool {
        match &self.transport {
            Transport::Child { input, .. } => input.withdraw(id),
            Transport::Remote(connection) => connection.withdraw(id),
        }
    }

    /// Whether the server has taken all that was written to it. One that has not may still be starting.
    /// That cannot be known of a remote server.
    pub(super) fn has_read_input(&self) -> bool {
        matches!(&self.transport, Transport::Child { input, .. } if input.is_drained())
    }

    pub(crate) fn is_stateless(&self) -> bool {
        self.own_meta.get().map_or(self.stateless_meta.get().is_some(), |it| *it != Json::EMPTY)
    }

    pub(crate) fn offers(&self, capability: &str) -> bool {
        self.capabilities.get().and_then(|all| all.get(capability)).is_some_and(Json::is_object)
    }

    pub(crate) fn is_alive(&self) -> bool {
        let is_closed =
            matches!(&self.transport, Transport::Remote(connection) if !connection.is_open());
        !is_closed && self.pending.lock().is_some()
    }

    /// The session, if the server is a remote one.
    pub(super) fn connection(&self) -> Option<&Arc<Connection>> {
        match &self.transport {
            Transport::Remote(connection) => Some(connection),
            Transport::Child { .. } => None,
        }
    }

    /// Whether the host has answered the handshake for a server that is waiting for a sign-in.
    pub(crate) fn is_stand_in(&self) -> bool {
        self.connection().is_some_and(|it| it.is_standing_in())
    }

    /// Sends a notification or a response. It never waits for the server to read.
    pub(crate) fn write(&self, message: String) -> Result<()> {
        self.with_pending(|pending| pending.awaits_client = false);
        self.send(message, None)
    }

    pub(super) fn send(&self, message: String, request: Option<&Json>) -> Result<()> {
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

    /// Sends or queues a request, and returns the id that it was given. On an error nothing was sent,
    /// and `on_reply` is never called.
    pub(crate) fn request(
        &self,
        client_id: Option<Json>,
        mut message: Json,
        on_reply: OnDelivery,
    ) -> Result<Json> {
        let waiting = Waiting::new(&message, client_id, on_reply);
        self.was_called.fetch_or(waiting.kind == Kind::Call, Ordering::SeqCst);
        // A client that probes may yet fall back to the older generation.
        if let Some(meta) = message.pointer("/params/_meta")
            && meta.get(message::META_VERSION).is_some()
            && waiting.kind != Kind::Probe
        {
            self.stateless_meta.get_or_init(|| message::client_identity(meta));
        }
        let number = self.with_pending(|pending| pending.add(waiting));
        let number = number.ok_or_else(|| server_exited("before the message could be sent"))?;
        let id = Json::Number(number.to_string());
        message.set("id", id.clone());
        self.watch();
        let take_back = || self.with_pending(|pending| pending.requests.remove(&number)).flatten();
        match self.send(message.text(), Some(&id)) {
            Err(refusal) if take_back().is_some() => Err(refusal),
            _ => Ok(id),
        }
    }

    /// Sends one of the host's own requests, and waits for the reply or for its time limit.
    pub(crate) fn ask(&self, message: Json) -> Result<Reply> {
        let (reply, replied) = mpsc::channel();
        self.request(None, message, Box::new(move |answer| drop(reply.send(answer))))?;
        match replied.recv().map_err(|_| server_exited("before it answered"))? {
            Delivery::Answered(reply) => Ok(reply),
            Delivery::NotSent(refusal) | Delivery::Lost(refusal) => Err(refusal),
        }
    }

    /// Cancels a request. One that is still queued is dropped, and the server never learns of it.
    /// Otherwise the notice is forwarded, and no reply is expected.
    pub(crate) fn cancel(&self, id: &Json, mut notice: Json) {
        let waiting = self.with_pending(|pending| pending.abandon(own_id(id)?));
        let Some(Waiting { on_reply, .. }) = waiting.flatten() else { return };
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
