//! `wrap` and `mcp`: the commands that an agent's client starts.

use std::path::Path;

use clap::Args;
use countersign_clients::Client;
use countersign_consent::Result;
use countersign_consent::time::Seconds;
use countersign_control::parse_duration;
use countersign_disk::io_refusal;
use countersign_gate::explain::DEFAULT_ACTOR;
use countersign_gate::server::Spec;
use countersign_gate::{Gate, Launch};

use super::parsers::{plain_name, real_path};
use super::remote_flags::RemoteFlags;

#[derive(Args)]
struct HostOptions {
    /// How long to hold a call for a person before answering `pending`; 0 answers at once [default: the
    /// `hold` setting, 45s]
    #[arg(long, value_name = "SECS", value_parser = parse_duration)]
    hold: Option<Seconds>,
    /// The agent's name in prompts, policies, grants and the audit log
    #[arg(long, value_name = "NAME", default_value = DEFAULT_ACTOR, value_parser = plain_name)]
    actor: String,
    /// Join the session of this token, with its actor, instead of opening one
    #[arg(long, value_name = "TOKEN", env = "COUNTERSIGN_SESSION", hide_env_values = true)]
    session: Option<String>,
}

impl HostOptions {
    fn gate(&self, home: &Path) -> Gate {
        let token = self.session.clone().filter(|token| !token.is_empty()).map(Into::into);
        let launch =
            Launch { home: home.to_owned(), actor: self.actor.clone(), token, agent_token: None };
        // `install` names the client as the actor. Hosts that a script starts have one parent too, and
        // may well serve different agents.
        match self.actor.parse::<Client>() {
            Ok(_) => Gate::started_by_client(launch),
            Err(_) => Gate::new(launch),
        }
    }
}

#[derive(Args)]
pub(super) struct Wrap {
    /// The server's name in prompts, policies and grants
    #[arg(long, value_parser = plain_name)]
    name: String,
    /// A trusted plugin that knows the server's tools; a later one is stacked on the first. Without
    /// one, every call asks
    #[arg(long = "plugin", value_name = "PLUGIN")]
    plugins: Vec<String>,
    /// A folder in which the server resolves paths, in the order that the server is given them
    #[arg(long = "root", value_name = "DIR", value_parser = real_path)]
    roots: Vec<String>,
    #[command(flatten)]
    options: HostOptions,
    #[command(flatten)]
    remote: RemoteFlags,
    /// The server's command line
    #[arg(last = true, required_unless_present_any = ["url", "url-from"])]
    command: Vec<String>,
}

impl Wrap {
    pub(super) fn run(self, home: &Path) -> Result<()> {
        let Self { name, plugins, roots, options, remote: RemoteFlags(remote), command } = self;
        // The run's host knows the rest from the client's real settings, and takes none of it from here.
        #[cfg(target_os = "linux")]
        if let Some(host) = countersign_run::ThinClient::find() {
            return host.wrap(name, options.hold);
        }
        let served = countersign_mcp::wrap(
            options.gate(home),
            Spec { name, command, remote, roots, plugins },
            options.hold,
        );
        served.map_err(|error| io_refusal("cannot serve", &error))
    }
}

#[derive(Args)]
pub(super) struct Mcp {
    #[command(flatten)]
    options: HostOptions,
}

impl Mcp {
    pub(super) fn run(self, home: &Path) -> Result<()> {
        #[cfg(target_os = "linux")]
        if let Some(host) = countersign_run::ThinClient::find() {
            return host.mcp(self.options.hold);
        }
        let served = countersign_mcp::hub(self.options.gate(home), self.options.hold);
        served.map_err(|error| io_refusal("cannot serve", &error))
    }
}
