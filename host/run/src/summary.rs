//! What the person is told about the project's files when a run ends.

use countersign_checkpoints::{Checkpoint, Checkpoints};
use countersign_consent::Result;
use countersign_consent::text::{count, listed, quoted};
use countersign_disk::paths;

use crate::context::Context;
use crate::files::Access;

/// How many changed CI definitions are named.
const MAX_NAMED: usize = 10;

pub(crate) fn of_changes(
    context: &Context,
    checkpoints: &Checkpoints,
    checkpoint: &Checkpoint,
) -> Result<Vec<String>> {
    let comparison = checkpoints.compare(checkpoint)?;
    let changed: Vec<_> =
        comparison.changes().iter().map(|change| change.path.to_string()).collect();
    if changed.is_empty() {
        return Ok(Vec::new());
    }
    let mut lines = vec![format!(
        "{} changed. `countersign checkpoint diff` shows how, and `countersign checkpoint restore` \
         undoes it.",
        count(changed.len(), "file")
    )];
    let is_ci =
        |name: &&String| context.access(&paths::join(&context.plan.project, name)) == Access::Ci;
    let definitions: Vec<_> = changed.iter().filter(is_ci).map(|name| quoted(name)).collect();
    if !definitions.is_empty() {
        let others = definitions.len().saturating_sub(MAX_NAMED);
        let others = (others > 0).then(|| count(others, "other"));
        let names = listed(definitions.into_iter().take(MAX_NAMED).chain(others));
        lines.push(format!("CI definitions changed, and will run once you push them: {names}."));
    }
    Ok(lines)
}
