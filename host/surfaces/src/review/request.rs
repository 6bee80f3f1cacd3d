//! A presentation as lines: a head that stays in view, and a body that scrolls.
//!
//! The head is who wants what, the effects, the recipients and why it asks. It is squeezed until it
//! fits, and says so if it was. The full view shortens nothing.

use std::collections::BTreeSet;

use countersign_consent::presentation::{Choice, Diff, LineKind, Presentation, Value};
use countersign_consent::text::count;
use countersign_consent::text::listed;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::text::{
    ACCENT, BAD, BOLD, CAUTION, DIM, GOOD, LABEL, Lines, PLAIN, beside, padded, paragraph, row,
    style_of, wrap,
};
use crate::terminal::{shorten, shorten_middle};

const SHORTENED: &str = "[shortened: → shows all of it]";
/// The lines that a row may take and the effects that are listed, from roomy to tight.
const SQUEEZES: [(usize, usize); 6] = [(6, 12), (3, 8), (2, 5), (2, 3), (1, 3), (1, 1)];
/// What the head leaves for the body, where the short arguments are.
const LEAST_BODY: usize = 5;
const WIDEST_NAME: usize = 20;

/// The request in view, and where in it the person is.
pub(super) struct Open {
    pub(super) request: Presentation,
    in_full: bool,
    top: usize,
    height: usize,
    /// The body and the width that it was laid out for. It may be megabytes.
    body: Option<(usize, Lines)>,
}

impl Open {
    pub(super) fn new(request: Presentation) -> Self {
        Self { request, in_full: false, top: 0, height: 0, body: None }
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

    /// What is in view, and how many more lines lie below it.
    pub(super) fn lines(&mut self, width: usize, height: usize) -> (Lines, usize) {
        let request = &self.request;
        let mut lines = Vec::new();
        if !self.in_full {
            lines = head(request, width, height.saturating_sub(LEAST_BODY).max(height * 2 / 3));
            lines.push(Line::default());
        }
        self.body.take_if(|(laid_out_for, _)| *laid_out_for != width);
        let lay_out = if self.in_full { everything } else { body };
        let (_, body) = self.body.get_or_insert_with(|| (width, lay_out(request, width)));
        self.height = height.saturating_sub(lines.len());
        self.top = self.top.min(body.len().saturating_sub(self.height));
        lines.extend(body.iter().skip(self.top).take(self.height).cloned());
        (lines, body.len().saturating_sub(self.top + self.height))
    }
}

fn head(request: &Presentation, width: usize, room: usize) -> Lines {
    let mut lines = Vec::new();
    for (tallest, effects) in SQUEEZES {
        let mut sheet = Sheet::new(width, Some(tallest));
        sheet.head(request, effects);
        lines = sheet.finish();
        if lines.len() <= room {
            return lines;
        }
    }
    lines.truncate(room.saturating_sub(1));
    lines.push(mark(SHORTENED, LABEL));
    lines
}

fn body(request: &Presentation, width: usize) -> Lines {
    let mut sheet = Sheet::new(width, Some(2));
    request.diffs.iter().for_each(|diff| sheet.diff(diff));
    sheet.arguments(request);
    sheet.finish()
}

fn everything(request: &Presentation, width: usize) -> Lines {
    let mut sheet = Sheet::new(width, None);
    sheet.arguments(request);
    sheet.gap();
    sheet.head(request, usize::MAX);
    sheet.row("session".dim(), request.session.as_str());
    sheet.row("request".dim(), &format!("{}, revision {}", request.request_id, request.revision));
    sheet.row("hash".dim(), &request.request_hash.to_string());
    sheet.heading("What you can sign");
    for choice in &request.choices {
        sheet.row(Span::styled(choice.kind.word(), ACCENT), &choice.sentence);
    }
    for (kind, why) in &request.withheld {
        sheet.row(kind.word().dim(), &format!("not offered: {why}"));
    }
    request.diffs.iter().for_each(|diff| sheet.diff(diff));
    sheet.finish()
}

/// What signing allows, in about this many lines. For whom and how long is never left out.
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

struct Sheet {
    lines: Lines,
    width: usize,
    /// How many lines one row may take. None if nothing is to be shortened.
    tallest: Option<usize>,
    /// The width of the column of labels.
    indent: usize,
    cut: bool,
}

impl Sheet {
    fn new(width: usize, tallest: Option<usize>) -> Self {
        Self { lines: Vec::new(), width, tallest, indent: LABEL, cut: false }
    }

    fn finish(mut self) -> Lines {
        self.lines.extend(self.cut.then(|| mark(SHORTENED, self.indent)));
        self.lines
    }

    fn gap(&mut self) {
        self.lines.extend((!self.lines.is_empty()).then(Line::default));
    }

    fn heading(&mut self, text: &str) {
        self.gap();
        self.lines.extend(paragraph(text, BOLD, self.width));
    }

    fn make_room_for(&mut self, values: &[Value]) {
        let widest = values.iter().map(|value| value.name.width()).max().unwrap_or(0);
        self.indent = LABEL.max(widest.min(WIDEST_NAME) + 2);
    }

    fn head(&mut self, request: &Presentation, listed_effects: usize) {
        let headline = self.fitted(&request.headline, self.width, self.tallest.map(|_| 2));
        self.lines.extend(paragraph(&headline, BOLD, self.width));
        self.make_room_for(&request.fields);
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
            self.cut = true;
        }
        self.values(&request.fields);
        self.row("why".dim(), &request.reasons.join(" "));
        self.row("summary".dim(), &request.summary);
        request.plan.iter().for_each(|plan| self.row("plan".dim(), plan));
        if let Some(scope) = request.suggested {
            self.row("agent".dim(), &format!("suggests \"{scope}\"; the choice is yours"));
        }
    }

    /// The text, without its middle if it would take more lines than it may.
    fn fitted(&mut self, text: &str, room: usize, tallest: Option<usize>) -> String {
        let Some(tallest) = tallest.filter(|n| wrap(text, room).nth(*n).is_some()) else {
            return text.to_owned();
        };
        self.cut = true;
        shorten_middle(text, tallest * room)
    }

    fn row(&mut self, label: Span<'_>, text: &str) {
        let room = self.width.saturating_sub(self.indent);
        if !text.is_empty() {
            let text = self.fitted(text, room, self.tallest);
            self.lines.extend(beside(label, self.indent, wrap(&text, room)));
        }
    }

    fn arguments(&mut self, request: &Presentation) {
        self.heading(if request.arguments.is_empty() { "No arguments" } else { "Arguments" });
        self.make_room_for(&request.arguments);
        self.values(&request.arguments);
    }

    /// The short ones, such as recipients, come first, so that a long one cannot push them away.
    fn values(&mut self, values: &[Value]) {
        let mut values: Vec<_> = values.iter().collect();
        values.sort_by_key(|value| self.tallest.is_some() && value.text.len() > 2 * self.width);
        values.into_iter().for_each(|value| self.value(value));
    }

    fn value(&mut self, value: &Value) {
        let mut name = shorten(&value.name, self.indent - 2);
        if name != value.name && self.tallest.is_none() {
            self.lines.extend(paragraph(&value.name, DIM, self.width));
            name.clear();
        }
        self.cut |= name != value.name && self.tallest.is_some();
        let mut text = wrap(&value.text, self.width.saturating_sub(self.indent));
        let excerpt = text.by_ref().take(self.tallest.unwrap_or(usize::MAX));
        self.lines.extend(beside(name.dim(), self.indent, excerpt));
        if text.next().is_some() {
            let size = format!("[shortened: {} bytes, {}]", value.bytes, value.digest.short());
            self.lines.push(mark(&size, self.indent));
        }
    }

    /// A long line is folded, never cut: its end may be what matters.
    fn diff(&mut self, diff: &Diff) {
        self.heading(&format!("Changes to {}", diff.path));
        for (kind, text) in &diff.lines {
            let (sign, style) = match kind {
                LineKind::Added => ("+ ", GOOD),
                LineKind::Removed => ("- ", BAD),
                LineKind::Context => ("  ", PLAIN),
                LineKind::Note => ("", DIM),
            };
            let margins = [sign].into_iter().chain(std::iter::repeat("┆ "));
            let pieces = margins.zip(wrap(text, self.width.saturating_sub(2)));
            self.lines.extend(pieces.map(|(at, text)| Line::styled(format!("{at}{text}"), style)));
        }
    }
}
