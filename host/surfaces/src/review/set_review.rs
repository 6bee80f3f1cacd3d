//! A read set under review. It can be signed only after all of it has been on the screen.

use countersign_consent::readset::review::Row;
use countersign_control::readsets::ShownSet;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};

use super::scroll::Scroll;
use super::text::{ACCENT, BOLD, paragraph, row};
use super::view::{Body, Footer};

/// The review of a read set, with its signing ticket and its scroll position.
pub(super) struct SetReview {
    pub(super) shown: ShownSet,
    pub(super) scroll: Scroll,
}

impl SetReview {
    pub(super) fn new(shown: ShownSet) -> Self {
        Self { shown, scroll: Scroll::default() }
    }

    pub(super) fn body(&mut self, width: usize, height: usize) -> Body {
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
        self.scroll.window(&all, height)
    }

    pub(super) fn footer(&self) -> Footer {
        let (lines, action) = if self.scroll.has_reached_end() {
            (Vec::new(), "sign")
        } else {
            (vec!["Read to the end, and then sign.".into()], "read on")
        };
        Footer {
            title: format!("Sign {}", self.shown.review.set_id),
            lines,
            hints: vec![("Enter", action), ("↑↓", "scroll"), ("Esc", "back")],
        }
    }
}
