//! One run at a time in a project. Two would each take the other's work for their agent's.

use std::fs::{DirBuilder, File, TryLockError};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use countersign_consent::text::quoted;
use countersign_consent::{Reason, Result};

use crate::error::io_refusal;

/// Held until the file is closed, or its process dies.
pub fn take(private_folder: &Path, project: &str) -> Result<File> {
    let failed = |error| io_refusal(private_folder.display(), &error);
    DirBuilder::new().recursive(true).mode(0o700).create(private_folder).map_err(failed)?;
    let file = File::create(private_folder.join("run.lock")).map_err(failed)?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::Error(error)) => Err(failed(error)),
        Err(TryLockError::WouldBlock) => Err(Reason::RunActive.because(format!(
            "{} already has a run. End that one, or give this agent a folder of its own with \
             `git worktree add`.",
            quoted(project)
        ))),
    }
}
