//! A diff under its heading. A long line is folded, never cut: its end may be what matters.

use countersign_consent::presentation::{DiffLine, DiffRow, LineKind, ShownDiff};
use countersign_consent::text::count;
use ratatui::text::{Line, Span};

use super::content::{CONTINUED, fold};
use super::layout::{Lines, paragraph};
use super::style::{BAD, BOLD, DIM, GOOD, PLAIN};

/// The changed lines, with a few unchanged ones around each.
pub(crate) fn diff_lines(diff: &ShownDiff, width: usize) -> Lines {
    lines(diff, false, width)
}

/// The changed lines, and all the rest of the file.
pub(crate) fn whole_diff_lines(diff: &ShownDiff, width: usize) -> Lines {
    lines(diff, true, width)
}

fn lines(diff: &ShownDiff, in_full: bool, width: usize) -> Lines {
    let mut lines = paragraph(&format!("Changes to {} ({})", diff.path, diff.summary), BOLD, width);
    lines.extend(diff.notes.iter().flat_map(|note| paragraph(note, PLAIN, width)));
    // The numbers are followed by a space, if there are any.
    let margin = Some(diff.number_width()).filter(|digits| *digits > 0).map_or(0, |it| it + 1);
    for row in diff.rows(in_full) {
        match row {
            DiffRow::Line(line) => lines.extend(numbered(line, margin, width)),
            DiffRow::Folded(hidden) => {
                let text = format!("{:margin$}⋯ {}", "", count(hidden, "unchanged line"));
                lines.push(Line::styled(text, DIM));
            }
        }
    }
    lines
}

fn numbered(line: &DiffLine, margin: usize, width: usize) -> impl Iterator<Item = Line<'static>> {
    let style = match line.kind {
        LineKind::Added => GOOD,
        LineKind::Removed => BAD,
        LineKind::Context => PLAIN,
        LineKind::Note => DIM,
    };
    let number = line.number().map(|number| format!("{number} ")).unwrap_or_default();
    let mut first = Some((number, format!("{} ", line.sign())));
    fold(&line.text, style, width.saturating_sub(margin + 2), usize::MAX).into_iter().map(
        move |row| {
            let (number, sign) =
                first.take().unwrap_or_else(|| (String::new(), CONTINUED.to_owned()));
            let gutter =
                [Span::styled(format!("{number:>margin$}"), DIM), Span::styled(sign, style)];
            gutter.into_iter().chain(row).collect()
        },
    )
}
