//! A list with the details of its selected row beneath it.

use ratatui::style::Stylize;

use super::list::List;
use super::text::{LABEL, Lines, mark, row, rule};

/// How many rows a page key moves.
pub(super) const PAGE: isize = 10;
/// The most lines that the selected row is described in.
const MAX_DETAIL_LINES: usize = 7;

/// `command` is the `countersign` command that is named if the details do not fit.
pub(super) fn lines(
    list: &mut List,
    headings: &[&'static str],
    command: &str,
    width: usize,
    height: usize,
) -> Lines {
    let rows = height.saturating_sub(MAX_DETAIL_LINES.min(height / 3) + 2).max(1);
    let mut lines = list.lines(headings, width, rows);
    let Some(selected) = list.position().and_then(|index| list.rows.get(index)) else {
        return lines;
    };
    lines.push(rule(selected.id.as_str().dim(), list.position_label(rows).dim(), width));
    lines.extend(selected.details.iter().flat_map(|(label, text)| row(label.dim(), text, width)));
    if lines.len() > height {
        lines.truncate(height.saturating_sub(1));
        lines.push(mark(&format!("[shortened: see `countersign {command} --json`]"), LABEL));
    }
    lines
}
