//! Noticing cheaply that refs may have changed, from the names and times of their files.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use walkdir::{DirEntry, DirEntryExt, WalkDir};

use crate::pair::Pair;
use crate::repository::private_directory;

const WATCHED: [&str; 10] = [
    "HEAD",
    "packed-refs",
    "refs",
    "reftable",
    "logs/refs/stash",
    "MERGE_HEAD",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "rebase-merge",
    "rebase-apply",
];

/// Bounds the work that an agent can cause by filling `refs`.
const MAX_ENTRIES: usize = 100_000;

/// A number that changes when a ref does in the run's git directory.
pub(crate) fn private_fingerprint(pair: &Pair) -> u64 {
    let mut hasher = DefaultHasher::new();
    add(&private_directory(&pair.private_folder), &pair.private_path, &mut hasher);
    hasher.finish()
}

/// The same for the person's own.
pub(crate) fn real_fingerprint(pair: &Pair) -> u64 {
    let mut hasher = DefaultHasher::new();
    let (own, common) = (Path::new(&pair.checkout.directory), Path::new(&pair.checkout.common));
    add(own, own, &mut hasher);
    if common != own {
        add(common, common, &mut hasher);
    }
    hasher.finish()
}

/// Walks down from `top` to the git directory and into it, so that no link on the way is followed.
fn add(top: &Path, directory: &Path, hasher: &mut DefaultHasher) {
    let watched = WATCHED.map(|name| directory.join(name));
    let refs = directory.join("refs");
    let is_watched = |entry: &DirEntry| watched.iter().any(|path| entry.path().starts_with(path));
    let is_above = |entry: &DirEntry| watched.iter().any(|path| path.starts_with(entry.path()));
    let walk = WalkDir::new(top).into_iter();
    let entries = walk.filter_entry(|entry| is_watched(entry) || is_above(entry)).flatten();
    for entry in entries.take(MAX_ENTRIES).filter(is_watched) {
        entry.path().hash(hasher);
        // Git replaces a ref by renaming, which also changes the time of its folder.
        let is_loose_ref = entry.file_type().is_file() && entry.path().starts_with(&refs);
        if is_loose_ref {
            entry.ino().hash(hasher);
        } else if let Ok(metadata) = entry.metadata() {
            (metadata.ino(), metadata.ctime(), metadata.ctime_nsec(), metadata.len()).hash(hasher);
        }
    }
}
