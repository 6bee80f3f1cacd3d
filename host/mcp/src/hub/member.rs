//! One trusted server or provider behind the hub.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use countersign_consent::snapshot::ServerConfig;
use countersign_consent::time::Seconds;
use countersign_consent::{Json, Reason, Reply, Result};
use countersign_gate::server::{Server, Spec};
use countersign_gate::{Call, Caller, Gate, Method, Outcome, Upstream};
use parking_lot::Mutex;
use serde_json::json;

use super::listeners::Listeners;
use super::lists::{Entries, Fetched, Lists};
use super::own_request::{self, Listens, OwnRequest};
use crate::edge::Edge;
use crate::message::PROGRESS;
use crate::own_client;
use crate::peer::{ListKind, Location, Peer, Process, Starter, all_pages};

/// All servers share the way to the client, so one server's notifications must not fill it.
const MAX_NOTIFICATIONS_A_SECOND: u32 = 500;
const MAX_NOTIFICATION_BYTES: usize = 16 << 10;

pub(super) struct Member {
    pub(super) server: Server,
    /// None for a provider.
    pub(super) peer: Option<Peer>,
    pub(super) lists: Lists,
    gate: Arc<Gate>,
    listeners: Arc<Listeners>,
    listens: Listens,
    has_run: AtomicBool,
    /// What the server declared in its latest handshake.
    capabilities: Mutex<Json>,
    /// When the current second began, and how many notifications it has had.
    notifications: Mutex<(Instant, u32)>,
}

impl Member {
    pub(super) fn new(
        name: &str,
        config: &ServerConfig,
        edge: &Edge,
        listeners: &Arc<Listeners>,
    ) -> Arc<Self> {
        let peer = |this: &Weak<Self>| {
            let (ready, notified) = (this.clone(), this.clone());
            own_client::observed_peer(
                Starter::new(&edge.launcher, name).with_accounts(edge.gate.home()),
                move |process| ready.upgrade().iter().for_each(|it| it.on_ready(process)),
                move |process, method, line| {
                    notified.upgrade().inspect(|it| it.on_notification(process, method, line));
                },
            )
        };
        Arc::new_cyclic(|this| Self {
            server: edge.launcher.server(Spec::trusted(name, config)),
            peer: (!config.is_provider()).then(|| peer(this)),
            lists: Lists::default(),
            gate: edge.gate.clone(),
            listeners: listeners.clone(),
            listens: Listens::default(),
            has_run: AtomicBool::new(false),
            capabilities: Mutex::new(Json::EMPTY),
            notifications: Mutex::new((Instant::now(), 0)),
        })
    }

    pub(super) fn name(&self) -> &str {
        &self.server.spec.name
    }

    /// Whether this configuration has its command line or URL.
    pub(super) fn is_described_by(&self, config: &ServerConfig) -> bool {
        self.server.spec == Spec::trusted(self.name(), config)
    }

    /// False until the server has been started.
    pub(super) fn has_resources(&self) -> bool {
        self.capabilities.lock().get("resources").is_some_and(Json::is_object)
    }

    /// Fetches a list in the background, unless that is under way. `waiter` is told when it has ended.
    pub(super) fn refresh(self: &Arc<Self>, kind: ListKind, waiter: Sender<bool>) {
        if !self.lists.join(kind, waiter) {
            return;
        }
        if kind == ListKind::Tools && self.peer.is_some() && self.lists.latest(kind).is_none() {
            let remembered = self.gate.remembered_tools(&self.server);
            remembered
                .into_iter()
                .for_each(|tools| self.lists.seed_from_cache(kind, Arc::new(tools)));
        }
        let this = self.clone();
        let fetch = move || loop {
            match this.lists.finish(kind, this.fetch(kind)) {
                Fetched::Stale => {}
                Fetched::News => break this.listeners.list_changed(kind),
                Fetched::Done => break,
            }
        };
        if let Err(error) = thread::Builder::new().spawn(fetch) {
            self.lists.finish(kind, Err(Reason::TooManyCalls.because(error.to_string())));
        }
    }

    fn fetch(&self, kind: ListKind) -> Result<Entries> {
        let process = |peer: &Peer| {
            let config = self.server.spec.configuration(&*self.gate.snapshot()?)?;
            peer.running_at(Location::of(&config))
        };
        let listed = match (self.peer.as_ref().map(process).transpose()?, kind) {
            (None, ListKind::Tools) => Ok(self.gate.provided(&self.server)?.definitions()),
            (Some(process), ListKind::Tools) => {
                let tools = process.fresh_catalog(None)?.definitions();
                if self.lists.latest(kind).as_deref() != Some(&tools) {
                    self.gate.remember_tools(&self.server, &tools);
                }
                Ok(tools)
            }
            (Some(process), ListKind::Resources) if process.offers("resources") => {
                all_pages(kind, |params| self.ask(Method::ListResources, params)).map(|it| it.0)
            }
            (Some(process), _) if process.offers(kind.capability()) => {
                process.list(kind, None).map(|(entries, _)| entries)
            }
            _ => Ok(Vec::new()),
        };
        listed.or_else(|error| error.into_entries(kind)).map(Arc::new)
    }

    pub(super) fn subscribe(&self, uri: &str) -> Result<Reply> {
        self.ask(Method::SubscribeResource, Json::of(&json!({"uri": uri})))
    }

    /// Ends the server's subscription, unless a listener still follows this resource.
    pub(super) fn release(&self, uri: &str) {
        if !self.listeners.followed_on(self.name()).contains(uri)
            && let Some(process) = self.peer.as_ref().and_then(Peer::current)
        {
            own_request::unsubscribe(&process, &self.listens, uri);
        }
    }

    /// Takes a request that never needs a person through the gate, and waits for its answer.
    fn ask(&self, method: Method, mut params: Json) -> Result<Reply> {
        let own =
            self.peer.as_ref().map(|peer| OwnRequest { peer, method, listens: &self.listens });
        let upstream = own.as_ref().map(|own| own as &dyn Upstream);
        let caller = Caller { hold: Some(Seconds(0)), deadline: None, interruption: &|| None };
        match self.gate.call(&self.server, upstream, Call::request(method, &mut params), &caller) {
            Outcome::Ran(reply) => Ok(reply),
            Outcome::Refused(refusal) | Outcome::Unknown(refusal) => Err(refusal),
            Outcome::Pending { approval, .. } | Outcome::Denied { approval, .. } => {
                let detail = format!("a rule has this request wait for a person, as {approval}");
                Err(Reason::PolicyNoPermit.because(detail))
            }
        }
    }

    fn on_ready(self: &Arc<Self>, process: &Process) {
        *self.capabilities.lock() = process.capabilities.get().cloned().unwrap_or(Json::EMPTY);
        self.listens.lock().clear();
        let changing = ["tools", "prompts", "resources"].into_iter().filter(|list| {
            self.capabilities.lock().pointer(&format!("/{list}/listChanged"))
                == Some(&Json::Bool(true))
        });
        let wanted: serde_json::Map<_, _> =
            changing.map(|list| (format!("{list}ListChanged"), true.into())).collect();
        if process.is_stateless() && !wanted.is_empty() {
            let _ = own_request::listen(process, wanted.into());
        }
        // A restarted server may offer other things. If a list is what restarted it, saying so would
        // have the client restart a crashing server for ever.
        if self.has_run.swap(true, Ordering::SeqCst) && self.lists.busy_since().is_none() {
            ListKind::ALL.into_iter().for_each(|kind| self.listeners.list_changed(kind));
        }
        let (this, followed) = (self.clone(), self.listeners.followed_on(self.name()));
        if !followed.is_empty() {
            let has_gone = move |uri: &String| {
                this.subscribe(uri).is_err_and(|it| it.reason == Reason::UpstreamUnavailable)
            };
            let _ = thread::Builder::new().spawn(move || followed.iter().any(has_gone));
        }
    }

    fn on_notification(&self, process: &Process, method: &str, line: &str) {
        let list =
            method.strip_prefix("notifications/").and_then(|m| m.strip_suffix("/list_changed"));
        for kind in ListKind::ALL.into_iter().filter(|kind| list == Some(kind.capability())) {
            self.lists.note_change(kind);
            self.listeners.list_changed(kind);
        }
        match method {
            PROGRESS if self.may_pass_on(line) => {
                self.listeners.client.relay_progress(process, line);
            }
            "notifications/resources/updated" if self.may_pass_on(line) => {
                let message = Json::parse(line).unwrap_or(Json::Null);
                if let Some(Json::String(uri)) = message.pointer("/params/uri") {
                    self.listeners.resource_updated(self.name(), uri);
                }
            }
            _ => {}
        }
    }

    fn may_pass_on(&self, line: &str) -> bool {
        let (began, count) = &mut *self.notifications.lock();
        if began.elapsed() >= Duration::from_secs(1) {
            (*began, *count) = (Instant::now(), 0);
        }
        *count = count.saturating_add(1);
        *count <= MAX_NOTIFICATIONS_A_SECOND && line.len() <= MAX_NOTIFICATION_BYTES
    }

    pub(super) fn stop(&self) {
        self.peer.iter().for_each(Peer::stop);
    }
}
