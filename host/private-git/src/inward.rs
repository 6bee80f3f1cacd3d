//! Carrying into a run what the person commits, fetches or checks out while it goes on.

use std::collections::BTreeSet;

use countersign_consent::Result;
use countersign_consent::text::quoted;

use crate::changes;
use crate::index::{IndexMove, Merge};
use crate::refs::{REMOTES, Update, apply_each, set_head, short_name};
use crate::rules::Access;
use crate::sync::Round;

impl Round<'_> {
    pub(crate) fn carry_in(&mut self) -> Result<()> {
        let mut updates = Vec::new();
        for name in self.names() {
            let (agreed, id) = (self.progress.agreed(&name), self.outside.id(&name));
            // The agent's own fetches never leave the run, so the person's simply replace them.
            let can_move = self.inside.id(&name) == agreed || name.starts_with(REMOTES);
            if id != agreed && can_move && !self.inside.is_in_another_worktree(&name) {
                updates.push(Update::new(&name, self.inside.id(&name), id));
            }
        }
        if self.shows_hidden_file(updates.iter().filter_map(|update| update.new.as_deref()))? {
            updates = self.without_hidden_files(updates)?;
        }
        let (current, others): (Vec<_>, Vec<_>) =
            updates.into_iter().partition(|update| self.inside.is_on(&update.name));
        for (update, result) in others.iter().zip(apply_each(&self.pair.private, &others)) {
            if result.is_ok() {
                self.record_inside(update);
            } else {
                self.result.should_retry = true;
            }
        }
        if self.inside.is_rebasing || self.inside.merging.is_some() || self.outside.is_rebasing {
            return Ok(());
        }
        let private = &self.pair.private;
        for update in current.iter().filter(|update| update.new.is_some()) {
            self.move_private_head(update.new.as_deref(), || update.apply(private))?;
            self.record_inside(update);
        }
        self.follow_persons_head()
    }

    fn follow_persons_head(&mut self) -> Result<()> {
        let head = self.outside.head.clone();
        let to = self.outside.head_commit().map(str::to_owned);
        let only_the_person_moved =
            head != self.progress.agreed_head && self.inside.head == self.progress.agreed_head;
        if !only_the_person_moved
            || self.inside.commit_of(&head) != to.as_deref()
            || self.shows_hidden_file(to.as_deref())?
        {
            return Ok(());
        }
        let private = &self.pair.private;
        self.move_private_head(to.as_deref(), || set_head(private, &head))?;
        self.progress.agree_with_persons_head(&head);
        self.inside.move_head(head);
        Ok(())
    }

    fn move_private_head(
        &mut self,
        to: Option<&str>,
        step: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let (pair, commits) = (self.pair, (self.inside.head_commit(), to));
        let plan = IndexMove::plan(pair, &pair.private, self.progress, commits, Merge::Unchanged)?;
        self.result.changed_private_index = true;
        plan.apply(pair, &pair.private, step)
    }

    fn record_inside(&mut self, update: &Update) {
        self.inside.record(update);
        self.progress.agree_with_person(&update.name, update.new.as_deref());
    }

    fn without_hidden_files(&mut self, updates: Vec<Update>) -> Result<Vec<Update>> {
        let mut harmless = Vec::new();
        for update in updates {
            if !self.shows_hidden_file(update.new.as_deref())? {
                harmless.push(update);
                continue;
            }
            let note = format!(
                "Your new commits on {} hold a hidden file, so the run's copy of that branch was left \
                 as it was. The run could still have read their objects.",
                quoted(short_name(&update.name))
            );
            self.progress.notes.insert(format!("inward {}", update.name), note);
        }
        Ok(harmless)
    }

    /// Whether the commits that these ids would bring into the run put content at a hidden path.
    fn shows_hidden_file<'a>(&self, ids: impl IntoIterator<Item = &'a str>) -> Result<bool> {
        let mut range: Vec<_> = ids.into_iter().map(str::to_owned).collect();
        if range.is_empty() {
            return Ok(false);
        }
        let known = self.progress.agreed.values().chain(&self.progress.start_commit);
        range.extend(known.map(|id| format!("^{id}")));
        let walk = ["rev-list", "--no-merges", "--ignore-missing", "--stdin"];
        let commits = self.pair.real.lines(&walk, range)?;
        let commits: Vec<_> = commits.iter().map(|commit| (commit.as_str(), None)).collect();
        let changes = changes::of_commits(&self.pair.real, &commits)?.concat();
        let written = changes.iter().filter(|change| !change.new.is_absent());
        let paths: BTreeSet<_> =
            written.map(|change| change.absolute(&self.pair.checkout.work_tree)).collect();
        Ok(paths.iter().any(|path| self.guard.rules.access(path) == Access::Hidden))
    }
}
