//! A change to a file: as it is stored with a request, and as it is shown.

use serde::{Deserialize, Serialize};

use super::contents::Contents;
use super::line::{Line, legible};
use super::paths::relative;
use crate::text::visible;

/// How many unchanged lines are shown on each side of a change.
const CONTEXT_LINES: usize = 3;

/// A change as the host found it. Not yet escaped.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diff {
    pub path: String,
    pub lines: Vec<(LineKind, String)>,
    /// If this is set, the lines are the whole file, each with its ending. Otherwise they are passages
    /// without line breaks, each under a note.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<FileChange>,
    /// The JSON Pointers of the arguments whose text the lines show in full.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shows: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileChange {
    /// Absent if the file is new.
    pub old: Option<Contents>,
    /// Absent if the file is deleted.
    pub new: Option<Contents>,
    /// Why the two were not compared. The lines are then the new text, if that can be shown.
    pub not_compared: Option<String>,
}

crate::words! {
    LineKind {
        Context = "context",
        Added = "added",
        Removed = "removed",
        /// The host's own words, such as a passage's position.
        Note = "note",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ShownDiff {
    pub path: String,
    /// What goes beside the path: the counts of lines, or else the kinds and sizes.
    pub summary: String,
    /// Both are 0 where nothing was compared.
    pub added: usize,
    pub removed: usize,
    /// Why nothing was compared, and what the file holds before and after.
    pub notes: Vec<String>,
    pub old: Option<Contents>,
    pub new: Option<Contents>,
    pub lines: Vec<DiffLine>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct DiffLine {
    pub kind: LineKind,
    /// Its number before the change and after it, where it has one and that is known.
    pub old: Option<usize>,
    pub new: Option<usize>,
    pub text: Line,
    /// Whether it is unchanged and far from any change, so that only the full view has it.
    pub folded: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiffRow<'a> {
    Line(&'a DiffLine),
    /// This many unchanged lines are left out here.
    Folded(usize),
}

impl Diff {
    pub fn of_passages(path: String, lines: Vec<(LineKind, String)>) -> Self {
        Self { path, lines, ..Self::default() }
    }

    pub fn shown(&self, project: Option<&str>) -> ShownDiff {
        let mut lines = self.numbered_lines();
        fold(&mut lines);
        let is_compared = self.file.as_ref().is_none_or(|file| file.not_compared.is_none());
        let tally = |kind| lines.iter().filter(|line| is_compared && line.kind == kind).count();
        let (added, removed) = (tally(LineKind::Added), tally(LineKind::Removed));
        let (summary, notes) = match &self.file {
            Some(file) => (file.summary(added, removed), file.notes()),
            None if added + removed > 0 => (format!("+{added} −{removed}"), Vec::new()),
            None if self.lines.iter().all(|(_, text)| text == Self::NO_CHANGE) => {
                lines.clear();
                (Self::NO_CHANGE.to_owned(), Vec::new())
            }
            None => ("not compared".to_owned(), Vec::new()),
        };
        let (old, new) = self.file.clone().map(|file| (file.old, file.new)).unwrap_or_default();
        let path = legible(&relative(&self.path, project));
        ShownDiff { path, summary, added, removed, notes, old, new, lines }
    }

    /// The only note of two passages that are the same.
    pub const NO_CHANGE: &str = "no change";

    fn numbered_lines(&self) -> Vec<DiffLine> {
        let mut next = self.file.as_ref().map(|_| (1, 1));
        let numbered = |(kind, text): &(LineKind, String)| {
            if *kind == LineKind::Note && text.starts_with("@@") {
                next = first_numbers(text);
            }
            let has_old = matches!(kind, LineKind::Context | LineKind::Removed);
            let has_new = matches!(kind, LineKind::Context | LineKind::Added);
            let (old, new) = next.unzip();
            next = next.map(|(old, new)| (old + usize::from(has_old), new + usize::from(has_new)));
            DiffLine {
                kind: *kind,
                old: old.filter(|_| has_old),
                new: new.filter(|_| has_new),
                text: if self.file.is_some() { Line::of_file(text) } else { Line::of(text) },
                folded: false,
            }
        };
        self.lines.iter().map(numbered).collect()
    }
}

/// The numbers at which a passage starts, from a note such as `@@ -4,7 +4,8 @@`.
fn first_numbers(note: &str) -> Option<(usize, usize)> {
    let (old, new) = note.strip_prefix("@@ -")?.split_once(" +")?;
    let first = |range: &str| range.split([',', ' ']).next()?.parse().ok();
    first(old).zip(first(new))
}

fn fold(lines: &mut [DiffLine]) {
    let total = lines.len();
    let mut start = 0;
    for run in lines.chunk_by_mut(|a, b| a.kind == b.kind) {
        let end = start + run.len();
        let after_change = if start > 0 { CONTEXT_LINES } else { 0 };
        let before_change = if end < total { CONTEXT_LINES } else { 0 };
        let far = after_change..run.len().saturating_sub(before_change);
        // A row that says that one line is left out would save nothing.
        if run[0].kind == LineKind::Context && far.len() > 1 {
            run[far].iter_mut().for_each(|line| line.folded = true);
        }
        start = end;
    }
}

impl FileChange {
    fn summary(&self, added: usize, removed: usize) -> String {
        visible(&match (&self.old, &self.new) {
            (None, Some(_)) if added > 0 => format!("new file, +{added}"),
            (None, Some(new)) if new.bytes == 0 => "new empty file".to_owned(),
            (None, Some(new)) => format!("new file: {}", new.briefly()),
            (Some(_), None) if removed > 0 => format!("deleted, −{removed}"),
            (Some(old), None) => format!("deleted: {}", old.briefly()),
            _ if added + removed > 0 => format!("+{added} −{removed}"),
            (Some(old), Some(new)) if old != new || old.digest.is_none() => {
                format!("{} → {}", old.briefly(), new.briefly())
            }
            _ => Diff::NO_CHANGE.to_owned(),
        })
    }

    fn notes(&self) -> Vec<String> {
        let Some(why) = &self.not_compared else { return Vec::new() };
        let old = self.old.iter().map(|old| format!("Before: {old}"));
        let new = self.new.iter().map(|new| format!("After: {new}"));
        let why = format!("There is no diff, because {why}.");
        [why].into_iter().chain(old).chain(new).map(|note| visible(&note)).collect()
    }
}

impl ShownDiff {
    pub fn rows(&self, in_full: bool) -> Vec<DiffRow<'_>> {
        let mut rows = Vec::new();
        for line in &self.lines {
            match (line.folded && !in_full, rows.last_mut()) {
                (true, Some(DiffRow::Folded(count))) => *count += 1,
                (true, _) => rows.push(DiffRow::Folded(1)),
                (false, _) => rows.push(DiffRow::Line(line)),
            }
        }
        rows
    }

    /// The digits in its highest line number, or 0 if it has none.
    pub fn number_width(&self) -> usize {
        let highest = self.lines.iter().filter_map(|line| line.old.max(line.new)).max();
        highest.map_or(0, |number| number.to_string().len())
    }
}

impl DiffLine {
    pub fn number(&self) -> Option<usize> {
        self.new.or(self.old)
    }

    pub fn sign(&self) -> char {
        match self.kind {
            LineKind::Context => ' ',
            LineKind::Added => '+',
            LineKind::Removed => '-',
            LineKind::Note => '@',
        }
    }
}
