//! Telling a move from a deletion. Plugins describe a move as a delete and a write.

use countersign_consent::effect::{Category, DescribedEffect, Effect, is_move};
use countersign_disk::paths;

/// Whether what this effect deletes is still somewhere else once the whole call has run.
pub(crate) fn is_moved(call: &[DescribedEffect], described: &DescribedEffect) -> bool {
    described.effect.category == Category::Delete
        && !described.not_moved
        && is_move(call.iter().map(|it| &it.effect))
        && !deletes_an_arrival(call)
}

/// The call's writes, any of which may be where something is moved to.
pub(crate) fn arrivals(call: &[DescribedEffect]) -> impl Iterator<Item = &Effect> {
    let effects = call.iter().map(|it| &it.effect);
    effects.filter(|it| matches!(it.category, Category::Create | Category::Update))
}

/// Whether the call also deletes a place that it moves something to. In `mv a b && rm b`, `b` does not
/// exist yet when the call is judged, so the files that are lost must be counted at `a`.
fn deletes_an_arrival(call: &[DescribedEffect]) -> bool {
    call.iter().filter(|it| it.not_moved).filter_map(|it| it.effect.path()).any(|deleted| {
        let overlaps = |path| paths::is_within(path, deleted) || paths::is_within(deleted, path);
        arrivals(call).filter_map(Effect::path).any(overlaps)
    })
}
