//! Paths as they are written in a file of cases.

use countersign_consent::text::quoted;
use countersign_disk::paths;

/// Normalizes a path, which must be absolute or start with `~`, the real home folder.
pub(super) fn whole_path(path: &str) -> Result<String, String> {
    let whole = paths::absolute(path, None, paths::home().as_deref());
    let whole = whole.ok_or(format!("the path {} must start with `/` or `~/`", quoted(path)))?;
    Ok(paths::normalize(&whole))
}
