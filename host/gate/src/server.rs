//! A server as the snapshot in force makes it: its identity, its plugins, and perhaps its provider.

use std::sync::Arc;

use countersign_components::{Configured, Plugin, Role};
use countersign_consent::effect::Effect;
use countersign_consent::intent::ServerIdentity;
use countersign_consent::snapshot::{Remote, ServerConfig, Snapshot};
use countersign_consent::text::quoted;
use countersign_consent::{Digest, Json, Reason, Result, ensure};
use countersign_disk::paths::{self, PathContext};
use countersign_ledger::Store;
use countersign_providers::{Provider, ProviderCall, Service};
use parking_lot::Mutex;

use crate::Catalog;
use crate::classify::Classifier;

/// A server as a host was told of it. Roots and plugins that are left out come from the snapshot.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Spec {
    pub name: String,
    /// Empty for a provider and for a remote server.
    pub command: Vec<String>,
    /// Where a remote server is. Its headers can come only from the snapshot.
    pub url: Option<String>,
    pub roots: Vec<String>,
    pub plugins: Vec<String>,
}

impl Spec {
    /// A trusted server, as it is started or reached now.
    pub fn trusted(name: &str, config: &ServerConfig) -> Self {
        let url = config.remote.as_ref().map(|remote| remote.url.clone());
        Self { name: name.to_owned(), command: config.command.clone(), url, ..Self::default() }
    }

    /// A name that the person has trusted stands for one server, and no other may use it.
    pub fn configuration(&self, snapshot: &Snapshot) -> Result<ServerConfig> {
        let Self { name, command, url, roots, plugins } = self.clone();
        let Some(trusted) = snapshot.servers.get(&name) else {
            ensure!(
                !command.is_empty() || url.is_some(),
                Reason::ServerUnknown,
                format!("{} is no longer among the trusted servers", quoted(&name))
            );
            let remote = url.map(|url| Remote { url, ..Remote::default() });
            return Ok(ServerConfig { command, remote, roots, plugins, ..ServerConfig::default() });
        };
        let differences = [
            ("URL", url.as_ref() != trusted.remote.as_ref().map(|remote| &remote.url)),
            ("command line", command != trusted.command),
            ("roots", !roots.is_empty() && roots != trusted.roots),
            ("plugins", !plugins.is_empty() && plugins != trusted.plugins),
        ];
        match differences.iter().find(|(_, differs)| *differs) {
            None => Ok(trusted.clone()),
            Some((what, _)) => Err(Reason::ServerMismatch.because(format!(
                "{} is trusted with a different {what}. Use another name, or change config.toml and \
                 run `countersign trust`.",
                quoted(&name)
            ))),
        }
    }
}

pub struct Server {
    pub spec: Spec,
    /// The binding under the snapshot with this digest.
    pub(crate) bound: Mutex<Option<(Digest, Arc<Binding>)>>,
    /// The identity and the tools that the store has been told of.
    pub(crate) noted: Mutex<Option<(Digest, Digest)>>,
}

impl Server {
    pub fn new(spec: Spec) -> Self {
        Self { spec, bound: Mutex::default(), noted: Mutex::default() }
    }
}

pub struct Binding {
    pub identity: ServerIdentity,
    pub(crate) digest: Digest,
    pub classifier: Classifier,
    pub(crate) provider: Option<Provider>,
    pub(crate) provided: Option<Arc<Catalog>>,
}

impl Binding {
    pub fn new(
        name: &str,
        config: &ServerConfig,
        load: &dyn Fn(&str) -> Result<Arc<Plugin>>,
    ) -> Result<Self> {
        let configure = |plugin: &String| {
            let settings = config.settings.get(plugin).map_or("{}", String::as_str).to_owned();
            Ok(Configured { plugin: load(plugin)?, settings })
        };
        let plugins = config.plugins.iter().map(configure).collect::<Result<Vec<_>>>()?;
        let swapped = config.categorizers.iter().map(configure).collect::<Result<Vec<_>>>()?;
        for plugin in &plugins {
            require(plugin, &[Role::Categorizer, Role::Resolver])?;
        }
        for plugin in &swapped {
            require(plugin, &[Role::Categorizer])?;
        }
        let provider =
            plugins.first().filter(|c| config.is_provider() && c.plugin.has(Role::Provider));

        let real = |root: &String| Ok(paths::real(&paths::Disk, root)?.real);
        let roots = config.roots.iter().map(real).collect::<Result<Vec<_>>>()?;
        let pin = |c: &Configured| (c.plugin.name.clone(), c.plugin.digest);
        let has_more = !(config.env.is_empty() && config.settings.is_empty() && swapped.is_empty());
        let more = (&config.env, &config.settings, &config.categorizers);
        let (command, configuration) = match &config.remote {
            // A header can choose the account, so it is pinned along with the URL.
            Some(remote) => (vec![remote.url.clone()], Some(Digest::of_value(&(remote, more)))),
            None => (config.command.clone(), has_more.then(|| Digest::of_value(&more))),
        };
        let identity = ServerIdentity {
            name: name.to_owned(),
            command,
            roots: roots.clone(),
            plugins: plugins.iter().chain(&swapped).map(pin).collect(),
            configuration,
        };

        let with = |role| plugins.iter().filter(move |c| c.plugin.has(role)).cloned();
        let categorizers =
            if swapped.is_empty() { with(Role::Categorizer).collect() } else { swapped };
        let resolver = with(Role::Resolver).next();
        let mut around = PathContext::here(roots);
        around.home = config.env.get("HOME").cloned().or(around.home);
        let provider = provider.cloned().map(Provider::new).transpose()?;
        let catalog = |provider: &Provider| {
            let malformed = |refusal: countersign_consent::Refusal| {
                plugins[0].plugin.failed(&format!("its tools: {}", refusal.detail))
            };
            Catalog::new(provider.version.clone(), provider.tools.clone())
                .map(Arc::new)
                .map_err(malformed)
        };
        Ok(Self {
            provided: provider.as_ref().map(catalog).transpose()?,
            digest: identity.digest(),
            identity,
            classifier: Classifier::new(categorizers, resolver, around)?,
            provider,
        })
    }

    pub fn is_provider(&self) -> bool {
        self.provider.is_some()
    }

    /// A provider's routes and sign-in.
    pub fn service(&self) -> Option<&Service> {
        self.provider.as_ref().map(|provider| &*provider.service)
    }

    pub(crate) fn provider_call<'a>(
        &'a self,
        store: &'a Store,
        tool: &'a str,
        arguments: &'a Json,
        effects: &'a [Effect],
    ) -> ProviderCall<'a> {
        let (server, paths) = (&self.identity.name, self.classifier.surroundings());
        ProviderCall {
            state: store.dir(),
            server,
            paths,
            tool,
            arguments,
            effects,
            restricted: None,
        }
    }

    pub(crate) fn placement(&self) -> String {
        let kind = if self.is_provider() { "provider" } else { "server" };
        format!("{kind}:{}", self.identity.name)
    }
}

fn require(Configured { plugin, .. }: &Configured, any_of: &[Role]) -> Result<()> {
    let wanted = any_of.iter().map(|role| role.word()).collect::<Vec<_>>().join(" or ");
    let detail = format!("plugin {} is used as a {wanted}, and is not one", quoted(&plugin.name));
    ensure!(any_of.iter().any(|role| plugin.has(*role)), Reason::PluginInvalid, detail);
    Ok(())
}
