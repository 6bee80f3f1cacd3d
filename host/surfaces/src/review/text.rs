//! Styles, and laying out text, content and diffs as lines.

mod content;
mod diff;
mod layout;
mod style;

pub(crate) use content::content_beside;
pub(crate) use diff::{diff_lines, whole_diff_lines};
pub(crate) use layout::{
    CARET, LABEL, Lines, beside, centred, field, mark, padded, paragraph, row, rule, section, wrap,
};
pub(crate) use style::{ACCENT, BAD, BOLD, CAUTION, DIM, GOOD, PLAIN, style_of};
