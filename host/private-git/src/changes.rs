//! The paths at which two trees, or a tree and an index, differ.

use countersign_consent::Result;
use countersign_disk::paths;

use crate::git::{Git, failed, fields};

pub(crate) const EXECUTABLE: &str = "100755";
pub(crate) const LINK: &str = "120000";
pub(crate) const GITLINK: &str = "160000";
const ABSENT: &str = "000000";

const RAW: [&str; 5] = ["--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=none"];

/// What a tree or an index holds at one path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    pub(crate) mode: String,
    pub(crate) id: String,
}

impl Entry {
    pub(crate) fn is_absent(&self) -> bool {
        self.mode == ABSENT
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Change {
    /// From the top of the working tree.
    pub(crate) path: Vec<u8>,
    pub(crate) old: Entry,
    pub(crate) new: Entry,
    pub(crate) is_conflict: bool,
}

impl Change {
    pub(crate) fn name(&self) -> String {
        String::from_utf8_lossy(&self.path).into_owned()
    }

    pub(crate) fn absolute(&self, work_tree: &str) -> String {
        paths::join(work_tree, &self.name())
    }
}

/// For each commit, how it differs from the one beside it. Without one, it is compared with its only
/// parent, or with nothing.
pub(crate) fn of_commits(git: &Git, pairs: &[(&str, Option<&str>)]) -> Result<Vec<Vec<Change>>> {
    if pairs.is_empty() {
        return Ok(Vec::new());
    }
    let line = |(commit, base): &(&str, Option<&str>)| match base {
        Some(base) => format!("{commit} {base}\n"),
        None => format!("{commit}\n"),
    };
    let input: String = pairs.iter().map(line).collect();
    let arguments = [&["diff-tree", "--stdin", "-r", "--root", "--always"][..], &RAW].concat();
    let printed = git.slow().bytes(&arguments, input.as_bytes())?;
    let mut lists: Vec<Vec<Change>> = Vec::new();
    let mut fields = fields(&printed);
    while let Some(field) = fields.next() {
        match lists.last_mut() {
            Some(list) if field.starts_with(b":") => list.push(parse(field, fields.next())?),
            _ => lists.push(Vec::new()),
        }
    }
    if lists.len() != pairs.len() {
        return Err(failed("it did not compare every commit"));
    }
    Ok(lists)
}

/// Each of the two may be a commit or a tree.
pub(crate) fn between(git: &Git, old: &str, new: &str) -> Result<Vec<Change>> {
    parse_all(&git.bytes(&[&["diff-tree", "-r"][..], &RAW, &[old, new, "--"]].concat(), &[])?)
}

/// How the index differs from a commit or a tree. The index's entries are the new ones.
pub(crate) fn in_index(git: &Git, base: &str) -> Result<Vec<Change>> {
    let command = ["diff-index", "--cached", "--ita-invisible-in-index"];
    parse_all(&git.bytes(&[&command[..], &RAW, &[base, "--"]].concat(), &[])?)
}

fn parse_all(printed: &[u8]) -> Result<Vec<Change>> {
    let (mut changes, mut fields) = (Vec::new(), fields(printed));
    while let Some(field) = fields.next() {
        changes.push(parse(field, fields.next())?);
    }
    Ok(changes)
}

/// `record` is `:OLD-MODE NEW-MODE OLD-ID NEW-ID STATUS`.
fn parse(record: &[u8], path: Option<&[u8]>) -> Result<Change> {
    let record = String::from_utf8_lossy(record);
    let words: Vec<_> = record.trim_start_matches(':').split(' ').collect();
    let (&[old_mode, new_mode, old_id, new_id, status], Some(path)) = (&words[..], path) else {
        return Err(failed("it printed a change that cannot be read"));
    };
    let entry = |mode: &str, id: &str| Entry { mode: mode.to_owned(), id: id.to_owned() };
    Ok(Change {
        path: path.to_owned(),
        old: entry(old_mode, old_id),
        new: entry(new_mode, new_id),
        is_conflict: status == "U",
    })
}
