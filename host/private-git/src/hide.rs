//! Having git inside a run overlook the hidden files, so that it neither adds nor deletes them.
//!
//! This only makes ordinary commands behave. The agent can undo it, and then meets the guard.

use std::collections::BTreeSet;

use countersign_consent::Result;
use countersign_disk::paths;

use crate::changes;
use crate::git::{fields, is_id};
use crate::index::{set_entries, skip_worktree};
use crate::pair::Pair;
use crate::rules::Covers;

/// Adds its input to the exclude file. Prints HEAD's commit if there is one, and then the index.
const EXCLUDE_AND_LIST: &str = r#"
    mkdir -p "$GIT_DIR/info" && cat >> "$GIT_DIR/info/exclude" || exit
    printf 'head %s\0' "$(git rev-parse -q --verify HEAD)"
    git ls-files -z -t"#;

/// A sparse checkout clears the skip-worktree mark of any file that its patterns take in. Its cone mode
/// has no pattern for a single file.
const LEAVE_OUT_OF_SPARSE: &str = r#"
    git config core.sparseCheckoutCone false && cat >> "$GIT_DIR/info/sparse-checkout""#;

/// The run's covers, and how far each private directory has caught up with them.
pub(crate) struct Hiding {
    pub(crate) covers: Covers,
    /// For each checkout, the paths that are in its exclude file.
    excluded: Vec<BTreeSet<String>>,
    /// The checkouts, by number, that have yet to catch up.
    pub(crate) behind: BTreeSet<usize>,
}

impl Hiding {
    pub(crate) fn new(covers: Covers, checkouts: usize) -> Self {
        let excluded = vec![BTreeSet::new(); checkouts];
        Self { covers, excluded, behind: (0..checkouts).collect() }
    }

    /// This fails while the agent's git holds the index's lock, and can then be tried again.
    pub(crate) fn catch_up(&mut self, number: usize, pair: &Pair) -> Result<()> {
        if self.behind.contains(&number) {
            hide(pair, &self.covers, &mut self.excluded[number])?;
            self.behind.remove(&number);
        }
        Ok(())
    }
}

fn hide(pair: &Pair, covers: &Covers, excluded: &mut BTreeSet<String>) -> Result<()> {
    let work_tree = &pair.checkout.work_tree;
    let inside = covers.hidden.iter().filter_map(|path| paths::relative(path, work_tree));
    let inside: Vec<_> = inside.filter(|name| !name.is_empty()).collect();
    if inside.is_empty() {
        return Ok(());
    }
    let new = inside.iter().filter(|name| !excluded.contains(**name));
    let patterns: String = new.map(|name| format!("\n{}\n", pattern(name))).collect();
    let printed = pair.private.script(EXCLUDE_AND_LIST, &[], patterns.as_bytes())?;
    excluded.extend(inside.iter().map(|name| name.to_string()));

    let names: BTreeSet<_> = inside.iter().map(|name| name.as_bytes()).collect();
    let is_hidden = |path: &[u8]| {
        let folders = (0..path.len()).filter(|at| path[*at] == b'/').map(|at| &path[..at]);
        folders.chain([path]).any(|place| names.contains(place))
    };
    let mut fields = fields(&printed);
    let head = String::from_utf8_lossy(fields.next().unwrap_or_default());
    let head = head.strip_prefix("head ").filter(|id| is_id(id));
    let unmarked = fields.filter_map(|line| line.strip_prefix(b"H "));
    let mut tracked: BTreeSet<_> = unmarked.filter(|path| is_hidden(path)).collect();

    // A staged change to a hidden file would go into the agent's next commit, so it is unstaged here.
    // The person's own index keeps it.
    let mut staged = changes::in_index(&pair.private, pair.tree(head))?;
    staged.retain(|change| is_hidden(&change.path));
    set_entries(&pair.private, staged.iter().map(|change| (&change.path[..], &change.old)))?;
    for change in &staged {
        if change.old.is_absent() {
            tracked.remove(&change.path[..]);
        } else {
            tracked.insert(&change.path);
        }
    }
    if pair.checkout.is_sparse && !tracked.is_empty() {
        let patterns: String =
            inside.iter().map(|name| format!("\n!{}\n", pattern(name))).collect();
        pair.private.script(LEAVE_OUT_OF_SPARSE, &[], patterns.as_bytes())?;
    }
    skip_worktree(&pair.private, tracked.into_iter())
}

/// A pattern for exactly this path. A line break cannot be written in one, so `?` stands for it.
fn pattern(name: &str) -> String {
    let mut pattern = "/".to_owned();
    for c in name.chars() {
        match c {
            '\n' | '\r' => pattern.push('?'),
            '*' | '?' | '[' | '\\' | ' ' => pattern.extend(['\\', c]),
            _ => pattern.push(c),
        }
    }
    pattern
}
