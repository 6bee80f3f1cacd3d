//! Reading and changing the refs of a git directory, real or private.

use std::collections::{BTreeMap, BTreeSet};

use countersign_consent::Result;
use serde::{Deserialize, Serialize};

use crate::git::{Git, failed, is_id};

pub(crate) const BRANCHES: &str = "refs/heads/";
pub(crate) const TAGS: &str = "refs/tags/";
pub(crate) const REMOTES: &str = "refs/remotes/";

/// A file that each private directory starts with. It is gone after `rm -rf .git`.
pub(crate) const MARKER: &str = "countersign";

/// The files that hold the state of a merge, or of a cherry-pick or revert of one commit.
pub(crate) const MERGE_FILES: [&str; 5] =
    ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "MERGE_MSG", "MERGE_MODE"];

/// Prints one fact a line, each after a word that says what it is.
const READ: &str = r#"
    git for-each-ref --format='ref %(objectname) %(refname) %(symref) %(if)%(worktreepath)%(then)used%(end)' \
        refs/heads refs/tags refs/remotes || exit
    head=$(git symbolic-ref -q HEAD || git rev-parse --verify HEAD) || exit
    echo "head $head"
    cd "$GIT_DIR" || exit
    for name in MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD; do
        [ ! -f $name ] || { read -r id rest < $name; echo "merging $id"; }
    done
    [ ! -d rebase-merge ] && [ ! -d rebase-apply ] || echo rebasing
    [ -f countersign ] || exit 0
    echo intact
    [ ! -f logs/refs/stash ] || sed 's/^[^ ]* \([^ ]*\) .*/stash \1/' logs/refs/stash
    for name in rebase-merge/autostash rebase-apply/autostash MERGE_AUTOSTASH; do
        [ ! -f $name ] || { read -r id rest < $name; echo "stash $id"; }
    done
    cat logs/HEAD worktrees/*/logs/HEAD 2>/dev/null |
        sed -n 's/^\([0-9a-f]*\) .*checkout: moving from \1 to .*/detached \1/p'
    cat worktrees/*/HEAD 2>/dev/null | sed 's/^/detached /'"#;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Head {
    /// The branch's full name. It may have no commit yet.
    Branch(String),
    Detached(String),
}

/// A git directory's refs at one moment. Every id in it has the form of one.
#[derive(Clone, Debug)]
pub(crate) struct Snapshot {
    /// Branches, tags and remote-tracking branches, by their full names.
    pub(crate) refs: BTreeMap<String, String>,
    pub(crate) symbolic: BTreeMap<String, String>,
    /// The branches that a worktree has checked out.
    checked_out: BTreeSet<String>,
    pub(crate) head: Head,
    /// The commit that is being merged, picked or reverted.
    pub(crate) merging: Option<String>,
    pub(crate) is_rebasing: bool,
    /// Whether this is a private directory that still has its [`MARKER`].
    pub(crate) is_intact: bool,
    /// With the one that a rebase or a merge in progress has made of uncommitted changes.
    pub(crate) stashes: BTreeSet<String>,
    /// The commits that a detached HEAD has left, and those of other worktrees' detached HEADs.
    pub(crate) detached: BTreeSet<String>,
}

impl Snapshot {
    pub(crate) fn read(git: &Git) -> Result<Self> {
        let printed = git.script(READ, &[], &[])?;
        let printed = String::from_utf8_lossy(&printed);
        let head = match printed.lines().find_map(|line| line.strip_prefix("head ")) {
            Some(id) if is_id(id) => Head::Detached(id.to_owned()),
            Some(name) if name.starts_with("refs/") => Head::Branch(name.to_owned()),
            _ => return Err(failed("HEAD names neither a branch nor a commit")),
        };
        let mut snapshot = Self {
            refs: BTreeMap::new(),
            symbolic: BTreeMap::new(),
            checked_out: BTreeSet::new(),
            head,
            merging: None,
            is_rebasing: false,
            is_intact: false,
            stashes: BTreeSet::new(),
            detached: BTreeSet::new(),
        };
        for line in printed.lines() {
            snapshot.add(&line.split(' ').collect::<Vec<_>>());
        }
        Ok(snapshot)
    }

    fn add(&mut self, words: &[&str]) {
        match *words {
            ["ref", id, name, "", used] if is_id(id) => {
                self.refs.insert(name.to_owned(), id.to_owned());
                self.checked_out.extend((used == "used").then(|| name.to_owned()));
            }
            ["ref", _, name, target, _] => {
                self.symbolic.insert(name.to_owned(), target.to_owned());
            }
            ["merging", id] => self.merging = Some(id.to_owned()),
            ["rebasing"] => self.is_rebasing = true,
            ["intact"] => self.is_intact = true,
            ["stash", id] if is_id(id) => self.stashes.extend([id.to_owned()]),
            ["detached", id] if is_id(id) => self.detached.extend([id.to_owned()]),
            _ => {}
        }
    }

    pub(crate) fn id(&self, name: &str) -> Option<&str> {
        self.refs.get(name).map(String::as_str)
    }

    pub(crate) fn commit_of<'a>(&'a self, head: &'a Head) -> Option<&'a str> {
        match head {
            Head::Branch(name) => self.id(name),
            Head::Detached(id) => Some(id),
        }
    }

    pub(crate) fn head_commit(&self) -> Option<&str> {
        self.commit_of(&self.head)
    }

    pub(crate) fn is_on(&self, branch: &str) -> bool {
        matches!(&self.head, Head::Branch(name) if name == branch)
    }

    pub(crate) fn is_in_another_worktree(&self, branch: &str) -> bool {
        self.checked_out.contains(branch) && !self.is_on(branch)
    }

    /// All that its refs and HEAD name.
    pub(crate) fn tips(&self) -> BTreeSet<&str> {
        self.refs.values().map(String::as_str).chain(self.head_commit()).collect()
    }

    pub(crate) fn move_head(&mut self, head: Head) {
        if let Head::Branch(left) = &self.head {
            self.checked_out.remove(left);
        }
        self.head = head;
    }

    pub(crate) fn record(&mut self, update: &Update) {
        match &update.new {
            Some(id) => self.refs.insert(update.name.clone(), id.clone()),
            None => self.refs.remove(&update.name),
        };
    }
}

/// A change to one ref, which is made only if the ref still has its old value.
#[derive(Clone, Debug)]
pub(crate) struct Update {
    pub(crate) name: String,
    pub(crate) old: Option<String>,
    pub(crate) new: Option<String>,
}

impl Update {
    pub(crate) fn new(name: &str, old: Option<&str>, new: Option<&str>) -> Self {
        Self { name: name.to_owned(), old: old.map(str::to_owned), new: new.map(str::to_owned) }
    }

    pub(crate) fn apply(&self, git: &Git) -> Result<()> {
        apply_all(git, std::slice::from_ref(self))
    }
}

/// Makes all of the changes, or none.
fn apply_all(git: &Git, updates: &[Update]) -> Result<()> {
    let mut input = String::new();
    for Update { name, old, new } in updates {
        if name.contains('\0') {
            return Err(failed("a ref's name holds a NUL character"));
        }
        input += &match (old, new) {
            (None, Some(new)) => format!("create {name}\0{new}\0"),
            (Some(old), Some(new)) => format!("update {name}\0{new}\0{old}\0"),
            (Some(old), None) => format!("delete {name}\0{old}\0"),
            (None, None) => continue,
        };
    }
    let command = ["update-ref", "-m", "countersign run", "--no-deref", "-z", "--stdin"];
    git.bytes(&command, input.as_bytes()).map(drop)
}

/// Makes as many of the changes as it can, and says how each went.
pub(crate) fn apply_each(git: &Git, updates: &[Update]) -> Vec<Result<()>> {
    match updates {
        [] => Vec::new(),
        [only] => vec![only.apply(git)],
        _ if apply_all(git, updates).is_ok() => vec![Ok(()); updates.len()],
        _ => {
            let (first, second) = updates.split_at(updates.len() / 2);
            [apply_each(git, first), apply_each(git, second)].concat()
        }
    }
}

pub(crate) fn set_head(git: &Git, head: &Head) -> Result<()> {
    let command = match head {
        Head::Branch(name) => ["symbolic-ref", "-m", "countersign run", "--", "HEAD", name],
        Head::Detached(id) => ["update-ref", "-m", "countersign run", "--no-deref", "HEAD", id],
    };
    git.text(&command).map(drop)
}

/// Whether one of `tips` is this commit or descends from it.
pub(crate) fn is_reachable<'a>(
    git: &Git,
    commit: &str,
    tips: impl IntoIterator<Item = &'a str>,
) -> Result<bool> {
    let input = tips.into_iter().map(|tip| format!("^{tip}")).chain([commit.to_owned()]);
    Ok(git.lines(&["rev-list", "--max-count=1", "--stdin"], input)?.is_empty())
}

/// `main` for `refs/heads/main`.
pub(crate) fn short_name(name: &str) -> &str {
    [BRANCHES, TAGS, REMOTES].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name)
}
