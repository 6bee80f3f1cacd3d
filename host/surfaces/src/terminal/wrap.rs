//! Fitting text to a number of columns.

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Terminals disagree on how wide a joined emoji is. This takes the widest reading, so that no terminal
/// wraps a row by itself.
fn columns(grapheme: &str) -> usize {
    grapheme.width().max(grapheme.chars().filter_map(UnicodeWidthChar::width).sum())
}

/// Splits text into rows that join up to exactly that text. Empty text gives one empty row.
///
/// A row ends before a run of spaces where it can. The spaces then start the next row, where they can
/// be seen, so that `a b` and `ab` never look the same.
pub(crate) fn exact(text: &str, width: usize) -> impl Iterator<Item = &str> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let (row, after) = rest.map(|text| text.split_at(end_of_row(text, width)))?;
        rest = Some(after).filter(|after| !after.is_empty());
        Some(row)
    })
}

fn end_of_row(text: &str, width: usize) -> usize {
    let (mut used, mut end_of_word, mut in_word) = (0, None, false);
    for (index, grapheme) in text.grapheme_indices(true) {
        if in_word && grapheme == " " {
            end_of_word = Some(index);
        }
        in_word = grapheme != " ";
        used += columns(grapheme);
        if used > width && index > 0 {
            return end_of_word.unwrap_or(index);
        }
    }
    text.len()
}

/// Splits a sentence into rows, without the space at each break.
pub fn wrap(text: &str, width: usize) -> impl Iterator<Item = &str> {
    exact(text, width).enumerate().map(|(index, row)| match index {
        0 => row,
        _ => row.strip_prefix(' ').unwrap_or(row),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_fit_and_lose_nothing() {
        let rows = |text| exact(text, 6).collect::<Vec<_>>();
        assert_eq!(rows(""), [""]);
        assert_eq!(rows("one two  three"), ["one", " two", "  thre", "e"]);
        assert_eq!(rows("abcdef g"), ["abcdef", " g"]);
        assert_eq!(rows("abcdefg"), ["abcdef", "g"]);
        assert_eq!(rows("        a"), ["      ", "  a"]);
        assert_eq!(rows("a日本語"), ["a日本", "語"]);
        assert_eq!(rows("abc👩‍💻"), ["abc", "👩‍💻"]);
    }
}
