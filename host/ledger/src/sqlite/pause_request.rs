//! Pausing when the database cannot be written, because a stopped process holds its lock or the disk is
//! full.
//!
//! An empty file is kept ready, and a pause renames it, which needs neither the lock nor free space.
//! While it has the new name every call is refused. The next process that can write records a real
//! pause, and then renames it back.

use countersign_consent::Result;

use super::changes;
use crate::directory::StateDir;

const READY: &str = "pause/ready";
const REQUESTED: &str = "pause/requested";

/// Call this only once the database has the current schema. The file then also shows that no host of
/// an older version, which would ignore it, can still be running calls.
pub(super) fn prepare(dir: &StateDir) {
    if !dir.has(READY) && !is_requested(dir) {
        // Without the file a pause still works whenever the database can be written.
        let _ = dir.create_file(READY);
    }
}

/// Returns whether a pause is now requested.
pub(super) fn request(dir: &StateDir) -> bool {
    let is_renamed = dir.rename(READY, REQUESTED).is_ok();
    changes::announce(dir);
    is_renamed || is_requested(dir)
}

pub(super) fn is_requested(dir: &StateDir) -> bool {
    dir.has(REQUESTED)
}

/// Call this under the write lock, and only if the database says that it is paused.
pub(super) fn clear(dir: &StateDir) -> Result<()> {
    if is_requested(dir) { dir.rename(REQUESTED, READY) } else { Ok(()) }
}
