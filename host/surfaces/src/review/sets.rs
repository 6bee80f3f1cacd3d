//! Reviewing and signing a read set. It is shown whole, and can be signed once all of it has been in view.

use countersign_consent::ids::SetId;
use countersign_consent::readset::review::Row;
use countersign_consent::{Reason, Result};
use countersign_control::readsets::ShownSet;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};

use super::deciding::Typed;
use super::desk::{Desk, Panel};
use super::text::{ACCENT, BOLD, Lines, paragraph, row};

/// A review with its ticket, and where in it the person is.
pub(super) struct Confirming {
    pub(super) shown: ShownSet,
    pub(super) typed: Typed,
    pub(super) submitted: bool,
    top: usize,
    height: usize,
    /// Whether its last line has been in view.
    pub(super) read_through: bool,
}

impl Confirming {
    pub(super) fn page(&self) -> isize {
        self.height.saturating_sub(1).max(1).cast_signed()
    }

    pub(super) fn scroll(&mut self, by: isize) {
        self.top = self.top.saturating_add_signed(by);
    }

    /// What is in view, and how many more lines lie below it.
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
        self.read_through |= below == 0;
        (all.into_iter().skip(self.top).take(height).collect(), below)
    }
}

impl Desk {
    /// Does what waits on providers, once a frame has said so. Returns whether there was any.
    pub(super) fn ask_providers_if_due(&mut self) -> bool {
        match std::mem::replace(&mut self.panel, Panel::Browsing) {
            Panel::Observing { id, afresh } => self.open_set(&id, afresh),
            Panel::Confirming(confirming) if confirming.submitted => self.confirm(confirming),
            other => {
                self.panel = other;
                return false;
            }
        }
        true
    }

    /// With `afresh`, it is prepared again first, from its sources as they are now.
    fn open_set(&mut self, id: &SetId, afresh: bool) {
        let id = if afresh {
            self.control.prepare_set(id, &[]).map(|set| set.id)
        } else {
            Ok(id.clone())
        };
        let shown = id.and_then(|id| self.control.present_set(&id));
        self.refresh();
        self.settling = true;
        match shown {
            Ok(shown) => {
                self.table.selected = Some(shown.review.set_id.to_string());
                let typed = Typed::default();
                let confirming = Confirming {
                    shown,
                    typed,
                    submitted: false,
                    top: 0,
                    height: 0,
                    read_through: false,
                };
                self.panel = Panel::Confirming(Box::new(confirming));
            }
            Err(refusal) => {
                self.warn(refusal);
                self.panel = Panel::Interrupted;
            }
        }
    }

    fn confirm(&mut self, mut confirming: Box<Confirming>) {
        let typed = std::mem::take(&mut confirming.typed);
        confirming.submitted = false;
        let id = confirming.shown.review.set_id.clone();
        let signed: Result<()> =
            self.with_key(&typed, |control, signer| control.approve_set(signer, &confirming.shown));
        match signed.map_err(|refusal| (refusal.reason, refusal)) {
            Ok(()) => {
                self.tell(&format!("Approved {id}. `countersign turn start` lets the agent read."));
                self.refresh();
            }
            Err((Reason::PresentationExpired, _)) => {
                let limit = confirming.shown.good_for;
                self.warn(format!(
                    "Nothing was signed: it was shown over {limit} ago. Here it is afresh."
                ));
                self.panel = Panel::Observing { id, afresh: false };
            }
            // This review is of no more use.
            Err((Reason::SourceChanged | Reason::PresentationMismatch, refusal)) => {
                self.warn(refusal);
                self.settling = true;
            }
            Err((_, refusal)) => {
                self.warn(refusal);
                self.panel = Panel::Confirming(confirming);
            }
        }
    }
}
