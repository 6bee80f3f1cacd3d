//! Checking the facts that rules read against those that plugins and tables declare.
//!
//! To Cedar a tag's name is any string. A rule on a misspelt one is valid, and never matches.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use countersign_components::{Configured, Plugin, Role, Runtime, bundled, read_component, table};
use countersign_consent::snapshot::{Snapshot, Table};
use countersign_consent::text::{listed, quoted};
use countersign_consent::{Digest, Result};
use countersign_disk::text_file;
use countersign_gate::explain::Workbench;
use countersign_gate::facts_declared_by;
use countersign_ledger::StateDir;
use countersign_policy::lint::Warning;
use countersign_policy::lint::facts::FactUse;

use super::Suite;

/// What the bundled plugins and tables declare. To ask them would take compiling every one, so a test
/// does that instead.
pub const BUNDLED_FACTS: [&str; 12] = [
    "base",
    "branch",
    "force",
    "from",
    "has-where",
    "profile",
    "review",
    "role",
    "schema",
    "site",
    "statement",
    "to",
];

/// The facts that rules may read.
#[derive(Default)]
pub(super) struct DeclaredFacts {
    /// For each plugin or table that is not bundled, its facts, each with where it is declared.
    own: Vec<BTreeMap<String, String>>,
}

impl DeclaredFacts {
    /// Those of what `trust` would sign.
    pub(super) fn of_proposal(home: &Path, snapshot: &Snapshot) -> Result<Self> {
        let runtime = Runtime::new(home.is_dir().then(|| home.join(StateDir::CACHE)))?;
        let load = |name: &str| {
            let component = snapshot.component_of(name);
            let bytes = match bundled::plugin(component) {
                Some(bytes) if is_bundled(component, snapshot) => bytes.to_vec(),
                _ => {
                    read_component(&home.join(StateDir::PLUGINS).join(format!("{component}.wasm")))?
                }
            };
            match snapshot.tables.get(name) {
                Some(table) => runtime.load_table(name, table, &bytes).map(Arc::new),
                None => runtime.load(name, &bytes).map(Arc::new),
            }
        };
        let mut declared = Self::default();
        declared.add_snapshot(snapshot, &load);
        for file in files_in(home, StateDir::CLASSIFIED, "toml") {
            let read = table::read(Path::new(&file));
            let load = |it: Table| {
                let reader = bundled::plugin(&it.plugin).unwrap_or_default();
                runtime.load_table(&file, &it, reader).map(Arc::new)
            };
            declared.add_if_usable(&file, read.and_then(load), None);
        }
        Ok(declared)
    }

    /// Those of what is trusted, of what waits in the state directory, of the servers in a file of cases,
    /// and of the plugins that were `given`.
    pub(super) fn for_author(
        bench: &Workbench,
        home: &Path,
        suite: Option<&Suite>,
        given: &[String],
    ) -> Result<Self> {
        let mut declared = Self::default();
        for name in given {
            declared.add(name, bench.plugin(name)?, None)?;
        }
        for (suite, server) in
            suite.iter().flat_map(|it| it.file.servers.values().map(move |s| (it, s)))
        {
            for name in server.plugins.iter().chain(&server.categorizers) {
                let settings =
                    server.settings.get(name).map(|it| suite.settings(it)).transpose()?;
                if settings.is_some() || !is_bundled(name, &bench.snapshot) {
                    let path = suite.plugin_path(name);
                    declared.add(&path, bench.plugin(&path)?, settings.as_deref())?;
                }
            }
        }
        let folders = [
            (StateDir::PLUGINS, "wasm"),
            (StateDir::TABLES, "toml"),
            (StateDir::CLASSIFIED, "toml"),
        ];
        for file in folders.iter().flat_map(|(folder, ending)| files_in(home, folder, ending)) {
            declared.add_if_usable(&file, bench.plugin(&file), None);
        }
        declared.add_snapshot(&bench.snapshot, &|name| bench.plugin(name));
        Ok(declared)
    }

    fn add_snapshot(&mut self, snapshot: &Snapshot, load: &dyn Fn(&str) -> Result<Arc<Plugin>>) {
        let names = snapshot.plugins.keys().chain(snapshot.tables.keys());
        for name in names.filter(|name| !is_bundled(name, snapshot)) {
            let is_table = snapshot.tables.contains_key(name);
            let file = is_table.then(|| format!("{}/{name}.toml", StateDir::TABLES));
            self.add_if_usable(file.as_ref().unwrap_or(name), load(name), None);
        }
        for (server, config) in &snapshot.servers {
            for (name, settings) in &config.settings {
                let place = format!("the server {}", quoted(server));
                self.add_if_usable(&place, load(name), Some(settings));
            }
        }
    }

    /// A plugin that does not load, or that needs settings, declares nothing. `trust` reports that.
    fn add_if_usable(&mut self, place: &str, plugin: Result<Arc<Plugin>>, settings: Option<&str>) {
        plugin.and_then(|plugin| self.add(place, plugin, settings)).ok();
    }

    fn add(&mut self, place: &str, plugin: Arc<Plugin>, own_settings: Option<&str>) -> Result<()> {
        if !plugin.has(Role::Categorizer) {
            return Ok(());
        }
        let Configured { plugin, settings } = Configured::new(plugin, own_settings);
        let tools = plugin.instantiate()?.tools(&settings);
        let tools = tools.map_err(|it| it.reason.because(format!("{place}: {}", it.detail)))?;
        let mut facts = BTreeMap::new();
        for tool in &tools {
            for fact in facts_declared_by([tool]) {
                let line =
                    plugin.line_of_fact(&tool.name, &fact).filter(|_| own_settings.is_none());
                let place = line.map_or(place.to_owned(), |line| format!("{place}:{line}"));
                facts.entry(fact).or_insert(place);
            }
        }
        self.own.push(facts);
        Ok(())
    }

    /// Why a rule can never find this fact, as the end of a sentence. None if something declares it.
    pub(super) fn undeclared(&self, name: &str) -> Option<String> {
        let own = self.own.iter().flat_map(BTreeMap::keys).map(String::as_str);
        let known: BTreeSet<_> = own.chain(BUNDLED_FACTS).collect();
        if known.contains(name) {
            return None;
        }
        let advice = match known.iter().find(|known| is_near(name, known)) {
            Some(near) => format!("did you mean {}?", quoted(near)),
            None => format!("the known facts are {}", listed(known.iter().map(|it| quoted(it)))),
        };
        Some(format!("no plugin or table declares; {advice}"))
    }

    /// The other side can be misspelt too: a table that says `too` escapes every rule on `to`.
    pub(super) fn near_misses(&self, uses: &[FactUse]) -> Vec<Warning> {
        let is_known =
            |name: &str| BUNDLED_FACTS.contains(&name) || uses.iter().any(|it| it.name == name);
        let (mut warnings, mut seen) = (Vec::new(), BTreeSet::new());
        for FactUse { rule, name, .. } in
            uses.iter().filter(|it| self.undeclared(&it.name).is_none())
        {
            let others = self.own.iter().filter(|facts| !facts.contains_key(name)).flatten();
            for (other, place) in others.filter(|(it, _)| !is_known(it) && is_near(name, it)) {
                let (name, other) = (quoted(name), quoted(other));
                let detail = format!("reads the fact {name}, but {place} declares {other} instead");
                if seen.insert((rule, name, other)) {
                    warnings.push(Warning { rule: rule.clone(), detail });
                }
            }
        }
        warnings
    }
}

/// Whether this name stands for a plugin or a table just as the binary has it.
fn is_bundled(name: &str, snapshot: &Snapshot) -> bool {
    match (snapshot.tables.get(name), snapshot.plugins.get(name)) {
        (Some(table), _) => bundled::table(name).is_some_and(|it| it.text == table.text),
        (_, Some(digest)) => bundled::plugin(name).is_some_and(|it| Digest::of(it) == *digest),
        (None, None) => bundled::plugin(name).is_some() || bundled::table(name).is_some(),
    }
}

fn files_in(home: &Path, folder: &str, extension: &str) -> Vec<String> {
    let files = text_file::with_extension(&home.join(folder), extension).unwrap_or_default();
    files.into_values().map(|path| path.to_string_lossy().into_owned()).collect()
}

/// Any two very short names are within two edits of each other, so those may differ by only one.
fn is_near(one: &str, other: &str) -> bool {
    let most = if one.len().min(other.len()) <= 4 { 1 } else { 2 };
    strsim::damerau_levenshtein(&one.to_lowercase(), &other.to_lowercase()) <= most
}
