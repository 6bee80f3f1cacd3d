//! Leaving an MCP call to the host that stands in front of its server, so that it is judged once.
//!
//! A hook is told only a tool's name. Two things can show that a host will get the call: the client's
//! settings, and a *sibling*, which is a running host that the same client process started. The client's
//! prompt is skipped only where they leave no doubt. A call of any other server is judged by the hook, as
//! an unknown tool.

use countersign_clients::{Guard, LoadableServers};
use countersign_consent::{Result, operation};
use countersign_gate::client::is_client_plugin;
use countersign_gate::server::{Server, Spec};
use countersign_gate::{Call, Gate};
use countersign_ledger::RunningServer;

use crate::adapter::{McpName, plain_name};
use crate::answer::Pass;
use crate::event::ToolCall;

/// None if no host is known to get the call.
pub(crate) fn leave_to_host(
    gate: &Gate,
    name: &McpName,
    call: &ToolCall,
    folder: &str,
    settings: impl FnOnce() -> LoadableServers,
) -> Result<Option<Pass>> {
    if matches!(name, McpName::NotMcp) {
        return Ok(None);
    }
    let (LoadableServers { servers, unreadable }, running) = (settings(), gate.running_servers()?);
    let entries: Vec<_> =
        servers.iter().filter_map(|it| Some((it, name.tool_of(&it.name)?))).collect();
    let hosts: Vec<_> = running.iter().filter(|host| name.may_be_served_by(host)).collect();
    // A host that an entry is known to start is that entry's, and says nothing about any other.
    let has_entry = |host: &RunningServer| {
        let starts_it = |spec: &Spec| spec.name == host.identity.name;
        servers
            .iter()
            .any(|it| matches!(&it.guard, Guard::Wrap { spec: Some(spec), .. } if starts_it(spec)))
    };
    let sibling = hosts.iter().find(|host| host.is_sibling && !has_entry(host));
    let are_guarded = entries.iter().all(|(entry, _)| !matches!(entry.guard, Guard::Unguarded));
    let is_ambiguous = matches!(name, McpName::Ambiguous { .. });
    let target = match (entries.first(), sibling) {
        (Some((entry, tool)), _) if are_guarded => served(gate, &entry.guard, tool)?,
        // The entry may be a script that ends in `exec countersign wrap`.
        (Some(_), Some(_)) => None,
        // The client may have been given the server on its command line.
        (None, Some(host)) => name.tool_of(&host.identity.name).map(|tool| (spec_of(host), tool)),
        // The name does not tell the server, and one of the client's guarded servers has such a tool.
        (None, None) if is_ambiguous && hosts.iter().any(|host| has_entry(host)) => None,
        (_, None) => return Ok(None),
    };
    // A file that cannot be read may give the same name to an unguarded server.
    let target = target.filter(|_| unreadable.is_empty());
    let skips_prompt = target.is_some_and(|(spec, tool)| {
        let mut same = running.iter().filter(|host| host.identity.name == spec.name);
        let definition = same.find_map(|host| host.tools.get(tool));
        let (server, call) = (
            Server::in_folder(spec, folder.to_owned()),
            Call::tool(tool.to_owned(), call.input.clone()),
        );
        gate.makes_client_prompt_needless(&server, call, definition) == Ok(true)
    });
    Ok(Some(Pass { skips_prompt, rewrite: None }))
}

/// The server behind an entry, and its name for the tool, if that can be told from here.
fn served<'a>(gate: &Gate, guard: &Guard, tool: &'a str) -> Result<Option<(Spec, &'a str)>> {
    Ok(match guard {
        Guard::Wrap { spec, .. } => spec.clone().zip(Some(tool)),
        Guard::Mcp { .. } => {
            let snapshot = gate.snapshot()?;
            tool.split_once("__").and_then(|(server, tool)| {
                Some((Spec::trusted(server, snapshot.servers.get(server)?), tool))
            })
        }
        Guard::Bridge | Guard::Unguarded => None,
    })
}

fn spec_of(RunningServer { identity, .. }: &RunningServer) -> Spec {
    Spec {
        name: identity.name.clone(),
        command: identity.command.clone(),
        remote: None,
        roots: identity.roots.clone(),
        plugins: identity.plugins.iter().map(|(name, _)| name.clone()).collect(),
    }
}

impl<'a> McpName<'a> {
    /// The server's name for the tool, if it can be a tool of the server that the client calls this.
    fn tool_of(&self, server_name: &str) -> Option<&'a str> {
        match *self {
            Self::Stated { server, tool } => (server == server_name).then_some(tool),
            Self::Prefixed { name, prefix } | Self::Ambiguous { name, prefix: Some(prefix) } => {
                name.strip_prefix(&prefix(server_name))
            }
            Self::NotMcp | Self::Ambiguous { prefix: None, .. } => None,
        }
    }

    fn may_be_served_by(&self, RunningServer { identity, tools, .. }: &RunningServer) -> bool {
        let is_called = |tool: &str| match self {
            Self::Ambiguous { name, .. } => {
                name.strip_suffix(tool).is_some_and(|rest| rest.ends_with([':', '_']))
            }
            _ => self
                .tool_of(&identity.name)
                .is_some_and(|it| it == tool || it == plain_name(tool, '_')),
        };
        let hosts_own = operation::TOOLS.iter().map(|tool| tool.name);
        !is_client_plugin(&identity.name)
            && tools.keys().map(String::as_str).chain(hosts_own).any(is_called)
    }
}
