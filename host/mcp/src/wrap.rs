//! `wrap`: one server under its own tool names, with everything that is not gated relayed as it is.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::{io, thread};

use countersign_consent::time::Seconds;
use countersign_consent::{Json, Reason, Refusal, Reply, Result, ensure};
use countersign_gate::server::{Server, Spec};
use countersign_gate::{Call, Caller, Gate, Outcome, Progress, Resumed};
use parking_lot::Mutex;

use crate::client::{Client, PendingRequest, Service, unknown_method};
use crate::conduit::UpstreamConnection;
use crate::message::{
    INTERNAL_ERROR, INVALID_PARAMS, META_CAPABILITIES, METHOD_NOT_FOUND, Request,
};
use crate::passage::ForwardedRequest;
use crate::peer::{Endpoint, Listener, Process, Unlisted, Way};
use crate::tools::{self, RESUME, Wanted};
use crate::{answer, stdio};

/// Guards the server on standard input and output, until the client leaves.
pub fn wrap(gate: Gate, spec: Spec, hold: Option<Seconds>) -> io::Result<()> {
    let client = stdio::client();
    stdio::serve(&client, start(Arc::new(gate), spec, BTreeMap::new(), hold, &client)?)
}

/// `env` is added to the host's own environment, for a server that is a program.
pub(crate) fn start(
    gate: Arc<Gate>,
    spec: Spec,
    env: BTreeMap<String, String>,
    hold: Option<Seconds>,
    client: &Arc<Client>,
) -> io::Result<Arc<dyn Service>> {
    let server = Arc::new(Server::new(spec));
    let back = Arc::new(ClientSink {
        client: client.clone(),
        gate: gate.clone(),
        server: server.clone(),
        asked: Mutex::default(),
    });
    let way = if server.spec.url.is_some() {
        let (gate, server) = (gate.clone(), server.clone());
        Way::Remote(Box::new(move || {
            let config = server.spec.configuration(&*gate.snapshot()?)?;
            Ok(Endpoint::of(config.remote.unwrap_or_default()))
        }))
    } else {
        Way::Program { command: server.spec.command.clone(), env }
    };
    let conduit = UpstreamConnection::new(way, back.clone());
    let relay = Arc::new(Relay { gate, server, hold, conduit, back });

    // Neither the handshake nor the server's start waits for plugins to compile.
    let warming = relay.clone();
    thread::Builder::new().spawn(move || {
        if let Err(refusal) = warming.gate.warm_up(&[&warming.server]) {
            tracing::warn!("every call will be refused until this is mended: {refusal}");
        }
    })?;
    Ok(relay)
}

struct Relay {
    gate: Arc<Gate>,
    server: Arc<Server>,
    hold: Option<Seconds>,
    conduit: UpstreamConnection,
    back: Arc<ClientSink>,
}

impl Service for Relay {
    fn request(self: Arc<Self>, mut request: Request, flight: Arc<PendingRequest>) {
        if let Err(refusal) = self.back.withhold_roots(&mut request) {
            return flight.answer(&answer::error(INVALID_PARAMS, &refusal));
        }
        match request.method.as_str() {
            "tools/call" => flight.start(move |flight| self.call_tool(request, flight)),
            "tools/list" => flight.spawn(move |_| self.list_tools(&request)),
            "resources/read" => flight.start(move |flight| self.read_resource(request, flight)),
            _ => self.conduit.relay(request, &flight),
        }
    }

    fn notification(&self, method: &str, body: Json) {
        if method == "notifications/roots/list_changed" && self.back.withholds_roots() {
            return;
        }
        self.conduit.notify(method, body);
    }

    fn response(&self, id: &Json, body: &Json) {
        if self.back.asked.lock().remove(&id.text()) {
            self.conduit.write(body);
        }
    }

    fn shut_down(&self) {
        self.gate.close();
        self.stop_servers();
    }

    fn stop_servers(&self) {
        self.conduit.peer.stop();
    }
}

impl Relay {
    fn list_tools(&self, request: &Request) -> Reply {
        if let Err(reply) = tools::check_no_cursor(request) {
            return reply;
        }
        let process = self.conduit.peer.running().map_err(Unlisted::from);
        match process.and_then(|process| process.list_tools(request.param("_meta"))) {
            Ok((catalog, mut result)) => {
                let definitions =
                    tools::definitions(&self.gate, &self.server, &catalog).into_iter();
                let theirs = definitions
                    .filter(|(name, _)| *name != RESUME)
                    .map(|(_, definition)| definition);
                result.set(
                    "tools",
                    Json::Array(theirs.chain([tools::resume_definition()]).collect()),
                );
                Reply::Result(result.text())
            }
            Err(Unlisted::Declined(error)) => Reply::Error(error),
            Err(Unlisted::Refused(refusal)) => answer::error(INTERNAL_ERROR, &refusal),
        }
    }

    fn call_tool(&self, mut request: Request, flight: &Arc<PendingRequest>) -> Option<Reply> {
        let stateless = flight.stateless;
        let reply_to = move |outcome| answer::to_tool_call(outcome, stateless);
        let call = match tools::wanted(&mut request) {
            Err(reply) => return Some(reply),
            Ok(Wanted::Tool { name, arguments }) => Call::tool(name, arguments),
            Ok(Wanted::Resume { approval, arguments }) => {
                match self.gate.resume(&approval, arguments, &|name| name == self.server.spec.name)
                {
                    Resumed::Call { call, .. } => call,
                    Resumed::Over(outcome) => return Some(reply_to(outcome)),
                }
            }
        };
        self.pass(call, request, flight, reply_to)
    }

    fn read_resource(&self, request: Request, flight: &Arc<PendingRequest>) -> Option<Reply> {
        match request.param("uri").and_then(Json::as_str).map(Call::resource) {
            Some(call) => self.pass(call, request, flight, answer::to_resource_read),
            None => Some(answer::error(
                INVALID_PARAMS,
                &Reason::MessageInvalid.because("`uri` must be a string"),
            )),
        }
    }

    /// None for a read that is on its way: the thread that hears the server answers it.
    fn pass(
        &self,
        call: Call,
        request: Request,
        flight: &Arc<PendingRequest>,
        reply_to: impl Fn(Outcome) -> Reply + Copy + Send + 'static,
    ) -> Option<Reply> {
        let passage = ForwardedRequest {
            peer: &self.conduit.peer,
            flight,
            id: Some(&request.id),
            message: request.body,
        };
        let caller = Caller { hold: self.hold, interruption: &|| flight.interruption() };
        match self.gate.begin(&self.server, Some(&passage), call, &caller) {
            Progress::Over(outcome) => Some(reply_to(outcome)),
            Progress::Sendable(cleared) => {
                let waiting = flight.clone();
                let answer = move |delivery| waiting.answer(&reply_to(Outcome::of(delivery)));
                passage.send_then(cleared, answer).err().map(Outcome::Refused).map(reply_to)
            }
        }
    }
}

/// From the server to the client.
struct ClientSink {
    client: Arc<Client>,
    gate: Arc<Gate>,
    server: Arc<Server>,
    /// The ids of the server's requests that the client has yet to answer.
    asked: Mutex<HashSet<String>>,
}

impl ClientSink {
    /// A client's roots can replace the folders that a server resolves paths in, and then a plugin would
    /// judge one file while the server opened another. They pass only where no plugin is involved, and
    /// to a remote server that has no roots, for which no relative path is resolved.
    fn withholds_roots(&self) -> bool {
        let spec @ Spec { name, url, roots, plugins, .. } = &self.server.spec;
        if url.is_some() {
            let config = self.gate.snapshot().and_then(|snapshot| spec.configuration(&snapshot));
            return !config.is_ok_and(|config| config.roots.is_empty());
        }
        let is_configured =
            || self.gate.snapshot().is_ok_and(|snapshot| snapshot.servers.contains_key(name));
        !roots.is_empty() || !plugins.is_empty() || is_configured()
    }

    fn withhold_roots(&self, request: &mut Request) -> Result<(), Refusal> {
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
    fn notification(&self, _: &str, line: &str) {
        self.client.send(line.to_owned());
    }

    fn request(&self, process: &Process, id: Json, method: &str, line: &str) {
        if method == "roots/list" && self.withholds_roots() {
            return process.respond(&id, &answer::error(METHOD_NOT_FOUND, &unknown_method(method)));
        }
        self.asked.lock().insert(id.text());
        self.client.send(line.to_owned());
    }
}
