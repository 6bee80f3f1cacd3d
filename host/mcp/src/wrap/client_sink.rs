//! What a wrapped server says to the client, and the one thing that it may not learn: the client's roots.

use std::collections::HashSet;
use std::sync::Arc;

use countersign_consent::{Json, Reason, Result, ensure};
use countersign_gate::Gate;
use countersign_gate::server::{Server, Spec};
use parking_lot::Mutex;

use crate::answer;
use crate::client::{Client, unknown_method};
use crate::message::{INTERNAL_ERROR, META_CAPABILITIES, METHOD_NOT_FOUND, PROGRESS, Request};
use crate::peer::{Listener, Process};

/// Under `serve` the host's memory is shared, so one server's requests must not fill it.
const MAX_QUESTIONS: usize = 4096;
const MAX_ID_BYTES: usize = 1024;

pub(super) struct ClientSink {
    client: Arc<Client>,
    gate: Arc<Gate>,
    server: Arc<Server>,
    /// The ids of the server's requests that the client has yet to answer.
    asked: Mutex<HashSet<String>>,
}

impl ClientSink {
    pub(super) fn new(client: Arc<Client>, gate: Arc<Gate>, server: Arc<Server>) -> Self {
        Self { client, gate, server, asked: Mutex::default() }
    }

    /// Whether the server has asked under this id. It is true once for each request.
    pub(super) fn take_question(&self, id: &Json) -> bool {
        self.asked.lock().remove(&id.text())
    }

    /// A client's roots can replace the folders that a server resolves paths in, and then a plugin would
    /// judge one file while the server opened another. They pass only where no plugin is involved, and
    /// to a remote server that has no roots, for which no relative path is resolved.
    pub(super) fn withholds_roots(&self) -> bool {
        let spec @ Spec { name, remote, roots, plugins, .. } = &self.server.spec;
        if remote.is_some() {
            let config = self.gate.snapshot().and_then(|snapshot| spec.configuration(&snapshot));
            return !config.is_ok_and(|config| config.roots.is_empty());
        }
        let is_configured =
            || self.gate.snapshot().is_ok_and(|snapshot| snapshot.servers.contains_key(name));
        !roots.is_empty() || !plugins.is_empty() || is_configured()
    }

    pub(super) fn withhold_roots(&self, request: &mut Request) -> Result<()> {
        let mut answers = request.param("inputResponses").into_iter().flat_map(Json::members);
        let sends_roots = answers.any(|(_, answer)| answer.get("roots").is_some());
        ensure!(
            !(sends_roots && self.withholds_roots()),
            Reason::MessageInvalid,
            "a client's roots are not passed on to a guarded server"
        );
        let capabilities = match request.method.as_str() {
            "initialize" => request.param_mut("capabilities"),
            _ => request.param_mut("_meta").and_then(|meta| meta.get_mut(META_CAPABILITIES)),
        };
        if let Some(capabilities) =
            capabilities.filter(|c| c.get("roots").is_some() && self.withholds_roots())
        {
            capabilities.remove("roots");
        }
        Ok(())
    }
}

impl Listener for ClientSink {
    fn notification(&self, process: &Process, method: &str, line: &str) {
        // A task reports progress after its request has been answered.
        if !(method == PROGRESS && self.client.relay_progress(process, line)) {
            self.client.send(line.to_owned());
        }
    }

    fn request(&self, process: &Process, id: Json, method: &str, line: &str) {
        if method == "roots/list" && self.withholds_roots() {
            return process.respond(&id, &answer::error(METHOD_NOT_FOUND, &unknown_method(method)));
        }
        let key = id.text();
        if key.len() > MAX_ID_BYTES || self.asked.lock().len() >= MAX_QUESTIONS {
            let refusal = Reason::TooManyCalls.because(
                "the client has too many requests to answer, or this one's id is too long",
            );
            return process.respond(&id, &answer::error(INTERNAL_ERROR, &refusal));
        }
        self.asked.lock().insert(key);
        self.client.send(line.to_owned());
    }
}
