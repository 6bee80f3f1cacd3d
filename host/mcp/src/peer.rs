//! A server that the host runs. If it dies, the next call starts it again.

mod child;
mod listing;
mod process;

use std::collections::BTreeMap;
use std::sync::Arc;

use countersign_consent::{Reason, Result};
use parking_lot::Mutex;

pub(crate) use listing::Unlisted;
pub(crate) use process::{Listener, Process, gone};

/// Brings a new process to where it can take calls.
type Greeting = Box<dyn Fn(&Process) -> Result<()> + Send + Sync>;

pub(crate) struct Peer {
    command: Vec<String>,
    env: BTreeMap<String, String>,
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
        command: Vec<String>,
        env: BTreeMap<String, String>,
        listener: Arc<dyn Listener>,
        greeting: impl Fn(&Process) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        let (starting, state) = Default::default();
        Self { command, env, listener, greeting: Box::new(greeting), starting, state }
    }

    /// The process that is running, if one is. This never waits.
    pub(crate) fn current(&self) -> Option<Arc<Process>> {
        self.state.lock().process.clone().filter(|process| process.is_alive())
    }

    pub(crate) fn running(&self) -> Result<Arc<Process>> {
        let _starting = self.starting.lock();
        if let Some(process) = self.current() {
            return Ok(process);
        }
        let process = Process::start(&self.command, &self.env, self.listener.clone())?;
        let greeted = (self.greeting)(&process).and_then(|()| {
            let mut state = self.state.lock();
            Reason::UpstreamUnavailable.unless(!state.stopped, "the server is being shut down")?;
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
