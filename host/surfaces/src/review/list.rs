//! A table with a selection that follows an id, so that it never slides onto another row.

use countersign_consent::text::visible;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};

use super::text::{ACCENT, Lines, padded};
use crate::terminal::shorten_middle;

/// The widest that a column other than the last may be.
const MAX_COLUMN_WIDTH: usize = 22;
const GAP: usize = 2;

#[derive(Default)]
pub(super) struct List {
    pub(super) rows: Vec<Row>,
    pub(super) selected: Option<String>,
    /// The first row in view.
    top: usize,
}

/// One row of a table. Its text is escaped when it is added.
pub(super) struct Row {
    pub(super) id: String,
    cells: Vec<Span<'static>>,
    /// Shown beneath the table while the row is selected.
    pub(super) details: Vec<(&'static str, String)>,
}

impl Row {
    pub(super) fn new(id: impl ToString) -> Self {
        Self { id: id.to_string(), cells: Vec::new(), details: Vec::new() }
    }

    pub(super) fn cell(mut self, text: impl ToString, style: Style) -> Self {
        self.cells.push(Span::styled(visible(&text.to_string()), style));
        self
    }

    /// Adds text that is escaped already, such as a headline.
    pub(super) fn escaped_cell(mut self, text: &str, style: Style) -> Self {
        self.cells.push(Span::styled(text.to_owned(), style));
        self
    }

    pub(super) fn details<T: ToString>(
        mut self,
        label: &'static str,
        texts: impl IntoIterator<Item = T>,
    ) -> Self {
        self.details.extend(texts.into_iter().map(|text| (label, visible(&text.to_string()))));
        self
    }
}

impl List {
    /// Replaces the rows. If the selected row is gone, clears the selection and returns that row's
    /// id.
    pub(super) fn replace(&mut self, rows: Vec<Row>) -> Option<String> {
        self.rows = rows;
        self.selected.take_if(|id| self.rows.iter().all(|row| row.id != *id))
    }

    /// Like [`Self::replace`], but selects the first row if there were no rows before.
    pub(super) fn reload(&mut self, rows: Vec<Row>) -> Option<String> {
        let was_empty = self.rows.is_empty();
        let gone = self.replace(rows);
        if was_empty {
            self.select(0);
        }
        gone
    }

    pub(super) fn position(&self) -> Option<usize> {
        self.rows.iter().position(|row| Some(&row.id) == self.selected.as_ref())
    }

    /// Selects this row, or the last if there are fewer.
    pub(super) fn select(&mut self, index: usize) {
        self.selected = self.rows.get(index).or(self.rows.last()).map(|row| row.id.clone());
    }

    pub(super) fn step(&mut self, by: isize) {
        self.select(self.position().map_or(0, |index| index.saturating_add_signed(by)));
    }

    /// "3 of 12", or nothing while every row is in view.
    pub(super) fn position_label(&self, height: usize) -> String {
        match self.position() {
            _ if self.rows.len() <= height => String::new(),
            Some(index) => format!("{} of {}", index + 1, self.rows.len()),
            None => format!("{} in all", self.rows.len()),
        }
    }

    /// At most `height` rows with the selected one among them, under the headings if there are any.
    pub(super) fn lines(
        &mut self,
        headings: &[&'static str],
        width: usize,
        height: usize,
    ) -> Lines {
        let position = self.position();
        if let Some(index) = position {
            self.top = self.top.max((index + 1).saturating_sub(height)).min(index);
        }
        self.top = self.top.min(self.rows.len().saturating_sub(height));

        let headings: Vec<_> = headings.iter().map(|heading| heading.dim()).collect();
        let widths = self.widths(&headings, width.saturating_sub(2));
        let line = |cells: &[Span], selected: bool| {
            let cell = |(cell, &width): (&Span, &usize)| {
                Span::styled(
                    padded(&shorten_middle(&cell.content, width), with_gap(width)),
                    cell.style,
                )
            };
            let mark = Span::styled(if selected { "▸ " } else { "  " }, ACCENT);
            let line: Line =
                [mark].into_iter().chain(cells.iter().zip(&widths).map(cell)).collect();
            if selected { line.bold() } else { line }
        };
        let rows = self.rows.iter().enumerate().skip(self.top).take(height);
        let rows = rows.map(|(index, row)| line(&row.cells, Some(index) == position));
        (!headings.is_empty()).then(|| line(&headings, false)).into_iter().chain(rows).collect()
    }

    /// The width of each column. The last one gets the remaining space.
    fn widths(&self, headings: &[Span], room: usize) -> Vec<usize> {
        let columns = self.rows.first().map_or(0, |row| row.cells.len());
        let widest = |column: usize| {
            let cells = self.rows.iter().map(|row| row.cells.get(column));
            let cells = cells.chain([headings.get(column)]).flatten();
            cells.map(Span::width).max().unwrap_or(0).min(MAX_COLUMN_WIDTH).min(room / 4)
        };
        let mut widths: Vec<_> = (0..columns.saturating_sub(1)).map(widest).collect();
        widths.push(room.saturating_sub(widths.iter().copied().map(with_gap).sum()));
        widths
    }
}

/// A column that is empty in every row takes no room.
fn with_gap(width: usize) -> usize {
    if width == 0 { 0 } else { width + GAP }
}
