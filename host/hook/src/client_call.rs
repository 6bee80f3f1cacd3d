//! A call of a client's own tool that comes from a scenario, and not in a client's payload.

use countersign_consent::text::quoted;
use countersign_consent::{Json, Reason, Result};
use countersign_disk::paths;
use countersign_gate::Call;
use countersign_gate::client::{ClientTraits, SHELL};
use countersign_gate::server::Server;

use crate::client::Client;
use crate::event::ToolCall;
use crate::{adapters, servers, shell};

/// What the hook would hand to [`Gate::release`](countersign_gate::Gate::release).
pub struct ClientCall {
    pub server: Server,
    pub call: Call,
}

impl ClientCall {
    /// `name` is a client's, or `shell` for any client's shell tool, which then also takes a `directory`.
    /// `stacked` gives the plugins that follow a server's own.
    pub fn new(
        name: &str,
        tool: &str,
        mut input: Json,
        project: &str,
        stacked: &dyn Fn(&str) -> Vec<String>,
    ) -> Result<Self> {
        let has_tool = |client: &Client| {
            adapters::of(*client).shell_tools().iter().any(|known| known.name == tool)
        };
        let client = name.parse().ok().or_else(|| Client::ALL.iter().copied().find(has_tool));
        let client = client.ok_or_else(|| {
            Reason::ToolUnlisted.because(format!("no client has a shell tool {}", quoted(tool)))
        })?;
        let directory = (name == SHELL).then(|| input.remove("directory")).flatten();
        let directory = directory.as_ref().and_then(Json::as_str).unwrap_or(".");
        let folder = paths::absolute(directory, Some(project), paths::home().as_deref());
        let folder = servers::real_folder(&folder.unwrap_or_default())?;

        let (adapter, given) = (adapters::of(client), ToolCall::new(tool, input));
        let (name, arguments) = match shell::tool_of(adapter, &given) {
            Some(tool) => (SHELL, shell::arguments(tool, &given.input, &folder)?),
            None => (client.word(), given.input),
        };
        let takes_new_arguments = adapter.takes_new_arguments();
        let traits = ClientTraits { takes_new_arguments, ..ClientTraits::default() };
        let server =
            Server::of_client(servers::spec(name, project, &stacked(name)), folder, traits);
        Ok(Self { server, call: Call::tool(given.tool, arguments) })
    }
}
