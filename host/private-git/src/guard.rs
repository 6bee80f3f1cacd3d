//! Which of the agent's commits may be applied to the person's branches.
//!
//! Mounts keep the agent from a file in the working tree, but with plumbing it can commit anything at
//! that path, and the person's next checkout would write it. So each new commit is examined here.

use std::collections::{BTreeSet, HashMap, HashSet};

use countersign_consent::Result;
use countersign_consent::text::quoted;

use crate::changes::{self, Change, EXECUTABLE, GITLINK, LINK};
use crate::files::Content;
use crate::git::short;
use crate::history::record_invented;
use crate::pair::Pair;
use crate::refs::Snapshot;
use crate::rules::{Access, Covers, Rules};
use crate::transfer::transfer;

#[derive(Clone, Copy)]
pub(crate) struct Guard<'a> {
    pub(crate) rules: &'a dyn Rules,
    pub(crate) covers: &'a Covers,
    /// Every checkout of the project, among which a submodule's is looked up.
    pub(crate) pairs: &'a [Pair],
}

/// The verdicts on some ids, and on the new commits behind them.
#[derive(Default)]
pub(crate) struct Review {
    /// The commit that each id names, once any tags are peeled off.
    commits: HashMap<String, String>,
    first_parents: HashMap<String, String>,
    /// For each commit that is held back, what is wrong with it or with an ancestor.
    faults: HashMap<String, String>,
}

impl Review {
    /// Why this id may not be applied.
    pub(crate) fn fault(&self, id: &str) -> Option<&str> {
        match self.commits.get(id) {
            Some(commit) => self.faults.get(commit).map(String::as_str),
            None => Some("it does not name a commit"),
        }
    }

    /// The newest commit before the first that is held back, going by first parents.
    pub(crate) fn last_sound(&self, id: &str) -> Option<&str> {
        let mut commit = self.commits.get(id)?;
        while self.faults.contains_key(commit) {
            commit = self.first_parents.get(commit)?;
        }
        Some(commit)
    }
}

impl Guard<'_> {
    /// Examines the commits that `ids` have and `trusted` lack, all of which are in the real store.
    /// `accepted` gains each version of a protected file that passes.
    pub(crate) fn review(
        &self,
        pair: &Pair,
        ids: &BTreeSet<&str>,
        trusted: &BTreeSet<&str>,
        accepted: &mut BTreeSet<String>,
    ) -> Result<Review> {
        let mut review = Review::default();
        if ids.is_empty() {
            return Ok(review);
        }
        let peel = ["cat-file", "--batch-check=%(objecttype) %(objectname)"];
        let peeled = pair.real.lines(&peel, ids.iter().map(|id| format!("{id}^{{}}")))?;
        for (id, line) in ids.iter().zip(&peeled) {
            review.commits.extend(line.strip_prefix("commit ").map(|c| (id.to_string(), c.into())));
        }
        let range =
            review.commits.values().cloned().chain(trusted.iter().map(|id| format!("^{id}")));
        let walk = ["rev-list", "--parents", "--topo-order", "--reverse", "--stdin"];
        let walked = pair.real.lines(&walk, range)?;
        let walked: Vec<Vec<&str>> = walked.iter().map(|line| line.split(' ').collect()).collect();

        let mut comparisons = Vec::new();
        for (commit, parents) in walked.iter().filter_map(|line| line.split_first()) {
            comparisons.extend(parents.iter().map(|parent| (*commit, Some(*parent))));
            comparisons.extend(parents.is_empty().then_some((*commit, None)));
        }
        let mut lists = changes::of_commits(&pair.real, &comparisons)?.into_iter();
        let mut examiner =
            Examiner { guard: self, pair, accepted, access: HashMap::new(), invented: Vec::new() };
        for (commit, parents) in walked.iter().filter_map(|line| line.split_first()) {
            let changes: Vec<_> = lists.by_ref().take(parents.len().max(1)).collect();
            let own = examiner.fault_in(commit, parents, &changes)?;
            let inherited = parents.iter().find_map(|parent| review.faults.get(*parent).cloned());
            review.faults.extend(inherited.or(own).map(|fault| (commit.to_string(), fault)));
            review
                .first_parents
                .extend(parents.first().map(|p| (commit.to_string(), p.to_string())));
        }
        record_invented(&pair.private_folder, &examiner.invented)?;
        Ok(review)
    }

    /// Brings in one id from the private directory, and says why it may not be applied.
    pub(crate) fn fault_of(
        &self,
        pair: &Pair,
        id: &str,
        accepted: &mut BTreeSet<String>,
    ) -> Result<Option<String>> {
        let real = Snapshot::read(&pair.real)?;
        let (ids, trusted) = (BTreeSet::from([id]), real.tips());
        if let Some(refusal) = transfer(pair, &ids, &trusted).remove(id) {
            return Ok(Some(refusal.detail));
        }
        Ok(self.review(pair, &ids, &trusted, accepted)?.fault(id).map(str::to_owned))
    }
}

struct Examiner<'a> {
    guard: &'a Guard<'a>,
    pair: &'a Pair,
    accepted: &'a mut BTreeSet<String>,
    /// Policy's answers so far.
    access: HashMap<String, Access>,
    /// The commits that put content of the agent's own at a hidden path.
    invented: Vec<String>,
}

impl Examiner<'_> {
    /// `changes` has a list for each parent, or one list for a commit with none.
    fn fault_in(
        &mut self,
        commit: &str,
        parents: &[&str],
        changes: &[Vec<Change>],
    ) -> Result<Option<String>> {
        let mut first = None;
        for (side, list) in changes.iter().enumerate() {
            let mut merged_in = None;
            for change in list {
                let Some(fault) = self.fault_in_change(change)? else { continue };
                if merged_in.is_none() {
                    merged_in = Some(self.merged_in(parents, changes, side)?);
                }
                if merged_in.as_ref().is_some_and(|paths| paths.contains(&change.path)) {
                    continue;
                }
                if self.access_to(change) == Access::Hidden && !change.new.is_absent() {
                    self.invented.push(commit.to_owned());
                }
                first.get_or_insert_with(|| {
                    format!("commit {} {fault} {}", short(commit), quoted(&change.name()))
                });
            }
        }
        Ok(first)
    }

    /// The paths at which a merge differs from one parent only because it takes another parent's
    /// change. Matching the other parent is not enough, since any old commit can be named as a parent.
    fn merged_in(
        &self,
        parents: &[&str],
        changes: &[Vec<Change>],
        side: usize,
    ) -> Result<HashSet<Vec<u8>>> {
        let mut merged = HashSet::new();
        for (other, parent) in parents.iter().enumerate().filter(|(other, _)| *other != side) {
            // Git exits with 1 if the two have no ancestor in common.
            let find_bases = r#"git merge-base --all "$1" "$2" || [ $? = 1 ]"#;
            let bases = self.pair.real.script(find_bases, &[parents[side], parent], &[])?;
            let bases = String::from_utf8_lossy(&bases);
            let mut bases = bases.lines();
            let changed_since = |base: &str| -> Result<HashSet<Vec<u8>>> {
                let changes = changes::between(&self.pair.real, base, parent)?;
                Ok(changes.into_iter().map(|change| change.path).collect())
            };
            let mut changed = changed_since(self.pair.tree(bases.next()))?;
            for base in bases {
                changed = &changed & &changed_since(base)?;
            }
            for differing in &changes[other] {
                changed.remove(&differing.path);
            }
            merged.extend(changed);
        }
        Ok(merged)
    }

    /// What is wrong with a change, in words that its path follows.
    fn fault_in_change(&mut self, change: &Change) -> Result<Option<&'static str>> {
        let path = change.absolute(&self.pair.checkout.work_tree);
        match self.access_to(change) {
            Access::Hidden => return Ok(Some("touches the hidden file")),
            Access::ReadOnly if !self.is_the_persons_version(change, &path)? => {
                return Ok(Some("has an unsigned change to the protected file"));
            }
            Access::ReadOnly => return Ok(None),
            Access::Open | Access::Ci => {}
        }
        if change.new.is_absent() {
            return Ok(None);
        }
        let moves_submodule = change.old.mode == GITLINK && change.new.mode == GITLINK;
        if (!moves_submodule && self.guard.covers.has_any_beneath(&path))
            || (change.new.mode == LINK && self.guard.rules.is_parent_of_protected(&path))
        {
            return Ok(Some("replaces the folder above a hidden or protected file,"));
        }
        if change.new.mode != GITLINK {
            return Ok(None);
        }
        if change.old.mode != GITLINK {
            return Ok(Some("adds the submodule"));
        }
        // `git submodule update` would check that commit out, though no branch holds it.
        let submodule = self.guard.pairs.iter().find(|pair| pair.checkout.work_tree == path);
        let Some(submodule) = submodule else { return Ok(None) };
        let fault = self.guard.fault_of(submodule, &change.new.id, &mut BTreeSet::new())?;
        Ok(fault.map(|_| "names a missing or held-back commit for the submodule"))
    }

    fn access_to(&mut self, change: &Change) -> Access {
        let path = change.absolute(&self.pair.checkout.work_tree);
        if self.guard.covers.hides(&path) {
            return Access::Hidden;
        }
        *self.access.entry(path).or_insert_with_key(|path| self.guard.rules.access(path))
    }

    /// Whether a protected file is committed just as the person has it in the working tree.
    fn is_the_persons_version(&mut self, change: &Change, path: &str) -> Result<bool> {
        let version = format!("{} {} {}", change.new.mode, change.new.id, change.name());
        if self.accepted.contains(&version) {
            return Ok(true);
        }
        let content = Content::at(&self.pair.checkout.work_tree, &change.path);
        if change.new.is_absent() {
            return Ok(content == Content::Missing);
        }
        // A file that the agent has just made is in the working tree for a moment, but is not covered.
        if !self.guard.covers.keeps_read_only(path) {
            return Ok(false);
        }
        let has_its_mode = match (&content, change.new.mode.as_str()) {
            (Content::Link(_), mode) => mode == LINK,
            (_, LINK | GITLINK) => false,
            (Content::File { is_executable: false, .. }, EXECUTABLE) => {
                change.old.mode == EXECUTABLE
            }
            _ => true,
        };
        let blob = self.pair.checkout.blobs(&[&change.new.id])?.pop().flatten();
        let is_same = has_its_mode && blob.is_some_and(|blob| content.is_stored_as(&blob));
        self.accepted.extend(is_same.then_some(version));
        Ok(is_same)
    }
}
