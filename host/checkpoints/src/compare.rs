//! What has changed in a project since a checkpoint.

use std::io::{self, Read};

use countersign_consent::{Digest, Result};
use sha2::{Digest as _, Sha256};

use crate::folder::Folders;
use crate::listing::{Content, Entry, FileInfo, Listing, RelativePath, Stamp};
use crate::store::Store;
use crate::store::blobs::BlobReader;

const MAX_TEXT_BYTES: u64 = 2 << 20;

/// A fingerprint reads no more than this in all. An agent can make a sparse file of any size in an instant.
const MAX_FINGERPRINTED_BYTES: u64 = 64 << 20;

countersign_consent::words! {
    ChangeKind {
        Added = "added",
        Modified = "modified",
        Deleted = "deleted",
        /// Its permissions now keep the person out, so it may have changed in any way.
        Unreadable = "unreadable",
    }
}

#[derive(Clone, Debug)]
pub struct Change {
    pub path: RelativePath,
    pub kind: ChangeKind,
    pub(crate) before: Option<Entry>,
    pub(crate) after: Option<Entry>,
}

impl Change {
    /// Whether it is a folder, before and after.
    pub fn is_folder(&self) -> bool {
        self.before.iter().chain(&self.after).all(Entry::is_folder)
            && (self.before.is_some() || self.after.is_some())
    }

    /// What the path was, such as `file 644`, `folder 755` or `link`.
    pub fn was(&self) -> Option<String> {
        self.before.as_ref().map(describe)
    }

    /// What the path is now, in the same form.
    pub fn is(&self) -> Option<String> {
        self.after.as_ref().map(describe)
    }

    /// Its size in bytes before and after, on each side on which it is a file.
    pub fn sizes(&self) -> [Option<u64>; 2] {
        [&self.before, &self.after].map(|entry| Some(entry.as_ref()?.file()?.size))
    }
}

fn describe(entry: &Entry) -> String {
    match entry.content {
        Content::Folder => format!("folder {:o}", entry.permissions),
        Content::File(_) => format!("file {:o}", entry.permissions),
        Content::Link(_) => "link".to_owned(),
    }
}

/// One side of a change, for showing.
#[derive(Debug, PartialEq, Eq)]
pub enum Text {
    /// A file's text or a link's target. It is empty for a folder, and for a path that is missing.
    Plain(String),
    Binary,
    TooLarge,
    Unreadable,
}

pub struct Comparison<'a> {
    /// Sorted by path, with folders.
    pub(crate) changes: Vec<Change>,
    pub(crate) blobs: BlobReader<'a>,
    folders: Folders<'a>,
}

impl<'a> Comparison<'a> {
    /// `present` was scanned under the rules of `saved`.
    pub(crate) fn new(
        store: &'a Store,
        project: &'a str,
        saved: &Listing,
        present: &Listing,
    ) -> Result<Self> {
        let (blobs, folders) = (BlobReader::new(store), Folders::new(project));
        let mut comparison = Self { changes: Vec::new(), blobs, folders };
        let is_left_out = |path: &RelativePath| {
            let is_named =
                |it: &[u8]| present.hidden.contains(it) || present.unreadable.contains(it);
            path.ancestors().any(is_named) || is_named(b"")
        };
        let mut changes = Vec::new();
        let mut note =
            |path: &RelativePath, kind, before: Option<&Entry>, after: Option<&Entry>| {
                let (before, after) = (before.cloned(), after.cloned());
                changes.push(Change { path: path.clone(), kind, before, after });
            };
        for before in &saved.entries {
            match present.find(&before.path.0) {
                None if is_left_out(&before.path) => {}
                None => note(&before.path, ChangeKind::Deleted, Some(before), None),
                Some(after) if comparison.is_same(before, after)? => {}
                after => note(&before.path, ChangeKind::Modified, Some(before), after),
            }
        }
        for after in &present.entries {
            if !after.path.0.is_empty() && saved.find(&after.path.0).is_none() {
                note(&after.path, ChangeKind::Added, None, Some(after));
            }
        }
        for path in &present.unreadable {
            note(path, ChangeKind::Unreadable, saved.find(&path.0), None);
        }
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        comparison.changes = changes;
        Ok(comparison)
    }

    fn is_same(&mut self, before: &Entry, after: &Entry) -> Result<bool> {
        if before.permissions != after.permissions {
            return Ok(false);
        }
        let (Some(saved), Some(present)) = (before.file(), after.file()) else {
            return Ok(before.content == after.content);
        };
        if saved.size != present.size {
            return Ok(false);
        }
        if present.blob.is_some() {
            return Ok(present.blob == saved.blob);
        }
        if present.is_untouched_since(saved) {
            return Ok(true);
        }
        match self.folders.open_file(&after.path) {
            Ok((file, _)) => self.blobs.is_same(saved, file),
            Err(_) => Ok(false),
        }
    }

    /// The changes that a person would list, sorted by path. A folder that came or went with
    /// things in it is not listed beside them.
    pub fn changes(&self) -> Vec<Change> {
        let has_changed_contents = |folder: &RelativePath| {
            let inside = folder.join(b"");
            let first = self.changes.partition_point(|change| change.path <= inside);
            self.changes.get(first).is_some_and(|change| change.path.0.starts_with(&inside.0))
        };
        let is_implied = |change: &Change| {
            matches!(change.kind, ChangeKind::Added | ChangeKind::Deleted)
                && change.is_folder()
                && has_changed_contents(&change.path)
        };
        self.changes.iter().filter(|change| !is_implied(change)).cloned().collect()
    }

    /// A digest of every change, and of what each changed path holds now. A file that is too large to
    /// read is known by its size and timestamps.
    pub fn fingerprint(&mut self) -> Digest {
        let (mut all, mut bytes_left) = (Sha256::new(), MAX_FINGERPRINTED_BYTES);
        for change in &self.changes {
            let contents = match change.after.as_ref().map(|entry| &entry.content) {
                Some(Content::File(_)) => {
                    let opened = self.folders.open_file(&change.path).ok();
                    opened.and_then(|(file, stat)| {
                        let size = stat.st_size as u64;
                        let Some(left) = bytes_left.checked_sub(size) else {
                            return Some(Digest::of_value(&(size, Stamp::of(&stat))));
                        };
                        bytes_left = left;
                        digest_of(file.take(size)).ok()
                    })
                }
                Some(Content::Link(target)) => Some(Digest::of(target)),
                Some(Content::Folder) | None => None,
            };
            let facts = (Digest::of(&change.path.0), change.kind, change.is(), contents);
            all.update(Digest::of_value(&facts).0);
        }
        Digest(all.finalize().into())
    }

    /// Whether each of these changes is one of those that were `shown`. Nobody could look into a path
    /// that was unreadable, so that stands for whatever is in it.
    pub(crate) fn is_within(&self, shown: &[Change]) -> bool {
        let kind_of = |path: &[u8]| {
            let found = shown.binary_search_by(|change| change.path.as_bytes().cmp(path));
            found.ok().map(|index| shown[index].kind)
        };
        self.changes.iter().all(|Change { path, .. }| {
            let mut above = path.ancestors().chain([&b""[..]]);
            kind_of(&path.0).is_some()
                || above.any(|it| kind_of(it) == Some(ChangeKind::Unreadable))
        })
    }

    /// What the path held in the checkpoint, and what it holds now.
    pub fn texts(&mut self, change: &Change) -> Result<(Text, Text)> {
        let before = text_of(change.before.as_ref(), |saved| {
            self.blobs.read(saved, |bytes| read_text(bytes))
        })?;
        if change.kind == ChangeKind::Unreadable {
            return Ok((before, Text::Unreadable));
        }
        let after =
            text_of(change.after.as_ref(), |_| match self.folders.open_file(&change.path) {
                Ok((file, _)) => Ok(read_text(file)),
                Err(_) => Ok(Text::Unreadable),
            })?;
        Ok((before, after))
    }
}

fn digest_of(mut source: impl Read) -> io::Result<Digest> {
    let (mut hasher, mut buffer) = (Sha256::new(), [0; 1 << 16]);
    loop {
        match source.read(&mut buffer)? {
            0 => return Ok(Digest(hasher.finalize().into())),
            length => hasher.update(&buffer[..length]),
        }
    }
}

fn text_of(entry: Option<&Entry>, read: impl FnOnce(&FileInfo) -> Result<Text>) -> Result<Text> {
    match entry.map(|entry| &entry.content) {
        None | Some(Content::Folder) => Ok(Text::Plain(String::new())),
        Some(Content::Link(target)) => Ok(Text::Plain(String::from_utf8_lossy(target).into())),
        Some(Content::File(file)) if file.size > MAX_TEXT_BYTES => Ok(Text::TooLarge),
        Some(Content::File(file)) => read(file),
    }
}

fn read_text(source: impl Read) -> Text {
    let mut bytes = Vec::new();
    if source.take(MAX_TEXT_BYTES).read_to_end(&mut bytes).is_err() {
        return Text::Unreadable;
    }
    match String::from_utf8(bytes) {
        Ok(text) if !text.contains('\0') => Text::Plain(text),
        _ => Text::Binary,
    }
}
