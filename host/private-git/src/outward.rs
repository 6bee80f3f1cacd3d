//! Applying the run's branches, tags and HEAD to the real repository, never over the person's own.

use std::fs;
use std::path::Path;

use countersign_consent::Result;
use countersign_consent::text::quoted;

use crate::git::short;
use crate::index::{IndexMove, Merge, start_index};
use crate::kept::{Item, Shelf, keep, release};
use crate::refs::{
    BRANCHES, Head, MERGE_FILES, TAGS, Update, apply_each, is_reachable, set_head, short_name,
};
use crate::sync::Round;

impl Round<'_> {
    pub(crate) fn apply_refs(&mut self) -> Result<()> {
        let mut updates = Vec::new();
        for name in self.moved_inside() {
            let Some(id) = self.inside.id(&name).map(str::to_owned) else { continue };
            if self.unreadable.contains_key(&id) {
                continue;
            }
            let old = self.progress.agreed(&name).map(str::to_owned);
            if let Some(fault) = self.review.fault(&id).map(str::to_owned) {
                self.keep_ref(&name, Shelf::Held, &fault)?;
                let sound = self.sound_part(&name, &id)?;
                updates.extend(sound.map(|id| Update::new(&name, old.as_deref(), Some(&id))));
            } else if let Some(obstacle) = self.obstacle(&name, &id)? {
                self.keep_ref(&name, Shelf::Kept, obstacle)?;
            } else {
                updates.push(Update::new(&name, old.as_deref(), Some(&id)));
            }
        }
        let (current, others): (Vec<_>, Vec<_>) =
            updates.into_iter().partition(|update| self.outside.is_on(&update.name));
        for (update, result) in others.iter().zip(apply_each(&self.pair.real, &others)) {
            self.record(update, result)?;
        }
        for update in &current {
            let real = &self.pair.real;
            let result = self.move_real_head(update.new.as_deref(), || update.apply(real));
            self.record(update, result)?;
        }
        Ok(())
    }

    /// The commit that a branch can advance to, short of the first that is held back.
    fn sound_part(&self, name: &str, id: &str) -> Result<Option<String>> {
        let old = self.progress.agreed(name);
        let Some(sound) = self.review.last_sound(id) else { return Ok(None) };
        if !name.starts_with(BRANCHES)
            || old == Some(sound)
            || self.obstacle(name, sound)?.is_some()
        {
            return Ok(None);
        }
        let advances = old.map_or(Ok(true), |old| is_reachable(&self.pair.real, old, [sound]))?;
        Ok(advances.then(|| sound.to_owned()))
    }

    /// Why a ref cannot be given a value that has passed the guard.
    fn obstacle(&self, name: &str, id: &str) -> Result<Option<&'static str>> {
        let short = short_name(name);
        if short == "HEAD" || short.starts_with('-') || short.starts_with("refs/") {
            return Ok(Some("git could take its name for something else"));
        }
        if self.outside.id(name) != self.progress.agreed(name) {
            return Ok(Some("you changed it during the run"));
        }
        if self.outside.is_in_another_worktree(name) {
            return Ok(Some("another worktree has it checked out"));
        }
        if self.outside.is_on(name) && self.is_person_busy() {
            return Ok(Some("you have a merge or a rebase in progress"));
        }
        // A repository that the agent has started afresh cannot rewrite even the run's earlier commits.
        let fixed =
            if self.inside.is_intact { &self.progress.persons } else { &self.progress.agreed };
        let Some(persons) = fixed.get(name) else { return Ok(None) };
        if name.starts_with(TAGS) {
            return Ok(Some("the run did not make that tag"));
        }
        let only_adds = is_reachable(&self.pair.real, persons, [id])?;
        Ok((!only_adds).then_some("that would drop or rewrite commits that the run did not make"))
    }

    pub(crate) fn is_person_busy(&self) -> bool {
        self.outside.is_rebasing || (self.outside.merging.is_some() && !self.is_merge_ended())
    }

    /// Whether the run has finished or aborted the merge that the person still has in progress.
    fn is_merge_ended(&self) -> bool {
        let carried = &self.progress.carried_merge;
        let is_over_inside = self.inside.is_intact && self.inside.merging != *carried;
        carried.is_some() && self.outside.merging == *carried && is_over_inside
    }

    /// Ends the person's merge if the run has aborted it. A commit ends it when that is applied.
    pub(crate) fn end_carried_merge(&mut self) -> Result<()> {
        let commit = self.outside.head_commit().map(str::to_owned);
        if self.is_merge_ended() && self.inside.head_commit() == commit.as_deref() {
            self.move_real_head(commit.as_deref(), || Ok(()))?;
        }
        Ok(())
    }

    /// Takes the real index to the commit `to`, while `step` moves HEAD or its branch there.
    fn move_real_head(
        &mut self,
        to: Option<&str>,
        step: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let pair = self.pair;
        let merge = if self.is_merge_ended() { Merge::Ended } else { Merge::Unchanged };
        let commits = (self.outside.head_commit(), to);
        let plan = IndexMove::plan(pair, &pair.real, self.progress, commits, merge)?;
        if plan.replaces_staged {
            self.keep_staged()?;
        }
        plan.apply(pair, &pair.real, step)?;
        if merge == Merge::Ended {
            for name in MERGE_FILES.into_iter().chain(["AUTO_MERGE"]) {
                fs::remove_file(Path::new(&pair.checkout.directory).join(name)).unwrap_or_default();
            }
            (self.outside.merging, self.progress.carried_merge) = (None, None);
        }
        Ok(())
    }

    /// Keeps, as a commit, what the person had staged when the run started.
    fn keep_staged(&mut self) -> Result<()> {
        if self.progress.kept.contains_key("staged") {
            return Ok(());
        }
        let tree = start_index(self.pair).text(&["write-tree"])?;
        let mut command = vec!["commit-tree", "--no-gpg-sign", "-m", "Staged before a run", &tree];
        command.extend(self.progress.start_commit.iter().flat_map(|parent| ["-p", parent]));
        let id = self.pair.real.text(&command)?;
        let what = "The run committed over a version of a file that you had staged".to_owned();
        let item = Item { key: "staged", label: "staged", id: &id, shelf: Shelf::Kept, what };
        keep(self.pair, self.progress, item)
    }

    fn record(&mut self, update: &Update, result: Result<()>) -> Result<()> {
        let is_whole = self.inside.id(&update.name) == update.new.as_deref();
        if let Err(refusal) = result {
            self.result.should_retry = true;
            if is_whole {
                self.keep_ref(&update.name, Shelf::Kept, &refusal.detail)?;
            }
            return Ok(());
        }
        self.outside.record(update);
        self.progress.agree(&update.name, update.new.as_deref());
        if is_whole {
            release(self.pair, self.progress, &update.name);
        }
        Ok(())
    }

    fn keep_ref(&mut self, name: &str, shelf: Shelf, why: &str) -> Result<()> {
        let Some(id) = self.inside.id(name) else { return Ok(()) };
        let label = short_name(name);
        let what = format!("The run's {} was not applied, because {why}", quoted(label));
        keep(self.pair, self.progress, Item { key: name, label, id, shelf, what })
    }

    pub(crate) fn follow_head(&mut self) -> Result<()> {
        let head = self.inside.head.clone();
        let only_the_run_moved =
            head != self.progress.agreed_head && self.outside.head == self.progress.agreed_head;
        // A rebase detaches HEAD only for its own duration.
        let is_settled =
            self.inside.is_intact && !self.inside.is_rebasing && !self.is_person_busy();
        if !only_the_run_moved || !is_settled || !self.can_check_out(&head) {
            return Ok(());
        }
        let to = self.outside.commit_of(&head).map(str::to_owned);
        self.keep_persons_detached_commit(to.as_deref())?;
        let real = &self.pair.real;
        self.move_real_head(to.as_deref(), || set_head(real, &head))?;
        self.progress.persons.remove("HEAD");
        self.progress.agreed_head = head.clone();
        self.outside.move_head(head);
        Ok(())
    }

    fn can_check_out(&self, head: &Head) -> bool {
        match head {
            Head::Detached(id) => self.review.fault(id).is_none(),
            Head::Branch(name) => {
                let is_only_inside =
                    self.inside.id(name).is_some() && self.outside.id(name).is_none();
                name.starts_with(BRANCHES)
                    && !is_only_inside
                    && self.outside.id(name) == self.progress.agreed(name)
                    && !self.outside.symbolic.contains_key(name)
                    && !self.outside.is_in_another_worktree(name)
            }
        }
    }

    fn keep_persons_detached_commit(&mut self, next: Option<&str>) -> Result<()> {
        let Some(id) = self.progress.persons.get("HEAD").cloned() else { return Ok(()) };
        let tips = self.outside.refs.values().map(String::as_str).chain(next);
        if is_reachable(&self.pair.real, &id, tips)? {
            return Ok(());
        }
        let what = format!("The run moved HEAD away from your commit {}", short(&id));
        let key = format!("left {id}");
        let item = Item { key: &key, label: "detached", id: &id, shelf: Shelf::Kept, what };
        keep(self.pair, self.progress, item)
    }
}
