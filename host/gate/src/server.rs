//! A server as a host was told of it, and what the host remembers of it between calls.

use std::sync::Arc;

use countersign_consent::remote::Remote;
use countersign_consent::snapshot::{ServerConfig, Snapshot};
use countersign_consent::text::quoted;
use countersign_consent::{Digest, Reason, Result, ensure};
use parking_lot::Mutex;

use crate::binding::Binding;
use crate::classified;
use crate::client::ClientTraits;
use crate::tasks::Tasks;

/// Roots, plugins and remote settings that are left out come from the snapshot.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Spec {
    pub name: String,
    /// Empty for a provider and for a remote server.
    pub command: Vec<String>,
    /// Any variables that it still names are read from this process's environment.
    pub remote: Option<Remote>,
    pub roots: Vec<String>,
    pub plugins: Vec<String>,
}

impl Spec {
    /// A trusted server, as it is started or reached now.
    pub fn trusted(name: &str, config: &ServerConfig) -> Self {
        let (command, remote) = (config.command.clone(), config.remote.as_ref());
        let remote = remote.map(Remote::address_only);
        Self { name: name.to_owned(), command, remote, ..Self::default() }
    }

    /// A name that the person has trusted stands for one server, and no other may use it. A remote
    /// server's settings come back resolved.
    pub fn configuration(&self, snapshot: &Snapshot) -> Result<ServerConfig> {
        let Self { name, command, remote, roots, plugins } = self.clone();
        let resolved = |remote: &Option<Remote>| {
            let lookup = |variable: &str| std::env::var(variable).ok();
            remote.as_ref().map(|remote| remote.resolved(&name, &lookup)).transpose()
        };
        let remote = resolved(&remote)?;
        let Some(trusted) = snapshot.servers.get(&name) else {
            ensure!(
                !command.is_empty() || remote.is_some(),
                Reason::ServerUnknown,
                format!("{} is no longer among the trusted servers", quoted(&name))
            );
            return Ok(ServerConfig { command, remote, roots, plugins, ..ServerConfig::default() });
        };
        let trusted = ServerConfig { remote: resolved(&trusted.remote)?, ..trusted.clone() };
        let (given, known) =
            (remote.unwrap_or_default(), trusted.remote.clone().unwrap_or_default());
        let differences = [
            ("URL", given.url != known.url),
            ("command line", command != trusted.command),
            ("roots", !roots.is_empty() && roots != trusted.roots),
            ("plugins", !plugins.is_empty() && plugins != trusted.plugins),
            ("header", !has_headers_of(&known, &given) || given.headers_command.is_some()),
            ("transport", given.transport.is_some() && given.transport != known.transport),
            ("OAuth setting", given.oauth != Default::default() && given.oauth != known.oauth),
        ];
        match differences.iter().find(|(_, differs)| *differs) {
            None => Ok(trusted),
            Some((what, _)) => Err(Reason::ServerMismatch.because(format!(
                "{} is trusted with a different {what}. Use another name, or change config.toml and \
                 run `countersign trust`.",
                quoted(&name)
            ))),
        }
    }
}

fn has_headers_of(known: &Remote, given: &Remote) -> bool {
    given.headers.iter().chain(&given.plain_headers).all(|(name, value)| {
        let mut headers = known.headers.iter().chain(&known.plain_headers);
        headers.any(|header| header.0.eq_ignore_ascii_case(name) && header.1 == value)
    })
}

pub struct Server {
    pub spec: Spec,
    /// Where it is started, if that is not where the host's other servers are.
    pub(crate) folder: Option<String>,
    /// The names of its environment variables, if it does not inherit the host's.
    pub(crate) variables: Option<Vec<String>>,
    /// Set if it stands for tools that the agent's client carries out itself.
    pub(crate) client: Option<Arc<ClientTraits>>,
    /// The binding under the snapshot with this digest.
    pub(crate) bound: Mutex<Option<(Digest, Arc<Binding>)>>,
    /// The identity and the tools that the ledger has been told of.
    pub(crate) noted: Mutex<Option<(Digest, Digest)>>,
    pub(crate) tasks: Arc<Tasks>,
    pub(crate) classified: classified::Cache,
}

impl Server {
    pub fn new(spec: Spec) -> Self {
        let (bound, noted, tasks, classified) = Default::default();
        Self { spec, folder: None, variables: None, client: None, bound, noted, tasks, classified }
    }

    /// A server that is started in this real folder.
    pub fn in_folder(spec: Spec, folder: String) -> Self {
        Self { folder: Some(folder), ..Self::new(spec) }
    }

    /// For a server that is started with these environment variables in place of the host's.
    #[must_use]
    pub fn with_variables(self, names: Vec<String>) -> Self {
        Self { variables: Some(names), ..self }
    }

    /// A client's own tools, which it uses in this real folder.
    pub fn of_client(spec: Spec, folder: String, traits: ClientTraits) -> Self {
        Self { client: Some(Arc::new(traits)), ..Self::in_folder(spec, folder) }
    }
}
