//! The first step: finding the very process, plugins and policy that a call will meet.

use std::sync::Arc;

use countersign_consent::effect::{Effect, Resource};
use countersign_consent::session_history::SessionHistory;
use countersign_consent::{Reason, Refusal, Result};
use countersign_ledger::View;
use countersign_policy::Policy;

use super::session_history::JudgedOn;
use crate::action::HostAction;
use crate::binding::Binding;
use crate::call::{Call, Method};
use crate::catalog::Catalog;
use crate::classified::Classified;
use crate::classify::Classifier;
use crate::client::{self, ClientTraits};
use crate::confinement::Confinement;
use crate::host::{Host, RunHost};
use crate::server::Server;
use crate::tasks::Tasks;
use crate::upstream::{Connection, Upstream};

/// All that is needed to describe and judge a call. `S` says whether the call could also run.
pub struct Target<S = Live> {
    pub(super) server: String,
    pub(super) actor: String,
    pub(super) runner: Runner,
    /// Set if the runner is the client.
    pub(super) client: Option<Arc<ClientTraits>>,
    pub(super) classifier: Arc<Classifier>,
    pub(super) policy: Arc<Policy>,
    pub(super) judged_on: JudgedOn,
    /// The folders that the server was started with. It may start a relative path at any of them.
    pub(super) named_folders: Arc<[String]>,
    /// Unknown offline.
    pub(super) catalog: Option<Arc<Catalog>>,
    pub(super) tasks: Arc<Tasks>,
    /// Set if the call is carried out inside a run's sandbox.
    pub(super) confinement: Option<Arc<dyn Confinement>>,
    pub(super) state: S,
}

/// Who carries a call out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runner {
    /// A server, to which the host sends the arguments that it judged.
    Server,
    /// The host itself, for a provider.
    Provider,
    /// The agent's client, which only asks the host's opinion, and opens paths as the agent spelled them.
    Client,
    /// A run's host, for an action of its own.
    Host,
}

/// A target in a running host, under one view of the ledger.
pub struct Live {
    pub(super) view: Arc<View>,
    pub(super) binding: Arc<Binding>,
    pub(super) catalog: Arc<Catalog>,
    /// A provider has none.
    pub(super) connection: Option<Arc<dyn Connection>>,
    /// Set if a person has classified the called tool.
    pub(super) classified: Option<Arc<Classified>>,
}

/// A target for `explain` and the test commands, made from plugins and policies that nobody need have
/// trusted.
pub struct Offline;

/// `upstream` is none for a provider or a client. The server is started here, so that no approval is spent on one
/// that cannot run.
pub fn target(
    host: &Host,
    view: &Arc<View>,
    server: &Server,
    upstream: Option<&dyn Upstream>,
    call: &Call,
) -> Result<Target> {
    let _span = tracing::debug_span!("target").entered();
    view.lineage.check_not_paused()?;
    let binding = host.bind(server, view)?;
    let (runner, catalog, connection) = match (&binding.provider, upstream) {
        _ if server.client.is_some() => {
            (Runner::Client, Arc::new(client::catalog(&binding.classifier)?), None)
        }
        (Some((_, catalog)), _) => (Runner::Provider, catalog.clone(), None),
        (None, Some(upstream)) => {
            let connection = upstream.connect(&binding.config)?;
            let tool = (call.method == Method::CallTool).then_some(call.name.as_str());
            (Runner::Server, connection.catalog(tool)?, Some(connection))
        }
        (None, None) => return Err(nothing_to_run()),
    };
    host.note_server(server, &binding, &catalog)?;
    let tool = catalog.tool(&call.name);
    let tool = tool.filter(|_| runner == Runner::Server && call.method == Method::CallTool);
    let classified = tool.map_or(Ok(None), |tool| host.classified(server, &binding, view, tool))?;
    // The host runs a provider itself, and a remote server is outside any sandbox.
    let is_in_sandbox = runner != Runner::Provider && binding.config.remote.is_none();
    let confinement =
        host.run.as_ref().filter(|_| is_in_sandbox).map(|run| run.confinement.clone());
    let policy = host.policy(view)?;
    Ok(Target {
        server: server.spec.name.clone(),
        actor: host.actor()?,
        runner,
        client: server.client.clone(),
        classifier: classified.as_ref().map_or(&binding.classifier, |it| &it.classifier).clone(),
        judged_on: current_history(host, &policy)?,
        policy,
        named_folders: binding.named_folders.clone(),
        catalog: Some(catalog.clone()),
        tasks: server.tasks.clone(),
        confinement,
        state: Live { view: view.clone(), binding, catalog, connection, classified },
    })
}

/// The target of an action of the host's own.
pub(crate) fn action_target(host: &Host, view: &Arc<View>, action: &HostAction) -> Result<Target> {
    view.lineage.check_not_paused()?;
    let RunHost { binding, catalog, .. } = run_host(host)?;
    let (binding, catalog) = (binding.clone(), catalog.clone());
    on_run_host(
        host,
        view,
        action,
        Live { view: view.clone(), binding, catalog, connection: None, classified: None },
    )
}

fn on_run_host<S>(host: &Host, view: &View, action: &HostAction, state: S) -> Result<Target<S>> {
    let (RunHost { binding, confinement, .. }, policy) = (run_host(host)?, host.policy(view)?);
    let judged_on = match action.effects.as_slice() {
        [Effect { resource: Some(Resource::Site(site)), .. }]
            if confinement.is_model_service(site) =>
        {
            JudgedOn::ModelService
        }
        _ => current_history(host, &policy)?,
    };
    Ok(Target {
        server: binding.identity.name.clone(),
        actor: host.actor()?,
        runner: Runner::Host,
        client: None,
        classifier: binding.classifier.clone(),
        policy,
        judged_on,
        named_folders: binding.named_folders.clone(),
        catalog: None,
        tasks: Arc::default(),
        confinement: None,
        state,
    })
}

fn current_history(host: &Host, policy: &Policy) -> Result<JudgedOn> {
    if !policy.uses_history() {
        return Ok(JudgedOn::Nothing);
    }
    Ok(JudgedOn::History(Arc::new(host.session_history()?)))
}

fn run_host(host: &Host) -> Result<&RunHost> {
    host.run.as_ref().ok_or_else(|| Reason::NotInRun.because("this host is not that of a run"))
}

pub(super) fn nothing_to_run() -> Refusal {
    Reason::ServerUnknown.because("this server has neither a command nor a provider")
}

impl<S> Target<S> {
    /// Has the call judged as that of a session which has read this much.
    pub fn with_history(self, history: Arc<SessionHistory>) -> Self {
        Self { judged_on: JudgedOn::History(history), ..self }
    }

    /// None if the call's verdict does not depend on what its session has read.
    pub(crate) fn history(&self) -> Option<&Arc<SessionHistory>> {
        self.judged_on.history()
    }
}

impl Target {
    /// The same server, for seeing what other plugins would make of a call.
    pub(super) fn with_classifier(&self, classifier: Arc<Classifier>) -> Self {
        let Live { view, binding, catalog, .. } = &self.state;
        let (view, binding, catalog) = (view.clone(), binding.clone(), catalog.clone());
        Self {
            server: self.server.clone(),
            actor: self.actor.clone(),
            runner: self.runner,
            client: self.client.clone(),
            classifier,
            policy: self.policy.clone(),
            judged_on: self.judged_on.clone(),
            named_folders: self.named_folders.clone(),
            catalog: self.catalog.clone(),
            tasks: self.tasks.clone(),
            confinement: self.confinement.clone(),
            // With no connection, nothing that is judged here can be sent.
            state: Live { view, binding, catalog, connection: None, classified: None },
        }
    }
}

impl Target<Offline> {
    /// For asking policy about an action of the host's own.
    pub(crate) fn for_checking(host: &Host, view: &View, action: &HostAction) -> Result<Self> {
        on_run_host(host, view, action, Offline)
    }

    /// The server is taken to have been started with exactly its roots, and a client to take the
    /// narrower arguments that its hook gives it.
    pub fn offline(
        server: &str,
        actor: &str,
        runner: Runner,
        classifier: Arc<Classifier>,
        policy: Arc<Policy>,
    ) -> Self {
        Self {
            server: server.to_owned(),
            actor: actor.to_owned(),
            runner,
            client: (runner == Runner::Client).then(|| {
                Arc::new(ClientTraits { takes_new_arguments: true, ..Default::default() })
            }),
            named_folders: classifier.paths().roots.clone().into(),
            classifier,
            policy,
            judged_on: JudgedOn::Nothing,
            catalog: None,
            tasks: Arc::default(),
            confinement: None,
            state: Offline,
        }
    }
}
