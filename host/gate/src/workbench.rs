//! Loading plugins and policies for `explain` and the test commands, which need no installation.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use countersign_components::{Plugin, Runtime, bundled, names_a_component, read_component};
use countersign_consent::snapshot::Snapshot;
use countersign_consent::text::{listed, quoted};
use countersign_consent::{Reason, Refusal, Result};
use countersign_disk::text_file;
use countersign_ledger::StateDir;
use countersign_policy::{self as policy, Policy, Preset};

use crate::binding::Binding;

/// Plugins and policies as an author has them: trusted, bundled, or just files.
pub struct Workbench {
    home: PathBuf,
    /// None before `init`.
    state: Option<StateDir>,
    runtime: Runtime,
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
        let runtime = Runtime::new(state.as_ref().map(|state| state.path().join(StateDir::CACHE)))?;
        Ok(Self { home: home.to_owned(), state, runtime, snapshot })
    }

    /// Takes a file's path, or the name of a trusted or else a bundled plugin.
    pub fn plugin(&self, given: &str) -> Result<Arc<Plugin>> {
        let bytes = match self.state.as_ref().zip(self.snapshot.plugins.get(given)) {
            _ if names_a_component(given) => read_component(Path::new(given))?,
            Some((state, digest)) => {
                read_component(&state.path().join(StateDir::trusted_file(digest)))?
            }
            None => bundled::plugin(given).ok_or_else(|| self.no_such_plugin(given))?.to_vec(),
        };
        self.runtime.load(given, &bytes).map(Arc::new)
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

    fn no_such_plugin(&self, given: &str) -> Refusal {
        let bundled = bundled::PLUGINS.iter().map(|(name, _)| *name);
        let known: std::collections::BTreeSet<_> =
            bundled.chain(self.snapshot.plugins.keys().map(String::as_str)).collect();
        let detail = format!(
            "there is no plugin {}. Give a `.wasm` file, or one of {}.",
            quoted(given),
            listed(known)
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
