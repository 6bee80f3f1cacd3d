//! Setting up a scenario's throwaway installation: its files, plugins, servers, policies and accounts.

use std::collections::BTreeMap;
use std::path::Path;

use countersign_authoring::checking::policy_warnings;
use countersign_components::{Role, read_component};
use countersign_consent::text::quoted;
use countersign_consent::{Reason, Refusal, Result};
use countersign_control::Throwaway;
use countersign_control::accounts::AccountName;
use countersign_disk::text_file;
use countersign_gate::client::is_client_plugin;
use countersign_gate::explain::Workbench;
use countersign_ledger::StateDir;
use countersign_policy::MANIFEST;
use toml::{Spanned, Table, Value};

use crate::format::{Action, Server};
use crate::plugins::{self, Source};
use crate::scenario::{Scenario, invalid};
use crate::{files, git, policies};

/// The program in a stand-in's command line. It is never started.
const STAND_IN: &str = "stand-in";

pub(crate) struct Installation<'a> {
    scenario: &'a Scenario,
    pub(crate) throwaway: Throwaway,
    /// The servers in the file, and those that steps name by their plugin.
    pub(crate) servers: BTreeMap<String, Server>,
    /// The real paths that were signed as roots, by server.
    roots: BTreeMap<String, Vec<String>>,
}

impl<'a> Installation<'a> {
    /// Makes it in `folder`, and returns it with what `trust` would warn of. `cache` holds compiled plugins.
    pub(crate) fn set_up(
        scenario: &'a Scenario,
        folder: &Path,
        cache: Option<&Path>,
    ) -> Result<(Self, Vec<String>)> {
        files::write(scenario, &scenario.file.files)?;
        if let Some(branch) = &scenario.file.branch {
            git::init(&scenario.folders, branch.get_ref())
                .map_err(|refusal| scenario.mistake(branch, refusal.detail))?;
        }
        let throwaway = Throwaway::create(folder, cache)?;
        let servers = all_servers(scenario, &Workbench::open(throwaway.control.home())?)?;
        let mut installation = Self { scenario, throwaway, servers, roots: BTreeMap::new() };
        installation.make_roots()?;
        installation.add_plugins()?;
        installation.throwaway.write(StateDir::CONFIG, installation.config()?.as_bytes())?;
        let warnings = installation.trust(scenario.file.policy.as_ref())?;
        installation.connect_accounts()?;
        Ok((installation, warnings))
    }

    fn make_roots(&mut self) -> Result<()> {
        let folders = &self.scenario.folders;
        let make = |root: &String| {
            let real = folders.real(root)?;
            std::fs::create_dir_all(&real).map(|()| real).map_err(|error| error.to_string())
        };
        for (name, server) in self.servers.iter().filter(|(name, _)| !is_client_plugin(name)) {
            let given = server.roots.as_deref().unwrap_or(std::slice::from_ref(&folders.project));
            let roots = given.iter().map(make).collect::<Result<_, String>>();
            let roots = roots.map_err(|why| self.about_server(name, &why))?;
            self.roots.insert(name.clone(), roots);
        }
        Ok(())
    }

    /// A provider writes wherever its roots lead, and any step may have put a link in place of one.
    pub(crate) fn check_roots(&self) -> Result<()> {
        let mut roots = self.roots.values().flatten();
        roots.try_for_each(|root| self.scenario.folders.real(root).map(drop)).map_err(invalid)
    }

    fn about_server(&self, name: &str, why: &str) -> Refusal {
        self.with_place(invalid(format!("server {}: {why}", quoted(name))))
    }

    /// Signs the scenario's policies, with this as its `policy`. Returns the warnings about them.
    pub(crate) fn trust(&self, inline: Option<&Spanned<String>>) -> Result<Vec<String>> {
        let project = &self.scenario.folders.project;
        let has_manifest = Path::new(project).join(MANIFEST).exists();
        let policies = policies::files(self.scenario, inline)?;
        let trusted = self.throwaway.trust(&policies, has_manifest.then_some(project));
        let snapshot = trusted.map_err(|refusal| self.with_place(refusal))?;
        let warnings = policy_warnings(self.throwaway.control.home(), &snapshot)?.into_iter();
        Ok(warnings.map(|it| format!("the rule {} {}", it.rule, it.detail)).collect())
    }

    /// Adds the line of the server that a refusal is about, since the author never sees `config.toml`.
    fn with_place(&self, refusal: Refusal) -> Refusal {
        let detail = refusal.detail.trim_start_matches("config.toml: ");
        let is_about = |name: &String, server: &Server| {
            let mut plugins = server.all_plugins().map(|given| plugins::name_of(given));
            detail.contains(&format!("server {}", quoted(name)))
                || plugins.any(|it| {
                    detail.contains(&format!("plugin {}", quoted(it)))
                        || detail.contains(&format!("{}/{it}.toml", StateDir::TABLES))
                })
        };
        let mut servers = self.scenario.file.servers.iter();
        match servers.find(|(name, server)| is_about(name, server.get_ref())) {
            Some((_, server)) if refusal.reason != Reason::PolicyInvalid => {
                self.scenario.mistake(server, detail)
            }
            _ => refusal,
        }
    }

    fn add_plugins(&self) -> Result<()> {
        for given in self.servers.values().flat_map(Server::all_plugins) {
            let name = plugins::name_of(given);
            let component = format!("{}/{name}.wasm", StateDir::PLUGINS);
            let (file, content) = match plugins::find(self.scenario, given).map_err(invalid)? {
                Source::Bundled => continue,
                Source::Fixture(bytes) => (component, bytes.to_vec()),
                Source::Component(path) => (component, read_component(&path)?),
                Source::Table(path) => {
                    let text = self.scenario.folders.to_real(&text_file::read(&path)?);
                    (format!("{}/{name}.toml", StateDir::TABLES), text.into_bytes())
                }
            };
            self.throwaway.write(&file, &content)?;
        }
        Ok(())
    }

    fn config(&self) -> Result<String> {
        let settings = self.scenario.file.settings.iter();
        let mut config: Table =
            settings.map(|(key, it)| (key.clone(), it.get_ref().clone())).collect();
        let mut servers = Table::new();
        for (name, server) in self.servers.iter().filter(|(name, _)| !is_client_plugin(name)) {
            let entry = self.entry(name, server).map_err(|why| self.about_server(name, &why))?;
            servers.insert(name.clone(), entry.into());
        }
        config.insert("servers".into(), servers.into());
        Ok(config.to_string())
    }

    /// A server as `config.toml` has it.
    fn entry(&self, name: &str, server: &Server) -> Result<Table, String> {
        let (scenario, folders) = (self.scenario, &self.scenario.folders);
        let roots = self.roots.get(name).cloned().unwrap_or_default();
        let names = |given: &[String]| {
            Value::from(given.iter().map(|it| plugins::name_of(it)).collect::<Vec<_>>())
        };
        let mut settings = server.settings.clone();
        for (_, value) in settings.iter_mut() {
            if let Value::String(file) = value {
                let text = text_file::read(&scenario.beside(file));
                let table = text.and_then(|it| text_file::parse_toml(file, &folders.to_real(&it)));
                *value = Value::Table(table.map_err(|refusal| refusal.detail)?);
            }
        }
        let (key, how): (_, Value) = match (&server.provider, server.command.split_first()) {
            (Some(provider), _) => ("provider", plugins::name_of(provider).into()),
            (None, None) => ("command", [vec![STAND_IN.to_owned()], roots.clone()].concat().into()),
            (None, Some((program, arguments))) => {
                let is_beside = server.is_started() && program.contains('/');
                let path = scenario.beside(program).to_string_lossy().into_owned();
                let program = if is_beside { path } else { program.clone() };
                ("command", [&[program][..], arguments].concat().into())
            }
        };
        let entry = [
            (key, how),
            ("plugins", names(&server.plugins)),
            ("categorizers", names(&server.categorizers)),
            ("settings", settings.into()),
            ("env", server.env.clone().into()),
            ("roots", roots.into()),
        ];
        Ok(entry.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
    }

    fn connect_accounts(&self) -> Result<()> {
        let accounts = &self.throwaway.control.accounts;
        for (server, entry) in self.servers.iter().filter(|(_, it)| it.provider.is_some()) {
            for name in entry.accounts.clone().unwrap_or_else(|| vec!["default".to_owned()]) {
                let token = format!("scenario-token-{name}");
                match accounts.begin_connecting(AccountName { server: server.clone(), name }) {
                    // A provider that has no sign-in needs no account.
                    Err(it) if it.reason == Reason::SignInFailed && entry.accounts.is_none() => {}
                    begun => drop(accounts.connect_with_token(begun?, &token)?),
                }
            }
        }
        Ok(())
    }
}

fn all_servers(scenario: &Scenario, bench: &Workbench) -> Result<BTreeMap<String, Server>> {
    let described = scenario.file.servers.iter();
    let mut servers: BTreeMap<_, _> =
        described.map(|(name, server)| (name.clone(), server.get_ref().clone())).collect();
    for step in scenario.steps() {
        let granted = match step.action() {
            Ok(Action::Grant(grant)) => grant.servers.0.as_slice(),
            _ => &[],
        };
        for name in step.server.iter().chain(granted) {
            if servers.contains_key(name) {
                continue;
            }
            let server = if is_client_plugin(name) {
                Server::default()
            } else if bench.plugin(name)?.has(Role::Provider) {
                Server { provider: Some(name.clone()), ..Server::default() }
            } else {
                Server { plugins: vec![name.clone()], ..Server::default() }
            };
            servers.insert(name.clone(), server);
        }
    }
    Ok(servers)
}
