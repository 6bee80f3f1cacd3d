//! `mcp`: the tools, prompts and resources of every trusted server and provider behind one endpoint.

mod gather;
mod listeners;
mod listing;
mod lists;
mod member;
mod names;
mod own_request;
mod requests;
mod routing;
mod shapes;
mod subscriptions;
mod uris;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::{io, thread};

use countersign_consent::snapshot::Snapshot;
use countersign_consent::time::Seconds;
use countersign_consent::{Json, Reply, Result};
use countersign_gate::server::{Server, Spec};
use countersign_gate::{Gate, Method};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::answer;
use crate::client::{Client, PendingRequest, Service, unknown_method};
use crate::edge::Edge;
use crate::message::{
    self, META_SERVER, METHOD_NOT_FOUND, Request, STATEFUL_VERSIONS, STATELESS_VERSION,
    UNSUPPORTED_VERSION,
};
use crate::own_client::{self, identity};
use crate::peer::{ListKind, Location, Starter};
use crate::stdio::{self, Streams};
use listeners::{Listener, Listeners};
use member::Member;
use uris::Uris;

/// Serves on standard input and output, until the client leaves.
pub fn hub(gate: Gate, hold: Option<Seconds>) -> io::Result<()> {
    let client = stdio::client();
    stdio::serve(&client, start(Edge::new(Arc::new(gate), hold), &client)?)
}

/// Serves on these streams until their input ends. The gate stays open for its other users.
pub fn hub_on(streams: Streams, edge: Edge) -> io::Result<()> {
    streams.serve(|client| start(edge, client))
}

pub(crate) fn start(edge: Edge, client: &Arc<Client>) -> io::Result<Arc<dyn Service>> {
    let hub = Arc::new(Hub {
        edge,
        listeners: Arc::new(Listeners::new(client.clone())),
        uris: Arc::default(),
        members: Mutex::new(Some(BTreeMap::new())),
        snapshot: Mutex::default(),
    });
    let warming = hub.clone();
    thread::Builder::new().spawn(move || {
        let warmed = warming.members().and_then(|members| {
            warming
                .edge
                .gate
                .warm_up(&members.iter().map(|member| &member.server).collect::<Vec<_>>())
        });
        if let Err(refusal) = warmed {
            tracing::warn!("calls will be refused until this is mended: {refusal}");
        }
    })?;
    Ok(hub)
}

/// Runs a trusted server for just long enough to learn its tools, so that a grant can pin them.
pub fn introduce(gate: &Gate, name: &str) -> Result<()> {
    let snapshot = gate.snapshot()?;
    let Some(config) = snapshot.servers.get(name) else { return Ok(()) };
    let server = Server::new(Spec::trusted(name, config));
    if config.is_provider() {
        return gate.introduce(&server, &*gate.provided(&server)?);
    }
    let peer = own_client::peer(Starter::plain(gate.home(), name));
    let config = server.spec.configuration(&snapshot)?;
    let catalog = peer.running_at(Location::of(&config))?.catalog(None, None);
    peer.stop();
    gate.introduce(&server, &*catalog?)
}

struct Hub {
    edge: Edge,
    listeners: Arc<Listeners>,
    uris: Arc<Mutex<Uris>>,
    /// None once they have been stopped.
    members: Mutex<Option<BTreeMap<String, Arc<Member>>>>,
    /// The snapshot that the members were last brought up to date with.
    snapshot: Mutex<Option<Arc<Snapshot>>>,
}

impl Service for Hub {
    fn request(self: Arc<Self>, request: Request, pending: Arc<PendingRequest>) {
        let version = message::stated_version(&request.body);
        if let Some(version) = version.filter(|version| version.as_str() != Some(STATELESS_VERSION))
        {
            let data = json!({"supported": [STATELESS_VERSION], "requested": version.as_str()});
            let error = json!({"code": UNSUPPORTED_VERSION, "message": "Unsupported protocol version", "data": data});
            return pending.answer(&Reply::Error(error.to_string()));
        }
        if let Some(kind) = ListKind::ALL.into_iter().find(|kind| kind.method() == request.method) {
            return pending.spawn(move |_| self.list(kind, &request));
        }
        match (request.method.parse(), request.method.as_str()) {
            (Ok(Method::CallTool), _) => {
                pending.start(move |pending| self.call_tool(request, pending))
            }
            (Ok(method @ (Method::ReadResource | Method::GetPrompt | Method::Complete)), _) => {
                pending.start(move |pending| self.pass_on(method, request, pending))
            }
            (Ok(Method::SubscribeResource), _) if !pending.stateless => {
                pending.spawn(move |_| self.subscribe(&request))
            }
            (_, "resources/unsubscribe") => pending.answer(&self.unsubscribe(&request)),
            (_, "subscriptions/listen") => {
                pending.spawn(move |pending| self.listen(&request, pending))
            }
            (_, "initialize") => pending.answer(&self.initialize(&request)),
            (_, "server/discover") => {
                let offer = json!({"supportedVersions": [STATELESS_VERSION], "capabilities": capabilities()});
                pending.answer(&Reply::Result(uncached(offer).to_string()));
            }
            (_, "ping") => pending.answer(&answer::result(Json::EMPTY, pending.stateless)),
            (_, other) => pending.answer(&answer::error(METHOD_NOT_FOUND, &unknown_method(other))),
        }
    }

    /// The hub keeps no state that a client's notification could change.
    fn notification(&self, _: &str, _: Json) {}

    /// The hub asks its client nothing.
    fn response(&self, _: &Json, _: &Json) {}

    fn shut_down(&self) {
        self.edge.gate.close();
        self.stop_servers();
    }

    fn stop_servers(&self) {
        let members = self.members.lock().take().unwrap_or_default();
        thread::scope(|scope| {
            members.values().for_each(|member| drop(scope.spawn(|| member.stop())))
        });
    }
}

/// The handshake does not wait for any server, so it offers whatever one of them might have.
fn capabilities() -> Value {
    json!({
        "tools": {"listChanged": true},
        "prompts": {"listChanged": true},
        "resources": {"listChanged": true, "subscribe": true},
        "completions": {},
    })
}

/// The next `trust` may change the answer, so a client should not keep it.
fn uncached(mut result: Value) -> Value {
    result["resultType"] = "complete".into();
    result["cacheScope"] = "private".into();
    result["ttlMs"] = 0.into();
    result["_meta"] = json!({META_SERVER: identity()});
    result
}

impl Hub {
    fn initialize(&self, request: &Request) -> Reply {
        let wanted = request.param("protocolVersion").and_then(Json::as_str);
        let version =
            wanted.filter(|v| STATEFUL_VERSIONS.contains(v)).unwrap_or(STATEFUL_VERSIONS[0]);
        let lists = ListKind::ALL.map(ListKind::capability).into();
        self.listeners.add(Listener { lists, ..Listener::default() }, None);
        let result = json!({"protocolVersion": version, "capabilities": capabilities(), "serverInfo": identity()});
        answer::result(Json::of(&result), request.is_stateless())
    }

    /// The servers of the snapshot in force. One that it has dropped or replaced is stopped.
    fn members(&self) -> Result<Vec<Arc<Member>>> {
        let mut members = self.members.lock();
        let Some(members) = members.as_mut() else { return Ok(Vec::new()) };
        let snapshot = self.edge.gate.snapshot()?;
        let before = self.snapshot.lock().replace(snapshot.clone());
        let is_same =
            |before: &Arc<Snapshot>| Arc::ptr_eq(before, &snapshot) || *before == snapshot;
        if !before.as_ref().is_some_and(is_same) {
            self.update(members, &snapshot);
            let changed = ListKind::ALL.into_iter().filter(|_| before.is_some());
            changed.for_each(|kind| self.listeners.list_changed(kind));
        }
        Ok(members.values().cloned().collect())
    }

    fn update(&self, members: &mut BTreeMap<String, Arc<Member>>, snapshot: &Snapshot) {
        let trusted = &snapshot.servers;
        let offered = || trusted.iter().filter(|(name, c)| self.edge.launcher.offers(name, c));
        let outdated = |name: &String, member: &mut Arc<Member>| {
            !trusted.get(name).is_some_and(|c| member.is_described_by(c))
        };
        // A server can take seconds to exit, and the others' calls must not wait for that.
        for (_, member) in members.extract_if(.., outdated) {
            thread::spawn(move || member.stop());
        }
        // These were filtered by the earlier policy.
        members.values().for_each(|member| member.lists.forget(ListKind::Resources));
        for (name, config) in offered() {
            let new = || Member::new(name, config, &self.edge, &self.listeners);
            members.entry(name.clone()).or_insert_with(new);
        }
    }
}
