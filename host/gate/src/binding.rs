//! A server bound to the plugins and folders that one snapshot gives it.

use std::env;
use std::path::Path;
use std::sync::Arc;

use countersign_components::{Configured, Plugin, Role};
use countersign_consent::classification::{depends_on_folder, program_of};
use countersign_consent::intent::ServerIdentity;
use countersign_consent::snapshot::ServerConfig;
use countersign_consent::text::quoted;
use countersign_consent::{Digest, Reason, Refusal, Result, ensure, run};
use countersign_disk::paths::{self, PathContext};
use countersign_providers::{Provider, Service};

use crate::catalog::Catalog;
use crate::classify::Classifier;

pub struct Binding {
    pub identity: ServerIdentity,
    pub classifier: Arc<Classifier>,
    /// The digest of the identity.
    pub(crate) digest: Digest,
    /// Which program or URL it is, for its classifications.
    pub(crate) program: Digest,
    /// Where it is started, if that is part of `program`.
    pub(crate) program_folder: Option<String>,
    pub(crate) config: ServerConfig,
    /// A provider comes with its own tools.
    pub(crate) provider: Option<(Provider, Arc<Catalog>)>,
    /// The folders that its command line and its environment name.
    pub(crate) named_folders: Arc<[String]>,
}

/// A server's plugins, as its configuration lists them.
#[derive(Clone)]
pub struct Plugins {
    pub listed: Vec<Configured>,
    /// If there are any, they categorize in place of those listed, which keep their other roles.
    pub swapped: Vec<Configured>,
}

impl Plugins {
    pub fn load(config: &ServerConfig, load: &dyn Fn(&str) -> Result<Arc<Plugin>>) -> Result<Self> {
        let configure = |plugin: &String| {
            Ok(Configured::new(load(plugin)?, config.settings.get(plugin).map(String::as_str)))
        };
        let listed = config.plugins.iter().map(configure).collect::<Result<Vec<_>>>()?;
        let swapped = config.categorizers.iter().map(configure).collect::<Result<Vec<_>>>()?;
        listed
            .iter()
            .try_for_each(|plugin| require(plugin, &[Role::Categorizer, Role::Resolver]))?;
        swapped.iter().try_for_each(|plugin| require(plugin, &[Role::Categorizer]))?;
        Ok(Self { listed, swapped })
    }

    /// The first plugin, if it is one that can carry calls out.
    pub fn provider(&self) -> Option<&Configured> {
        self.listed.first().filter(|first| first.plugin.has(Role::Provider))
    }

    pub fn classifier(&self, paths: PathContext) -> Result<Classifier> {
        let own = self.listed.iter().filter(|listed| listed.plugin.has(Role::Categorizer)).cloned();
        let categorizers =
            if self.swapped.is_empty() { own.collect() } else { self.swapped.clone() };
        Classifier::new(categorizers, &self.listed, paths)
    }
}

fn require(Configured { plugin, .. }: &Configured, any_of: &[Role]) -> Result<()> {
    let wanted = any_of.iter().map(|role| role.word()).collect::<Vec<_>>().join(" or ");
    let detail = format!("plugin {} is used as a {wanted}, and is not one", quoted(&plugin.name));
    ensure!(any_of.iter().any(|role| plugin.has(*role)), Reason::PluginInvalid, detail);
    Ok(())
}

impl Binding {
    pub fn new(
        name: &str,
        config: &ServerConfig,
        load: &dyn Fn(&str) -> Result<Arc<Plugin>>,
    ) -> Result<Self> {
        Self::started_in(None, None, name, config, load)
    }

    /// `folder` is where the server is started, if that is not where this process is. `variables` names
    /// its environment variables, if it does not inherit this process's.
    pub(crate) fn started_in(
        folder: Option<&str>,
        variables: Option<&[String]>,
        name: &str,
        config: &ServerConfig,
        load: &dyn Fn(&str) -> Result<Arc<Plugin>>,
    ) -> Result<Self> {
        let plugins = Plugins::load(config, load)?;
        let real = |root: &String| Ok(paths::real(&paths::Disk, root)?.real);
        let mut paths = PathContext::here(config.roots.iter().map(real).collect::<Result<_>>()?);
        paths.home = config.env.get("HOME").cloned().or(paths.home);
        paths.working_directory = folder.map_or(paths.working_directory, str::to_owned);
        let identity = identity(name, config, &plugins, &paths.roots);
        let provider = plugins.provider().filter(|_| config.is_provider());
        let inherited = || env::vars_os().filter_map(|(name, _)| name.into_string().ok()).collect();
        let variables = variables.map_or_else(inherited, <[String]>::to_vec);
        let variables = variables.into_iter().chain(config.env.keys().cloned()).collect();
        let here = &paths.working_directory;
        let exists = |path: &str| Path::new(here).join(path).exists();
        let folder = depends_on_folder(&config.command, &exists).then(|| here.clone());
        Ok(Self {
            digest: identity.digest(),
            identity,
            program: program_of(config, folder.as_deref()),
            program_folder: folder,
            config: config.clone(),
            named_folders: named_folders(config, &paths).into(),
            classifier: Arc::new(
                plugins.classifier(paths)?.with_program(&config.command, &variables),
            ),
            provider: provider.map(start_provider).transpose()?,
        })
    }

    /// What stands for a server when a run's host acts by itself. It has no plugins.
    pub(crate) fn of_run_host(project: &str) -> Result<Self> {
        let config = ServerConfig { roots: vec![project.to_owned()], ..ServerConfig::default() };
        let no_plugin =
            |_: &str| Err(Reason::PluginUntrusted.because("a run's host has no plugin"));
        let binding = Self::started_in(Some(project), None, run::SERVER, &config, &no_plugin)?;
        Ok(Self { digest: run::host_identity(), ..binding })
    }

    pub fn is_provider(&self) -> bool {
        self.provider.is_some()
    }

    /// A provider's routes and sign-in.
    pub fn service(&self) -> Option<&Service> {
        self.provider.as_ref().map(|(provider, _)| &*provider.service)
    }

    pub(crate) fn placement(&self) -> String {
        if self.digest == run::host_identity() {
            return run::PLACEMENT.to_owned();
        }
        let kind = if self.is_provider() { "provider" } else { "server" };
        format!("{kind}:{}", self.identity.name)
    }
}

fn identity(
    name: &str,
    config: &ServerConfig,
    plugins: &Plugins,
    roots: &[String],
) -> ServerIdentity {
    let has_more =
        !(config.env.is_empty() && config.settings.is_empty() && plugins.swapped.is_empty());
    let more = (&config.env, &config.settings, &config.categorizers);
    let (command, configuration) = match &config.remote {
        // A header can choose the account, so it is pinned along with the URL.
        Some(remote) => (vec![remote.public_url()], Some(Digest::of_value(&(remote, more)))),
        None => (config.command.clone(), has_more.then(|| Digest::of_value(&more))),
    };
    let pin = |Configured { plugin, .. }: &Configured| (plugin.name.clone(), plugin.digest);
    let plugins = plugins.listed.iter().chain(&plugins.swapped).map(pin).collect();
    ServerIdentity { name: name.to_owned(), command, roots: roots.to_vec(), plugins, configuration }
}

fn start_provider(configured: &Configured) -> Result<(Provider, Arc<Catalog>)> {
    let provider = Provider::new(configured.clone())?;
    let malformed =
        |refusal: Refusal| configured.plugin.failed(&format!("its tools: {}", refusal.detail));
    let catalog =
        Catalog::new(provider.version.clone(), provider.tools.clone()).map_err(malformed)?;
    Ok((provider, Arc::new(catalog)))
}

/// Where a server may start a relative path: at a folder that it is told of, or where it is run. For a
/// server that is not a program, nothing but its roots is known.
fn named_folders(config: &ServerConfig, context: &PathContext) -> Vec<String> {
    if config.command.is_empty() {
        return context.roots.clone();
    }
    let words = config.command.iter().skip(1).chain(config.env.values());
    let folder = |word: &String| {
        let value = word
            .split_once('=')
            .filter(|_| word.starts_with('-'))
            .map_or(word.as_str(), |(_, value)| value);
        let whole =
            paths::absolute(value, Some(&context.working_directory), context.home.as_deref())?;
        paths::real(&paths::Disk, &whole)
            .ok()
            .map(|facts| facts.real)
            .filter(|real| Path::new(real).is_dir())
    };
    words.filter_map(folder).chain([context.working_directory.clone()]).collect()
}
