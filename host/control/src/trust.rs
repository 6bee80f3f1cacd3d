//! Turning the files in the state directory into a snapshot for a person to sign.
//!
//! A proposal is checked whole before it is shown, so a failed `trust` leaves the old one in force.

mod changes;
mod ignored;
pub(crate) mod plugins;
mod routes;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use countersign_components::{Runtime, bundled, read_component};
use countersign_consent::presentation::Diff;
use countersign_consent::snapshot::{self, Snapshot, Trust};
use countersign_consent::text::{check_name, listed, quoted};
use countersign_consent::{Digest, Json, Reason, Result, ensure};
use countersign_disk::text_file::{self, IgnoredFile};
use countersign_gate::Binding;
use countersign_ledger::{ControlLedger, PreparedFile, Signature, StateDir};
use countersign_policy as policy;
use countersign_policy::{MANIFEST, Policy, Preset};

use crate::config::{self, Config};
use crate::signer::Signer;

pub struct Proposal {
    /// What differs from the snapshot in force, part by part. Its text is safe to print.
    pub changes: Vec<Diff>,
    /// What the person should know before signing. Not yet escaped.
    pub notes: Vec<String>,
    /// Files that look like policies, plugins or settings, and are not in the snapshot.
    pub ignored: Vec<IgnoredFile>,
    pub snapshot: Snapshot,
    /// The snapshot as it will be stored and signed.
    pub(crate) text: String,
    replaces: Option<Digest>,
    is_unchanged: bool,
    components: BTreeMap<String, Vec<u8>>,
    /// The person's files to change once it is signed. `None` removes the file.
    files: BTreeMap<String, Option<Vec<u8>>>,
}

/// Changes to the projects whose manifests are trusted, by their real paths.
#[derive(Default)]
pub struct Projects {
    pub add: Vec<String>,
    pub forget: Vec<String>,
}

impl Proposal {
    /// For `init`: the preset and a starting configuration, along with any files already there.
    pub fn first(home: &Path, preset: Preset) -> Result<Self> {
        let starters = preset
            .files()
            .into_iter()
            .map(|(name, text)| (format!("{}/{name}", StateDir::POLICIES), text));
        let mut files: BTreeMap<_, _> =
            starters.chain([(StateDir::CONFIG.into(), config::TEMPLATE.into())]).collect();
        files.retain(|name, _| !home.join(name).exists());
        // Compare with the preset and the bundled plugins, so that only the person's own files are shown.
        let mut known = Snapshot { policies: preset.files(), ..Snapshot::default() };
        known.plugins = bundled::PLUGINS
            .iter()
            .map(|(name, bytes)| (name.to_string(), Digest::of(bytes)))
            .collect();
        Self::from_files(home, &known, &Projects::default(), files)
    }

    fn from_files(
        home: &Path,
        old: &Snapshot,
        projects: &Projects,
        files: BTreeMap<String, String>,
    ) -> Result<Self> {
        let config = match files.get(StateDir::CONFIG) {
            Some(text) => text.clone(),
            None => text_file::read(&home.join(StateDir::CONFIG))?,
        };
        let Config { settings, servers, mut notes } = Config::parse(&config, home)?;
        let folder = home.join(StateDir::POLICIES);
        let mut policies =
            if folder.exists() { text_file::read_policies(&folder)? } else { BTreeMap::new() };
        for (name, text) in &files {
            policies
                .extend(name.strip_prefix("policies/").map(|name| (name.to_owned(), text.clone())));
        }
        let components = read_components(home)?;
        let mut snapshot = Snapshot {
            version: snapshot::VERSION,
            settings,
            policies,
            manifests: read_manifests(old, projects)?,
            links: BTreeMap::new(),
            plugins: components
                .iter()
                .map(|(name, bytes)| (name.clone(), Digest::of(bytes)))
                .collect(),
            servers,
        };
        snapshot.links = policy::links(&snapshot)?;
        Policy::load(&snapshot, home)?;
        notes.extend(policy_notes(&snapshot)?);
        notes.extend(check_plugins(home, old, &snapshot, &components)?);
        let files = files.into_iter().map(|(name, text)| (name, Some(text.into()))).collect();
        let ignored = ignored::find(home, &snapshot);
        Ok(Self { components, files, ignored, ..Self::new(old, snapshot, notes) })
    }

    fn new(old: &Snapshot, snapshot: Snapshot, notes: Vec<String>) -> Self {
        let (changes, text) = (changes::between(old, &snapshot), Json::of(&snapshot).text());
        Self {
            changes,
            notes,
            ignored: Vec::new(),
            is_unchanged: *old == snapshot,
            snapshot,
            text,
            replaces: None,
            components: BTreeMap::new(),
            files: BTreeMap::new(),
        }
    }

    /// Whether signing it would leave everything as it is.
    pub fn changes_nothing(&self) -> bool {
        self.is_unchanged
    }

    /// Adds a file of the person's, to be written once the proposal is signed.
    fn with_file(mut self, name: &str, content: impl Into<Vec<u8>>) -> Self {
        self.files.insert(name.to_owned(), Some(content.into()));
        self
    }

    /// A copy gates nothing until a snapshot pins its digest, so this is safe before signing.
    pub(crate) fn write_components(&self, dir: &StateDir) -> Result<()> {
        for bytes in self.components.values() {
            let name = StateDir::trusted_file(&Digest::of(bytes));
            if dir.read(&name)?.as_ref() != Some(bytes) {
                dir.write(&name, bytes)?;
            }
        }
        Ok(())
    }

    /// Writes the new content of the person's files, without yet changing any of them.
    pub(crate) fn prepare_files<'a>(&'a self, dir: &'a StateDir) -> Result<FileChanges<'a>> {
        let mut changes = FileChanges { dir, written: Vec::new(), removed: Vec::new() };
        for (name, content) in &self.files {
            match content {
                Some(bytes) => changes.written.push(dir.prepare(name, bytes)?),
                None => changes.removed.push(name),
            }
        }
        Ok(changes)
    }
}

pub(crate) struct FileChanges<'a> {
    dir: &'a StateDir,
    written: Vec<PreparedFile<'a>>,
    removed: Vec<&'a str>,
}

impl FileChanges<'_> {
    pub(crate) fn place(self) -> Result<()> {
        self.removed.iter().try_for_each(|name| self.dir.remove(name))?;
        self.written.into_iter().try_for_each(PreparedFile::place)
    }
}

/// The bundled plugins, and the person's own, which take the place of any with the same name.
fn read_components(home: &Path) -> Result<BTreeMap<String, Vec<u8>>> {
    let mut components: BTreeMap<_, _> =
        bundled::PLUGINS.iter().map(|(name, bytes)| (name.to_string(), bytes.to_vec())).collect();
    for (name, path) in own_files(home)? {
        check_name("a plugin", &name).map_err(|why| Reason::PluginInvalid.because(why))?;
        components.insert(name, read_component(&path)?);
    }
    Ok(components)
}

/// The files in the person's own folder of plugins, each with the name that it would be trusted by.
fn own_files(home: &Path) -> Result<Vec<(String, PathBuf)>> {
    let folder = home.join(StateDir::PLUGINS);
    let files =
        if folder.exists() { text_file::with_extension(&folder, "wasm")? } else { BTreeMap::new() };
    let name = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    Ok(files.into_values().map(|path| (name(&path), path)).collect())
}

fn read_manifests(old: &Snapshot, projects: &Projects) -> Result<BTreeMap<String, String>> {
    for project in &projects.forget {
        ensure!(
            old.manifests.contains_key(project),
            Reason::ConfigInvalid,
            format!("no manifest of {} is trusted", quoted(project))
        );
    }
    let all: BTreeSet<&String> = old.manifests.keys().chain(&projects.add).collect();
    let read = |project: &String| {
        // Dropping a ceiling widens what may run, so a missing file is never taken for that wish.
        let text = text_file::read(&Path::new(project).join(MANIFEST)).map_err(|refusal| {
            let advice =
                format!("To do without it, run `countersign trust --forget-project {project}`.");
            Reason::ManifestChanged.because(format!("{}. {advice}", refusal.detail))
        });
        Ok((project.clone(), text?))
    };
    all.into_iter().filter(|project| !projects.forget.contains(project)).map(read).collect()
}

fn policy_notes(snapshot: &Snapshot) -> Result<Vec<String>> {
    let rules = policy::parse(&snapshot.policies, None)?;
    let mut notes = Vec::new();
    if rules.iter().all(policy::Rule::restricts) {
        notes.push("No rule permits anything, so every call will be refused.".to_owned());
    }
    Ok(notes)
}

/// Loads each new plugin and each server's whole set, and says what the new plugins can do.
fn check_plugins(
    home: &Path,
    old: &Snapshot,
    new: &Snapshot,
    components: &BTreeMap<String, Vec<u8>>,
) -> Result<Vec<String>> {
    let runtime = Runtime::new(home.is_dir().then(|| home.join(StateDir::CACHE)))?;
    let load = |name: &str| {
        let bytes = components.get(name).ok_or_else(|| {
            let known = listed(components.keys());
            Reason::ConfigInvalid
                .because(format!("there is no plugin {}; there are {known}", quoted(name)))
        })?;
        runtime.load(name, bytes).map(Arc::new)
    };
    let mut notes = Vec::new();
    for (name, digest) in &new.plugins {
        let is_bundled = bundled::plugin(name).is_some_and(|bytes| Digest::of(bytes) == *digest);
        if !is_bundled && old.plugins.get(name) != Some(digest) {
            let roles = listed(&load(name)?.roles);
            let instead =
                if bundled::plugin(name).is_some() { " It replaces the bundled one." } else { "" };
            notes.push(format!(
                "Plugin {} is a {roles}: calls are gated on its word.{instead}",
                quoted(name)
            ));
        }
    }
    for (name, server) in &new.servers {
        let bound = Binding::new(name, server, &load).and_then(|binding| {
            notes.extend(routes::if_changed(&binding, old, new));
            let can_run = binding.is_provider() || !server.is_provider();
            ensure!(
                can_run,
                Reason::PluginInvalid,
                "its `provider` is a plugin that provides no tools"
            );
            Ok(())
        });
        bound.map_err(|refusal| {
            refusal.reason.because(format!("server {}: {}", quoted(name), refusal.detail))
        })?;
    }
    Ok(notes)
}

/// The snapshot in force, and proposing and signing the next one.
pub struct Snapshots {
    pub(crate) ledger: Arc<dyn ControlLedger>,
    pub(crate) dir: Arc<StateDir>,
}

impl Snapshots {
    fn in_force(&self) -> Result<(Digest, Arc<Snapshot>)> {
        let summary = self.ledger.summary()?;
        Ok((summary.lineage.snapshot, summary.snapshot))
    }

    pub fn current(&self) -> Result<Arc<Snapshot>> {
        Ok(self.in_force()?.1)
    }

    /// What `trust` would propose. Unlike [`Self::propose`], this writes nothing.
    pub fn preview(&self) -> Result<Proposal> {
        let (old, projects) = (self.current()?, Projects::default());
        Proposal::from_files(self.dir.path(), &old, &projects, BTreeMap::new())
    }

    /// Everything as it is on disk now.
    pub fn propose(&self, projects: &Projects) -> Result<Proposal> {
        let (digest, old) = self.in_force()?;
        let proposal = Proposal::from_files(self.dir.path(), &old, projects, BTreeMap::new())?;
        // This also puts back a lost copy of a pinned plugin, which needs no signature.
        proposal.write_components(&self.dir)?;
        Ok(Proposal { replaces: Some(digest), ..proposal })
    }

    /// One setting and nothing else: other edits on disk stay untrusted.
    pub fn propose_setting(&self, key: &str, value: &str) -> Result<Proposal> {
        let (digest, old) = self.in_force()?;
        let mut snapshot = (*old).clone();
        let outcome = config::set(&mut snapshot.settings, key, value)?;
        if let config::Outcome::Unreadable { expected } = outcome {
            return Err(
                Reason::ConfigInvalid.because(format!("{} is not {expected}", quoted(value)))
            );
        }
        let file = text_file::read(&self.dir.path().join(StateDir::CONFIG))?;
        let proposal =
            Proposal { replaces: Some(digest), ..Proposal::new(&old, snapshot, Vec::new()) };
        Ok(proposal.with_file(StateDir::CONFIG, config::with_setting(&file, key, value)?))
    }

    /// Puts a proposal in force. Running hosts use it from their next call.
    pub fn trust(&self, signer: &Signer, proposal: &Proposal) -> Result<()> {
        let files = proposal.prepare_files(&self.dir)?;
        let trust = Trust { snapshot: Digest::of(&proposal.text), replaces: proposal.replaces };
        let signed = signer.statement(&self.ledger.summary()?.signing_state(), trust);
        self.ledger.admit(Signature::Snapshot { text: &proposal.text, signed: &signed })?;
        // The snapshot is in force by now, so this must not be reported as a failure to trust it.
        if let Err(refusal) = files.place() {
            tracing::warn!(detail = refusal.detail, "this is in force, but a file was not updated");
        }
        Ok(())
    }
}
