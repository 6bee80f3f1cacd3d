//! Content with the host's marks in it, folded so that different contents never look the same.

use countersign_consent::presentation::{self, Mark};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::layout::{Lines, padded};
use super::style::{ACCENT, CAUTION, DIM};
use crate::terminal::wrap_exactly;

/// Starts a row that continues the row above it.
pub(super) const CONTINUED: &str = "┆";

/// One line of content as at most `max_rows` rows of this width. The space at which a row is broken
/// starts the next one, where it can be seen.
pub(super) fn fold(
    line: &presentation::Line,
    style: Style,
    width: usize,
    max_rows: usize,
) -> Vec<Vec<Span<'static>>> {
    let mut spans = line.spans.iter().map(|span| (span.text(), style_of(span, style)));
    let mut unused = ("", style);
    let styled = |plain: &str| {
        let (mut row, mut wanted) = (Vec::new(), plain.len());
        while wanted > 0 {
            let next = if unused.0.is_empty() { spans.next() } else { Some(unused) };
            let Some((text, style)) = next else { break };
            let (taken, left) = text.split_at(wanted.min(text.len()));
            row.push(Span::styled(taken.to_owned(), style));
            (unused, wanted) = ((left, style), wanted - taken.len());
        }
        row
    };
    wrap_exactly(&line.plain(), width).take(max_rows).map(styled).collect()
}

fn style_of(span: &presentation::Span, style: Style) -> Style {
    match span {
        presentation::Span::Text(_) => style,
        presentation::Span::Mark { mark: Mark::Character, .. } => CAUTION,
        presentation::Span::Mark { .. } => style.dim(),
    }
}

/// At most `max_rows` rows of content beside a label, and whether that left any out. Where there are
/// several rows, a gutter tells a new line from the rest of a long one.
pub(crate) fn content_beside<'a>(
    label: Span<'_>,
    indent: usize,
    content: impl IntoIterator<Item = &'a presentation::Line>,
    width: usize,
    max_rows: usize,
) -> (Lines, bool) {
    let room = width.saturating_sub(indent);
    let folded = |line| fold(line, Style::new(), room, max_rows.saturating_add(1));
    let mut all = content.into_iter().flat_map(|line| folded(line).into_iter().enumerate());
    let rows: Vec<_> = all.by_ref().take(max_rows).collect();
    let is_shortened = all.next().is_some();
    let has_gutter = rows.len() > 1 || is_shortened;

    let margin = indent.saturating_sub(2);
    let mut label = Some(Span::styled(padded(&label.content, margin), label.style));
    let line = |(index, row): (usize, Vec<Span<'static>>)| {
        let gutter = match index {
            0 if has_gutter => Span::styled("│ ", DIM),
            0 => Span::raw("  "),
            _ => Span::styled(CONTINUED, ACCENT),
        };
        let label = label.take().unwrap_or_else(|| padded("", margin).into());
        [label, gutter].into_iter().chain(row).collect::<Line>()
    };
    (rows.into_iter().map(line).collect(), is_shortened)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn shown(text: &str, width: usize) -> Vec<String> {
        let content = presentation::Line::split(text);
        let (lines, _) = content_beside("body".into(), 8, &content, width, usize::MAX);
        assert!(lines.iter().all(|line| line.width() <= width), "{width}: {lines:?}");
        lines.iter().map(|line| line.to_string().trim_end().to_owned()).collect()
    }

    #[test]
    fn different_texts_look_different_at_every_width() {
        let texts = [
            "one two three",
            "one two  three",
            "one twothree",
            "one two\nthree",
            "one two \nthree",
            "one two\n three",
            "one two\n┆ three",
            "one two\tthree",
            r"one two\tthree",
            "one two three\n",
            "one two 👩‍💻 日本語",
        ];
        for width in 11..30 {
            let screens: HashSet<_> = texts.iter().map(|text| shown(text, width)).collect();
            assert_eq!(screens.len(), texts.len(), "{width}: {screens:?}");
        }
    }

    #[test]
    fn prose_is_folded_between_words_and_an_emoji_stays_whole() {
        let folded = ["body  │ Dear Ann,", "      │ the notes", "      ┆ are ready"];
        assert_eq!(shown("Dear Ann,\nthe notes are ready", 19), folded);
        assert_eq!(shown("abc👩‍💻", 12), ["body  │ abc", "      ┆👩‍💻"]);
    }
}
