//! Filling in the fact `branch` for a plugin, which cannot read a repository itself.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use countersign_components::extra::{self, BranchQuery, EffectExtra, WhichBranches};
use countersign_components::wit;
use countersign_consent::facts::UNKNOWN;
use countersign_disk::git::Branches;
use countersign_disk::paths::{self, PathContext};
use serde_json::json;

/// Whether the host sees the same files at a path as the agent in a run does.
type IsShared = Arc<dyn Fn(&str) -> bool + Send + Sync>;

const ENTRY: &str = "branches";

/// Answers the `branches` entries of one call, each of them once.
#[derive(Default)]
pub(crate) struct BranchFinder {
    /// Set in a run. The branch of a repository that is not shared is not known.
    pub(crate) is_shared: Option<IsShared>,
    answers: HashMap<BranchQuery, BTreeSet<String>>,
}

impl BranchFinder {
    /// Repeats each effect that has a `branches` entry for each of those branches. One that changes no
    /// branch, such as a commit on a detached HEAD, stays without the fact. An error finishes the
    /// sentence "the plugin failed:".
    pub(crate) fn fill_in(
        &mut self,
        effects: Vec<wit::Effect>,
        context: &PathContext,
    ) -> Result<Vec<wit::Effect>, String> {
        let mut filled = Vec::with_capacity(effects.len());
        for mut effect in effects {
            if effect.extra.iter().all(|(name, _)| name != ENTRY) {
                filled.push(effect);
                continue;
            }
            let EffectExtra { branches, mut facts, .. } = extra::parse(&effect.extra)?;
            let names = branches.map_or_else(BTreeSet::new, |query| self.names(query, context));
            effect.extra.retain(|(name, _)| name != ENTRY);
            for branch in &names {
                facts.insert("branch", branch);
                let mut effect = effect.clone();
                effect.extra.retain(|(name, _)| name != "facts");
                effect.extra.push(("facts".to_owned(), json!(facts).to_string()));
                filled.push(effect);
            }
            filled.extend(names.is_empty().then_some(effect));
        }
        Ok(filled)
    }

    fn names(&mut self, query: BranchQuery, context: &PathContext) -> BTreeSet<String> {
        let is_visible =
            |path: &str| self.is_shared.as_ref().is_none_or(|is_shared| is_shared(path));
        let find = |query: &BranchQuery| {
            let typed = paths::absolute(&query.folder, None, None)?;
            let real = paths::real(&*context.files, &typed).ok()?.real;
            (is_visible(&typed) && is_visible(&real))
                .then(|| ask_git(query, &real, context).ok())?
        };
        let answer = self.answers.entry(query);
        answer
            .or_insert_with_key(|query| find(query).unwrap_or([UNKNOWN.to_owned()].into()))
            .clone()
    }
}

fn ask_git(
    query: &BranchQuery,
    folder: &str,
    context: &PathContext,
) -> countersign_consent::Result<BTreeSet<String>> {
    let branches =
        Branches::after(folder, query.checkouts.as_deref().unwrap_or_default(), context)?;
    match query.which {
        WhichBranches::Current => Ok(branches.current()),
        WhichBranches::All => branches.all(),
        WhichBranches::Pushed => branches.pushed(query.remote.as_deref(), query.source.as_deref()),
    }
}
