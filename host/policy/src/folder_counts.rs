//! Counting a write to a whole folder as one effect for each file in it.
//!
//! Otherwise `rm -r` would delete any number of files for the price of one, and a limit on a place or a
//! pattern could be avoided by deleting the folder above it.

use std::collections::BTreeSet;
use std::path::Path;

use countersign_consent::effect::{
    Category, DescribedEffect, Effect, Extent, GitOperation, Resource,
};
use countersign_consent::limit::{Charge, Limit};
use countersign_disk::git::Repository;
use countersign_disk::paths::{self, Kind, Node};

use crate::evaluator::EffectEvaluator;
use crate::moves::{arrivals, is_moved};
use crate::repositories;
use crate::ruling::Ruling;

/// The most entries that are looked at for one effect.
const MAX_ENTRIES: usize = 200_000;

/// Raises the charges of a write to a subtree from one to the number of files that it reaches.
pub(crate) fn count_contents(
    evaluator: &EffectEvaluator,
    call: &[DescribedEffect],
    described: &DescribedEffect,
    ruling: &mut Ruling,
) {
    let effect = &described.effect;
    let is_write = effect.category.is_on_data() && effect.category != Category::Read;
    let is_limited = || evaluator.rule_sets().any(|(rules, _)| rules.has_limit(effect.category));
    if !is_write || effect.extent != Extent::Subtree || ruling.refusal.is_some() || !is_limited() {
        return;
    }
    let Some(top) = effect.path() else {
        // The host cannot see how much a service holds beneath an item.
        return ruling.limits.iter_mut().for_each(|charge| charge.is_partial = true);
    };
    let mut counter = Counter::new(evaluator, effect, top);
    let is_complete = match &described.git {
        Some(operation) => counter.count_listed_by_git(operation),
        None if effect.category == Category::Create => {
            sources(call, top).into_iter().try_for_each(|source| counter.count_folder(source))
        }
        None => counter.count_folder(top),
    };
    if is_complete.is_none() {
        counter.mark_as_partial();
    }
    for charge in counter.charges {
        if !stays_under(&charge.limit, evaluator, call, described) {
            ruling.charge_at_least(charge);
        }
    }
}

/// Whether a folder is only moved to where this limit would count its deletion too. That is a rename,
/// which counts once. A move to anywhere else takes every file out of the limit's reach.
fn stays_under(
    limit: &Limit,
    evaluator: &EffectEvaluator,
    call: &[DescribedEffect],
    described: &DescribedEffect,
) -> bool {
    let is_limited = |arrival: &Effect| {
        let deletion = Effect { category: Category::Delete, typed: None, ..arrival.clone() };
        evaluator.by_rules(&deletion, false).0.limits.iter().any(|charge| charge.limit == *limit)
    };
    is_moved(call, described) && arrivals(call).all(is_limited)
}

/// The folders that the call may be copying to `top`. Effects do not pair a source with its destination,
/// so this takes the folders that are read whole, and prefers those with the same name as `top`.
fn sources<'a>(call: &'a [DescribedEffect], top: &str) -> Vec<&'a str> {
    let is_copied = |it: &&DescribedEffect| {
        let moves_it = |other: &DescribedEffect| {
            other.effect.resource == it.effect.resource && is_moved(call, other)
        };
        (it.effect.category, it.effect.extent) == (Category::Read, Extent::Subtree)
            && it.git.is_none()
            && it.shows.is_none()
            && !call.iter().any(moves_it)
    };
    let mut all: Vec<_> = call.iter().filter(is_copied).filter_map(|it| it.effect.path()).collect();
    let has_its_name = |source: &&str| Path::new(source).file_name() == Path::new(top).file_name();
    if all.iter().any(has_its_name) {
        all.retain(has_its_name);
    }
    all
}

struct Counter<'a> {
    evaluator: &'a EffectEvaluator,
    effect: &'a Effect,
    top: &'a str,
    /// The places beneath `top` that rules name, folded.
    named: BTreeSet<String>,
    /// Names that the rules' patterns match, if any rule goes by a pattern.
    patterns: Option<BTreeSet<&'a str>>,
    entries_left: usize,
    charges: Vec<Charge>,
}

impl<'a> Counter<'a> {
    fn new(evaluator: &'a EffectEvaluator, effect: &'a Effect, top: &'a str) -> Self {
        let named = evaluator.exceptions_beneath(top).iter().map(|it| paths::fold(it)).collect();
        let patterns = evaluator.matching_names(effect.category);
        let (entries_left, charges) = (MAX_ENTRIES, Vec::new());
        Self { evaluator, effect, top, named, patterns, entries_left, charges }
    }

    /// Counts the files in `source` as if they were in the effect's own folder. Links count as files and
    /// are not followed. Returns `None` if a folder cannot be read, or there are too many entries.
    fn count_folder(&mut self, source: &str) -> Option<()> {
        let files = &self.evaluator.request.paths.files;
        if files.node(Path::new(source)).ok()? != Node::Plain(Kind::Folder) {
            return Some(());
        }
        let mut waiting = vec![(source.to_owned(), self.top.to_owned())];
        while let Some((source, folder)) = waiting.pop() {
            let entries = files.entries(Path::new(&source)).ok()?;
            // Cedar is slow, so the files that no rule can tell apart share one answer.
            let mut shared = None;
            for (name, node) in entries {
                self.entries_left = self.entries_left.checked_sub(1)?;
                let name = name.to_string_lossy();
                let path = paths::join(&folder, &name);
                if node == Node::Plain(Kind::Folder) {
                    waiting.push((paths::join(&source, &name), path));
                } else if self.patterns.is_some() || self.named.contains(&paths::fold(&path)) {
                    self.add(&self.limits_on(&path, Extent::Itself));
                } else {
                    let limits =
                        shared.get_or_insert_with(|| self.limits_on(&path, Extent::Itself));
                    self.add(limits);
                }
            }
        }
        Some(())
    }

    /// A checkout and a clean change the files that git lists. Its other writes change only its store.
    fn count_listed_by_git(&mut self, operation: &GitOperation) -> Option<()> {
        let changes_files = self.effect.category == Category::Delete
            || matches!(operation, GitOperation::Checkout(_));
        if !changes_files {
            return Some(());
        }
        let work_tree = repositories::work_tree(self.top);
        let Some(repository) = Repository::open(work_tree, &self.evaluator.request.paths).ok()?
        else {
            return self.count_folder(self.top);
        };
        for file in repository.files(operation).ok()? {
            self.entries_left = self.entries_left.checked_sub(1)?;
            self.add(&self.limits_on(&paths::join(work_tree, &file), Extent::Itself));
        }
        Some(())
    }

    /// Marks every limit that something unseen in the folder could match.
    fn mark_as_partial(&mut self) {
        let named = self.evaluator.exceptions_beneath(self.top);
        for place in named.iter().map(String::as_str).chain([self.top]) {
            let by_pattern = self.patterns.iter().flatten();
            let examples = by_pattern.map(|name| paths::join(place, name.trim_matches('/')));
            for path in examples.chain([place.to_owned()]) {
                for charge in self.limits_on(&path, Extent::Subtree) {
                    if self.charges.iter().all(|known| known.limit != charge.limit) {
                        self.charges.push(charge);
                    }
                }
            }
        }
        self.charges.iter_mut().for_each(|charge| charge.is_partial = true);
    }

    fn limits_on(&self, path: &str, extent: Extent) -> Vec<Charge> {
        let resource = Some(Resource::Path(path.to_owned()));
        let below_typed =
            |typed: &String| Some(paths::join(typed, paths::relative(path, self.top)?));
        let typed = self.effect.typed.as_ref().and_then(below_typed);
        let inner = Effect { resource, extent, typed, ..self.effect.clone() };
        self.evaluator.by_rules(&inner, false).0.limits
    }

    fn add(&mut self, charges: &[Charge]) {
        for charge in charges {
            match self.charges.iter_mut().find(|known| known.limit == charge.limit) {
                Some(known) => known.count += 1,
                None => self.charges.push(charge.clone()),
            }
        }
    }
}
