//! Which project a command is about, and where Countersign keeps what belongs to it.

use std::path::{Path, PathBuf};

use countersign_consent::Digest;

use crate::paths::{ancestors, is_within};

/// The folder in the state directory that holds each project's private folder.
pub const PROJECTS: &str = "projects";

/// The file in a private folder that lists what its runs could write. The project is among those.
pub const WRITABLE_RECORD: &str = "writable.json";

/// The file in a private folder that holds the terms of its latest run, as they were shown.
pub const TERMS_RECORD: &str = "terms.json";

/// The nearest folder, at or above the working directory, that holds `.git` or `.countersign`.
/// Without one, the project is the working directory itself.
///
/// The home folder and those above it are passed over, so that a repository of dotfiles does not
/// turn the whole home into the project. Both arguments are real paths.
pub fn find(working_directory: &str, home: Option<&str>) -> String {
    let contains_home = |folder: &str| home.is_some_and(|home| is_within(home, folder));
    let mut candidates = ancestors(working_directory).take_while(|folder| !contains_home(folder));
    candidates.find(|folder| is_project(folder)).unwrap_or(working_directory).to_owned()
}

/// Whether a folder holds `.git` or `.countersign`.
pub fn is_project(folder: &str) -> bool {
    let holds = |name: &str| Path::new(folder).join(name).symlink_metadata().is_ok();
    holds(".git") || holds(".countersign")
}

/// The folder in the state directory that holds a project's caches, private git directory and
/// checkpoints. It may not exist yet.
pub fn private_folder(state_dir: &Path, project: &str) -> PathBuf {
    state_dir.join(PROJECTS).join(&Digest::of(project).hex()[..16])
}
