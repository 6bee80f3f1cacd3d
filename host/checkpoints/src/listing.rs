//! What a project held at one time: its paths, and the rules that chose them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Write};
use std::time::{SystemTime, UNIX_EPOCH};

use rustix::fs::Stat;
use serde::{Deserialize, Serialize};

/// A path beneath the project, which may hold any bytes. The project itself is the empty path.
///
/// A folder sorts before everything in it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RelativePath(pub(crate) Vec<u8>);

impl RelativePath {
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub(crate) fn join(&self, name: &[u8]) -> Self {
        if self.0.is_empty() { Self(name.to_vec()) } else { Self([&self.0, name].join(&b'/')) }
    }

    /// The folder that holds this path, and its name there.
    pub(crate) fn split(&self) -> (&[u8], &[u8]) {
        match self.0.iter().rposition(|&byte| byte == b'/') {
            Some(slash) => (&self.0[..slash], &self.0[slash + 1..]),
            None => (&[], &self.0),
        }
    }

    /// This path, and each folder between it and the project.
    pub(crate) fn ancestors(&self) -> impl Iterator<Item = &[u8]> {
        let ends = (1..=self.0.len()).filter(|&end| matches!(self.0.get(end), None | Some(b'/')));
        ends.map(|end| &self.0[..end])
    }
}

impl std::borrow::Borrow<[u8]> for RelativePath {
    fn borrow(&self) -> &[u8] {
        &self.0
    }
}

/// Bytes that are not UTF-8 are written as `\xff`. Control characters are not escaped.
impl fmt::Display for RelativePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_char('.');
        }
        for chunk in self.0.utf8_chunks() {
            write!(f, "{}{}", chunk.valid(), chunk.invalid().escape_ascii())?;
        }
        Ok(())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Listing {
    /// Sorted by path. The first is the project's folder, unless that was missing.
    pub(crate) entries: Vec<Entry>,
    pub(crate) rules: SavedRules,
    /// Left out at the caller's wish. A restore leaves these alone.
    pub(crate) hidden: BTreeSet<RelativePath>,
    /// Left out because they could not be read. A restore leaves these alone too.
    pub(crate) unreadable: BTreeSet<RelativePath>,
    /// Paths that were looked for, whatever the rules say, and did not exist.
    pub(crate) absent: BTreeSet<RelativePath>,
}

impl Listing {
    pub(crate) fn find(&self, path: &[u8]) -> Option<&Entry> {
        let found = self.entries.binary_search_by(|entry| entry.path.as_bytes().cmp(path));
        found.ok().map(|index| &self.entries[index])
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &FileInfo> {
        self.entries.iter().filter_map(Entry::file)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) path: RelativePath,
    pub(crate) permissions: u32,
    pub(crate) content: Content,
}

impl Entry {
    pub(crate) fn file(&self) -> Option<&FileInfo> {
        match &self.content {
            Content::File(file) => Some(file),
            Content::Folder | Content::Link(_) => None,
        }
    }

    pub(crate) fn is_folder(&self) -> bool {
        self.content == Content::Folder
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Content {
    Folder,
    Link(Vec<u8>),
    File(FileInfo),
}

/// The id that git gives a file's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct BlobId(pub(crate) [u8; 20]);

impl BlobId {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        hex::FromHex::from_hex(text).ok().map(Self)
    }

    pub(crate) fn hex(&self) -> String {
        hex::encode(self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FileInfo {
    pub(crate) size: u64,
    /// None if the file was written so lately that another write could get the same timestamps.
    pub(crate) stamp: Option<Stamp>,
    /// None until the file has been saved.
    pub(crate) blob: Option<BlobId>,
}

/// Changes whenever a file is written. A program can set `modified`, but not `changed`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    inode: u64,
    modified: (i64, u32),
    changed: (i64, u32),
}

impl Stamp {
    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
    pub(crate) fn of(stat: &Stat) -> Self {
        let modified = (stat.st_mtime as i64, stat.st_mtime_nsec as u32);
        let changed = (stat.st_ctime as i64, stat.st_ctime_nsec as u32);
        Self { inode: stat.st_ino as u64, modified, changed }
    }
}

impl FileInfo {
    /// `now` is a time no later than that of the `stat` call.
    pub(crate) fn of(stat: &Stat, now: SystemTime) -> Self {
        let stamp @ Stamp { changed, .. } = Stamp::of(stat);
        // Some file systems count in steps of two seconds. The others lag by a clock tick at most.
        let step_millis = if changed.1 == 0 { 2100 } else { 30 };
        let changed_millis = i128::from(changed.0) * 1000 + i128::from(changed.1 / 1_000_000);
        let now_millis = now.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i128;
        let is_settled = changed_millis + step_millis < now_millis;
        Self { size: stat.st_size as u64, stamp: is_settled.then_some(stamp), blob: None }
    }

    /// Whether the two are known to hold the same bytes, without reading them.
    pub(crate) fn is_untouched_since(&self, earlier: &Self) -> bool {
        self.stamp.is_some() && self.stamp == earlier.stamp && self.size == earlier.size
    }
}

/// The text of every ignore file that applied. Later comparisons use these in place of the project's
/// own, which an agent can edit or delete.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SavedRules {
    /// The person's global excludes.
    pub(crate) global: Vec<u8>,
    /// For a project inside a larger repository: the rules from above it, outermost first. Each has
    /// the length of the absolute path of the folder that it applies from.
    pub(crate) outer: Vec<(usize, Vec<u8>)>,
    pub(crate) folders: BTreeMap<RelativePath, FolderRules>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FolderRules {
    /// If the folder is the top of a repository, the text of its `info/exclude`.
    pub(crate) repository: Option<Vec<u8>>,
    pub(crate) gitignore: Vec<u8>,
}
