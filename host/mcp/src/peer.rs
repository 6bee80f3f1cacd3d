//! A server that the host runs or reaches. If it dies, or ends its session, the next call starts it again.

mod child;
mod listing;
mod process;
mod remote;

use std::collections::BTreeMap;
use std::sync::Arc;

use countersign_consent::snapshot::ServerConfig;
use countersign_consent::{Reason, Result, ensure};
use parking_lot::Mutex;

use crate::launcher::{Launcher, Program};
pub(crate) use child::ChildLauncher;
pub(crate) use listing::ListError;
pub(crate) use process::{Envelope, Listener, Process};
pub(crate) use remote::Endpoint;

/// Brings a new process to where it can take calls.
type Handshake = Box<dyn Fn(&Process) -> Result<()> + Send + Sync>;

/// How a server is started or reached.
#[derive(Clone, PartialEq, Eq)]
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
}

impl Starter {
    pub(crate) fn new(launcher: &Arc<dyn Launcher>, server_name: &str) -> Self {
        Self { launcher: launcher.clone(), server_name: server_name.to_owned() }
    }

    /// For a server that has no name, and runs as the host's child if it is a program.
    pub(crate) fn unnamed() -> Self {
        Self { launcher: Arc::new(ChildLauncher), server_name: String::new() }
    }

    fn start(&self, command: &[String], env: &BTreeMap<String, String>) -> Result<Program> {
        self.launcher.launch(&self.server_name, command, env)
    }
}

pub(crate) struct Peer {
    starter: Starter,
    listener: Arc<dyn Listener>,
    handshake: Handshake,
    /// Where the latest process is. Held while one is started, so that only one is.
    location: Mutex<Option<Location>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    process: Option<Arc<Process>>,
    stopped: bool,
}

impl Peer {
    pub(crate) fn new(
        starter: Starter,
        listener: Arc<dyn Listener>,
        handshake: impl Fn(&Process) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        let (location, state) = Default::default();
        Self { starter, listener, handshake: Box::new(handshake), location, state }
    }

    /// The process that is running, if one is. This never waits.
    pub(crate) fn current(&self) -> Option<Arc<Process>> {
        self.state.lock().process.clone().filter(|process| process.is_alive())
    }

    /// The process at this location. One that was started in another way is stopped, because a call
    /// that is judged for one environment must not run in another.
    pub(crate) fn running_at(&self, wanted: Location) -> Result<Arc<Process>> {
        let mut location = self.location.lock();
        match self.current() {
            Some(process) if location.as_ref() == Some(&wanted) => return Ok(process),
            Some(outdated) => {
                self.state.lock().process = None;
                outdated.stop();
            }
            None => {}
        }
        let process = match location.insert(wanted) {
            Location::Program { command, env } => {
                Process::start(self.starter.start(command, env)?, self.listener.clone())?
            }
            Location::Remote(endpoint) => {
                Process::connect(endpoint.clone(), self.listener.clone())?
            }
        };
        let ready = (self.handshake)(&process).and_then(|()| {
            let mut state = self.state.lock();
            ensure!(!state.stopped, Reason::UpstreamUnavailable, "the server is being shut down");
            Ok(state.process.insert(process.clone()).clone())
        });
        ready.inspect_err(|_| process.stop())
    }

    pub(crate) fn stop(&self) {
        let stopped = State { process: None, stopped: true };
        let process = std::mem::replace(&mut *self.state.lock(), stopped).process;
        if let Some(process) = process {
            process.stop();
        }
    }
}
