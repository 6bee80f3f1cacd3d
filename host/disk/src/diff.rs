//! The diffs on a prompt. The host draws them from the arguments and the disk, never from a plugin.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use countersign_consent::presentation::{Diff, LineKind};
use similar::{ChangeTag, TextDiff};

use crate::file_system::open_regular;

const MAX_BYTES: usize = 2 << 20;

/// Compares with what the file holds now; a missing file holds nothing.
pub fn overwrite(path: &str, new: &str) -> Diff {
    let mut old = String::new();
    let read = open_regular(Path::new(path)).and_then(|file| {
        file.map_or(Ok(0), |file| file.take(MAX_BYTES as u64 + 1).read_to_string(&mut old))
    });
    match read {
        Ok(_) => between(path, &old, new, true),
        Err(_) => note(path, "the file is replaced; what it holds now cannot be shown as text"),
    }
}

/// Compares a passage with the one that replaces it.
pub fn edit(path: &str, old: &str, new: &str) -> Diff {
    between(path, &format!("{old}\n"), &format!("{new}\n"), false)
}

fn between(path: &str, old: &str, new: &str, whole_file: bool) -> Diff {
    if old.len().max(new.len()) > MAX_BYTES {
        return note(path, "too large to compare (past 2 MiB); see the arguments");
    }
    compare(path, old, new, whole_file)
}

/// Compares two texts of any size.
pub fn whole(name: &str, old: &str, new: &str) -> Diff {
    compare(name, old, new, true)
}

fn compare(path: &str, old: &str, new: &str, whole_file: bool) -> Diff {
    let diff = TextDiff::configure().timeout(Duration::from_millis(500)).diff_lines(old, new);
    let mut lines = Vec::new();
    for hunk in diff.unified_diff().iter_hunks() {
        lines.push((
            LineKind::Note,
            if whole_file { hunk.header().to_string() } else { "@@ edit @@".into() },
        ));
        for change in hunk.iter_changes() {
            let kind = match change.tag() {
                ChangeTag::Equal => LineKind::Context,
                ChangeTag::Delete => LineKind::Removed,
                ChangeTag::Insert => LineKind::Added,
            };
            let text = change.value();
            lines.push((kind, text.strip_suffix('\n').unwrap_or(text).to_owned()));
        }
    }
    if lines.is_empty() { note(path, "no change") } else { Diff { path: path.to_owned(), lines } }
}

fn note(path: &str, text: &str) -> Diff {
    Diff { path: path.to_owned(), lines: vec![(LineKind::Note, text.to_owned())] }
}
