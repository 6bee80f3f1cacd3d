//! One round of bringing a checkout's two git directories into agreement.
//!
//! Each ref is compared with the value that both sides last had. If only the run has moved it,
//! `outward.rs` applies that to the real repository. If only the person has, `inward.rs` carries that
//! into the run. If both have, the run's commits are kept under another name.

use std::collections::{BTreeMap, BTreeSet};

use countersign_consent::{Refusal, Result};

use crate::guard::{Guard, Review};
use crate::kept::release;
use crate::pair::Pair;
use crate::refs::{BRANCHES, Head, Snapshot, TAGS};
use crate::state::Progress;
use crate::transfer::transfer;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    Running,
    /// The run's processes have all ended.
    Ended,
}

pub(crate) struct Round<'a> {
    pub(crate) pair: &'a Pair,
    pub(crate) guard: Guard<'a>,
    pub(crate) progress: &'a mut Progress,
    pub(crate) phase: Phase,
    /// Both are kept up to date as the round changes them.
    pub(crate) inside: Snapshot,
    pub(crate) outside: Snapshot,
    pub(crate) review: Review,
    /// The ids whose objects could not be brought in.
    pub(crate) unreadable: BTreeMap<String, Refusal>,
    pub(crate) result: RoundResult,
}

#[derive(Default)]
pub(crate) struct RoundResult {
    /// Something failed that may work later, as when the person's git holds a lock.
    pub(crate) should_retry: bool,
    /// The private index has new entries, which may be of hidden files.
    pub(crate) changed_private_index: bool,
    /// Why some commits are only in the private directory.
    pub(crate) not_imported: Option<Refusal>,
}

pub(crate) fn sync(
    pair: &Pair,
    guard: Guard,
    progress: &mut Progress,
    phase: Phase,
) -> Result<RoundResult> {
    let (inside, outside) = (Snapshot::read(&pair.private)?, Snapshot::read(&pair.real)?);
    let (review, unreadable, result) = Default::default();
    let mut round =
        Round { pair, guard, progress, phase, inside, outside, review, unreadable, result };
    round.note_agreement();
    round.bring_in()?;
    round.end_carried_merge()?;
    round.apply_refs()?;
    round.follow_head()?;
    round.apply_deletions()?;
    round.keep_loose_commits()?;
    if phase == Phase::Running && round.inside.is_intact {
        round.carry_in()?;
    }
    round.result.not_imported = round.unreadable.into_values().next();
    Ok(round.result)
}

impl Round<'_> {
    /// The names of the refs on either side, and of those that both have deleted.
    pub(crate) fn names(&self) -> BTreeSet<String> {
        let sides = [&self.inside.refs, &self.outside.refs, &self.progress.agreed];
        sides.into_iter().flat_map(|refs| refs.keys().cloned()).collect()
    }

    /// The branches and tags that the run has made, moved or deleted. No other ref leaves a run.
    pub(crate) fn moved_inside(&self) -> Vec<String> {
        let crosses = |name: &String| name.starts_with(BRANCHES) || name.starts_with(TAGS);
        let has_moved = |name: &String| self.inside.id(name) != self.progress.agreed(name);
        self.names().into_iter().filter(crosses).filter(has_moved).collect()
    }

    fn note_agreement(&mut self) {
        for name in self.names() {
            let id = self.inside.id(&name);
            if id == self.outside.id(&name) && id != self.progress.agreed(&name) {
                self.progress.agree_with_person(&name, id);
            }
            if id == self.progress.agreed(&name) && self.inside.is_intact {
                self.progress.notes.remove(&name);
                // Commits that were kept from a branch that has since been deleted stay kept.
                if id.is_some() {
                    release(self.pair, self.progress, &name);
                }
            }
        }
        if self.inside.head == self.outside.head && self.inside.head != self.progress.agreed_head {
            self.progress.agree_with_persons_head(&self.outside.head);
        }
    }

    /// The commits inside that no branch need hold: the stashes, and those of a detached HEAD.
    pub(crate) fn loose_commits(&self) -> BTreeSet<String> {
        let mut loose = &self.inside.stashes | &self.inside.detached;
        if let Head::Detached(id) = &self.inside.head {
            loose.insert(id.clone());
        }
        loose
    }

    /// Copies the run's new objects into the real store, and has the guard examine them.
    fn bring_in(&mut self) -> Result<()> {
        let (moved, loose) = (self.moved_inside(), self.loose_commits());
        let mut ids: BTreeSet<_> = moved.iter().filter_map(|name| self.inside.id(name)).collect();
        ids.extend(loose.iter().map(String::as_str));
        let trusted = self.outside.tips();
        self.unreadable = transfer(self.pair, &ids, &trusted);
        ids.retain(|id| !self.unreadable.contains_key(*id));
        self.review = self.guard.review(self.pair, &ids, &trusted, &mut self.progress.accepted)?;
        Ok(())
    }
}
