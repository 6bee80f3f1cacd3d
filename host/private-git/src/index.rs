//! Bringing an index along when its HEAD moves. Both sides share one working tree, which already has
//! the new files, so no file is read or written and no filter runs.

use std::collections::HashMap;

use countersign_consent::Result;

use crate::changes::{self, Change, Entry};
use crate::files::Content;
use crate::git::Git;
use crate::pair::Pair;
use crate::state::Progress;

/// Git compares the content of any file that is as new as the index, since its time proves nothing.
/// It cannot do that here, so the index keeps its old time and the next git to read it will.
const UPDATE: &str = r#"
    index=$GIT_DIR/index time=$GIT_DIR/countersign-index-time
    [ ! -f "$index" ] || touch -r "$index" "$time" || exit
    git update-index -z "$@"
    status=$?
    [ ! -f "$time" ] || { [ $status != 0 ] || touch -r "$time" "$index"; rm -f "$time"; }
    exit $status"#;

/// The entries to change in an index. In each change, `old` is wanted and `new` is there now.
pub(crate) struct IndexMove {
    changes: Vec<Change>,
    /// Whether it replaces something that the person staged before the run.
    pub(crate) replaces_staged: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Merge {
    /// The merge that was carried into the run is over, so all that it staged goes.
    Ended,
    Unchanged,
}

impl IndexMove {
    /// What makes the index match `to` as it matched `from`. Whatever has been staged in it during the
    /// run stays. What was staged before the run was in both indexes, so a commit supersedes it.
    pub(crate) fn plan(
        pair: &Pair,
        git: &Git,
        progress: &Progress,
        (from, to): (Option<&str>, Option<&str>),
        merge: Merge,
    ) -> Result<Self> {
        let mut plan = Self { changes: Vec::new(), replaces_staged: false };
        if from == to && merge == Merge::Unchanged {
            return Ok(plan);
        }
        let staged = by_path(changes::in_index(git, pair.tree(from))?);
        let mut staged_at_start = HashMap::new();
        if !staged.is_empty() {
            let start = pair.tree(progress.start_commit.as_deref());
            staged_at_start = by_path(changes::in_index(&start_index(pair), start)?);
        }
        for change in changes::in_index(git, pair.tree(to))? {
            if let Some(staged) = staged.get(&change.path) {
                let is_from_start = staged_at_start.get(&change.path).is_some_and(|at_start| {
                    at_start.new == staged.new && at_start.is_conflict == staged.is_conflict
                });
                let is_committed = staged.old != change.old;
                if !is_from_start || !(is_committed || merge == Merge::Ended) {
                    continue;
                }
                plan.replaces_staged |= merge == Merge::Unchanged && !staged.new.is_absent();
            }
            plan.changes.push(change);
        }
        Ok(plan)
    }

    /// Changes the index, then moves HEAD with `step`. In that order, whoever sees the new commit also
    /// sees a clean status, and doing it again after a crash does no harm.
    pub(crate) fn apply(
        &self,
        pair: &Pair,
        git: &Git,
        step: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        set_entries(git, self.changes.iter().map(|change| (&change.path[..], &change.old)))?;
        if let Err(refusal) = step() {
            let unconflicted = self.changes.iter().filter(|change| !change.is_conflict);
            set_entries(git, unconflicted.map(|change| (&change.path[..], &change.new)))?;
            return Err(refusal);
        }
        if !pair.checkout.is_sparse {
            return Ok(());
        }
        let is_left_out = |change: &&Change| {
            !change.old.is_absent()
                && Content::at(&pair.checkout.work_tree, &change.path) == Content::Missing
        };
        skip_worktree(git, self.changes.iter().filter(is_left_out).map(|change| &change.path[..]))
    }
}

pub(crate) fn start_index(pair: &Pair) -> Git {
    pair.real.clone().with("GIT_INDEX_FILE", &pair.start_index.to_string_lossy())
}

fn by_path(changes: Vec<Change>) -> HashMap<Vec<u8>, Change> {
    changes.into_iter().map(|change| (change.path.clone(), change)).collect()
}

/// An absent entry removes its path.
pub(crate) fn set_entries<'a>(
    git: &Git,
    entries: impl Iterator<Item = (&'a [u8], &'a Entry)>,
) -> Result<()> {
    let mut entries: Vec<_> = entries.collect();
    // A file may take the place of a folder, or the reverse, so removals come first.
    entries.sort_by_key(|(_, entry)| !entry.is_absent());
    let line = |(path, entry): &(&[u8], &Entry)| {
        [format!("{} {}\t", entry.mode, entry.id).as_bytes(), path, b"\0"].concat()
    };
    update(git, &["--index-info"], &entries.iter().flat_map(line).collect::<Vec<_>>())
}

/// Has git take these files for unchanged, whatever the working tree shows. Each must be in the index.
pub(crate) fn skip_worktree<'a>(git: &Git, paths: impl Iterator<Item = &'a [u8]>) -> Result<()> {
    let input: Vec<u8> = paths.flat_map(|path| [path, b"\0"].concat()).collect();
    update(git, &["--skip-worktree", "--stdin"], &input)
}

fn update(git: &Git, arguments: &[&str], input: &[u8]) -> Result<()> {
    if input.is_empty() {
        return Ok(());
    }
    git.script(UPDATE, arguments, input).map(drop)
}
