//! What an author names on the command line, a plugin or a set of policies, and where its cases are.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use countersign_components::{Plugin, names_a_component, table};
use countersign_consent::snapshot::Snapshot;
use countersign_consent::text::{listed, quoted};
use countersign_consent::{Json, Reason, Result, ensure};
use countersign_disk::paths::{self, FileSystem};
use countersign_disk::text_file;
use countersign_gate::explain::Workbench;
use countersign_ledger::StateDir;
use countersign_policy as policy;
use countersign_policy::{Policy, Preset, Rule};

use super::{Suite, bundled};

/// A plugin under test.
pub struct Subject {
    /// The name or file of a plugin or a table.
    given: String,
    pub(super) plugin: Arc<Plugin>,
    /// For a table that is not the bundled one, its file.
    table_file: Option<PathBuf>,
}

impl Subject {
    pub fn load(bench: &Workbench, given: &str) -> Result<Self> {
        let (plugin, table_file) = (bench.plugin(given)?, bench.table_file(given));
        Ok(Self { given: given.to_owned(), plugin, table_file })
    }

    /// The one component in the current folder.
    pub fn here(bench: &Workbench) -> Result<Self> {
        let found: Vec<_> =
            text_file::with_extension(Path::new("."), "wasm")?.into_keys().collect();
        let detail = match found.as_slice() {
            [only] => return Self::load(bench, only),
            [] => {
                "this folder has no `.wasm` file. Run `countersign plugin build`, or name a plugin."
                    .to_owned()
            }
            several => {
                format!("this folder has {}. Name one.", listed(several.iter().map(|n| quoted(n))))
            }
        };
        Err(Reason::PluginInvalid.because(detail))
    }

    /// What its server is called in policies, unless the cases say.
    pub(super) fn name(&self) -> &str {
        Path::new(&self.given).file_stem().and_then(|stem| stem.to_str()).unwrap_or(&self.given)
    }

    /// The folder of its file. That of a bundled or trusted component is the current one.
    pub fn folder(&self) -> &Path {
        let file = self.table_file.as_deref().unwrap_or(Path::new(&self.given));
        file.parent().unwrap_or(Path::new(""))
    }

    /// The cases beside its file, or those that are bundled with it.
    pub fn cases(&self) -> Result<Option<Suite>> {
        let own = self.table_file.as_deref().map(table::cases_beside);
        if let Some(own) = own.filter(|file| file.exists()) {
            return Suite::read(&own).map(Some);
        }
        if !table::names_a_file(&self.given) && !names_a_component(&self.given) {
            return bundled::plugin(&self.given);
        }
        Suite::in_folder(Path::new(&self.given).parent().unwrap_or(Path::new("")))
    }
}

/// A TOML file of a plugin's settings, as the JSON text that `trust` would make of it.
pub(super) fn read_settings(path: &Path) -> Result<String> {
    let text = text_file::read(path)?;
    Ok(Json::of(&text_file::parse_toml::<toml::Table>(&path.to_string_lossy(), &text)?).text())
}

/// A set of policies.
#[derive(Clone)]
pub enum PolicySource {
    /// The account's, as they were last signed; before `init`, the `strict` preset.
    Trusted,
    Preset(Preset),
    Folder(PathBuf),
}

/// A folder with policies in it is preferred to a preset of the same name.
impl From<&str> for PolicySource {
    fn from(given: &str) -> Self {
        let files = text_file::with_extension(Path::new(given), "cedar").unwrap_or_default();
        match given.parse() {
            _ if !files.is_empty() => Self::Folder(given.into()),
            Ok(preset) => Self::Preset(preset),
            Err(_) if given == "trusted" => Self::Trusted,
            Err(_) => Self::Folder(given.into()),
        }
    }
}

impl PolicySource {
    /// The state directory's files as they are now, which the next `trust` would sign.
    pub fn edited(home: &Path) -> Result<Self> {
        let folder = home.join(StateDir::POLICIES);
        let detail = format!("there is no {}. Give `--policies DIR`.", folder.display());
        ensure!(folder.is_dir(), Reason::NotInitialized, detail);
        Ok(Self::Folder(folder))
    }

    /// The folder of its files. That of a preset or of the trusted policy is the current one.
    pub fn folder(&self) -> &Path {
        match self {
            Self::Folder(folder) => folder,
            Self::Trusted | Self::Preset(_) => Path::new(""),
        }
    }

    /// Cedar text, by file name.
    pub(super) fn files(&self, bench: &Workbench) -> Result<BTreeMap<String, String>> {
        match self {
            Self::Trusted => Ok(bench.snapshot.policies.clone()),
            Self::Preset(preset) => Ok(preset.files()),
            Self::Folder(folder) => {
                ensure!(
                    !folder.is_file(),
                    Reason::PolicyInvalid,
                    format!("{} is a file. Give the folder of the policies.", folder.display())
                );
                let files = text_file::read_policies(folder)?;
                ensure!(
                    !files.is_empty(),
                    Reason::PolicyInvalid,
                    format!("{} has no `.cedar` file", folder.display())
                );
                Ok(files)
            }
        }
    }

    /// The policy as it would be if it were trusted on this disk.
    pub(super) fn load(&self, bench: &Workbench, disk: &dyn FileSystem) -> Result<Policy> {
        let mut snapshot = Snapshot { policies: self.files(bench)?, ..Snapshot::default() };
        for rule in policy::parse(&snapshot.policies, None)? {
            let real = |path: &str| Some((path.to_owned(), paths::real(disk, path).ok()?.real));
            snapshot
                .links
                .extend(rule.paths().filter_map(real).filter(|(path, real)| path != real));
        }
        bench.policy_of(&snapshot)
    }

    pub(super) fn rules(&self, bench: &Workbench) -> Result<Vec<Rule>> {
        policy::parse(&self.files(bench)?, None)
    }

    pub fn cases(&self) -> Result<Option<Suite>> {
        match self {
            Self::Trusted => Ok(None),
            Self::Preset(preset) => bundled::preset(*preset).map(Some),
            Self::Folder(folder) => Suite::in_folder(folder),
        }
    }
}
