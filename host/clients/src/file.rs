//! One of a client's files: reading it, adding to it so that it can be undone, and writing it back.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use countersign_consent::presentation::{Diff, LineKind};
use countersign_consent::{Reason, Refusal, Result, ensure};
use countersign_disk::{paths, text_file};
use serde_json::Value;

use crate::Machine;
use crate::document::{Document, Edited, Syntax};
use crate::found::Found;

/// Claude Code keeps much of its history in the same file as its servers.
const MAX_BYTES: usize = 32 << 20;
const BYTE_ORDER_MARK: &str = "\u{feff}";

pub(crate) struct File {
    /// As its client knows it.
    pub(crate) path: PathBuf,
    /// With links followed. This is what is written, so a link stays a link.
    pub(crate) real: String,
    /// None if there is no such file yet.
    before: Option<String>,
    pub(crate) document: Document,
    found: Found,
    /// What has been changed, without secrets.
    lines: Vec<(LineKind, String)>,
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

impl File {
    pub(crate) fn open(machine: &Machine, path: &Path, syntax: Syntax) -> Result<Self> {
        let (real, before) = (real_path(path)?, read(path)?);
        let text = before.as_deref().unwrap_or_default();
        let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text).to_owned();
        let document = Document::parse(syntax, text).map_err(|why| unusable(path, &why))?;
        let found = Found::load(machine, &real)?;
        Ok(Self { path: path.to_owned(), real, before, document, found, lines: Vec::new() })
    }

    /// Adds a value unless there is one, so that [`Self::withdraw`] brings back the file as it is now.
    pub(crate) fn provide(&mut self, path: &[String], value: Value) -> Edited {
        if self.document.text().is_empty() {
            let mut beside = Path::new(&self.real).parent().and_then(|f| f.read_dir().ok());
            self.found.folder = beside.as_mut().is_some_and(|names| names.next().is_none());
            self.found.file = self.before.is_some();
        }
        for above in (0..=path.len()).map(|length| &path[..length]) {
            match self.document.get(above) {
                Some(node) if !node.is_bare() => {}
                // An empty TOML file has a table at its top, though nobody wrote one.
                Some(_) if !self.document.text().is_empty() => {
                    self.found.values.insert(above.to_vec());
                }
                _ => {
                    self.found.values.remove(above);
                }
            }
        }
        if self.document.get(path).is_none() { self.document.add(path, value) } else { Ok(()) }
    }

    /// Removes a value that holds no others, and what that leaves empty, unless it was found so.
    pub(crate) fn withdraw(&mut self, path: &[String]) -> Edited {
        if self.document.get(path).is_none() {
            return Ok(());
        }
        for above in (0..=path.len()).rev().map(|length| &path[..length]) {
            match self.document.get(above) {
                Some(node) if !node.is_bare() || self.found.values.remove(above) => break,
                Some(_) => self.document.remove(above)?,
                None => {}
            }
        }
        Ok(())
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
    pub(crate) fn diff(&self) -> Option<Diff> {
        let fate = match (&self.before, self.after()) {
            (None, _) => " (a new file)",
            (_, None) => " (to be removed: it holds nothing else)",
            _ => "",
        };
        let path = format!("{}{fate}", self.path.display());
        (self.before != self.after()).then(|| Diff { path, lines: self.lines.clone() }.escaped())
    }

    /// None if there is to be no file.
    fn after(&self) -> Option<String> {
        let before = self.before.as_deref().unwrap_or_default();
        let mark = if before.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
        let after = format!("{mark}{}", self.document.text());
        if after == before {
            return self.before.clone();
        }
        (!after.is_empty() || self.found.file).then_some(after)
    }

    pub(crate) fn write(&self, machine: &Machine) -> Result<()> {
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
        if after.is_none() && !self.found.folder {
            // This fails, as it should, if anything else is in it.
            let _ = fs::remove_dir(folder);
        }
        let is_empty = after.is_none() || self.document.text().is_empty();
        let found = if is_empty { &Found::default() } else { &self.found };
        found.save(machine, &self.real)
    }
}

/// In one step, with the old file's owner and permissions. A new file is its owner's alone.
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
