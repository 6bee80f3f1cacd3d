//! The gate as an edge sees it: hand it a call, and get an outcome.

use std::sync::{Arc, mpsc};
use std::time::Instant;

use countersign_consent::snapshot::Snapshot;
use countersign_consent::text::{excerpt, visible};
use countersign_consent::{Reason, Result};
use countersign_ledger::RefusedCall;
use parking_lot::Mutex;

use crate::binding::Binding;
use crate::call::{Call, Caller, Outcome};
use crate::catalog::Catalog;
use crate::host::{Host, Launch};
use crate::pipeline::{self, OnOutcome};
use crate::run::{Decided, Run};
use crate::server::Server;
use crate::upstream::Upstream;

pub struct Gate {
    launch: Launch,
    /// Opened at first need, so that a host that was started before `init` works after it.
    host: Mutex<Option<Arc<Host>>>,
}

impl Gate {
    pub fn new(launch: Launch) -> Self {
        Self { launch, host: Mutex::default() }
    }

    /// Takes one call from request to result, and waits for that. `upstream` is none for a provider.
    pub fn call(
        &self,
        server: &Server,
        upstream: Option<&dyn Upstream>,
        call: Call,
        caller: &Caller,
    ) -> Outcome {
        let (sender, outcome) = mpsc::channel();
        self.start(
            server,
            upstream,
            call,
            caller,
            Box::new(move |outcome| drop(sender.send(outcome))),
        );
        let dropped = |_| {
            Outcome::Refused(
                Reason::UpstreamUnavailable.because("the server ended before it answered"),
            )
        };
        outcome.recv().unwrap_or_else(dropped)
    }

    /// As [`Gate::call`], but it may return before `done` has run, so that no thread has to
    /// wait for a plain read.
    pub fn start(
        &self,
        server: &Server,
        upstream: Option<&dyn Upstream>,
        call: Call,
        caller: &Caller,
        done: OnOutcome,
    ) {
        let began = Instant::now();
        let log = |outcome: Option<&Outcome>| log_call(server, &call, outcome, began);
        let host = match self.host() {
            Ok(host) => host,
            Err(refusal) => {
                let outcome = Outcome::Refused(refusal);
                log(Some(&outcome));
                return done(outcome);
            }
        };
        let mut run =
            Run { host: &host, server, upstream, call: &call, caller, effects: Vec::new() };
        let outcome = match run.until_decided(began) {
            Ok(Decided::Recorded(recorded)) => {
                log(None);
                return pipeline::execute(*recorded, &host, done);
            }
            Ok(Decided::NotRun(outcome)) => outcome,
            Err(refusal) => {
                let (server, tool) = (Some(server.spec.name.as_str()), &call.name);
                host.record_refusal(&RefusedCall {
                    server,
                    tool,
                    effects: &run.effects,
                    reason: refusal.reason,
                });
                Outcome::Refused(refusal)
            }
        };
        log(Some(&outcome));
        done(outcome);
    }

    pub(crate) fn host(&self) -> Result<Arc<Host>> {
        let mut slot = self.host.lock();
        match &*slot {
            Some(host) => Ok(host.clone()),
            None => Ok(slot.insert(Arc::new(Host::open(&self.launch)?)).clone()),
        }
    }

    pub fn snapshot(&self) -> Result<Arc<Snapshot>> {
        Ok(self.host()?.view()?.snapshot.clone())
    }

    /// Does ahead of time what the first call would otherwise wait for.
    pub fn warm_up(&self, servers: &[&Server]) -> Result<()> {
        let host = self.host()?;
        host.join()?;
        let view = host.view()?;
        host.policy(&view)?;
        servers.iter().try_for_each(|server| host.bind(server, &view).map(drop))
    }

    pub fn binding(&self, server: &Server) -> Result<Arc<Binding>> {
        let host = self.host()?;
        host.bind(server, &*host.view()?)
    }

    /// A provider's tools.
    pub fn provided(&self, server: &Server) -> Result<Arc<Catalog>> {
        let catalog = self.binding(server)?.provider.as_ref().map(|(_, catalog)| catalog.clone());
        catalog.ok_or(Reason::ServerUnknown.because("this server is not a provider"))
    }

    /// Tells the ledger what a server and its tools are, so that a person can grant ahead of a call.
    pub fn introduce(&self, server: &Server, catalog: &Catalog) -> Result<()> {
        self.host()?.note_server(server, &*self.binding(server)?, catalog)
    }

    /// Logs a refusal that an edge has made by itself.
    pub fn record_refusal(&self, server: &str, tool: &str, reason: Reason) -> Result<()> {
        self.host()?.record_refusal(&RefusedCall {
            server: Some(server),
            tool,
            effects: &[],
            reason,
        });
        Ok(())
    }

    /// Ends this host's session and withdraws its requests.
    pub fn close(&self) {
        let host = self.host.lock().clone();
        host.inspect(|host| host.ledger.leave());
    }
}

/// `outcome` is none for a call that was allowed. A refusal's detail and a call's resources can quote
/// its arguments, so the line has neither.
fn log_call(server: &Server, call: &Call, outcome: Option<&Outcome>, began: Instant) {
    let (outcome, approval, refusal) = match outcome {
        None | Some(Outcome::Ran(_)) => ("allowed", None, None),
        Some(Outcome::Pending { approval, .. }) => ("pending", Some(approval), None),
        Some(Outcome::Denied { approval, .. }) => ("denied", Some(approval), None),
        Some(Outcome::Refused(refusal) | Outcome::Unknown(refusal)) => {
            ("refused", None, Some(refusal))
        }
    };
    tracing::info!(
        server = server.spec.name,
        tool = visible(&excerpt(&call.name, 128)),
        outcome,
        approval = approval.map(|id| id.as_str()),
        reason = refusal.map(|refusal| refusal.reason.word()),
        micros = u64::try_from(began.elapsed().as_micros()).ok(),
        "call"
    );
}
