//! `wrap`: one server under its own tool names. A request that can return data or change something goes
//! to the gate, and the few that cannot are relayed as they are.

mod client_sink;
mod listening;

use std::sync::Arc;
use std::{io, thread};

use countersign_consent::time::Seconds;
use countersign_consent::{Json, Reply, Result};
use countersign_gate::server::{Server, Spec};
use countersign_gate::{Call, Gate, Method, Outcome, Resumed};

use crate::answer::{self, RESUME};
use crate::client::{Client, PendingRequest, Service, unknown_method};
use crate::edge::Edge;
use crate::forward::ForwardedRequest;
use crate::message::{INTERNAL_ERROR, INVALID_PARAMS, METHOD_NOT_FOUND, Request};
use crate::peer::{ListError, Location, Process, Starter, wants_sign_in};
use crate::relay::Relay;
use crate::stdio::{self, Streams};
use crate::tools::{self, Wanted};
use client_sink::ClientSink;

/// The requests that are passed on as they are. They say what the server is and offers, or tune the
/// conversation. `tools/list` also skips the gate, but the host adds to its result.
const RELAYED: [&str; 8] = [
    "initialize",
    "ping",
    "server/discover",
    "prompts/list",
    "resources/templates/list",
    "resources/unsubscribe",
    "subscriptions/listen",
    "logging/setLevel",
];

/// Guards the server on standard input and output, until the client leaves.
pub fn wrap(gate: Gate, spec: Spec, hold: Option<Seconds>) -> io::Result<()> {
    let client = stdio::client();
    stdio::serve(&client, start(Edge::new(Arc::new(gate), hold), spec, &client)?)
}

/// Guards the server on these streams until their input ends. The gate stays open for its other users.
pub fn wrap_on(streams: Streams, edge: Edge, spec: Spec) -> io::Result<()> {
    streams.serve(|client| start(edge, spec, client))
}

pub(crate) fn start(edge: Edge, spec: Spec, client: &Arc<Client>) -> io::Result<Arc<dyn Service>> {
    let starter = Starter::new(&edge.launcher, &spec.name).with_accounts(edge.gate.home());
    let server = Arc::new(edge.launcher.server(spec));
    let sink = Arc::new(ClientSink::new(client.clone(), edge.gate.clone(), server.clone()));
    let wrapped =
        Arc::new(Wrapped { edge, server, relay: Relay::new(starter, sink.clone()), sink });

    // Neither the handshake nor the server's start waits for plugins to compile.
    let warming = wrapped.clone();
    thread::Builder::new().spawn(move || {
        if let Err(refusal) = warming.edge.gate.warm_up(&[&warming.server]) {
            tracing::warn!("every call will be refused until this is mended: {refusal}");
        }
    })?;
    Ok(wrapped)
}

struct Wrapped {
    edge: Edge,
    server: Arc<Server>,
    relay: Relay,
    sink: Arc<ClientSink>,
}

impl Service for Wrapped {
    fn request(self: Arc<Self>, mut request: Request, pending: Arc<PendingRequest>) {
        if let Err(refusal) = self.sink.withhold_roots(&mut request) {
            return pending.answer(&answer::error(INVALID_PARAMS, &refusal));
        }
        match (request.method.parse(), request.method.as_str()) {
            (Ok(Method::CallTool), _) => {
                pending.start(move |pending| self.call_tool(request, pending))
            }
            // Clients list resources as they connect, and a sign-in that is still to come is no failure.
            (Ok(Method::ListResources), _)
                if self.relay.peer.current().is_some_and(|it| it.is_stand_in()) =>
            {
                pending.answer(&Reply::Result(r#"{"resources":[]}"#.to_owned()))
            }
            (Ok(method), _) => pending.start(move |pending| {
                let mut none = Json::EMPTY;
                let call =
                    Call::request(method, request.body.get_mut("params").unwrap_or(&mut none));
                self.start_call(call, request, pending, answer::to_other_request);
                None
            }),
            (_, "tools/list") => pending.spawn(move |_| self.list_tools(&request)),
            (_, "subscriptions/listen") if request.body.pointer(listening::RESOURCES).is_some() => {
                pending.start(move |pending| {
                    let (gate, peer) = (&self.edge.gate, &self.relay.peer);
                    listening::keep_allowed(&mut request, gate, &self.server, peer);
                    self.relay.pass_on(request, pending, || self.process());
                    None
                })
            }
            (_, method) if RELAYED.contains(&method) => {
                self.relay.pass_on(request, &pending, || self.process())
            }
            (_, method) => {
                pending.answer(&answer::error(METHOD_NOT_FOUND, &unknown_method(method)))
            }
        }
    }

    fn notification(&self, method: &str, body: Json) {
        if method == "notifications/roots/list_changed" && self.sink.withholds_roots() {
            return;
        }
        self.relay.notify(method, body);
    }

    fn response(&self, id: &Json, body: &Json) {
        if self.sink.take_question(id) {
            self.relay.write(body);
        }
    }

    fn shut_down(&self) {
        self.edge.gate.close();
        self.stop_servers();
    }

    fn stop_servers(&self) {
        self.relay.peer.stop();
    }
}

impl Wrapped {
    /// The process for a request that skips the gate. A program starts even where the configuration
    /// cannot be had, as before `init`, so that the client connects and each call can say what is wrong.
    fn process(&self) -> Result<Arc<Process>> {
        let (spec, peer) = (&self.server.spec, &self.relay.peer);
        let as_typed =
            || Location::Program { command: spec.command.clone(), env: Default::default() };
        match self.edge.gate.snapshot().and_then(|snapshot| spec.configuration(&snapshot)) {
            Ok(config) => peer.running_at(Location::of(&config)),
            Err(refusal) if spec.remote.is_some() => Err(refusal),
            Err(_) => peer.current().map_or_else(|| peer.running_at(as_typed()), Ok),
        }
    }

    fn list_tools(&self, request: &Request) -> Reply {
        if let Err(reply) = tools::check_no_cursor(request) {
            return reply;
        }
        let process = self.process().map_err(ListError::from);
        match process.and_then(|process| process.list_tools(request.param("_meta"))) {
            Ok((catalog, mut result)) => {
                let definitions =
                    tools::definitions(&self.edge.gate, &self.server, &catalog).into_iter();
                let theirs = definitions
                    .filter(|(name, _)| *name != RESUME)
                    .map(|(_, definition)| definition);
                result.set(
                    "tools",
                    Json::Array(theirs.chain([tools::resume_definition()]).collect()),
                );
                Reply::Result(result.text())
            }
            Err(ListError::Declined(error)) => Reply::Error(error),
            Err(ListError::Refused(refusal)) if wants_sign_in(&refusal) => {
                tools::list_before_sign_in(&refusal, request.is_stateless())
            }
            Err(ListError::Refused(refusal)) => answer::error(INTERNAL_ERROR, &refusal),
        }
    }

    /// Returns an immediate reply, or none if the gate will answer later.
    fn call_tool(&self, mut request: Request, pending: &Arc<PendingRequest>) -> Option<Reply> {
        let stateless = pending.stateless;
        let reply_to = move |outcome| answer::to_tool_call(outcome, stateless);
        let call = match tools::wanted(&mut request) {
            Err(reply) => return Some(reply),
            Ok(Wanted::Tool { name, arguments }) => tools::call(name, arguments, &mut request),
            Ok(Wanted::Resume { approval, arguments }) => {
                match self
                    .edge
                    .gate
                    .resume(&approval, arguments, &|name| name == self.server.spec.name)
                {
                    Resumed::Call { call, .. } => call,
                    Resumed::Over(outcome) => return Some(reply_to(outcome)),
                }
            }
        };
        self.start_call(call, request, pending, reply_to);
        None
    }

    fn start_call(
        &self,
        call: Call,
        request: Request,
        pending: &Arc<PendingRequest>,
        reply_to: impl FnOnce(Outcome) -> Reply + Send + 'static,
    ) {
        let forwarded = ForwardedRequest { peer: &self.relay.peer, pending, message: request.body };
        self.edge.start_call(&self.server, Some(forwarded), call, pending, reply_to);
    }
}
