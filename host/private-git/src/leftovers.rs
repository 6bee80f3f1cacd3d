//! The commits that a run leaves on no branch: by deleting one, by stashing, or on a detached HEAD.

use countersign_consent::Result;
use countersign_consent::text::quoted;

use crate::git::{is_id, short};
use crate::kept::{Item, Shelf, keep, release};
use crate::refs::{Head, Snapshot, Update, is_reachable, short_name};
use crate::sync::{Phase, Round};

impl Round<'_> {
    /// Deletes the branches and tags that the run both made and deleted.
    pub(crate) fn apply_deletions(&mut self) -> Result<()> {
        let mut deleted = self.moved_inside();
        deleted.retain(|name| self.inside.id(name).is_none() && self.outside.id(name).is_some());
        if deleted.is_empty() || !self.inside.is_intact {
            return Ok(());
        }
        // The first look may have caught `rm -rf .git` halfway.
        let again = Snapshot::read(&self.pair.private)?;
        for name in deleted.iter().filter(|name| again.is_intact && again.id(name).is_none()) {
            let (label, old) = (short_name(name), self.outside.id(name).map(str::to_owned));
            let is_the_runs = !self.progress.persons.contains_key(name)
                && old.as_deref() == self.progress.agreed(name);
            if !is_the_runs || self.outside.is_on(name) || self.outside.is_in_another_worktree(name)
            {
                let note = format!("The run deleted {}. You still have it.", quoted(label));
                self.progress.notes.insert(name.clone(), note);
                continue;
            }
            let id = old.unwrap_or_default();
            let others = self.outside.refs.iter().filter(|(other, _)| *other != name);
            if !is_reachable(&self.pair.real, &id, others.map(|(_, tip)| tip.as_str()))? {
                let what = format!("The run made {} and then deleted it", quoted(label));
                let key = format!("deleted {id}");
                let item = Item { key: &key, label, id: &id, shelf: Shelf::Kept, what };
                keep(self.pair, self.progress, item)?;
            }
            let update = Update::new(name, Some(&id), None);
            update.apply(&self.pair.real)?;
            self.outside.record(&update);
            self.progress.agree(name, None);
        }
        Ok(())
    }

    /// Keeps the stashes and detached commits that nothing in the real repository leads to.
    pub(crate) fn keep_loose_commits(&mut self) -> Result<()> {
        if self.phase == Phase::Ended {
            self.note_unfinished_work();
        }
        let mut wanted = Vec::new();
        for id in self.loose_commits() {
            let is_head = self.inside.head == Head::Detached(id.clone());
            let is_passing = is_head && self.inside.is_rebasing && self.phase == Phase::Running;
            if is_passing || self.unreadable.contains_key(&id) || self.is_held_by_a_ref(&id)? {
                continue;
            }
            let (label, mut what) = if self.inside.stashes.contains(&id) {
                (
                    "stash",
                    "The run left a stash, which `git stash apply` takes by its name".to_owned(),
                )
            } else {
                ("detached", "The run left a commit that is on no branch".to_owned())
            };
            let fault = self.review.fault(&id);
            what.extend(fault.map(|fault| format!(", but {fault}")));
            let shelf = if fault.is_some() { Shelf::Held } else { Shelf::Kept };
            let key = format!("loose {id}");
            keep(self.pair, self.progress, Item { key: &key, label, id: &id, shelf, what })?;
            wanted.push(key);
        }
        let is_dropped = |key: &&String| key.starts_with("loose ") && !wanted.contains(key);
        let dropped: Vec<_> = self.progress.kept.keys().filter(is_dropped).cloned().collect();
        if !dropped.is_empty() && Snapshot::read(&self.pair.private)?.is_intact {
            dropped.iter().for_each(|key| release(self.pair, self.progress, key));
        }
        Ok(())
    }

    /// The state of a rebase or a merge does not leave the run, though its changes to files do.
    fn note_unfinished_work(&mut self) {
        let note = match &self.inside.merging {
            _ if self.inside.is_rebasing => {
                "The run ended in the middle of a rebase. Your branch is as it was before that, and \
                 the working tree is as the rebase left it."
                    .to_owned()
            }
            Some(id) if is_id(id) && self.progress.carried_merge.as_ref() != Some(id) => format!(
                "The run ended before it had committed a merge, cherry-pick or revert of {}. The \
                 changes are in the working tree, but a commit of them will not be a merge.",
                short(id)
            ),
            _ => return,
        };
        self.progress.notes.insert("unfinished".to_owned(), note);
    }

    fn is_held_by_a_ref(&self, id: &str) -> Result<bool> {
        let others = self.progress.kept.iter().filter(|(key, _)| !key.starts_with("loose "));
        let mut tips = self.outside.tips();
        tips.extend(others.map(|(_, kept)| kept.id.as_str()));
        Ok(tips.contains(id) || is_reachable(&self.pair.real, id, tips)?)
    }
}
