//! Turning the files in the state directory into a snapshot for a person to sign.
//!
//! A proposal is checked whole before it is shown, so a failed `trust` leaves the old one in force.

mod changes;
mod components;
mod ignored;
pub(crate) mod listing;
mod plugins;
mod routes;
mod tables;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use countersign_components::bundled;
use countersign_consent::classification::Classification;
use countersign_consent::presentation::ShownDiff;
use countersign_consent::snapshot::{self, Snapshot, Trust};
use countersign_consent::text::quoted;
use countersign_consent::{Digest, Json, Reason, Result, ensure};
use countersign_disk::text_file::{self, IgnoredFile};
use countersign_ledger::{ControlLedger, PreparedFile, Signature, StateDir};
use countersign_policy as policy;
use countersign_policy::{MANIFEST, Policy, Preset};

use self::components::{check_plugins, read_components};
use crate::classifications::edits::{self, Edits};
use crate::classifications::put_in_force;
use crate::config::{self, Config};
use crate::signer::Signer;

pub struct Proposal {
    /// What differs from the snapshot in force, part by part. Its text is safe to print.
    pub changes: Vec<ShownDiff>,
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
    /// Edits to the tables of classifications, which are signed beside the snapshot.
    classifications: Vec<Classification>,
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
        // Compare with the preset and what is bundled, so that only the person's own files are shown.
        let mut known = Snapshot { policies: preset.files(), ..Snapshot::default() };
        known.plugins = bundled::PLUGINS
            .iter()
            .map(|(name, bytes)| (name.to_string(), Digest::of(bytes)))
            .collect();
        known.tables = tables::bundled_tables()?;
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
            tables: tables::read(home, |name| components.contains_key(name))?,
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
            classifications: Vec::new(),
        }
    }

    /// Whether signing it would leave everything as it is.
    pub fn changes_nothing(&self) -> bool {
        self.is_unchanged
    }

    fn with_edits(mut self, Edits { changes, diffs, ignored }: Edits) -> Self {
        self.is_unchanged &= changes.is_empty();
        self.changes.extend(diffs);
        self.ignored.extend(ignored);
        Self { classifications: changes, ..self }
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
        let proposal = Proposal::from_files(self.dir.path(), &old, &projects, BTreeMap::new())?;
        Ok(proposal.with_edits(edits::find(&*self.ledger, &self.dir)?))
    }

    /// Everything as it is on disk now.
    pub fn propose(&self, projects: &Projects) -> Result<Proposal> {
        let (digest, old) = self.in_force()?;
        let proposal = Proposal::from_files(self.dir.path(), &old, projects, BTreeMap::new())?;
        // This also puts back a lost copy of a pinned plugin, which needs no signature.
        proposal.write_components(&self.dir)?;
        let proposal = proposal.with_edits(edits::find(&*self.ledger, &self.dir)?);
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
        put_in_force(&*self.ledger, signer, &proposal.classifications).map_err(|refusal| {
            let what = "all else is trusted, but not the edits to classifications";
            refusal.reason.because(format!("{what}: {}", refusal.detail))
        })
    }
}
