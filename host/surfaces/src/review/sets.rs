//! Opening and approving a read set.

use countersign_consent::ids::SetId;
use countersign_consent::{Reason, Result};

use super::panel::Panel;
use super::set_review::SetReview;
use super::state::ReviewState;

impl ReviewState {
    /// Does the slow work that contacts providers, after a frame has announced it. Returns whether
    /// there was any.
    pub(super) fn ask_providers_if_due(&mut self) -> bool {
        match std::mem::replace(&mut self.panel, Panel::Browsing) {
            Panel::LoadingSet { id, prepare_again } => self.open_set(&id, prepare_again),
            Panel::SetReview(set_review) if set_review.submitted => self.confirm(set_review),
            other => {
                self.panel = other;
                return false;
            }
        }
        true
    }

    /// Opens a set for review. With `prepare_again`, a new proposal is first made from its current
    /// sources.
    fn open_set(&mut self, id: &SetId, prepare_again: bool) {
        let id =
            if prepare_again { self.control.read_sets.prepare(id, &[]) } else { Ok(id.clone()) };
        let shown = id.and_then(|id| self.control.read_sets.present(&id));
        self.refresh();
        self.ignoring_keys = true;
        match shown {
            Ok(shown) => {
                self.table.selected = Some(shown.review.set_id.to_string());
                self.panel = Panel::SetReview(Box::new(SetReview::new(shown)));
            }
            Err(refusal) => {
                self.warn(refusal);
                self.panel = Panel::Interrupted;
            }
        }
    }

    fn confirm(&mut self, mut set_review: Box<SetReview>) {
        let input = std::mem::take(&mut set_review.input);
        set_review.submitted = false;
        let id = set_review.shown.review.set_id.clone();
        let signed: Result<()> = self.with_key(&input, |control, signer| {
            control.read_sets.approve(signer, &set_review.shown)
        });
        match signed.map_err(|refusal| (refusal.reason, refusal)) {
            Ok(()) => {
                self.notify(&format!(
                    "Approved {id}. `countersign turn start` lets the agent read."
                ));
                self.refresh();
            }
            Err((Reason::PresentationExpired, _)) => {
                let limit = set_review.shown.good_for;
                self.warn(format!(
                    "Nothing was signed: it was shown over {limit} ago. Here it is again."
                ));
                self.panel = Panel::LoadingSet { id, prepare_again: false };
            }
            // The review is out of date, so close it.
            Err((Reason::SourceChanged | Reason::PresentationMismatch, refusal)) => {
                self.warn(refusal);
                self.ignoring_keys = true;
            }
            Err((_, refusal)) => {
                self.warn(refusal);
                self.panel = Panel::SetReview(set_review);
            }
        }
    }
}
