//! The gate as an edge sees it: hand it a call, and get an outcome.

use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::Instant;

use countersign_consent::decide::Need;
use countersign_consent::effect::Effect;
use countersign_consent::grant::Ending;
use countersign_consent::ids::{ApprovalId, GrantId};
use countersign_consent::session::Session;
use countersign_consent::snapshot::Snapshot;
use countersign_consent::text::{excerpt, visible};
use countersign_consent::{Delivery, Reason, Result, run};
use countersign_ledger::{RefusedCall, Subscription};
use countersign_policy::Policy;
use parking_lot::Mutex;

use crate::action::HostAction;
use crate::binding::Binding;
use crate::call::{Call, Caller, Outcome};
use crate::catalog::Catalog;
use crate::client::{self, Release};
use crate::client_process;
use crate::confinement::Confinement;
use crate::host::{Host, Launch};
use crate::pipeline::{self, OnOutcome, Recorded, Target};
use crate::run::{Decided, Request, Run};
use crate::server::Server;
use crate::upstream::Upstream;

pub struct Gate {
    launch: Launch,
    confinement: Option<Arc<dyn Confinement>>,
    /// Set if an agent's client started this process.
    client_process: Option<String>,
    observer: Option<pipeline::Observer>,
    /// Opened at first need, so that a host that was started before `init` works after it.
    host: Mutex<Option<Arc<Host>>>,
}

impl Gate {
    pub fn new(launch: Launch) -> Self {
        Self {
            launch,
            confinement: None,
            client_process: None,
            observer: None,
            host: Mutex::default(),
        }
    }

    /// The gate of a hook, or of a host that an agent's client has started. One agent sees the results of
    /// all such gates that have the same parent process, so their sessions share one history.
    pub fn started_by_client(launch: Launch) -> Self {
        Self { client_process: Some(client_process::name()), ..Self::new(launch) }
    }

    /// The gate of a run's host. Whoever gives it an [`Upstream`] for a local server, or a
    /// client's call, promises that this runs inside one of the run's sandboxes.
    pub fn for_run(launch: Launch, confinement: Arc<dyn Confinement>) -> Self {
        Self { confinement: Some(confinement), ..Self::new(launch) }
    }

    /// For a scenario, which checks effects and rules that an agent is not told of.
    #[must_use]
    pub fn observed_by(self, observer: pipeline::Observer) -> Self {
        Self { observer: Some(observer), ..self }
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
            &|_| (),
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
    /// wait for a plain read. `while_held` runs about once a second while the call waits for a person.
    pub fn start(
        &self,
        server: &Server,
        upstream: Option<&dyn Upstream>,
        call: Call,
        caller: &Caller,
        while_held: &dyn Fn(&ApprovalId),
        done: OnOutcome,
    ) {
        match self.decide(Request::Call { server, upstream, call: &call, while_held }, caller) {
            Ok((recorded, host)) => pipeline::execute(*recorded, &host, done),
            Err(outcome) => done(outcome),
        }
    }

    /// Takes a call of one of the client's own tools through the pipeline. The error is the outcome of
    /// one that the client must not carry out. `on_hold` is told when the call begins to wait for a person.
    pub fn release(
        &self,
        server: &Server,
        call: &Call,
        caller: &Caller,
        on_hold: &dyn Fn(&ApprovalId),
    ) -> Result<Release, Outcome> {
        let (recorded, host) =
            self.decide(Request::ClientCall { server, call, on_hold }, caller)?;
        Ok(pipeline::release(*recorded, &host))
    }

    /// Takes one of the host's own actions through the pipeline. `work` carries it out, and is called
    /// only once the action is covered and recorded.
    pub fn perform(
        &self,
        action: HostAction,
        caller: &Caller,
        work: impl FnOnce() -> Delivery,
    ) -> Outcome {
        self.perform_as_judged(action, caller, |_| work())
    }

    /// As [`Gate::perform`]. `work` is given the effects as they were recorded, with policy's marks.
    pub fn perform_as_judged(
        &self,
        action: HostAction,
        caller: &Caller,
        work: impl FnOnce(&[Effect]) -> Delivery,
    ) -> Outcome {
        match self.decide(Request::Action(&action), caller) {
            Ok((recorded, host)) => {
                let effects = recorded.planned().effects().to_vec();
                pipeline::perform(*recorded, &host, || work(&effects))
            }
            Err(outcome) => outcome,
        }
    }

    /// Policy's answer about one of the host's own actions. Nothing is recorded.
    pub fn check(&self, action: &HostAction) -> Result<Vec<Need>> {
        let host = self.host()?;
        let view = host.view()?;
        view.lineage.check_not_paused()?;
        let target = Target::for_checking(&host, &view, action)?;
        let permitted = pipeline::permit(pipeline::describe_action(target, action)?, &|_| false)?;
        Ok(permitted.needs().to_vec())
    }

    /// Takes a request as far as the commit. The error is the outcome of one that will not run now.
    fn decide(
        &self,
        request: Request,
        caller: &Caller,
    ) -> Result<(Box<Recorded>, Arc<Host>), Outcome> {
        let began = Instant::now();
        let (server, tool) = match request {
            Request::Call { server, call, .. } | Request::ClientCall { server, call, .. } => {
                (server.spec.name.as_str(), call.name.as_str())
            }
            Request::Action(action) => (run::SERVER, action.tool),
        };
        let decided = self.host().map_err(Outcome::Refused).and_then(|host| {
            let observer = self.observer.as_ref();
            let mut run =
                Run { host: &host, request, caller, observer, effects: Vec::new(), details: None };
            match run.until_decided(began) {
                Ok(Decided::Recorded(recorded)) => Ok((recorded, host)),
                Ok(Decided::NotRun(outcome)) => Err(outcome),
                Err(refusal) => {
                    let (server, effects, reason) = (Some(server), &run.effects, refusal.reason);
                    let details = run.details.as_ref();
                    host.record_refusal(&RefusedCall { server, tool, effects, details, reason });
                    Err(Outcome::Refused(refusal))
                }
            }
        });
        log_call(server, tool, decided.as_ref().err(), began);
        decided
    }

    /// The state directory.
    pub fn home(&self) -> &Path {
        &self.launch.home
    }

    pub(crate) fn host(&self) -> Result<Arc<Host>> {
        let mut slot = self.host.lock();
        match &*slot {
            Some(host) => Ok(host.clone()),
            None => {
                let host = Host::open(
                    &self.launch,
                    self.confinement.clone(),
                    self.client_process.clone(),
                )?;
                Ok(slot.insert(Arc::new(host)).clone())
            }
        }
    }

    /// The session that this gate's calls are made in. It is opened if there is none yet.
    pub fn session(&self) -> Result<Arc<Session>> {
        self.host()?.session()
    }

    /// The policy in force now.
    pub fn policy(&self) -> Result<Arc<Policy>> {
        let host = self.host()?;
        host.policy(&*host.view()?)
    }

    /// Why a grant is over, if it is. This takes one read of the ledger, and works during a pause.
    pub fn grant_ending(&self, id: &GrantId) -> Result<Option<Ending>> {
        self.host()?.grant_ending(id)
    }

    /// Until the result is dropped, the calling thread is unparked whenever a grant may have been
    /// revoked or a person may have paused. Nothing announces an expiry, so park with a timeout.
    pub fn subscribe(&self) -> Result<Subscription> {
        self.host()?.ledger.subscribe()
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

    /// As [`Gate::introduce`], for a client's own tools.
    pub fn introduce_client(&self, server: &Server) -> Result<()> {
        self.introduce(server, &client::catalog(&self.binding(server)?.classifier)?)
    }

    /// Logs a refusal that an edge has made by itself.
    pub fn record_refusal(&self, server: &str, tool: &str, reason: Reason) -> Result<()> {
        self.host()?.record_refusal(&RefusedCall {
            server: Some(server),
            tool,
            effects: &[],
            details: None,
            reason,
        });
        Ok(())
    }

    /// Ends this host's session and withdraws its requests. In a run, that ends the run's grant too.
    pub fn close(&self) {
        let host = self.host.lock().clone();
        host.inspect(|host| host.ledger.leave());
    }
}

/// `outcome` is none for a call that was allowed. A refusal's detail and a call's resources can quote
/// its arguments, so the line has neither.
fn log_call(server: &str, tool: &str, outcome: Option<&Outcome>, began: Instant) {
    let (outcome, approval, refusal) = match outcome {
        None | Some(Outcome::Ran(_)) => ("allowed", None, None),
        Some(Outcome::Pending { approval, .. }) => ("pending", Some(approval), None),
        Some(Outcome::Denied { approval, .. }) => ("denied", Some(approval), None),
        Some(Outcome::Refused(refusal) | Outcome::Unknown(refusal)) => {
            ("refused", None, Some(refusal))
        }
    };
    tracing::info!(
        server,
        tool = visible(&excerpt(tool, 128)),
        outcome,
        approval = approval.map(|id| id.as_str()),
        reason = refusal.map(|refusal| refusal.reason.word()),
        micros = u64::try_from(began.elapsed().as_micros()).ok(),
        "call"
    );
}
