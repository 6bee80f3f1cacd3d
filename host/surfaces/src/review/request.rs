//! A presentation as lines: a head that stays in view, and a body that scrolls.
//!
//! The head shows the actor, the effects, the recipients and the reason for asking. It is shortened
//! until it fits, and marked if it was. The full view shortens nothing.

use std::collections::BTreeSet;

use countersign_consent::effect::Category;
use countersign_consent::presentation::{Choice, Presentation, ShownDiff, Value};
use countersign_consent::text::count;
use countersign_consent::text::listed;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::text::{
    ACCENT, BOLD, CAUTION, DIM, LABEL, Lines, beside, diff_lines, padded, paragraph, row, style_of,
    wrap,
};
use crate::terminal::{shorten, shorten_middle};

const SHORTENED: &str = "[shortened: → shows all of it]";
/// The layouts to try for the head, largest first: the most lines in a row, and the most effects.
const HEAD_LAYOUTS: [(usize, usize); 6] = [(6, 12), (3, 8), (2, 5), (2, 3), (1, 3), (1, 1)];
/// The fewest lines that the head must leave for the body, which shows the arguments.
const MIN_BODY_LINES: usize = 5;
const MAX_CODE_LINES: usize = 6;
const MAX_NAME_WIDTH: usize = 20;

/// The request on the screen, and its scroll position.
pub(super) struct RequestView {
    pub(super) request: Presentation,
    in_full: bool,
    top: usize,
    height: usize,
    /// The body's lines, cached with the width that they were laid out for. It may be megabytes
    /// long.
    body: Option<(usize, Lines)>,
}

impl RequestView {
    pub(super) fn new(request: Presentation) -> Self {
        Self { request, in_full: false, top: 0, height: 0, body: None }
    }

    /// The category that the request is shown in, if the person is classifying its tool.
    pub(super) fn category(&self) -> Option<Category> {
        self.request.classification.as_ref().map(|classification| classification.category)
    }

    pub(super) fn is_in_full(&self) -> bool {
        self.in_full
    }

    pub(super) fn show_in_full(&mut self, in_full: bool) {
        if in_full != self.in_full {
            (self.in_full, self.top, self.body) = (in_full, 0, None);
        }
    }

    pub(super) fn page(&self) -> isize {
        self.height.saturating_sub(1).max(1).cast_signed()
    }

    pub(super) fn scroll(&mut self, by: isize) {
        self.top = self.top.saturating_add_signed(by);
    }

    /// Returns the visible lines, and the number of lines below them.
    pub(super) fn lines(&mut self, width: usize, height: usize) -> (Lines, usize) {
        let request = &self.request;
        let mut lines = Vec::new();
        if !self.in_full {
            lines = head(request, width, height.saturating_sub(MIN_BODY_LINES).max(height * 2 / 3));
            lines.push(Line::default());
        }
        self.body.take_if(|(laid_out_for, _)| *laid_out_for != width);
        let lay_out = if self.in_full { full_view } else { body };
        let (_, body) = self.body.get_or_insert_with(|| (width, lay_out(request, width)));
        self.height = height.saturating_sub(lines.len());
        self.top = self.top.min(body.len().saturating_sub(self.height));
        lines.extend(body.iter().skip(self.top).take(self.height).cloned());
        (lines, body.len().saturating_sub(self.top + self.height))
    }
}

fn head(request: &Presentation, width: usize, room: usize) -> Lines {
    let mut lines = Vec::new();
    for (max_lines, effects) in HEAD_LAYOUTS {
        let mut builder = LineBuilder::new(width, Some(max_lines));
        builder.head(request, effects);
        lines = builder.finish();
        if lines.len() <= room {
            return lines;
        }
    }
    lines.truncate(room.saturating_sub(1));
    lines.push(mark(SHORTENED, LABEL));
    lines
}

fn body(request: &Presentation, width: usize) -> Lines {
    let mut builder = LineBuilder::new(width, Some(2));
    // The head already sums up a new entry for the table, and only the arguments say what the call is.
    let (before, after) = request.diffs.split_at(match request.classification {
        Some(_) => request.diffs.len().saturating_sub(1),
        None => request.diffs.len(),
    });
    before.iter().for_each(|diff| builder.diff(diff));
    builder.arguments(request);
    after.iter().for_each(|diff| builder.diff(diff));
    builder.finish()
}

fn full_view(request: &Presentation, width: usize) -> Lines {
    let mut builder = LineBuilder::new(width, None);
    builder.arguments(request);
    builder.gap();
    builder.head(request, usize::MAX);
    builder.row("session".dim(), request.session.as_str());
    builder.row("request".dim(), &format!("{}, revision {}", request.request_id, request.revision));
    builder.row("hash".dim(), &request.request_hash.to_string());
    builder.heading("What you can sign");
    for choice in &request.choices {
        builder.row(Span::styled(choice.kind.word(), ACCENT), &choice.sentence);
    }
    for (kind, why) in &request.withheld {
        builder.row(kind.word().dim(), &format!("not offered: {why}"));
    }
    request.diffs.iter().for_each(|diff| builder.diff(diff));
    builder.finish()
}

/// The terms of a scope, in about `room` lines. Who it is for and how long it lasts are always
/// shown.
pub(super) fn terms(choice: &Choice, width: usize, room: usize) -> Lines {
    let label = Span::styled(choice.kind.word(), ACCENT.bold());
    let whole = row(label.clone(), &choice.sentence, width);
    let Some(terms) = choice.scope.terms().filter(|_| whole.len() > room) else { return whole };
    let mut lines = row(label, &format!("this call, and {}", terms.allows().join("; ")), width);
    let bounds = row("".into(), &terms.bounds(), width);
    lines.truncate(room.saturating_sub(bounds.len() + 1).max(1));
    lines.push(mark(SHORTENED, LABEL));
    lines.extend(bounds);
    lines
}

pub(super) fn mark(text: &str, indent: usize) -> Line<'static> {
    Line::styled(padded("", indent) + text, CAUTION)
}

struct LineBuilder {
    lines: Lines,
    width: usize,
    /// The most lines that one row may take, unless nothing is to be shortened.
    max_lines: Option<usize>,
    /// The width of the column of labels.
    indent: usize,
    shortened: bool,
}

impl LineBuilder {
    fn new(width: usize, max_lines: Option<usize>) -> Self {
        Self { lines: Vec::new(), width, max_lines, indent: LABEL, shortened: false }
    }

    fn finish(mut self) -> Lines {
        self.lines.extend(self.shortened.then(|| mark(SHORTENED, self.indent)));
        self.lines
    }

    fn gap(&mut self) {
        self.lines.extend((!self.lines.is_empty()).then(Line::default));
    }

    fn heading(&mut self, text: &str) {
        self.gap();
        self.lines.extend(paragraph(text, BOLD, self.width));
    }

    fn fit_labels(&mut self, values: &[Value]) {
        let widest = values.iter().map(|value| value.name.width()).max().unwrap_or(0);
        self.indent = LABEL.max(widest.min(MAX_NAME_WIDTH) + 2);
    }

    fn head(&mut self, request: &Presentation, listed_effects: usize) {
        let headline = self.fitted(&request.headline, self.width, self.max_lines.map(|_| 2));
        self.lines.extend(paragraph(&headline, BOLD, self.width));
        self.fit_labels(&request.fields);
        self.code(request);
        let (shown, rest) = request.effects.split_at(listed_effects.min(request.effects.len()));
        for effect in shown {
            self.row(
                Span::styled(effect.category.word(), style_of(effect.category)),
                &effect.target,
            );
            effect.named().iter().for_each(|named| self.row("named".dim(), named));
        }
        if !rest.is_empty() {
            let kinds: BTreeSet<_> = rest.iter().map(|effect| effect.category).collect();
            let more = format!("and {}: {}", count(rest.len(), "more effect"), listed(kinds));
            self.row("".into(), &more);
            self.shortened = true;
        }
        self.values(&request.fields);
        if let Some(classification) = &request.classification {
            self.row(Span::styled("classify", ACCENT.bold()), &classification.sentence);
        }
        self.row("why".dim(), &request.reasons.join(" "));
        self.row("summary".dim(), &request.summary);
        request.plan.iter().for_each(|plan| self.row("plan".dim(), plan));
        if let Some(scope) = request.suggested {
            self.row("agent".dim(), &format!("suggests \"{scope}\"; the choice is yours"));
        }
    }

    fn code(&mut self, request: &Presentation) {
        let shown = self.max_lines.map_or(usize::MAX, |_| MAX_CODE_LINES);
        for (label, line) in request.labelled_code().take(shown) {
            self.row(label.dim(), &line.plain());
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

    fn row(&mut self, label: Span<'_>, text: &str) {
        let room = self.width.saturating_sub(self.indent);
        if !text.is_empty() {
            let text = self.fitted(text, room, self.max_lines);
            self.lines.extend(beside(label, self.indent, wrap(&text, room)));
        }
    }

    fn arguments(&mut self, request: &Presentation) {
        self.heading(if request.arguments.is_empty() { "No arguments" } else { "Arguments" });
        self.fit_labels(&request.arguments);
        self.values(&request.arguments);
    }

    /// Adds values, with short ones such as recipients first, so that a long one cannot push them
    /// off the screen.
    fn values(&mut self, values: &[Value]) {
        let mut values: Vec<_> = values.iter().collect();
        values.sort_by_key(|value| self.max_lines.is_some() && value.text.len() > 2 * self.width);
        values.into_iter().for_each(|value| self.value(value));
    }

    fn value(&mut self, value: &Value) {
        let mut name = shorten(&value.name, self.indent - 2);
        if name != value.name && self.max_lines.is_none() {
            self.lines.extend(paragraph(&value.name, DIM, self.width));
            name.clear();
        }
        self.shortened |= name != value.name && self.max_lines.is_some();
        let mut text = wrap(&value.text, self.width.saturating_sub(self.indent));
        let excerpt = text.by_ref().take(self.max_lines.unwrap_or(usize::MAX));
        self.lines.extend(beside(name.dim(), self.indent, excerpt));
        if text.next().is_some() {
            let size = format!("[shortened: {} bytes, {}]", value.bytes, value.digest.short());
            self.lines.push(mark(&size, self.indent));
        }
    }

    fn diff(&mut self, diff: &ShownDiff) {
        self.gap();
        self.lines.extend(diff_lines(diff, self.width));
    }
}
