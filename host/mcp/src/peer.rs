//! A server that the host runs or reaches. If it dies, or ends its session, the next call starts it again.

mod child;
mod listing;
mod output;
mod pages;
mod pending;
mod process;
mod remote;
mod timeouts;
mod watch;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use countersign_consent::snapshot::ServerConfig;
use countersign_consent::{Reason, Refusal, Result, ensure};
use parking_lot::Mutex;

use crate::launcher::{Launcher, Program};
pub(crate) use child::ChildLauncher;
pub(crate) use pages::{ListError, ListKind, all_pages};
use process::server_exited;
pub(crate) use process::{Listener, Process};
use remote::AccountLocation;
pub(crate) use remote::{Endpoint, wants_sign_in};

/// A program that ends by itself this many times in a row is left alone for [`REST`].
const MAX_CRASHES: u32 = 3;
const REST: Duration = Duration::from_secs(10);

/// Brings a new process to where it can take calls.
type Handshake = Box<dyn Fn(&Process) -> Result<()> + Send + Sync>;

/// How a server is started or reached.
#[derive(Clone, PartialEq, Eq)]
#[allow(clippy::large_enum_variant, reason = "there is one for each server")]
pub(crate) enum Location {
    /// `env` is added to the host's own environment.
    Program {
        command: Vec<String>,
        env: BTreeMap<String, String>,
    },
    Remote(Endpoint),
}

impl Location {
    pub(crate) fn of(config: &ServerConfig) -> Self {
        match &config.remote {
            Some(remote) => Self::Remote(Endpoint::of(remote.clone())),
            None => Self::Program { command: config.command.clone(), env: config.env.clone() },
        }
    }
}

/// What starts one server's program.
pub(crate) struct Starter {
    launcher: Arc<dyn Launcher>,
    server_name: String,
    account: Option<AccountLocation>,
}

impl Starter {
    pub(crate) fn new(launcher: &Arc<dyn Launcher>, server_name: &str) -> Self {
        Self { launcher: launcher.clone(), server_name: server_name.to_owned(), account: None }
    }

    /// Lets a remote server use its sign-in from this state directory.
    pub(crate) fn with_accounts(self, home: &Path) -> Self {
        let account = AccountLocation { home: home.to_owned(), server: self.server_name.clone() };
        Self { account: Some(account), ..self }
    }

    /// For a server that runs as the host's child if it is a program, and has its sign-in otherwise.
    pub(crate) fn plain(home: &Path, server_name: &str) -> Self {
        Self { server_name: server_name.to_owned(), ..Self::unnamed() }.with_accounts(home)
    }

    /// For a server that has no name, and runs as the host's child if it is a program.
    pub(crate) fn unnamed() -> Self {
        Self { launcher: Arc::new(ChildLauncher), server_name: String::new(), account: None }
    }

    fn start(&self, command: &[String], env: &BTreeMap<String, String>) -> Result<Program> {
        self.launcher.launch(&self.server_name, command, env)
    }
}

pub(crate) struct Peer {
    starter: Starter,
    listener: Arc<dyn Listener>,
    handshake: Handshake,
    /// Held while a process is started, so that only one is.
    latest: Mutex<Option<Start>>,
    state: Mutex<State>,
}

/// The latest attempt to start the server.
struct Start {
    location: Location,
    process: Arc<Process>,
    ended: Instant,
    failure: Option<Refusal>,
    /// How many processes before this one ended without having been sent a call.
    crashes: u32,
}

#[derive(Default)]
struct State {
    process: Option<Arc<Process>>,
    /// A process that is still in its handshake.
    starting: Option<Arc<Process>>,
    /// Set until a process has taken the place of a stand-in that was retired without a notice.
    has_retired_stand_in: bool,
    stopped: bool,
}

impl Start {
    /// Refuses to start the server again if that is pointless just now. Otherwise returns the number
    /// of crashes so far.
    fn check_restart(&self, asked: Instant) -> Result<u32> {
        // Those who waited for a start share its failure, or each would wait for one more.
        if let Some(failure) = self.failure.as_ref().filter(|_| asked < self.ended) {
            return Err(failure.clone());
        }
        let is_crash = matches!(self.location, Location::Program { .. })
            && !self.process.was_called.load(Ordering::SeqCst);
        let crashes = if is_crash { self.crashes + 1 } else { 0 };
        ensure!(
            crashes < MAX_CRASHES || self.ended.elapsed() >= REST,
            Reason::UpstreamUnavailable,
            format!(
                "the server has exited {crashes} times in a row without taking a call, and its stderr \
                 may say why. It is started again at most every {} s.",
                REST.as_secs()
            )
        );
        Ok(crashes)
    }
}

impl Peer {
    pub(crate) fn new(
        starter: Starter,
        listener: Arc<dyn Listener>,
        handshake: impl Fn(&Process) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        let (latest, state) = Default::default();
        Self { starter, listener, handshake: Box::new(handshake), latest, state }
    }

    /// The process that is running, if one is. This never waits.
    pub(crate) fn current(&self) -> Option<Arc<Process>> {
        self.state.lock().process.clone().filter(|process| process.is_alive())
    }

    /// The process at this location. One that was started in another way is stopped, because a call
    /// that is judged for one environment must not run in another.
    pub(crate) fn running_at(&self, wanted: Location) -> Result<Arc<Process>> {
        let asked = Instant::now();
        let mut latest = self.latest.lock();
        let same = latest.as_ref().filter(|latest| latest.location == wanted);
        if self
            .current()
            .is_some_and(|it| it.connection().is_some_and(|it| it.retire_to_try_again()))
        {
            self.state.lock().has_retired_stand_in = true;
        }
        match self.current() {
            Some(process) if same.is_some() => return Ok(process),
            Some(outdated) => {
                self.state.lock().process = None;
                outdated.stop();
            }
            None => {}
        }
        let crashes = same.map_or(Ok(0), |latest| latest.check_restart(asked))?;
        let process = match &wanted {
            Location::Program { command, env } => {
                Process::start(self.starter.start(command, env)?, self.listener.clone())?
            }
            Location::Remote(endpoint) => {
                let endpoint =
                    Endpoint { account: self.starter.account.clone(), ..endpoint.clone() };
                Process::connect(endpoint, self.listener.clone())?
            }
        };
        let failure = self.make_ready(&process).inspect_err(|_| process.stop()).err();
        let start = Start { location: wanted, process, ended: Instant::now(), failure, crashes };
        let Start { process, failure, .. } = latest.insert(start);
        failure.clone().map_or_else(|| Ok(process.clone()), Err)
    }

    fn make_ready(&self, process: &Arc<Process>) -> Result<()> {
        let running = || {
            let state = self.state.lock();
            ensure!(!state.stopped, Reason::UpstreamUnavailable, "the server is being shut down");
            Ok(state)
        };
        running()?.starting = Some(process.clone());
        (self.handshake)(process)?;
        let mut state = running()?;
        state.process = state.starting.take();
        if std::mem::take(&mut state.has_retired_stand_in)
            && let Some(connection) = process.connection().filter(|it| !it.is_standing_in())
        {
            connection.announce_lists();
        }
        Ok(())
    }

    pub(crate) fn stop(&self) {
        let stopped = State { stopped: true, ..State::default() };
        let State { process, starting, .. } = std::mem::replace(&mut *self.state.lock(), stopped);
        process.iter().chain(&starting).for_each(|process| process.stop());
    }
}
