//! The two things that a checkpoint needs from a repository: `info/exclude`, and the tracked paths.
//!
//! They are read as plain files. Git itself would obey the repository's configuration, and an agent
//! may have made the repository.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::CWD;

use super::MAX_RULES_BYTES;
use crate::folder::read_file;

const MAX_INDEX_BYTES: u64 = 1 << 30;
/// The lengths of a SHA-1 and a SHA-256 id. An index does not say which it uses.
const ID_LENGTHS: [usize; 2] = [20, 32];

pub(crate) struct Repository {
    git_dir: PathBuf,
}

impl Repository {
    /// The repository whose top is this folder, which has a `.git` folder or file.
    pub(crate) fn at(top: &Path) -> Option<Self> {
        let dot_git = top.join(".git");
        let git_dir = named_path(&dot_git, b"gitdir: ").map_or(dot_git, |path| top.join(path));
        git_dir.join("HEAD").symlink_metadata().is_ok().then_some(Self { git_dir })
    }

    pub(crate) fn exclude(&self) -> Vec<u8> {
        let common = named_path(&self.git_dir.join("commondir"), b"").unwrap_or_default();
        read(&self.git_dir.join(common).join("info/exclude"), MAX_RULES_BYTES).unwrap_or_default()
    }

    /// Sorted. A repository with no readable index tracks nothing.
    pub(crate) fn tracked(&self) -> Vec<Vec<u8>> {
        let Some(mut index) = self.index("index") else { return Vec::new() };
        if let Some(shared) = index.shared.and_then(|name| self.index(&name)) {
            index.paths.extend(shared.paths);
        }
        index.paths.sort();
        index.paths
    }

    fn index(&self, name: &str) -> Option<Index> {
        let bytes = read(&self.git_dir.join(name), MAX_INDEX_BYTES)?;
        ID_LENGTHS.into_iter().find_map(|id_length| Index::parse(&bytes, id_length))
    }
}

fn read(path: &Path, limit: u64) -> Option<Vec<u8>> {
    read_file(CWD, path.as_os_str().as_bytes(), limit)
}

/// The path that a one-line file gives after a prefix.
fn named_path(file: &Path, prefix: &[u8]) -> Option<PathBuf> {
    let text = read(file, 8192)?;
    Some(OsStr::from_bytes(text.strip_prefix(prefix)?.trim_ascii_end()).into())
}

/// The paths in an index of version 2, 3 or 4. `git help gitformat-index` describes the format.
struct Index {
    paths: Vec<Vec<u8>>,
    /// For a split index, the name of the file that has the other paths.
    shared: Option<String>,
}

impl Index {
    fn parse(bytes: &[u8], id_length: usize) -> Option<Self> {
        let mut rest = bytes[..bytes.len().checked_sub(id_length)?].strip_prefix(b"DIRC")?;
        let version = number(&mut rest, 4)?;
        let mut paths: Vec<Vec<u8>> = Vec::new();
        for _ in 0..number(&mut rest, 4)? {
            let previous = paths.last().map_or(&[][..], Vec::as_slice);
            paths.push(entry_path(&mut rest, version, id_length, previous)?);
        }
        let mut shared = None;
        while !rest.is_empty() {
            let name = rest.split_off(..4)?;
            let length = number(&mut rest, 4)?;
            let extension = rest.split_off(..length)?;
            if name == b"link" {
                shared = Some(format!("sharedindex.{}", hex::encode(extension.get(..id_length)?)));
            }
        }
        Some(Self { paths, shared })
    }
}

fn entry_path(
    rest: &mut &[u8],
    version: usize,
    id_length: usize,
    previous: &[u8],
) -> Option<Vec<u8>> {
    const STAT_BYTES: usize = 40;
    const HAS_MORE_FLAGS: usize = 0x4000;
    const PATH_LENGTH: usize = 0xfff;

    let before = rest.len();
    rest.split_off(..STAT_BYTES + id_length)?;
    let flags = number(rest, 2)?;
    if flags & HAS_MORE_FLAGS != 0 {
        rest.split_off(..2)?;
    }
    // Version 4 gives a path as an edit to the end of the one before. The others pad each entry.
    let kept = if version == 4 { previous.len().checked_sub(varint(rest)?)? } else { 0 };
    let end = rest.iter().position(|&byte| byte == 0)?;
    let path = [&previous[..kept], rest.split_off(..end)?].concat();
    let padding = if version == 4 { 1 } else { 8 - (before - rest.len()) % 8 };
    rest.split_off(..padding)?;
    (path.len() <= PATH_LENGTH && path.len() == flags & PATH_LENGTH).then_some(path)
}

fn number(rest: &mut &[u8], length: usize) -> Option<usize> {
    Some(rest.split_off(..length)?.iter().fold(0, |sum, &byte| sum << 8 | usize::from(byte)))
}

fn varint(rest: &mut &[u8]) -> Option<usize> {
    let mut value: usize = 0;
    loop {
        let byte = *rest.split_off_first()?;
        value |= usize::from(byte & 0x7f);
        if byte & 0x80 == 0 {
            return Some(value);
        }
        value = value.checked_add(1)?.checked_mul(0x80)?;
    }
}
