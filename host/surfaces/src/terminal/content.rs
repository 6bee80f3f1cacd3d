//! The content of a call as rows: diffs, values and commands.
//!
//! Every row of untrusted text starts with a gutter. `│` starts a line and `┆` goes on with the one
//! above, so wrapped text can imitate neither another line nor one of the host's own rows.

use countersign_consent::presentation::{DiffLine, DiffRow, Line, LineKind, ShownDiff, Value};
use countersign_consent::text::count;
use crossterm::style::Color;
use unicode_width::UnicodeWidthStr;

use super::render::{INDENT, Screen};
use super::wrap::{exact, wrap};

/// The most rows of one diff, value or command, unless it is shown in full. Many terminals keep no more.
const MAX_ROWS: usize = 1000;

#[derive(Default)]
pub(super) struct Content {
    pub(super) rows: Vec<String>,
    pub(super) is_shortened: bool,
}

impl Screen {
    /// Renders a change to the person's own files. Its lines are not wrapped, so that they can be copied.
    pub fn diff(&self, diff: &ShownDiff) -> String {
        self.diff_within(diff, usize::MAX).rows.join("\n")
    }

    pub(super) fn wrapped_diff(&self, diff: &ShownDiff) -> Content {
        self.diff_within(diff, self.width)
    }

    fn diff_within(&self, diff: &ShownDiff, width: usize) -> Content {
        let title = format!("{}  {}", diff.path, diff.summary);
        let mut rows: Vec<_> = wrap(&title, width).map(|row| self.bold(row)).collect();
        for note in &diff.notes {
            rows.extend(wrap(note, width - 2).map(|row| format!("  {row}")));
        }
        let digits = diff.number_width();
        let lines = diff.rows(self.in_full).into_iter().flat_map(|row| match row {
            DiffRow::Line(line) => self.diff_line(line, digits, width),
            DiffRow::Folded(lines) => {
                vec![self.dim(&format!("  {:digits$} ⋯ {}", "", count(lines, "unchanged line")))]
            }
        });
        let content = self.limited(lines, || "the diff goes on".to_owned());
        rows.extend(content.rows);
        Content { rows, ..content }
    }

    fn diff_line(&self, line: &DiffLine, digits: usize, width: usize) -> Vec<String> {
        let number = line.number().map(|number| number.to_string()).unwrap_or_default();
        let row = |(index, text): (usize, &str)| {
            let (number, sign) = if index == 0 { (&*number, line.sign()) } else { ("", '┆') };
            let text = format!("{sign} {text}");
            let text = match line.kind {
                LineKind::Added => self.tinted(&text, Color::Green),
                LineKind::Removed => self.tinted(&text, Color::Red),
                LineKind::Context => text,
                LineKind::Note => self.dim(&text),
            };
            format!("  {} {text}", self.dim(&format!("{number:>digits$}")))
        };
        exact(&line.text.plain(), width - digits - 5).enumerate().map(row).collect()
    }

    pub(super) fn value(&self, value: &Value) -> Content {
        let size = || format!("{} bytes, {}", value.bytes, value.digest.short());
        self.limited(self.labelled(&value.name, &value.lines).into_iter(), size)
    }

    pub(super) fn code(&self, lines: &[Line]) -> Content {
        self.limited(self.labelled("command", lines).into_iter(), || count(lines.len(), "line"))
    }

    /// The text starts beside its label if that fits the column of labels, and otherwise beneath it.
    fn labelled(&self, label: &str, lines: &[Line]) -> Vec<String> {
        let mut beside = (label.width() <= INDENT - 3).then(|| self.label(label, None));
        let mut rows: Vec<_> = match beside {
            Some(_) => Vec::new(),
            None => exact(label, self.width - 2).map(|row| self.dim(&format!("  {row}"))).collect(),
        };
        let [starts, goes_on] = ['│', '┆'].map(|it| self.dim(&format!("{it:>0$} ", INDENT - 1)));
        for line in lines {
            for (index, text) in exact(&line.plain(), self.width - INDENT).enumerate() {
                let gutter = if index == 0 { &starts } else { &goes_on };
                rows.push(beside.take().unwrap_or_else(|| gutter.clone()) + text);
            }
        }
        rows
    }

    /// Takes as many rows as may be shown. If there are more, a last row says so and describes the whole.
    fn limited(
        &self,
        mut all: impl Iterator<Item = String>,
        whole: impl FnOnce() -> String,
    ) -> Content {
        let limit = if self.in_full { usize::MAX } else { MAX_ROWS };
        let mut rows: Vec<_> = all.by_ref().take(limit).collect();
        let is_shortened = all.next().is_some();
        rows.extend(is_shortened.then(|| self.remark(&format!("shortened: {}", whole()))));
        Content { rows, is_shortened }
    }
}
