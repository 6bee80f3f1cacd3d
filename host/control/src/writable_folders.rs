//! The folders that runs have been able to write, as each project's private folder records them.

use std::fs;
use std::path::{Path, PathBuf};

use countersign_disk::project::{PROJECTS, WRITABLE_RECORD};

pub(crate) fn by_private_folder(home: &Path) -> impl Iterator<Item = (PathBuf, Vec<String>)> {
    let all = fs::read_dir(home.join(PROJECTS)).into_iter().flatten().flatten();
    all.filter_map(|entry| {
        let record = fs::read(entry.path().join(WRITABLE_RECORD)).ok()?;
        Some((entry.path(), serde_json::from_slice(&record).ok()?))
    })
}

/// Whether an agent in any run so far could have made this program, or the link by which it is named.
pub fn may_be_agents(home: &Path, program: &Path) -> bool {
    let places: Vec<_> = program.ancestors().filter_map(|it| it.canonicalize().ok()).collect();
    let mut writable = by_private_folder(home).flat_map(|(_, folders)| folders);
    writable.any(|folder| places.iter().any(|place| place.starts_with(&folder)))
}
