//! Starting the servers in clients' settings once, so that a grant can pin their tools.

use std::path::Path;

use countersign_clients::{GuardedServer, Machine, guarded_servers};
use countersign_consent::Result;
use countersign_consent::intent::ServerIdentity;
use countersign_consent::snapshot::Snapshot;
use countersign_consent::text::visible;
use countersign_control::{Control, GrantRequest};
use countersign_disk::io_refusal;
use countersign_gate::explain::DEFAULT_ACTOR;
use countersign_gate::server::Server;
use countersign_gate::{Gate, Launch};
use countersign_mcp::probe;

use crate::output;

/// Starts each guarded server that the grant is for, unless it has already run as it is set up now.
pub(super) fn start_for_grant(control: &Control, request: &GrantRequest) -> Result<()> {
    // Without a home folder there are no clients' settings to look in.
    let Ok(machine) = Machine::here(control.home()) else { return Ok(()) };
    let snapshot = control.snapshots.current()?;
    let known = control.grants.draft(request).map(|draft| draft.servers).unwrap_or_default();
    let mut new = Vec::<GuardedServer>::new();
    for folder in request.folders() {
        for server in guarded_servers(&machine, folder) {
            let name = &server.spec.name;
            let is_wanted = if request.servers.is_empty() {
                server.has_root_at(folder)
            } else {
                request.servers.contains(name)
            };
            let has_run = known.iter().any(|known| is_current(known, &server, folder, &snapshot));
            let is_listed = new.iter().any(|other| other.spec.name == *name);
            // `grant` starts the servers of config.toml itself.
            if !is_wanted || has_run || is_listed || snapshot.servers.contains_key(name) {
                continue;
            }
            if server.is_approved {
                new.push(server);
            } else {
                output::note(&visible(&format!(
                    "{name} was not started, because `install` did not write it as it is in {}. \
                     Start your agent once, and grant again.",
                    server.file.display()
                )));
            }
        }
    }
    start(control.home(), &new);
    Ok(())
}

/// Whether a server that has run is this one, with the plugins that are trusted now.
fn is_current(
    known: &ServerIdentity,
    server: &GuardedServer,
    folder: &str,
    snapshot: &Snapshot,
) -> bool {
    let is_pinned = |(name, digest): &(String, _)| snapshot.pin(name) == Some(*digest);
    // A remote server has no command and so is never the same, which is right: its headers may have changed.
    let is_same = known.command == server.spec.command && known.roots == server.spec.roots;
    // The roots of an entry for all projects can depend on where its client was started.
    let ran_in_project = !server.is_for_one_project
        && known
            .roots
            .iter()
            .any(|root| Path::new(root).starts_with(folder) || Path::new(folder).starts_with(root));
    known.name == server.spec.name
        && known.plugins.iter().all(is_pinned)
        && (is_same || ran_in_project)
}

/// Starts each server, records its tools, and ends it. Returns the names of those that answered.
pub(super) fn start<'a>(home: &Path, servers: &'a [GuardedServer]) -> Vec<&'a str> {
    let actor = DEFAULT_ACTOR.to_owned();
    let gate = Gate::new(Launch { home: home.to_owned(), actor, token: None, agent_token: None });
    let mut started = Vec::new();
    for server in servers {
        let name = server.spec.name.as_str();
        output::note(&visible(&format!("Starting {name} to learn its tools.")));
        let list = || match &server.spec.remote {
            Some(remote) => probe::list_remote_tools(home, name, remote),
            None => probe::list_tools_with(&server.spec.command, &server.env),
        };
        let introduced = in_folder(server.folder.as_deref(), list)
            .and_then(|catalog| gate.introduce(&Server::new(server.spec.clone()), &catalog));
        match introduced {
            Ok(()) => started.push(name),
            Err(refusal) => output::note(&visible(&format!("{name} is left out: {refusal}"))),
        }
    }
    started
}

/// Runs `work` with another current folder, which the processes that it starts inherit.
fn in_folder<T>(folder: Option<&str>, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let Some(folder) = folder else { return work() };
    let before = std::env::current_dir().map_err(|e| io_refusal("the current folder", &e))?;
    std::env::set_current_dir(folder).map_err(|error| io_refusal(folder, &error))?;
    let result = work();
    std::env::set_current_dir(&before).map_err(|error| io_refusal(before.display(), &error))?;
    result
}
