//! A server that the host runs or reaches. If it dies, or ends its session, the next call starts afresh.

mod child;
mod listing;
mod process;
mod remote;

use std::collections::BTreeMap;
use std::sync::Arc;

use countersign_consent::{Reason, Result, ensure};
use parking_lot::Mutex;

pub(crate) use listing::Unlisted;
pub(crate) use process::{Envelope, Listener, Process, gone};
pub(crate) use remote::Endpoint;

/// Brings a new process to where it can take calls.
type Greeting = Box<dyn Fn(&Process) -> Result<()> + Send + Sync>;

pub(crate) enum Way {
    Program {
        command: Vec<String>,
        env: BTreeMap<String, String>,
    },
    /// Asked before each call, since a `trust` may have changed the headers.
    Remote(Box<dyn Fn() -> Result<Endpoint> + Send + Sync>),
}

pub(crate) struct Peer {
    way: Way,
    listener: Arc<dyn Listener>,
    greeting: Greeting,
    /// Held while a process is started and greeted, so that only one is.
    starting: Mutex<()>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    process: Option<Arc<Process>>,
    stopped: bool,
}

impl Peer {
    pub(crate) fn new(
        way: Way,
        listener: Arc<dyn Listener>,
        greeting: impl Fn(&Process) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        let (starting, state) = Default::default();
        Self { way, listener, greeting: Box::new(greeting), starting, state }
    }

    /// The process that is running, if one is. This never waits.
    pub(crate) fn current(&self) -> Option<Arc<Process>> {
        self.state.lock().process.clone().filter(|process| process.is_alive())
    }

    pub(crate) fn running(&self) -> Result<Arc<Process>> {
        let _starting = self.starting.lock();
        let process = match (&self.way, self.current()) {
            (Way::Program { .. }, Some(process)) => return Ok(process),
            (Way::Program { command, env }, None) => {
                Process::start(command, env, self.listener.clone())?
            }
            (Way::Remote(locate), current) => {
                let endpoint = locate()?;
                match current {
                    Some(process) if process.reaches(&endpoint) => return Ok(process),
                    Some(outdated) => outdated.stop(),
                    None => {}
                }
                Process::connect(endpoint, self.listener.clone())?
            }
        };
        let greeted = (self.greeting)(&process).and_then(|()| {
            let mut state = self.state.lock();
            ensure!(!state.stopped, Reason::UpstreamUnavailable, "the server is being shut down");
            Ok(state.process.insert(process.clone()).clone())
        });
        greeted.inspect_err(|_| process.stop())
    }

    pub(crate) fn stop(&self) {
        let process =
            std::mem::replace(&mut *self.state.lock(), State { process: None, stopped: true })
                .process;
        if let Some(process) = process {
            process.stop();
        }
    }
}
