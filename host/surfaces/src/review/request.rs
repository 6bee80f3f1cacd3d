//! A presentation as lines: a head that stays in view, and a body that scrolls.
//!
//! The head shows the actor, the effects, the recipients and the reason for asking. It is shortened
//! until it fits, and marked if it was. The full view shortens nothing.

mod builder;

use countersign_consent::effect::Category;
use countersign_consent::presentation::{Choice, Presentation};
use countersign_control::Listed;
use crossterm::event::KeyCode;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};

use super::request_rows::releases;
use super::scroll::Scroll;
use super::text::{ACCENT, LABEL, Lines, mark, row};
use super::view::Body;
use builder::{LineBuilder, SHORTENED};

/// The layouts to try for the head, largest first: the most lines in a row, and the most effects.
const HEAD_LAYOUTS: [(usize, usize); 6] = [(6, 12), (3, 8), (2, 5), (2, 3), (1, 3), (1, 1)];
/// The fewest lines that the head must leave for the body, which shows the arguments.
const MIN_BODY_LINES: usize = 5;
/// The most lines that one value takes in the body, so that those after it can still be found.
const MAX_VALUE_LINES: usize = 30;

/// The request on the screen, and its scroll position.
pub(super) struct RequestView {
    pub(super) request: Presentation,
    /// The other waiting calls that the scope on the screen would release.
    releases: Vec<Listed>,
    in_full: bool,
    scroll: Scroll,
    /// Whether the head has been drawn without giving anything up for want of room.
    has_shown_head: bool,
    /// The body's lines, cached with the width that they were laid out for. It may be megabytes
    /// long.
    body: Option<(usize, Lines)>,
}

impl RequestView {
    pub(super) fn new(request: Presentation) -> Self {
        Self {
            request,
            releases: Vec::new(),
            in_full: false,
            scroll: Scroll::default(),
            has_shown_head: false,
            body: None,
        }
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
            (self.in_full, self.scroll, self.body) = (in_full, Scroll::default(), None);
        }
    }

    /// Lists these calls at the top of the body, and scrolls there if the list has changed.
    pub(super) fn show_releases(&mut self, releases: Vec<Listed>) {
        if !releases.iter().map(|it| &it.id).eq(self.releases.iter().map(|it| &it.id)) {
            (self.releases, self.scroll, self.body) = (releases, Scroll::default(), None);
        }
    }

    /// Whether the person has had all of it on the screen, down to the last line.
    pub(super) fn has_been_shown(&self) -> bool {
        (self.in_full || self.has_shown_head) && self.scroll.has_reached_end()
    }

    pub(super) fn scroll(&mut self, key: KeyCode) {
        self.scroll.press(key);
    }

    pub(super) fn body(&mut self, width: usize, height: usize) -> Body {
        let request = &self.request;
        let mut lines = Vec::new();
        if !self.in_full {
            let room = height.saturating_sub(MIN_BODY_LINES).max(height * 2 / 3);
            let fits;
            (lines, fits) = head(request, width, room);
            self.has_shown_head |= fits;
            lines.push(Line::default());
        }
        self.body.take_if(|(laid_out_for, _)| *laid_out_for != width);
        let lay_out = if self.in_full { full_view } else { short_view };
        let (_, body) = self.body.get_or_insert_with(|| {
            let mut lines = releases(&self.releases, width);
            lines.extend((!lines.is_empty()).then(Line::default));
            lines.extend(lay_out(request, width));
            (width, lines)
        });
        let window = self.scroll.window(body, height.saturating_sub(lines.len()));
        lines.extend(window.lines);
        Body { lines, below: window.below }
    }
}

/// Returns the head, and whether its largest layout fitted.
fn head(request: &Presentation, width: usize, room: usize) -> (Lines, bool) {
    let mut lines = Vec::new();
    for (index, (max_lines, effects)) in HEAD_LAYOUTS.into_iter().enumerate() {
        let mut builder = LineBuilder::new(width, Some(max_lines));
        builder.head(request, effects);
        lines = builder.finish();
        if lines.len() <= room {
            return (lines, index == 0);
        }
    }
    lines.truncate(room.saturating_sub(1));
    lines.push(mark(SHORTENED, LABEL));
    (lines, false)
}

fn short_view(request: &Presentation, width: usize) -> Lines {
    let mut builder = LineBuilder::new(width, Some(MAX_VALUE_LINES));
    builder.long_fields(request);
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
    builder.head(request, usize::MAX);
    builder.long_fields(request);
    request.diffs.iter().for_each(|diff| builder.diff(diff));
    builder.arguments(request);
    builder.heading("Request");
    builder.row("in".dim(), &format!("session {}, on {}", request.session, request.placement));
    builder.row("id".dim(), &format!("{}, revision {}", request.request_id, request.revision));
    builder.row("hash".dim(), &request.request_hash.to_string());
    builder.heading("What you can sign");
    for choice in &request.choices {
        builder.row(Span::styled(choice.kind.word(), ACCENT), &choice.sentence);
    }
    for (kind, why) in &request.withheld {
        builder.row(kind.word().dim(), &format!("not offered: {why}"));
    }
    builder.finish()
}

/// The terms of a scope, in about `room` lines. Who it is for and how long it lasts are always
/// shown.
pub(super) fn terms(choice: &Choice, width: usize, room: usize) -> Lines {
    let label = Span::styled(choice.kind.word(), ACCENT.bold());
    let whole = row(label.clone(), &choice.sentence, width);
    let Some(terms) = choice.scope.terms().filter(|_| whole.len() > room) else { return whole };
    let mut lines = row(label, &format!("this call, and {}", choice.allows), width);
    let bounds = row("".into(), &terms.bounds(), width);
    lines.truncate(room.saturating_sub(bounds.len() + 1).max(1));
    lines.push(mark(SHORTENED, LABEL));
    lines.extend(bounds);
    lines
}
