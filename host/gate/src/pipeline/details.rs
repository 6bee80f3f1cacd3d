//! What the log keeps of a call besides its effects, for `policy diff --audit`.

use std::path::Path;

use countersign_consent::effect::{Category, DescribedEffect, Extent};
use countersign_disk::paths::{Kind, Node};
use countersign_ledger::audit::{CallDetails, EffectDetails};
use countersign_policy::{Ruling, Safeguard};

use super::describe::Described;

/// `rulings` is empty for a call that policy has not yet judged.
pub(crate) fn details_of<S>(described: &Described<S>, rulings: &[Ruling]) -> CallDetails {
    let analysis = described.analysis();
    let is_folder = |path: &str| {
        matches!(analysis.paths.files.node(Path::new(path)), Ok(Node::Plain(Kind::Folder)))
    };
    let details = |(index, it): (usize, &DescribedEffect)| {
        let effect = &it.effect;
        let is_for_good = effect.path().is_some()
            && rulings.get(index).is_some_and(|ruling| ruling.meets(Safeguard::Permanent));
        let is_delete = effect.category == Category::Delete;
        // These ask each time under any policy, and a replay could not work that out from the effect.
        let is_marked = effect.each_time.is_some()
            || described.call().continuation.is_some()
            || (is_for_good && !is_delete);
        EffectDetails {
            each_time: is_marked && effect.category.is_eligible(),
            permanent: is_for_good && is_delete,
            folder: effect.extent == Extent::Itself && effect.path().is_some_and(is_folder),
            by_git: it.git.is_some(),
            shows: it.shows,
            typed: effect.typed.clone(),
            commands: it.commands.clone(),
        }
    };
    let mut effects: Vec<_> = analysis.effects.iter().enumerate().map(details).collect();
    // Trailing entries that say nothing are left out, to keep the log small.
    while effects.pop_if(|last| *last == EffectDetails::default()).is_some() {}
    CallDetails { confined: described.is_confined(), effects }
}
