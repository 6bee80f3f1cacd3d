//! A server that the host runs. If it dies, the next call starts it again.

mod child;
mod listing;
mod process;

use std::collections::BTreeMap;
use std::sync::{Arc, mpsc};

use countersign_consent::{Json, Reason, Result};
use countersign_gate::{Catalog, Cleared, Delivery, Upstream};
use parking_lot::Mutex;

use crate::client::Flight;
pub(crate) use listing::Unlisted;
pub(crate) use process::{Listener, Process};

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

/// One client request's way to a server, as the gate uses it.
pub(crate) struct Passage<'a> {
    pub(crate) peer: &'a Peer,
    pub(crate) flight: &'a Flight,
    /// The id that the server should see, if the client's own is to be kept.
    pub(crate) id: Option<&'a Json>,
    /// The client's message, whose tool and arguments are replaced by those that were cleared.
    pub(crate) message: Json,
}

impl Passage<'_> {
    fn fill_in(&self, cleared: Cleared, process: &Process) -> Json {
        let mut message = self.message.clone();
        let calls_tool = message.get("method").and_then(Json::as_str) == Some("tools/call");
        if let Some(params) = message.get_mut("params") {
            if calls_tool {
                params.set("name", cleared.tool().into());
                if params.get("arguments").is_some() || !cleared.arguments().members().is_empty() {
                    params.set("arguments", cleared.into_arguments());
                }
            } else if let Some(uri) = cleared.arguments().get("uri") {
                params.set("uri", uri.clone());
            }
            process.add_own_meta(params);
        }
        message
    }
}

impl Upstream for Passage<'_> {
    fn catalog(&self, tool: Option<&str>) -> Result<Arc<Catalog>> {
        self.peer.running()?.catalog(tool, self.message.pointer("/params/_meta"))
    }

    fn send(&self, cleared: Cleared) -> Delivery {
        let (reply, replied) = mpsc::channel();
        let process =
            self.peer.current().ok_or_else(|| process::gone("before the call could be sent"));
        let sent = process.and_then(|process| {
            let message = self.fill_in(cleared, &process);
            self.flight.forward(&process, self.id, message, move |answer| drop(reply.send(answer)))
        });
        match sent
            .map(|()| replied.recv().unwrap_or_else(|_| Err(process::gone("before it answered"))))
        {
            Ok(Ok(reply)) => Delivery::Answered(reply),
            Ok(Err(refusal)) => Delivery::Lost(refusal),
            Err(refusal) => Delivery::NotSent(refusal),
        }
    }
}
