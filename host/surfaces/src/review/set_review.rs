//! A read set under review. It can be signed only after all of it has been on the screen.

use countersign_consent::readset::review::Row;
use countersign_control::readsets::ShownSet;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};

use super::passphrase::PassphraseInput;
use super::text::{ACCENT, BOLD, Lines, paragraph, row};

/// The review of a read set, with its signing ticket and its scroll position.
pub(super) struct SetReview {
    pub(super) shown: ShownSet,
    pub(super) input: PassphraseInput,
    pub(super) submitted: bool,
    top: usize,
    height: usize,
    /// Whether its last line has been in view.
    pub(super) seen_to_end: bool,
}

impl SetReview {
    pub(super) fn new(shown: ShownSet) -> Self {
        let input = PassphraseInput::default();
        Self { shown, input, submitted: false, top: 0, height: 0, seen_to_end: false }
    }

    pub(super) fn page(&self) -> isize {
        self.height.saturating_sub(1).max(1).cast_signed()
    }

    pub(super) fn scroll(&mut self, by: isize) {
        self.top = self.top.saturating_add_signed(by);
    }

    /// Returns the visible lines, and the number of lines below them.
    pub(super) fn lines(&mut self, width: usize, height: usize) -> (Lines, usize) {
        let review = &self.shown.review;
        let mut all = paragraph(&review.headline, BOLD, width);
        for entry in &review.entries {
            all.push(Line::default());
            all.extend(paragraph(&entry.title, BOLD, width));
            all.extend(entry.rows.iter().flat_map(|(label, text)| row(label.dim(), text, width)));
        }
        all.push(Line::default());
        let term = |(label, text): &Row| row(Span::styled(*label, ACCENT), text, width);
        all.extend(review.terms.iter().flat_map(term));

        self.height = height;
        self.top = self.top.min(all.len().saturating_sub(height));
        let below = all.len().saturating_sub(self.top + height);
        self.seen_to_end |= below == 0;
        (all.into_iter().skip(self.top).take(height).collect(), below)
    }
}
