//! One of a client's files: reading it, adding to it so that it can be undone, and writing it back.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use countersign_consent::presentation::{Diff, LineKind, ShownDiff};
use countersign_consent::{Digest, Reason, Refusal, Result, ensure};
use countersign_disk::{paths, text_file};
use serde_json::Value;

use crate::Machine;
use crate::document::{Document, Edited, Syntax, has_children};
use crate::record::Record;
use crate::undo::Undo;

/// Claude Code keeps much of its history in the same file as its servers.
const MAX_BYTES: usize = 32 << 20;
pub(crate) const BYTE_ORDER_MARK: &str = "\u{feff}";

pub(crate) struct File {
    /// As its client knows it.
    pub(crate) path: PathBuf,
    /// With links followed. This is what is written, so a link stays a link.
    pub(crate) real: String,
    /// None if there is no such file yet.
    before: Option<String>,
    pub(crate) document: Document,
    record: Record,
    /// The text before any `install`, if nobody else has edited the file since.
    original: Option<String>,
    /// What has been changed, without secrets.
    lines: Vec<(LineKind, String)>,
}

/// Whether a plan puts Countersign into files or takes it out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Install,
    Uninstall,
}

pub(crate) fn real_path(path: &Path) -> Result<String> {
    let not_text = || Reason::PathUnresolvable.because(format!("{} is not UTF-8", path.display()));
    Ok(paths::real(&paths::Disk, path.to_str().ok_or_else(not_text)?)?.real)
}

pub(crate) fn unusable(path: &Path, why: &str) -> Refusal {
    Reason::ConfigInvalid.because(format!("{}: {why}", path.display()))
}

fn read(path: &Path) -> Result<Option<String>> {
    if !path.exists() {
        return Ok(None);
    }
    if !path.is_file() {
        return Err(unusable(path, "it is not a plain file"));
    }
    let text = String::from_utf8(text_file::read_bytes(path, MAX_BYTES, Reason::ConfigInvalid)?);
    text.map(Some).map_err(|_| unusable(path, "it is not UTF-8 text. Save it as UTF-8"))
}

fn parse(path: &Path, syntax: Syntax, text: Option<&str>) -> Result<Document> {
    let text = text.unwrap_or_default();
    let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text).to_owned();
    Document::parse(syntax, text).map_err(|why| unusable(path, &why))
}

/// A file that is only to be read. A missing one is empty.
pub(crate) fn read_document(path: &Path, syntax: Syntax) -> Result<Document> {
    parse(path, syntax, read(path)?.as_deref())
}

impl File {
    pub(crate) fn open(machine: &Machine, path: &Path, syntax: Syntax) -> Result<Self> {
        let (real, before) = (real_path(path)?, read(path)?);
        let document = parse(path, syntax, before.as_deref())?;
        let record = Record::load(machine, &real)?;
        let original = record.undo.as_ref().and_then(|undo| undo.apply(document.text()));
        let (path, lines) = (path.to_owned(), Vec::new());
        Ok(Self { path, real, before, document, record, original, lines })
    }

    /// Records which of an empty file and its folders are there, so that `uninstall` leaves those.
    fn record_surroundings(&mut self) {
        let real = Path::new(&self.real);
        let beside = real.parent().and_then(|folder| folder.read_dir().ok());
        self.record.had_empty_folder = beside.is_some_and(|mut names| names.next().is_none());
        self.record.had_empty_file = self.before.is_some();
        self.record.new_folders_above =
            real.ancestors().skip(2).take_while(|f| !f.exists()).count();
    }

    pub(crate) fn replace_text(&mut self, text: String) -> Edited {
        if self.document.text().is_empty() {
            self.record_surroundings();
        }
        self.document = Document::parse(self.document.syntax(), text)?;
        Ok(())
    }

    /// Whether the file is known to have had no such value before `install`.
    pub(crate) fn originally_lacked(&self, path: &[String]) -> bool {
        let original =
            self.original.clone().map(|text| Document::parse(self.document.syntax(), text));
        original.is_some_and(|parsed| parsed.is_ok_and(|original| original.get(path).is_none()))
    }

    /// The clients that this hook file is installed for, if several read it.
    pub(crate) fn installed_for(&mut self) -> &mut BTreeSet<String> {
        &mut self.record.clients
    }

    /// Saves [`Self::installed_for`] when the file itself does not change.
    pub(crate) fn save_clients(&self, machine: &Machine) -> Result<()> {
        let saved = Record::load(machine, &self.real)?;
        Record { clients: self.record.clients.clone(), ..saved }.save(machine, &self.real)
    }

    /// Adds a value unless there is one, and records what [`Self::remove_if_ours`] has to leave.
    pub(crate) fn add_if_missing(&mut self, path: &[String], value: &Value) -> Edited {
        let is_empty_file = self.document.text().is_empty();
        if is_empty_file {
            self.record_surroundings();
        }
        for above in (0..=path.len()).map(|length| &path[..length]) {
            match self.document.get(above) {
                Some(found) if has_children(found) => {}
                // An empty TOML file has a table at its top, though nobody wrote one.
                Some(_) if !is_empty_file => {
                    self.record.existing_values.insert(above.to_vec());
                }
                _ => {
                    self.record.existing_values.remove(above);
                }
            }
        }
        if self.document.get(path).is_none() { self.document.add(path, value) } else { Ok(()) }
    }

    /// Forgets what [`Self::add_if_missing`] recorded about a value that is to stay in any case.
    pub(crate) fn keep(&mut self, path: &[String]) {
        self.record.existing_values.remove(path);
    }

    /// Removes a plain or empty value, and each table that this leaves empty. It stops at anything that
    /// was there before `install`.
    pub(crate) fn remove_if_ours(&mut self, path: &[String]) -> Edited {
        if self.document.get(path).is_none() {
            return Ok(());
        }
        for above in (0..=path.len()).rev().map(|length| &path[..length]) {
            let Some(found) = self.document.get(above) else { continue };
            if has_children(found) || self.record.existing_values.remove(above) {
                break;
            }
            self.document.remove(above)?;
        }
        Ok(())
    }

    fn digest_of(&self, entry: &[String]) -> Option<Digest> {
        self.document.get(entry).map(Digest::of_value)
    }

    /// Records that `install` wrote this server's entry.
    pub(crate) fn mark_installed(&mut self, entry: &[String]) {
        self.record.entries.extend(self.digest_of(entry));
    }

    /// Whether this server's entry is as `install` wrote it.
    pub(crate) fn was_installed(&self, entry: &[String]) -> bool {
        self.digest_of(entry).is_some_and(|digest| self.record.entries.contains(&digest))
    }

    /// Adds a part to the diff: what it is about, and its lines before and after.
    pub(crate) fn show(&mut self, subject: &str, before: &[String], after: &[String]) {
        let only = |kind, these: &[String], those: &[String]| -> Vec<_> {
            these.iter().filter(|l| !those.contains(l)).map(|l| (kind, l.clone())).collect()
        };
        if before != after {
            self.lines.push((LineKind::Note, format!("@@ {subject} @@")));
            self.lines.extend(only(LineKind::Removed, before, after));
            self.lines.extend(only(LineKind::Added, after, before));
        }
    }

    /// Safe to print. None if nothing has been changed.
    pub(crate) fn diff(&self) -> Option<ShownDiff> {
        let fate = match (&self.before, self.after()) {
            (None, _) => " (a new file)",
            (_, None) => " (to be removed: it holds nothing else)",
            _ => "",
        };
        let path = format!("{}{fate}", self.path.display());
        (self.before != self.after())
            .then(|| Diff::of_passages(path, self.lines.clone()).shown(None))
    }

    /// The new text. Once the values are the original ones again, it is the original text.
    fn new_text(&self) -> &str {
        let original = self.original.as_deref();
        let original = original.filter(|original| self.document.has_same_values_as(original));
        original.unwrap_or(self.document.text())
    }

    /// The file's new content, or `None` if there is to be no file.
    fn after(&self) -> Option<String> {
        let before = self.before.as_deref().unwrap_or_default();
        let mark = if before.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
        let after = format!("{mark}{}", self.new_text());
        if after == before {
            return self.before.clone();
        }
        (!after.is_empty() || self.record.had_empty_file).then_some(after)
    }

    /// What to remember about the file once it is written.
    fn new_record(&self, direction: Direction) -> Record {
        let text = self.new_text();
        if text.is_empty() {
            return Record::default();
        }
        if direction == Direction::Uninstall {
            return Record { entries: Default::default(), undo: None, ..self.record.clone() };
        }
        let before = self.before.as_deref().unwrap_or_default();
        let before = before.strip_prefix(BYTE_ORDER_MARK).unwrap_or(before);
        let undo = Undo::new(text, self.original.as_deref().unwrap_or(before));
        Record { undo: Some(undo), ..self.record.clone() }
    }

    pub(crate) fn write(&self, machine: &Machine, direction: Direction) -> Result<()> {
        let (real, after) = (Path::new(&self.real), self.after());
        // A running client rewrites its own file, and may have done so while the person read the diff.
        ensure!(
            read(real)? == self.before,
            Reason::WorldMoved,
            format!("{} has changed meanwhile. Run this again", self.path.display())
        );
        let folder = real.parent().unwrap_or(real);
        let written = match &after {
            Some(text) => replace(real, folder, text),
            None => fs::remove_file(real),
        };
        written.map_err(|error| {
            Reason::IoFailed.because(format!("cannot write {}: {error}", self.path.display()))
        })?;
        if after.is_none() && !self.record.had_empty_folder {
            // This fails, as it should, at a folder that holds anything else.
            let mut ours = folder.ancestors().take(1 + self.record.new_folders_above);
            let _ = ours.try_for_each(fs::remove_dir);
        }
        self.new_record(direction).save(machine, &self.real)
    }
}

/// Replaces a file atomically, keeping its owner and permissions. Only its owner can read a new file.
fn replace(file: &Path, folder: &Path, text: &str) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::with_prefix_in(".countersign-", folder)?;
    draft.write_all(text.as_bytes())?;
    if let Ok(old) = file.metadata() {
        let new = draft.as_file().metadata()?;
        if (old.uid(), old.gid()) != (new.uid(), new.gid()) {
            std::os::unix::fs::fchown(draft.as_file(), Some(old.uid()), Some(old.gid()))?;
        }
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.as_file().sync_all()?;
    draft.persist(file).map(drop).map_err(|failure| failure.error)
}
