//! A client's own conversation with one server, passed on as it is.

use std::sync::Arc;

use countersign_consent::{Delivery, Json, Reason, Reply, Result};
use parking_lot::Mutex;

use crate::answer;
use crate::client::PendingRequest;
use crate::message::{INTERNAL_ERROR, METHOD_NOT_FOUND, Request};
use crate::own_client;
use crate::peer::{Listener, Peer, Process, Starter};

pub(crate) struct Relay {
    pub(crate) peer: Peer,
    handshake: Arc<Mutex<Handshake>>,
}

/// What the client said to the server at the start, for saying again to one that is restarted.
#[derive(Clone, Default)]
struct Handshake {
    initialize: Option<Json>,
    initialized: Option<Json>,
    /// Whether the host answered it, for a server that was waiting for a sign-in.
    is_with_stand_in: bool,
}

impl Handshake {
    fn replay(self, process: &Process) -> Result<()> {
        let Some(initialize) = self.initialize else { return Ok(()) };
        let Reply::Result(result) = process.ask(initialize)? else {
            // The client could not learn that this server is stateless, so the host speaks for it.
            if self.is_with_stand_in {
                return own_client::stateless_handshake(process);
            }
            return Err(Reason::UpstreamUnavailable
                .because("the server was restarted, and refused its handshake"));
        };
        process.note_version(&result);
        self.initialized.map_or(Ok(()), |notice| process.write(notice.text()))
    }
}

impl Relay {
    pub(crate) fn new(starter: Starter, listener: Arc<dyn Listener>) -> Self {
        let handshake = Arc::new(Mutex::new(Handshake::default()));
        let replayed = handshake.clone();
        let replay = move |process: &Process| replayed.lock().clone().replay(process);
        Self { peer: Peer::new(starter, listener, replay), handshake }
    }

    /// Passes on a request that the gate has nothing to say about. `connect` finds or starts the process.
    pub(crate) fn pass_on(
        &self,
        Request { method, mut body, .. }: Request,
        pending: &Arc<PendingRequest>,
        connect: impl FnOnce() -> Result<Arc<Process>>,
    ) {
        if method == "initialize" {
            *self.handshake.lock() = Handshake::default();
        }
        let process = match connect() {
            Ok(process) => process,
            Err(refusal) => return pending.answer(&answer::error(INTERNAL_ERROR, &refusal)),
        };
        if process.own_meta.get().is_some() {
            // Stateless MCP has no ping.
            if method == "ping" {
                return pending.answer(&answer::result(Json::EMPTY, false));
            }
            let mut params = body.remove("params").unwrap_or(Json::EMPTY);
            process.add_own_meta(&mut params);
            body.set("params", params);
        }
        let initialize = (method == "initialize")
            .then(|| (body.clone(), self.handshake.clone(), process.clone()));
        let (waiting, is_probe) = (pending.clone(), method == "server/discover");
        let on_delivery = move |delivery| {
            if let Delivery::Answered(Reply::Result(result)) = &delivery
                && let Some((message, handshake, process)) = initialize
            {
                process.note_version(result);
                let mut handshake = handshake.lock();
                handshake.initialize = Some(message);
                handshake.is_with_stand_in = process.is_stand_in();
            }
            // To a probe, "no such method" is the answer that makes a client fall back.
            let code = if is_probe { METHOD_NOT_FOUND } else { INTERNAL_ERROR };
            waiting.answer(&match delivery {
                Delivery::Answered(reply) => reply,
                Delivery::NotSent(refusal) | Delivery::Lost(refusal) => {
                    answer::error(code, &refusal)
                }
            });
        };
        pending.forward(&process, body, Box::new(on_delivery));
    }

    pub(crate) fn notify(&self, method: &str, body: Json) {
        self.write(&body);
        if method == "notifications/initialized" {
            self.handshake.lock().initialized = Some(body);
        }
    }

    /// For a message that gets no answer. If the server has gone, the next request finds that out.
    pub(crate) fn write(&self, body: &Json) {
        let _ = self.peer.current().map(|process| process.write(body.text()));
    }
}
