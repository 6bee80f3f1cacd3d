//! Loading plugins and policies for `explain` and the test commands, which need no installation.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use countersign_components::{
    Configured, Plugin, Runtime, bundled, names_a_component, read_component, table, user_cache,
};
use countersign_consent::classification::{Classification, RULES, SQL};
use countersign_consent::snapshot::{Snapshot, Table};
use countersign_consent::text::{listed, quoted};
use countersign_consent::{Json, Reason, Refusal, Result};
use countersign_disk::paths::PathContext;
use countersign_disk::text_file;
use countersign_ledger::StateDir;
use countersign_policy::{self as policy, Policy, Preset};

use crate::binding::Binding;
use crate::classified::Classified;
use crate::classify::Classifier;

/// Plugins and policies as an author has them: trusted, bundled, or just files.
pub struct Workbench {
    home: PathBuf,
    /// None before `init`.
    state: Option<StateDir>,
    /// The snapshot in force; before `init`, the `strict` preset.
    pub snapshot: Arc<Snapshot>,
}

impl Workbench {
    pub fn open(home: &Path) -> Result<Self> {
        let (state, snapshot) = match countersign_ledger::open(home) {
            Err(refusal) if refusal.reason == Reason::NotInitialized => (
                None,
                Arc::new(Snapshot { policies: Preset::Strict.files(), ..Snapshot::default() }),
            ),
            ledger => (Some(StateDir::open(home)?), ledger?.view()?.snapshot.clone()),
        };
        Ok(Self { home: home.to_owned(), state, snapshot })
    }

    /// This is made when a plugin is loaded, so that a command which loads none makes no cache.
    fn runtime(&self) -> Result<Runtime> {
        let own = self.state.as_ref().map(|state| state.path().join(StateDir::CACHE));
        Runtime::new(own.or_else(user_cache))
    }

    /// Takes a file's path, or the name of a plugin or a table. What is trusted comes first.
    pub fn plugin(&self, given: &str) -> Result<Arc<Plugin>> {
        let loaded = if let Some(table) = self.snapshot.tables.get(given) {
            self.runtime()?.load_table(given, table, &self.component(&table.plugin)?)
        } else if let Some(table) = self.untrusted_table(given)? {
            // A pinned reader from an earlier release may not know the table's keys. The `trust` that
            // pins the table would replace that reader too, unless it is the person's own.
            let own = self.home.join(StateDir::PLUGINS).join(format!("{}.wasm", table.plugin));
            let newest = bundled::plugin(&table.plugin).filter(|_| !own.exists());
            let reader = newest.map_or_else(|| self.component(&table.plugin), |it| Ok(it.to_vec()));
            self.runtime()?.load_table(given, &table, &reader?)
        } else {
            self.runtime()?.load(given, &self.component(given)?)
        };
        loaded.map(Arc::new)
    }

    /// The file that a table is in, if it is given as one or is the person's own.
    pub fn table_file(&self, given: &str) -> Option<PathBuf> {
        if table::names_a_file(given) {
            return Some(given.into());
        }
        Some(self.home.join(StateDir::TABLES).join(format!("{given}.toml")))
            .filter(|file| !names_a_component(given) && !self.is_component(given) && file.exists())
    }

    /// Whether this is the name of a plugin or a table.
    pub fn has(&self, name: &str) -> bool {
        self.names().contains(name)
            || self.table_file(name).is_some()
            || bundled::fixture(name).is_some()
    }

    fn is_component(&self, name: &str) -> bool {
        self.snapshot.plugins.contains_key(name) || bundled::plugin(name).is_some()
    }

    fn untrusted_table(&self, given: &str) -> Result<Option<Table>> {
        if let Some(file) = self.table_file(given) {
            return table::read(&file).map(Some);
        }
        let bundled = bundled::table(given).filter(|_| !self.is_component(given));
        bundled.map(|bundled| table::parse(given, bundled.text)).transpose()
    }

    fn component(&self, given: &str) -> Result<Vec<u8>> {
        match self.state.as_ref().zip(self.snapshot.plugins.get(given)) {
            _ if names_a_component(given) => read_component(Path::new(given)),
            Some((state, digest)) => {
                read_component(&state.path().join(StateDir::trusted_file(digest)))
            }
            None => {
                let built_in = bundled::plugin(given).or_else(|| bundled::fixture(given));
                Ok(built_in.ok_or_else(|| self.no_such_plugin(given))?.to_vec())
            }
        }
    }

    /// A server with its plugins. A trusted name brings whatever is not given.
    pub fn server(
        &self,
        name: Option<&str>,
        plugins: Vec<String>,
        roots: Vec<String>,
    ) -> Result<Binding> {
        let mut config =
            name.and_then(|name| self.snapshot.servers.get(name)).cloned().unwrap_or_default();
        if !plugins.is_empty() {
            (config.plugins, config.categorizers) = (plugins, Vec::new());
        }
        if !roots.is_empty() {
            config.roots = roots;
        }
        let first =
            config.plugins.first().and_then(|plugin| Path::new(plugin).file_stem()?.to_str());
        Binding::new(name.or(first).unwrap_or("server"), &config, &|plugin| self.plugin(plugin))
    }

    /// The server as a call of this tool would find it: under the tool's classification, if that is in force
    /// for the server of this name that ran last.
    pub fn with_classification(&self, mut server: Binding, tool: &str) -> Result<Binding> {
        if self.state.is_none() || server.is_provider() {
            return Ok(server);
        }
        let (ledger, name) = (countersign_ledger::open(&self.home)?, &server.identity.name);
        let mut seen = ledger.unknown_tools(name)?.into_iter().map(|(_, unknown)| unknown);
        let is_trusted = self.snapshot.servers.contains_key(name);
        let Some(seen) = seen.find(|it| !is_trusted || it.program == server.program) else {
            return Ok(server);
        };
        let listed = seen.tools.iter().find(|listed| listed.name == tool);
        let holds = |found: &Classification| {
            listed.is_some_and(|listed| {
                found.pin() == Some(listed.definition)
                    && !server.classifier.knows(tool, listed.definition)
            })
        };
        if let Some(found) = ledger.classification(name, &seen.program, tool)?.filter(holds) {
            let load = |name: &str| self.plugin(name);
            server.classifier = Classified::new(found, &server.classifier, &load)?.classifier;
        }
        Ok(server)
    }

    /// Refuses an entry that its plugin cannot read.
    pub fn check_classifications(&self, all: &[Classification]) -> Result<()> {
        for name in [RULES, SQL] {
            let own = all.iter().filter(|it| it.plugin_name() == name);
            let tools = own.filter_map(|it| Some((it.tool.clone(), it.entry.clone()?)));
            let tools: Vec<_> = tools.collect();
            if !tools.is_empty() {
                let settings = Json::Object(vec![("tools".to_owned(), Json::Object(tools))]).text();
                let table = Configured { plugin: self.plugin(name)?, settings };
                Classifier::new(vec![table], &[], PathContext::here(Vec::new()))?;
            }
        }
        Ok(())
    }

    fn names(&self) -> BTreeSet<&str> {
        let plugins = bundled::PLUGINS.iter().map(|(name, _)| *name);
        let tables = bundled::TABLES.iter().map(|table| table.name);
        let trusted = self.snapshot.plugins.keys().chain(self.snapshot.tables.keys());
        plugins.chain(tables).chain(trusted.map(String::as_str)).collect()
    }

    fn no_such_plugin(&self, given: &str) -> Refusal {
        let detail = format!(
            "there is no plugin {}. Give a `.wasm` file, a `.toml` table, or one of {}.",
            quoted(given),
            listed(self.names())
        );
        Reason::PluginInvalid.because(detail)
    }

    /// The policy in force, or the one in a folder of Cedar files.
    pub fn policy(&self, folder: Option<&Path>) -> Result<Policy> {
        let Some(folder) = folder else { return Policy::load(&self.snapshot, &self.home) };
        let mut snapshot =
            Snapshot { policies: text_file::read_policies(folder)?, ..Snapshot::default() };
        snapshot.links = policy::links(&snapshot)?;
        self.policy_of(&snapshot)
    }

    /// The policy of a snapshot that nobody has signed.
    pub fn policy_of(&self, snapshot: &Snapshot) -> Result<Policy> {
        Policy::load(snapshot, &self.home)
    }
}
