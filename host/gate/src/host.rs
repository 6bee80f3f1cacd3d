//! One running host: its handle on the ledger, and what it keeps between calls.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, UNIX_EPOCH};

use countersign_components::{Plugin, Runtime, bundled, names_a_component, read_component, table};
use countersign_consent::grant::{Ending, Pin};
use countersign_consent::ids::{AgentTokenId, GrantId, SessionId, SessionToken};
use countersign_consent::session::Session;
use countersign_consent::session_history::SessionHistory;
use countersign_consent::snapshot::Snapshot;
use countersign_consent::text::quoted;
use countersign_consent::{Digest, Reason, Refusal, Result};
use countersign_disk::contents::FileVersion;
use countersign_ledger::{Identity, Ledger, RefusedCall, StateDir, View};
use countersign_policy::Policy;
use parking_lot::Mutex;

use crate::binding::Binding;
use crate::catalog::{Catalog, Tool};
use crate::classified::{self, Classified};
use crate::confinement::Confinement;
use crate::server::Server;

/// Past this, deleting a file that the session made is asked about like any other.
const MAX_REMEMBERED_FILES: usize = 100_000;

/// A file that changed longer than this after a client was let write it may hold somebody else's work.
const LONGEST_CLIENT_WRITE: Duration = Duration::from_secs(30);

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

/// Only [`Gate`](crate::Gate) can open one. It is public so that the steps of the pipeline can be.
pub struct Host {
    identity: Identity,
    /// Set if an agent's client started this process.
    client_process: Option<String>,
    pub(crate) ledger: Arc<dyn Ledger>,
    pub(crate) state: StateDir,
    runtime: Runtime,
    view: Mutex<Option<Arc<View>>>,
    session: Mutex<Option<Arc<Session>>>,
    plugins: Mutex<HashMap<(String, Digest), Arc<Plugin>>>,
    policy: Mutex<Option<(Digest, Arc<Policy>)>>,
    /// The files that a session has made through this host, and that nothing else has changed since.
    made: Mutex<HashSet<(SessionId, FileVersion)>>,
    pub(crate) run: Option<RunHost>,
    /// A second handle that only reads, so that it never queues behind a call that waits for the write lock.
    observer: OnceLock<Arc<dyn Ledger>>,
}

/// What the host of a run has besides.
pub(crate) struct RunHost {
    pub(crate) confinement: Arc<dyn Confinement>,
    /// These two stand for a server in the host's own actions.
    pub(crate) binding: Arc<Binding>,
    pub(crate) catalog: Arc<Catalog>,
}

impl RunHost {
    fn new(confinement: Arc<dyn Confinement>) -> Result<Self> {
        Ok(Self {
            binding: Arc::new(Binding::of_run_host(confinement.project())?),
            catalog: Arc::new(Catalog::new(String::new(), Vec::new())?),
            confinement,
        })
    }

    pub(crate) fn pin(&self) -> Pin {
        let name = self.binding.identity.name.clone();
        Pin { name, identity: self.binding.digest, tools: self.catalog.digest }
    }
}

impl Host {
    pub(crate) fn open(
        launch: &Launch,
        confinement: Option<Arc<dyn Confinement>>,
        client_process: Option<String>,
    ) -> Result<Self> {
        let (ledger, state) =
            (countersign_ledger::open(&launch.home)?, StateDir::open(&launch.home)?);
        Ok(Self {
            identity: Identity {
                actor: launch.actor.clone(),
                token: launch.token.clone(),
                agent_token: launch.agent_token.clone(),
            },
            client_process,
            runtime: Runtime::new(Some(state.path().join(StateDir::CACHE)))?,
            ledger,
            state,
            view: Mutex::default(),
            session: Mutex::default(),
            plugins: Mutex::default(),
            policy: Mutex::default(),
            made: Mutex::default(),
            run: confinement.map(RunHost::new).transpose()?,
            observer: OnceLock::new(),
        })
    }

    pub(crate) fn grant_ending(&self, id: &GrantId) -> Result<Option<Ending>> {
        if let Some(observer) = self.observer.get() {
            return observer.grant_ending(id);
        }
        let opened = countersign_ledger::open(self.state.path())?;
        self.observer.get_or_init(|| opened).grant_ending(id)
    }

    /// The authority in force now.
    pub(crate) fn view(&self) -> Result<Arc<View>> {
        let view = self.ledger.view()?;
        Ok(self.view.lock().insert(view).clone())
    }

    /// The last view that was fetched, which may be out of date.
    pub(crate) fn cached_view(&self) -> Option<Arc<View>> {
        self.view.lock().clone()
    }

    /// The session that this host last joined. The ledger checks at each commit that it is still open.
    pub(crate) fn session(&self) -> Result<Arc<Session>> {
        let known = self.session.lock().clone();
        known.map_or_else(|| self.join(), Ok)
    }

    /// Registers this host and its session, unless the ledger has both already.
    pub(crate) fn join(&self) -> Result<Arc<Session>> {
        let session = Arc::new(self.ledger.join(&self.identity)?);
        if let Some(client_process) = &self.client_process {
            self.ledger.share_history(&session.id, client_process)?;
        }
        Ok(self.session.lock().insert(session).clone())
    }

    /// What this host's session has read by now. It is not cached, because other hosts add to it.
    pub(crate) fn session_history(&self) -> Result<SessionHistory> {
        let is_shared = self.identity.token.is_some() || self.client_process.is_some();
        // A gate that only checks calls, as for a dry run, should not open a session for this.
        if !is_shared && self.session.lock().is_none() {
            return Ok(SessionHistory::default());
        }
        match self.ledger.session_history(&self.session()?.id) {
            Err(refusal) if refusal.reason == Reason::SessionClosed => {
                self.ledger.session_history(&self.join()?.id)
            }
            history => history,
        }
    }

    /// Whom policy is asked about. Only a token's actor has to be looked up.
    pub(crate) fn actor(&self) -> Result<String> {
        match self.identity.token {
            Some(_) => Ok(self.session()?.actor.clone()),
            None => Ok(self.identity.actor.clone()),
        }
    }

    pub(crate) fn policy(&self, view: &View) -> Result<Arc<Policy>> {
        cached(&self.policy, view.lineage.snapshot, || {
            Policy::load(&view.snapshot, self.state.path())
        })
    }

    pub(crate) fn bind(&self, server: &Server, view: &View) -> Result<Arc<Binding>> {
        cached(&server.bound, view.lineage.snapshot, || {
            let config = server.spec.configuration(&view.snapshot)?;
            let project = self.run.as_ref().map(|run| run.confinement.project());
            let load = |name: &str| self.plugin(name, &view.snapshot);
            Binding::started_in(
                server.folder.as_deref().or(project),
                server.variables.as_deref(),
                &server.spec.name,
                &config,
                &load,
            )
        })
    }

    /// Takes the name of a plugin or a table, or the path of a file that has a trusted plugin's digest.
    pub(crate) fn plugin(&self, given: &str, snapshot: &Snapshot) -> Result<Arc<Plugin>> {
        let pinned = if names_a_component(given) {
            let digest = Digest::of(read_component(Path::new(given))?);
            snapshot.plugins.iter().find(|(_, pinned)| **pinned == digest)
        } else {
            snapshot.plugins.get_key_value(snapshot.component_of(given))
        };
        let (component, digest) = pinned.ok_or_else(|| untrusted(given))?;
        let table = snapshot.tables.get(given);
        let key = match table {
            Some(table) => (given.to_owned(), table.pin(digest)),
            None => (component.clone(), *digest),
        };
        let mut loaded = self.plugins.lock();
        if let Some(plugin) = loaded.get(&key) {
            return Ok(plugin.clone());
        }
        let bytes = self.state.read(&StateDir::trusted_file(digest))?;
        let bytes = bytes.filter(|bytes| Digest::of(bytes) == *digest).ok_or_else(|| {
            Reason::PluginUntrusted.because(format!(
                "the trusted copy of plugin {} is lost or changed. A person must run `countersign trust`.",
                quoted(component)
            ))
        })?;
        let plugin = Arc::new(match table {
            Some(table) => self.runtime.load_table(given, table, &bytes)?,
            None => self.runtime.load(component, &bytes)?,
        });
        loaded.insert(key, plugin.clone());
        Ok(plugin)
    }

    /// What a person has said of a tool, unless the server's plugin knows it.
    pub(crate) fn classified(
        &self,
        server: &Server,
        binding: &Binding,
        view: &View,
        tool: &Tool,
    ) -> Result<Option<Arc<Classified>>> {
        if binding.classifier.knows(&tool.name, tool.digest) {
            return Ok(None);
        }
        server.classified.get(view.revision, &tool.name, || {
            let found =
                self.ledger.classification(&server.spec.name, &binding.program, &tool.name)?;
            let load = |name: &str| self.plugin(name, &view.snapshot);
            found.map(|found| Classified::new(found, &binding.classifier, &load)).transpose()
        })
    }

    /// Tells the ledger what a server and its tools are, whenever that changes.
    pub(crate) fn note_server(
        &self,
        server: &Server,
        binding: &Binding,
        catalog: &Catalog,
    ) -> Result<()> {
        let current = Some((binding.digest, catalog.digest));
        if *server.noted.lock() != current {
            self.ledger.note_server(&binding.identity, &catalog.toolset)?;
            if server.client.is_none() && !binding.is_provider() {
                classified::note_tools(&*self.ledger, binding, catalog)?;
            }
            *server.noted.lock() = current;
        }
        Ok(())
    }

    /// The refusal stands whether or not it can be logged.
    pub(crate) fn record_refusal(&self, call: &RefusedCall) {
        // Trying would only wait for the same lock again.
        if call.reason == Reason::StoreBusy {
            return;
        }
        if let Err(failure) = self.ledger.record_refusal(&self.identity, call) {
            tracing::warn!(reason = %failure.reason, "a refusal could not be recorded");
        }
    }

    /// Whether this host's session made the very version of the file that is there now.
    pub(crate) fn has_made(&self, path: &str) -> bool {
        let made = self.session.lock().clone().zip(FileVersion::at(path));
        made.is_some_and(|(session, file)| self.made.lock().contains(&(session.id.clone(), file)))
    }

    /// As [`Self::has_made`], for a client. No hook sees the write itself, so the file counts if it was
    /// last changed just after this session was let make it.
    pub(crate) fn has_let_client_make(&self, path: &str) -> bool {
        let delay = || {
            let released = self.ledger.made_at(&self.session().ok()?.id, path).ok()??;
            let changed = Path::new(path).symlink_metadata().ok()?.modified().ok()?;
            // A file's time is coarser than the clock.
            let earliest = UNIX_EPOCH + Duration::from_millis(released.0) - Duration::from_secs(2);
            changed.duration_since(earliest).ok()
        };
        delay().is_some_and(|delay| delay < LONGEST_CLIENT_WRITE)
    }

    pub(crate) fn note_made(&self, session: &SessionId, file: FileVersion) {
        let mut made = self.made.lock();
        if made.len() < MAX_REMEMBERED_FILES {
            made.insert((session.clone(), file));
        }
    }
}

fn untrusted(plugin: &str) -> Refusal {
    let remedy = if bundled::plugin(plugin).is_some() || bundled::table(plugin).is_some() {
        "It came with a newer Countersign than was last trusted. A person must run `countersign trust`."
    } else if table::names_a_file(plugin) {
        "A person must put it in the state directory's tables folder, run `countersign trust`, and \
         give its name without `.toml`."
    } else {
        "A person must run `countersign plugin add FILE`, or `countersign trust` if it is in the state \
         directory's plugins or tables folder."
    };
    Reason::PluginUntrusted.because(format!("plugin {} is not trusted. {remedy}", quoted(plugin)))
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
