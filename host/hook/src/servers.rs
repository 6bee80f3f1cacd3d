//! The two servers that stand for a client's own tools at the gate: one for its shell, which all clients
//! share, and one for the rest.

use std::path::Path;

use countersign_consent::text::quoted;
use countersign_consent::{Reason, Result, ensure};
use countersign_disk::{paths, project};
use countersign_gate::Gate;
use countersign_gate::client::{ClientTraits, SHELL};
use countersign_gate::server::{Server, Spec};

use crate::client::Client;

/// `stacked` are the plugins that follow the bundled one.
pub(crate) fn spec(name: &str, project: &str, stacked: &[String]) -> Spec {
    // A server's command is part of what grants pin, and Claude Code's is not its name.
    let program = if name == Client::ClaudeCode.word() { "claude" } else { name };
    Spec {
        name: name.to_owned(),
        command: vec![program.to_owned()],
        remote: None,
        roots: vec![project.to_owned()],
        plugins: [name.to_owned()].into_iter().chain(stacked.iter().cloned()).collect(),
    }
}

/// Makes a client's tools and the shell known in a project, so that a person can grant ahead of a call.
pub fn introduce(
    gate: &Gate,
    client: Option<Client>,
    project: &str,
    stacked: &[String],
) -> Result<()> {
    client.map(Client::word).into_iter().chain([SHELL]).try_for_each(|name| {
        let spec = spec(name, project, stacked);
        gate.introduce_client(&Server::of_client(spec, project.to_owned(), ClientTraits::default()))
    })
}

/// The project that a client works on if it is started in this real folder.
pub fn project_of(start: &str) -> String {
    let home = paths::home().and_then(|home| real_folder(&home).ok());
    project::find(start, home.as_deref())
}

/// A relative path starts where the hook was started.
pub(crate) fn real_folder(folder: &str) -> Result<String> {
    let real = paths::from_command_line(folder)?;
    let detail = format!("the working directory {} is not a folder", quoted(folder));
    ensure!(Path::new(&real).is_dir(), Reason::PathUnresolvable, detail);
    Ok(real)
}
