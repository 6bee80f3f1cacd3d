//! Which folders any run has been able to write.
//!
//! What an agent left in one is still there in the next run, of whichever project. A virtual environment
//! of another worktree, say, may still be on the person's `PATH`. So the host runs no program from such a
//! folder, and follows no link in it.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use countersign_consent::Result;
use countersign_disk::project::{PROJECTS, WRITABLE_RECORD as FILE};

use crate::private_record;

/// Call this before a sandbox gets the folders.
pub(crate) fn add(private_folder: &Path, folders: &[String]) -> Result<()> {
    let mut all: BTreeSet<String> = private_record::read(private_folder, FILE)?.unwrap_or_default();
    all.extend(folders.iter().cloned());
    private_record::write(private_folder, FILE, &all)
}

pub(crate) fn of_all_projects(state_directory: &Path) -> Result<Vec<String>> {
    let mut all = Vec::new();
    for project in fs::read_dir(state_directory.join(PROJECTS)).into_iter().flatten().flatten() {
        all.extend(private_record::read::<Vec<_>>(&project.path(), FILE)?.unwrap_or_default());
    }
    Ok(all)
}
