//! The content of a call as rows: diffs, values and commands.
//!
//! Every row of untrusted text starts with a gutter. `│` starts a line and `┆` goes on with the one
//! above, so wrapped text can imitate neither another line nor one of the host's own rows.

use countersign_consent::presentation::{
    DiffLine, DiffRow, Line, LineKind, Mark, ShownDiff, Span, Value,
};
use countersign_consent::text::count;
use crossterm::style::Color;
use unicode_width::UnicodeWidthStr;

use super::render::{INDENT, Screen};
use super::wrap::{exact, wrap};

/// The most rows of one diff, value or command, unless it is shown in full. Many terminals keep no more.
const MAX_ROWS: usize = 1000;

/// Part of a row, and the kind of mark that it is, if it is one.
type Piece = (Option<Mark>, String);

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
        let colour = match line.kind {
            LineKind::Added => Some(Color::Green),
            LineKind::Removed => Some(Color::Red),
            LineKind::Context => None,
            LineKind::Note => {
                let note = line.text.plain();
                return wrap(&note, width - 2).map(|row| self.dim(&format!("  {row}"))).collect();
            }
        };
        let number = line.number().map(|number| number.to_string()).unwrap_or_default();
        let row = |(index, mut pieces): (usize, Vec<Piece>)| {
            let (number, sign) = if index == 0 { (&*number, line.sign()) } else { ("", '┆') };
            pieces.insert(0, (None, format!("{sign} ")));
            let number = self.dim(&format!("{number:>digits$}"));
            format!("  {number} {}", self.painted(&pieces, colour))
        };
        rows_of(&line.text, width - digits - 5).into_iter().enumerate().map(row).collect()
    }

    /// Sets the host's marks apart from the text around them.
    fn painted(&self, pieces: &[Piece], colour: Option<Color>) -> String {
        let run = |run: &[Piece]| {
            let text: String = run.iter().map(|(_, text)| text.as_str()).collect();
            match (run[0].0, colour) {
                (Some(Mark::Character), _) => self.tinted(&text, Color::Yellow),
                (Some(_), _) => self.dim(&text),
                (None, Some(colour)) => self.tinted(&text, colour),
                (None, None) => text,
            }
        };
        pieces.chunk_by(|a, b| a.0 == b.0).map(run).collect()
    }

    pub(super) fn value(&self, value: &Value) -> Content {
        let size = || format!("{} bytes, {}", value.bytes, value.digest.short());
        self.limited(self.labelled(&value.name, &value.lines).into_iter(), size)
    }

    pub(super) fn code(&self, lines: &[Line]) -> Content {
        self.limited(self.labelled("command", lines).into_iter(), || count(lines.len(), "line"))
    }

    /// The text starts beside its label, unless a reader could not tell where the label ends.
    fn labelled(&self, label: &str, lines: &[Line]) -> Vec<String> {
        let [starts, goes_on] = ['│', '┆'].map(|it| self.dim(&format!("{it:>0$} ", INDENT - 1)));
        let mut texts = Vec::new();
        for line in lines {
            for (index, pieces) in rows_of(line, self.width - INDENT).iter().enumerate() {
                let gutter = if index == 0 { &starts } else { &goes_on };
                texts.push((gutter.clone(), self.painted(pieces, None)));
            }
        }
        let fits_one_row = |line: &Line| label.width() + 3 + line.plain().width() < self.width;
        let is_one_word_and_row =
            !label.contains(' ') && matches!(lines, [line] if fits_one_row(line));
        let mut rows = Vec::new();
        if label.width() > INDENT - 3 && !is_one_word_and_row {
            rows.extend(exact(label, self.width - 2).map(|row| self.dim(&format!("  {row}"))));
        } else if let Some((gutter, _)) = texts.first_mut() {
            *gutter = self.label(label, None);
        }
        rows.extend(texts.into_iter().map(|(gutter, text)| gutter + &text));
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

/// Wraps a line, and keeps track of which parts of each row are marks.
fn rows_of(line: &Line, width: usize) -> Vec<Vec<Piece>> {
    let mut spans = line.spans.iter().map(|span| match span {
        Span::Text(text) => (None, text.as_str()),
        Span::Mark { mark, text } => (Some(*mark), text.as_str()),
    });
    let mut unplaced = spans.next();
    let row = |row: &str| {
        let (mut pieces, mut room) = (Vec::new(), row.len());
        while let Some((mark, text)) = unplaced.filter(|_| room > 0) {
            let (piece, rest) = text.split_at(room.min(text.len()));
            pieces.push((mark, piece.to_owned()));
            room -= piece.len();
            unplaced = if rest.is_empty() { spans.next() } else { Some((mark, rest)) };
        }
        pieces
    };
    exact(&line.plain(), width).map(row).collect()
}
