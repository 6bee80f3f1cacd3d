//! The client's own file tools, as a server behind the gate. The client carries out what the gate allows.

use std::sync::Arc;
use std::time::Instant;

use countersign_consent::ids::SessionToken;
use countersign_consent::snapshot::ServerConfig;
use countersign_consent::text::quoted;
use countersign_consent::{Delivery, Json, Reason, Reply, Result};
use countersign_disk::paths;
use countersign_gate::server::{Server, Spec};
use countersign_gate::{
    Call, Caller, Catalog, Connection, Gate, Launch, OnDelivery, Outcome, Outgoing, Upstream,
};
use countersign_ledger::Executor;

use crate::answer::Answer;
use crate::event::Event;
use crate::options::{Hook, NAME};
use crate::sessions::Sessions;

pub(crate) const TOOLS: [&str; 9] =
    ["Read", "Write", "Edit", "MultiEdit", "NotebookEdit", "NotebookRead", "Glob", "Grep", "LS"];
/// The arguments in which a tool names its file or folder.
pub(crate) const PATH_ARGUMENTS: [&str; 3] = ["file_path", "notebook_path", "path"];

struct Client;

impl Upstream for Client {
    fn connect(&self, _: &ServerConfig) -> Result<Arc<dyn Connection>> {
        Ok(Arc::new(Self))
    }

    fn executor(&self) -> Executor {
        Executor::Client
    }
}

impl Connection for Client {
    /// The client does not say what its tools are, so a grant pins their names.
    fn catalog(&self, _: Option<&str>) -> Result<Arc<Catalog>> {
        let definitions = TOOLS.map(|name| Json::Object(vec![("name".to_owned(), name.into())]));
        Catalog::new(String::new(), definitions.into()).map(Arc::new)
    }

    /// Nothing is sent. The hook raises no objection, and the client goes ahead.
    fn send(&self, _: Outgoing, on_delivery: OnDelivery) {
        on_delivery(Delivery::Answered(Reply::Result(Json::EMPTY.text())));
    }
}

/// `stacked` are the plugins that follow the bundled one.
pub(crate) fn spec(root: String, stacked: &[String]) -> Spec {
    Spec {
        name: NAME.to_owned(),
        command: vec!["claude".to_owned()],
        url: None,
        roots: vec![root],
        plugins: [NAME.to_owned()].into_iter().chain(stacked.iter().cloned()).collect(),
    }
}

/// Moves this process to the agent's working directory, where plugins start relative paths.
fn set_up(hook: &Hook, event: &Event, token: SessionToken) -> Result<(Gate, Server)> {
    let real = |folder: &str| Ok(paths::real(&paths::Disk, folder)?.real);
    let root: Result<String> = real(hook.project.as_ref().unwrap_or(&event.cwd));
    std::env::set_current_dir(real(&event.cwd)?).map_err(|error| {
        let detail = format!("the working directory {} is unusable: {error}", quoted(&event.cwd));
        Reason::PathUnresolvable.because(detail)
    })?;
    let server = Server::new(spec(root?, &hook.plugins));
    let launch = Launch {
        home: hook.home.clone(),
        actor: NAME.to_owned(),
        token: Some(token),
        agent_token: None,
    };
    Ok((Gate::new(launch), server))
}

/// Makes the tools known, so that a person can grant ahead of the first call.
pub(crate) fn introduce(hook: &Hook, event: &Event, token: SessionToken) -> Result<()> {
    let (gate, server) = set_up(hook, event, token)?;
    gate.introduce(&server, &*Client.catalog(None)?)
}

pub(crate) fn gate(
    hook: &Hook,
    event: &Event,
    (tool, arguments): (&str, Json),
    stop_holding: Instant,
) -> Result<Answer> {
    let (gate, server) = set_up(hook, event, Sessions::of(hook, event)?.join()?)?;
    let caller = Caller { hold: hook.hold, deadline: Some(stop_holding), interruption: &|| None };
    let answer = judge(&gate, &server, tool, arguments, &caller);
    gate.close();
    Ok(answer)
}

/// Takes a call through the gate, and words its outcome for the client.
pub(crate) fn judge(
    gate: &Gate,
    server: &Server,
    tool: &str,
    arguments: Json,
    caller: &Caller,
) -> Answer {
    let call = Call::tool(tool.to_owned(), arguments);
    match gate.call(server, Some(&Client), call, caller) {
        Outcome::Ran(_) => Answer::NoObjection,
        Outcome::Pending { approval, why } => Answer::Deny(format!(
            "This call has not run: it is waiting for a person's approval, as {approval}. {why} \
                 You cannot give it. Ask them to run `countersign approve {approval}` in their own \
                 terminal, and then make exactly the same call again."
        )),
        Outcome::Denied { why, .. } => Answer::Deny(format!(
            "A person denied this call.{} Do not retry it or work around it; ask them how to go on.",
            why.map(|why| format!(" Their reason: \"{why}\".")).unwrap_or_default()
        )),
        Outcome::Refused(refusal) | Outcome::Unknown(refusal) => refusal.into(),
    }
}
