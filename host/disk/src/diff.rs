//! The diffs on a prompt. The host draws them from the arguments and the disk, never from a plugin.

mod existing;

use std::time::Duration;

use countersign_consent::presentation::{Contents, Diff, FileChange, LineKind, Room};
use similar::{ChangeTag, TextDiff};

use self::existing::{Existing, MAX_BYTES};

const TOO_LARGE: &str = "is larger than 2 MiB";

/// A passage of a file, and the text that replaces it.
#[derive(Clone, Copy)]
pub struct Edit<'a> {
    pub old: &'a str,
    pub new: &'a str,
}

/// Compares with what the file holds now.
pub fn overwrite(path: &str, new: &[u8]) -> Diff {
    match Existing::at(path) {
        Existing::Nothing => between(path, None, Some(new)),
        Existing::Bytes(old) => between(path, Some(&old), Some(new)),
        Existing::TooLarge(old) => {
            uncompared(path, Some(old), Some(new), format!("the file {TOO_LARGE}"))
        }
        Existing::Unreadable(old) => {
            uncompared(path, Some(old), Some(new), "the file cannot be read".to_owned())
        }
    }
}

/// What would be lost, by its kind and size. The content stays out of the request, because a call that
/// deletes a file need not be allowed to read it.
pub fn delete(path: &str) -> Option<Diff> {
    let file = FileChange { old: Some(existing::outline(path)?), new: None, not_compared: None };
    Some(Diff { path: path.to_owned(), file: Some(file), ..Diff::default() })
}

/// What a file holds, and what would be moved onto it.
pub fn move_over(path: &str, source: &str) -> Option<Diff> {
    let (old, new) = (Some(existing::outline(path)?), Some(existing::outline(source)?));
    let not_compared = Some("another file is moved onto this one".to_owned());
    let file = Some(FileChange { old, new, not_compared });
    Some(Diff { path: path.to_owned(), file, ..Diff::default() })
}

/// The whole file before and after these edits. None unless every editing tool would agree on the result.
pub fn edited(path: &str, edits: &[Edit]) -> Option<Diff> {
    let Existing::Bytes(old) = Existing::at(path) else { return None };
    // Some tools change a file's line endings as they edit it.
    let mut text = str::from_utf8(&old).ok().filter(|text| !text.contains('\r'))?.to_owned();
    for Edit { old, new } in edits {
        // JavaScript's `replace` gives these a meaning.
        let has_pattern = ["$$", "$&", "$`", "$'", "\r"].iter().any(|it| new.contains(it));
        let start = text.find(old).filter(|start| text.rfind(old) == Some(*start))?;
        if old.is_empty() || has_pattern {
            return None;
        }
        text.replace_range(start..start + old.len(), new);
    }
    let diff = between(path, Some(&old), Some(text.as_bytes()));
    diff.file.as_ref()?.not_compared.is_none().then_some(diff)
}

/// Compares a passage with the one that replaces it, without the file around it.
pub fn passage(path: &str, Edit { old, new }: Edit) -> Diff {
    if old.len().max(new.len()) > MAX_BYTES {
        let why = format!("the edited passage {TOO_LARGE}");
        return uncompared(path, Some(Contents::of(old.as_bytes())), Some(new.as_bytes()), why);
    }
    if old == new {
        return whole(path, old, new);
    }
    let (old, new) = (format!("{old}\n"), format!("{new}\n"));
    let changes = compare(&old, &new);
    let lines = changes.iter_all_changes().map(|it| (kind(it.tag()), unended(it.value())));
    let heading = (LineKind::Note, "@@ a passage, wherever it is in the file @@".to_owned());
    Diff::of_passages(path.to_owned(), [heading].into_iter().chain(lines).collect())
}

/// Compares two versions of a file, of any kind and size. `None` stands for no file.
pub fn between(path: &str, old: Option<&[u8]>, new: Option<&[u8]>) -> Diff {
    let why = match (as_text(old.unwrap_or_default()), as_text(new.unwrap_or_default())) {
        (Ok(old_text), Ok(new_text)) => {
            let (old, new) = (old.map(Contents::of), new.map(Contents::of));
            let file = Some(FileChange { old, new, not_compared: None });
            return Diff { file, ..texts(path, old_text, new_text) };
        }
        (Err(why), _) => format!("the file {why}"),
        (_, Err(why)) => format!("the new content {why}"),
    };
    uncompared(path, old.map(Contents::of), new, why)
}

/// Compares two texts of any size, and keeps every line of both.
fn texts(path: &str, old: &str, new: &str) -> Diff {
    let changes = compare(old, new);
    let lines = changes.iter_all_changes().map(|it| (kind(it.tag()), it.value().to_owned()));
    let [old, new] = [old, new].map(|text| Some(Contents::of(text.as_bytes())));
    let file = Some(FileChange { old, new, not_compared: None });
    Diff { path: path.to_owned(), lines: lines.collect(), file, shows: Vec::new() }
}

/// Compares two texts of any size, and keeps only the passages that changed.
pub fn whole(name: &str, old: &str, new: &str) -> Diff {
    let lacks_newline = |text: &str| !text.is_empty() && !text.ends_with('\n');
    let endings_differ = lacks_newline(old) != lacks_newline(new);
    let changes = compare(old, new);
    let mut lines = Vec::new();
    for hunk in changes.unified_diff().iter_hunks() {
        lines.push((LineKind::Note, hunk.header().to_string()));
        for change in hunk.iter_changes() {
            lines.push((kind(change.tag()), unended(change.value())));
            if endings_differ && !old.is_empty() && lacks_newline(change.value()) {
                lines.push((LineKind::Note, r"\ No newline at end of file".to_owned()));
            }
        }
    }
    if lines.is_empty() {
        lines.push((LineKind::Note, Diff::NO_CHANGE.to_owned()));
    }
    Diff::of_passages(name.to_owned(), lines)
}

/// The text, or else the end of a sentence that says why it is not compared.
fn as_text(bytes: &[u8]) -> Result<&str, &'static str> {
    match str::from_utf8(bytes) {
        _ if bytes.len() > MAX_BYTES => Err(TOO_LARGE),
        Ok(text) if !text.contains('\0') => {
            Room::default().takes(text).then_some(text).ok_or("has over 200,000 lines and marks")
        }
        _ => Err("is not UTF-8 text"),
    }
}

/// The new text is shown even if it has a NUL in it, or that would be a way to hide a script.
fn uncompared(path: &str, old: Option<Contents>, new: Option<&[u8]>, why: String) -> Diff {
    let text = new.filter(|new| new.len() <= MAX_BYTES).and_then(|new| str::from_utf8(new).ok());
    let text = text.filter(|text| Room::default().takes(text));
    let lines = text.unwrap_or_default().split_inclusive('\n');
    let lines = lines.map(|line| (LineKind::Added, line.to_owned())).collect();
    let file = Some(FileChange { old, new: new.map(Contents::of), not_compared: Some(why) });
    Diff { path: path.to_owned(), lines, file, shows: Vec::new() }
}

/// Lines end only at a line feed. A lone carriage return stays inside its line, where it is marked.
fn compare<'a>(old: &'a str, new: &'a str) -> TextDiff<'a, 'a, str> {
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    TextDiff::configure().timeout(Duration::from_millis(500)).diff_slices(&old, &new)
}

fn kind(tag: ChangeTag) -> LineKind {
    match tag {
        ChangeTag::Equal => LineKind::Context,
        ChangeTag::Delete => LineKind::Removed,
        ChangeTag::Insert => LineKind::Added,
    }
}

fn unended(line: &str) -> String {
    line.strip_suffix('\n').unwrap_or(line).to_owned()
}
