//! Lays out the parts of a request as labelled rows, and marks whatever it shortens.

use std::collections::BTreeSet;

use countersign_consent::presentation::{Presentation, ShownDiff, Value};
use countersign_consent::text::{count, listed};
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use crate::review::text::{
    ACCENT, BOLD, DIM, LABEL, Lines, beside, content_beside, diff_lines, mark, paragraph, style_of,
    whole_diff_lines, wrap,
};
use crate::terminal::{shorten, shorten_middle};

pub(super) const SHORTENED: &str = "[shortened: → shows all of it]";
const MAX_CODE_LINES: usize = 6;
const MAX_NAME_WIDTH: usize = 20;
/// A field with more lines than this, such as a mail's body, scrolls beneath the head.
const MAX_HEAD_FIELD_LINES: usize = 3;
/// The columns between a value's name and its text, which hold the gutter.
const GUTTER: usize = 3;

pub(super) struct LineBuilder {
    lines: Lines,
    width: usize,
    /// The most lines that one row may take, unless nothing is to be shortened.
    max_lines: Option<usize>,
    /// The width of the column of labels.
    indent: usize,
    shortened: bool,
}

impl LineBuilder {
    pub(super) fn new(width: usize, max_lines: Option<usize>) -> Self {
        Self { lines: Vec::new(), width, max_lines, indent: LABEL, shortened: false }
    }

    pub(super) fn finish(mut self) -> Lines {
        self.lines.extend(self.shortened.then(|| mark(SHORTENED, self.indent)));
        self.lines
    }

    fn gap(&mut self) {
        self.lines.extend((!self.lines.is_empty()).then(Line::default));
    }

    pub(super) fn heading(&mut self, text: &str) {
        self.gap();
        self.indent = LABEL;
        self.lines.extend(paragraph(text, BOLD, self.width));
    }

    fn fit_labels(&mut self, values: &[&Value]) {
        let widest = values.iter().map(|value| value.name.width()).max().unwrap_or(0);
        self.indent = LABEL.max(widest.min(MAX_NAME_WIDTH) + GUTTER);
    }

    pub(super) fn head(&mut self, request: &Presentation, listed_effects: usize) {
        let headline = self.fitted(&request.headline, self.width, self.max_lines.map(|_| 2));
        self.lines.extend(paragraph(&headline, BOLD, self.width));
        let (long, fields) = split_fields(request);
        self.fit_labels(&request.fields.iter().collect::<Vec<_>>());
        self.code(request);
        let (shown, rest) = request.effects.split_at(listed_effects.min(request.effects.len()));
        for effect in shown {
            self.row(
                Span::styled(effect.category.word(), style_of(effect.category)),
                &effect.with_facts(),
            );
            effect.named().iter().for_each(|named| self.row("named".dim(), named));
        }
        if !rest.is_empty() {
            let kinds: BTreeSet<_> = rest.iter().map(|effect| effect.category).collect();
            let more = format!("and {}: {}", count(rest.len(), "more effect"), listed(kinds));
            self.row("".into(), &more);
            self.shortened = true;
        }
        self.values(fields);
        // The first long field starts right beneath the head, and may push the others out of view.
        for field in long.iter().skip(1) {
            let name = shorten(&field.name, self.indent - GUTTER);
            self.row(name.dim(), &format!("[{}, further down]", count(field.lines.len(), "line")));
        }
        if let Some(classification) = &request.classification {
            self.row(Span::styled("classify", ACCENT.bold()), &classification.sentence);
        }
        request.project.iter().for_each(|project| self.row("project".dim(), project));
        self.row("why".dim(), &request.reasons.join(" "));
        self.row("summary".dim(), &request.summary);
        request.plan.iter().for_each(|plan| self.row("plan".dim(), plan));
        request.steps.iter().for_each(|step| self.row(step.label().dim(), &step.sentence()));
        if let Some(scope) = request.suggested {
            self.row("agent".dim(), &format!("suggests \"{scope}\"; the choice is yours"));
        }
    }

    fn code(&mut self, request: &Presentation) {
        let shown = self.max_lines.map_or(usize::MAX, |_| MAX_CODE_LINES);
        for (label, line) in request.labelled_code().take(shown) {
            let max_rows = self.max_lines.unwrap_or(usize::MAX);
            let (rows, is_shortened) =
                content_beside(label.dim(), self.indent, [line], self.width, max_rows);
            self.lines.extend(rows);
            self.lines.extend(is_shortened.then(|| mark(SHORTENED, self.indent)));
        }
        if let hidden @ 1.. = request.code.len().saturating_sub(shown) {
            self.row("".into(), &format!("and {}", count(hidden, "more line")));
            self.shortened = true;
        }
    }

    /// The text, without its middle if it would take more lines than it may.
    fn fitted(&mut self, text: &str, room: usize, max_lines: Option<usize>) -> String {
        let Some(max_lines) = max_lines.filter(|n| wrap(text, room).nth(*n).is_some()) else {
            return text.to_owned();
        };
        self.shortened = true;
        shorten_middle(text, max_lines * room)
    }

    pub(super) fn row(&mut self, label: Span<'_>, text: &str) {
        let room = self.width.saturating_sub(self.indent);
        if !text.is_empty() {
            let text = self.fitted(text, room, self.max_lines);
            self.lines.extend(beside(label, self.indent, wrap(&text, room)));
        }
    }

    pub(super) fn long_fields(&mut self, request: &Presentation) {
        self.fit_labels(&request.fields.iter().collect::<Vec<_>>());
        for field in split_fields(request).0 {
            self.gap();
            self.value(field);
        }
    }

    /// The short view leaves out the arguments that a diff, a field or an effect has shown whole.
    pub(super) fn arguments(&mut self, request: &Presentation) {
        let is_wanted = |value: &&Value| self.max_lines.is_none() || !value.redundant;
        let arguments: Vec<_> = request.arguments.iter().filter(is_wanted).collect();
        match (arguments.len(), request.arguments.len()) {
            (_, 0) => self.heading("No arguments"),
            (0, _) => {}
            (shown, all) if shown < all => self.heading("Other arguments"),
            _ => self.heading("Arguments"),
        }
        self.fit_labels(&arguments);
        self.values(arguments);
    }

    /// Adds values, with short ones such as recipients first, so that a long one cannot push them
    /// off the screen.
    fn values(&mut self, mut values: Vec<&Value>) {
        let is_long = |value: &Value| value.text.len() > 2 * self.width || value.lines.len() > 2;
        values.sort_by_key(|value| self.max_lines.is_some() && is_long(value));
        values.into_iter().for_each(|value| self.value(value));
    }

    fn value(&mut self, value: &Value) {
        let mut name = shorten(&value.name, self.indent - GUTTER);
        if name != value.name && self.max_lines.is_none() {
            self.lines.extend(paragraph(&value.name, DIM, self.width));
            name.clear();
        }
        self.shortened |= name != value.name && self.max_lines.is_some();
        let max_rows = self.max_lines.unwrap_or(usize::MAX);
        let (rows, is_shortened) =
            content_beside(name.dim(), self.indent, &value.lines, self.width, max_rows);
        self.lines.extend(rows);
        if is_shortened {
            let size = format!("[shortened: {} bytes, {}]", value.bytes, value.digest.short());
            self.lines.push(mark(&size, self.indent));
        }
    }

    pub(super) fn diff(&mut self, diff: &ShownDiff) {
        self.gap();
        let lay_out = if self.max_lines.is_some() { diff_lines } else { whole_diff_lines };
        self.lines.extend(lay_out(diff, self.width));
    }
}

/// The long fields, shortest first, and those that belong in the head.
fn split_fields(request: &Presentation) -> (Vec<&Value>, Vec<&Value>) {
    let (mut long, short): (Vec<_>, _) =
        request.fields.iter().partition(|field| field.lines.len() > MAX_HEAD_FIELD_LINES);
    long.sort_by_key(|field| field.lines.len());
    (long, short)
}
