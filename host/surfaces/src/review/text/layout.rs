//! Fitting text that is already escaped into lines.

use countersign_consent::text::visible;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::style::{CAUTION, DIM};

pub(crate) type Lines = Vec<Line<'static>>;

pub(crate) const CARET: &str = "▏";

/// The width of a column of labels, with the gap after it.
pub(crate) const LABEL: usize = 10;

/// How many bytes a line may give up in order to end between two words.
const MAX_BACKTRACK: usize = 20;

/// Splits text into lines of at most this width, preferably after a space. Nothing is dropped, and
/// lines are computed lazily.
pub(crate) fn wrap(text: &str, width: usize) -> impl Iterator<Item = &str> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest.take()?;
        let Some(end) = overflow(text, width) else { return Some(text) };
        let space = text[..end].rfind(' ').filter(|space| end - space <= MAX_BACKTRACK);
        let (line, after) = text.split_at(space.map_or(end, |space| space + 1));
        rest = Some(after);
        Some(line)
    })
}

/// Where the first grapheme that does not fit in this width starts. At least one always fits.
fn overflow(text: &str, width: usize) -> Option<usize> {
    let mut used = 0;
    let overflow = text.grapheme_indices(true).find(|(index, grapheme)| {
        used += grapheme.width().max(1);
        used > width && *index > 0
    });
    overflow.map(|(index, _)| index)
}

pub(crate) fn paragraph(text: &str, style: Style, width: usize) -> Lines {
    wrap(text, width).map(|line| Line::styled(line.to_owned(), style)).collect()
}

/// A title and a hint in the middle of an area that has nothing else to show.
pub(crate) fn centred(
    [title, detail]: [&str; 2],
    style: Style,
    width: usize,
    height: usize,
) -> Lines {
    let mut lines = paragraph(title, style, width);
    lines.extend(paragraph(detail, DIM, width.min(72)));
    let above = vec![Line::default(); height.saturating_sub(lines.len()) / 2];
    above.into_iter().chain(lines.into_iter().map(Line::centered)).collect()
}

/// The last two lines of a text field. Unlike the other functions here, it escapes the text.
pub(crate) fn field(label: &'static str, text: &str, width: usize) -> Lines {
    let input = visible(text) + CARET;
    let input: Vec<_> = wrap(&input, width.saturating_sub(LABEL)).collect();
    beside(label.dim(), LABEL, input.rchunks(2).take(1).flatten().copied())
}

pub(crate) fn padded(text: &str, width: usize) -> String {
    format!("{text}{}", " ".repeat(width.saturating_sub(text.width())))
}

/// Lines beside a label. All are indented, so that untrusted text cannot imitate a labelled row.
pub(crate) fn beside<'a>(
    label: Span<'_>,
    indent: usize,
    lines: impl IntoIterator<Item = &'a str>,
) -> Lines {
    let mut first = Some(Span::styled(padded(&label.content, indent), label.style));
    let mut margin = || first.take().unwrap_or_else(|| padded("", indent).into());
    lines.into_iter().map(|line| margin() + Span::raw(line.to_owned())).collect()
}

/// The whole text, beside one of the host's own labels.
pub(crate) fn row(label: Span<'_>, text: &str, width: usize) -> Lines {
    beside(label, LABEL, wrap(text, width.saturating_sub(LABEL)))
}

/// The host's own remark that something was left out.
pub(crate) fn mark(text: &str, indent: usize) -> Line<'static> {
    Line::styled(padded("", indent) + text, CAUTION)
}

/// Lines under a title, or nothing if there are none.
pub(crate) fn section(title: &str, style: Style, lines: Lines, width: usize) -> Lines {
    if lines.is_empty() { lines } else { [paragraph(title, style, width), lines].concat() }
}

/// A line across the screen, with words at either end.
pub(crate) fn rule(left: Span<'_>, right: Span<'_>, width: usize) -> Line<'static> {
    let spaced = |words: Span| match words.content.as_ref() {
        "" => Span::default(),
        text => Span::styled(format!(" {text} "), words.style),
    };
    let (left, right) = (spaced(left), spaced(right));
    let between = "─".repeat(width.saturating_sub(left.width() + right.width() + 4));
    Line::from(vec!["──".dim(), left, between.dim(), right, "──".dim()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrapping_loses_nothing_and_keeps_to_the_width() {
        let text = "a few words, 日本語のファイル名, e\u{301}e\u{301}e\u{301}   /and/one/long/path/with/no/space";
        for width in 0..80 {
            let lines: Vec<_> = wrap(text, width).collect();
            assert_eq!(lines.concat(), text);
            assert!(lines.iter().all(|line| line.width() <= width.max(2)), "{width}: {lines:?}");
        }
    }
}
