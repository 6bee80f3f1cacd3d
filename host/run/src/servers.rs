//! The MCP servers of a run.
//!
//! Before the signature, [`plan`] reads the trusted configuration and the clients' real settings, and
//! decides what each server gets. During the run the agent can only name a server. Its command line,
//! roots, plugins and variables always come from the plan.

mod declared;
mod homes;
mod launcher;
mod named_paths;
mod placing;

use countersign_clients::Client;
use countersign_consent::site::Site;
use countersign_consent::snapshot::Snapshot;
use countersign_consent::text::quoted;
use countersign_consent::{Reason, Result, ensure};
use countersign_gate::server::Spec;
use countersign_policy::FileRules;
use url::Url;

use crate::context::Context;
use crate::folders::Folders;
use crate::layout::Mounts;
use crate::page;
use crate::planned_server::{Placement, PlannedServer};
use crate::profiles::Needs;
use crate::request::Request;
pub(crate) use homes::Homes;
pub(crate) use launcher::SandboxLauncher;
use placing::Placer;

/// A known client gets the servers of its own settings. Any other command, such as a shell, gets those
/// of every client.
pub(crate) fn plan(
    request: &Request,
    folders: &Folders,
    needs: &Needs,
    mounts: &Mounts,
    snapshot: &Snapshot,
    rules: &mut FileRules,
) -> Result<Vec<PlannedServer>> {
    let client = needs.actor.as_ref().and_then(|actor| actor.parse::<Client>().ok());
    let clients = client.as_ref().map_or(Client::ALL, std::slice::from_ref);
    let declared = declared::all(request, &folders.home, clients, snapshot)?;
    for name in request.servers.iter().chain(&request.servers_with_project) {
        let is_declared = declared.iter().any(|server| server.spec.name == *name);
        ensure!(
            is_declared,
            Reason::ServerUnknown,
            format!(
                "{} is neither a trusted server nor a `wrap` entry for this project. `countersign run \
                 --dry-run` lists the servers.",
                quoted(name)
            )
        );
    }
    let mut placer = Placer { request, folders, installed: &mounts.installed, rules };
    Ok(declared.into_iter().map(|server| placer.place(server)).collect())
}

/// What the gate is told of the server that the agent has asked `wrap` for.
pub(crate) fn spec_of(context: &Context, name: &str) -> Result<Spec> {
    let shown = quoted(name);
    let Some(server) = context.plan.server(name) else {
        return Err(Reason::ServerUnknown.because(format!(
            "this run's terms name no server {shown}. A person can add it to the client's settings, \
             run `countersign install`, and start a new run."
        )));
    };
    // The host connects to a remote server itself, and not through the proxy.
    let url = server.unmasked.spec.remote.as_ref().and_then(|it| Url::parse(&it.url).ok());
    let site = url.and_then(|url| Site::new(url.host_str()?, url.port_or_known_default()?).ok());
    site.map_or(Ok(()), |site| page::check_not_page(context.gate.home(), &site))?;
    match &server.placement {
        Placement::Sandbox(_) | Placement::Remote => Ok(server.unmasked.spec.clone()),
        Placement::Provider => Err(Reason::ServerMismatch
            .because(format!("{shown} is a provider. Reach it with `countersign mcp`."))),
        Placement::LeftOut { why } => Err(Reason::OutsideRun
            .because(format!("the server {shown} is left out of this run: {why}"))),
    }
}
