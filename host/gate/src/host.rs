//! One running host: its place in the store, its session, and what it has loaded of the snapshot.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use countersign_components::{Plugin, Runtime, names_a_component, read_component};
use countersign_consent::ids::{AgentTokenId, HostId, SessionId, SessionToken};
use countersign_consent::session::Session;
use countersign_consent::snapshot::Snapshot;
use countersign_consent::text::quoted;
use countersign_consent::{Digest, Reason, Result, ensure};
use countersign_ledger::sessions::Holder;
use countersign_ledger::{Durability, HostLock, StateDir, Store, Tx};
use countersign_policy::Policy;
use parking_lot::Mutex;

use crate::Catalog;
use crate::server::{Binding, Server};

/// How a host was started. Nothing that a client says of itself changes this.
#[derive(Clone, Debug)]
pub struct Launch {
    pub home: PathBuf,
    /// The actor of a session that the host opens for itself.
    pub actor: String,
    pub token: Option<SessionToken>,
    /// Set under `serve`, to the token that the agent presented.
    pub agent_token: Option<AgentTokenId>,
}

pub struct Gate {
    launch: Launch,
    /// Opened at first need, so that a host started before `init` works after it.
    host: Mutex<Option<Arc<Host>>>,
}

pub(crate) struct Host {
    launch: Launch,
    pub(crate) store: Store,
    sandbox: Runtime,
    last_in_force: Mutex<Option<InForce>>,
    token_actor: OnceLock<String>,
    lock: Mutex<Option<HostLock>>,
    own_session: Mutex<Option<SessionId>>,
    plugins: Mutex<HashMap<(String, Digest), Arc<Plugin>>>,
    policy: Mutex<Option<(Digest, Arc<Policy>)>>,
}

/// The snapshot in force when a call began.
#[derive(Clone)]
pub(crate) struct InForce {
    pub(crate) digest: Digest,
    pub(crate) snapshot: Arc<Snapshot>,
    paused: bool,
}

impl InForce {
    pub(crate) fn of(tx: &Tx) -> Result<Self> {
        let lineage = tx.lineage();
        Ok(Self { digest: lineage.snapshot, snapshot: tx.snapshot()?, paused: lineage.paused })
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        (self.digest, self.paused) == (other.digest, other.paused)
    }

    pub(crate) fn check_not_paused(&self) -> Result<()> {
        let detail =
            "a person has paused every call. They can lift that with `countersign resume`.";
        ensure!(!self.paused, Reason::Paused, detail);
        Ok(())
    }
}

impl Gate {
    pub fn new(launch: Launch) -> Self {
        Self { launch, host: Mutex::default() }
    }

    pub(crate) fn host(&self) -> Result<Arc<Host>> {
        let mut slot = self.host.lock();
        if let Some(host) = &*slot {
            return Ok(host.clone());
        }
        let store = Store::open(&self.launch.home)?;
        let sandbox = Runtime::new(Some(store.dir().path().join(StateDir::CACHE)))?;
        let host = Host {
            launch: self.launch.clone(),
            store,
            sandbox,
            last_in_force: Mutex::default(),
            token_actor: OnceLock::new(),
            lock: Mutex::default(),
            own_session: Mutex::default(),
            plugins: Mutex::default(),
            policy: Mutex::default(),
        };
        Ok(slot.insert(Arc::new(host)).clone())
    }

    pub fn snapshot(&self) -> Result<Arc<Snapshot>> {
        Ok(self.host()?.in_force()?.snapshot)
    }

    /// Does ahead of time what the first call would otherwise wait for.
    pub fn warm_up(&self, servers: &[&Server]) -> Result<()> {
        let host = self.host()?;
        host.store.write(Durability::Buffered, |tx| tx.sweep().and_then(|()| host.attend(tx)))?;
        let in_force = host.in_force()?;
        host.policy(&in_force)?;
        servers.iter().try_for_each(|server| host.bind(server, &in_force).map(drop))
    }

    pub fn binding(&self, server: &Server) -> Result<Arc<Binding>> {
        let host = self.host()?;
        host.bind(server, &host.in_force()?)
    }

    /// A provider's tools.
    pub fn provided(&self, server: &Server) -> Result<Arc<Catalog>> {
        let catalog = self.binding(server)?.provided.clone();
        catalog.ok_or_else(crate::pipeline::no_executor)
    }

    /// Tells the store what a server and its tools are, so that a person can grant ahead of a call.
    pub fn introduce(&self, server: &Server, catalog: &Catalog) -> Result<()> {
        self.host()?.note(server, &*self.binding(server)?, catalog)
    }

    /// Ends this host's session and withdraws its requests. A host that dies has it done by the next
    /// process to look.
    pub fn close(&self) {
        let Some(host) = self.host.lock().clone() else { return };
        let closed = host.store.write(Durability::Buffered, |tx| {
            host.lock.lock().as_ref().map_or(Ok(()), |lock| tx.end_host(lock.id()))
        });
        if let Err(refusal) = closed {
            tracing::warn!(reason = %refusal.reason, "the session could not be closed");
        }
    }
}

impl Host {
    pub(crate) fn in_force(&self) -> Result<InForce> {
        let in_force = self.store.read(InForce::of)?;
        Ok(self.last_in_force.lock().insert(in_force).clone())
    }

    /// What [`Host::in_force`] last found, which may no longer hold.
    pub(crate) fn last_in_force(&self) -> Option<InForce> {
        self.last_in_force.lock().clone()
    }

    pub(crate) fn policy(&self, in_force: &InForce) -> Result<Arc<Policy>> {
        let load = || Policy::load(&in_force.snapshot, self.store.dir().path());
        cached(&self.policy, in_force.digest, load)
    }

    pub(crate) fn bind(&self, server: &Server, in_force: &InForce) -> Result<Arc<Binding>> {
        cached(&server.bound, in_force.digest, || {
            let config = server.spec.configuration(&in_force.snapshot)?;
            Binding::new(&server.spec.name, &config, &|name| self.plugin(name, &in_force.snapshot))
        })
    }

    /// Takes a name, or the path of a file that has the digest of a trusted plugin.
    fn plugin(&self, given: &str, snapshot: &Snapshot) -> Result<Arc<Plugin>> {
        let pinned = if names_a_component(given) {
            let digest = Digest::of(read_component(Path::new(given))?);
            snapshot.plugins.iter().find(|(_, pinned)| **pinned == digest)
        } else {
            snapshot.plugins.get_key_value(given)
        };
        let (name, digest) = pinned.ok_or_else(|| {
            Reason::PluginUntrusted.because(format!(
                "plugin {} is not trusted. A person must run `countersign plugin add FILE`, or \
                 `countersign trust` if it is bundled or in the state directory's plugins folder.",
                quoted(given)
            ))
        })?;
        let mut loaded = self.plugins.lock();
        if let Some(plugin) = loaded.get(&(name.clone(), *digest)) {
            return Ok(plugin.clone());
        }
        let bytes = self.store.dir().read(&StateDir::trusted_file(digest))?;
        let bytes = bytes.filter(|bytes| Digest::of(bytes) == *digest).ok_or_else(|| {
            Reason::PluginUntrusted.because(format!(
                "the trusted copy of plugin {} is lost or changed. A person must run `countersign trust`.",
                quoted(name)
            ))
        })?;
        let plugin = Arc::new(self.sandbox.load(name, &bytes)?);
        loaded.insert((name.clone(), *digest), plugin.clone());
        Ok(plugin)
    }

    pub(crate) fn note(&self, server: &Server, binding: &Binding, catalog: &Catalog) -> Result<()> {
        let current = Some((binding.digest, catalog.digest));
        if *server.noted.lock() != current {
            let note = |tx: &Tx| tx.note_server(&binding.identity, &catalog.toolset);
            self.store.write(Durability::Buffered, note)?;
            *server.noted.lock() = current;
        }
        Ok(())
    }

    /// This host's id and session, registering or opening them if the store does not have them. That
    /// also mends what a rolled-back transaction or a restore has left this host believing.
    pub(crate) fn attend(&self, tx: &Tx) -> Result<(HostId, Session)> {
        let mut lock = self.lock.lock();
        let host = match &*lock {
            Some(lock) if tx.knows_host(lock.id())? => lock.id().clone(),
            _ => lock.insert(tx.add_host()?).id().clone(),
        };
        if let Some(token) = &self.launch.token {
            return Ok((host, tx.session(&tx.session_of(token)?)?));
        }
        let mut own = self.own_session.lock();
        match own.as_ref().map(|id| tx.session(id)) {
            Some(Ok(session)) => Ok((host, session)),
            Some(Err(refusal)) if refusal.reason != Reason::SessionClosed => Err(refusal),
            _ => {
                let holder = Holder::Host(&host, self.launch.agent_token.as_ref());
                let id = tx.open_session(&self.launch.actor, holder, None)?;
                Ok((host, tx.session(own.insert(id))?))
            }
        }
    }

    /// Whom policy is asked about. Neither a token's actor nor the launch's ever changes.
    pub(crate) fn actor(&self) -> Result<String> {
        match (&self.launch.token, self.token_actor.get()) {
            (None, _) => Ok(self.launch.actor.clone()),
            (_, Some(actor)) => Ok(actor.clone()),
            (Some(token), None) => {
                let actor = self.store.read(|tx| Ok(tx.session(&tx.session_of(token)?)?.actor))?;
                Ok(self.token_actor.get_or_init(|| actor).clone())
            }
        }
    }
}

/// What was made for this snapshot, made again when the snapshot changes.
fn cached<T>(
    slot: &Mutex<Option<(Digest, Arc<T>)>>,
    snapshot: Digest,
    make: impl FnOnce() -> Result<T>,
) -> Result<Arc<T>> {
    let mut slot = slot.lock();
    match &*slot {
        Some((made_for, value)) if *made_for == snapshot => Ok(value.clone()),
        _ => Ok(slot.insert((snapshot, Arc::new(make()?))).1.clone()),
    }
}
