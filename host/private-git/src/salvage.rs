//! The last resort for commits that cannot be imported, such as those that fail git's checks.

use std::fs;
use std::path::Path;
use std::time::SystemTime;

use countersign_consent::{Refusal, Result};
use countersign_disk::io_refusal;

use crate::pair::Pair;

/// Moves aside the objects and refs that could not be imported. Without the directory's HEAD and
/// configuration they are no repository, so nothing that the agent wrote there can run.
pub(crate) fn salvage(pair: &Pair, why: &Refusal) -> Result<String> {
    let is_there = |path: &Path| path.canonicalize().is_ok_and(|real| real == path);
    let parent = pair.private_folder.canonicalize().unwrap_or_else(|_| pair.private_folder.clone());
    let within = pair.private_path.strip_prefix(&pair.private_folder).unwrap_or(&pair.private_path);
    let directory = parent.join(within);
    if !is_there(&directory.join("objects")) {
        return Ok("The run deleted its git directory. Your repository is not affected.".to_owned());
    }
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let folder = parent.join(format!("git-unimported-{}", now.as_micros()));
    fs::create_dir(&folder).map_err(|error| io_refusal(folder.display(), &error))?;
    for name in ["objects", "refs", "packed-refs", "logs", "lfs"] {
        if is_there(&directory.join(name)) {
            fs::rename(directory.join(name), folder.join(name))
                .map_err(|error| io_refusal(folder.display(), &error))?;
        }
    }
    Ok(format!(
        "Some of the run's commits may not have been imported ({}). Its objects and refs are in {}.",
        why.detail,
        folder.display()
    ))
}
