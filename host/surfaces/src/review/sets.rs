//! The Sets tab: listing, reviewing and approving read sets.

use countersign_consent::ids::SetId;
use countersign_consent::{Reason, Result};
use countersign_control::Signer;
use countersign_control::readsets::SetListing;
use crossterm::event::KeyCode;
use ratatui::style::Stylize;

use super::list::Row;
use super::revocable::RevocableList;
use super::set_review::SetReview;
use super::table;
use super::text::{BOLD, CAUTION, GOOD, PLAIN, centred};
use super::view::{Body, Context, Footer, Mode, View};

#[derive(Default)]
pub(super) struct Sets {
    rows: RevocableList,
    step: Step,
}

#[derive(Default)]
enum Step {
    #[default]
    Listing,
    /// A set is about to be loaded. That contacts its providers and can be slow, so a frame is
    /// drawn first.
    Loading {
        id: SetId,
        prepare_again: bool,
    },
    Reviewing(Box<SetReview>),
}

impl View for Sets {
    fn entered(&mut self) {
        *self = Self::default();
    }

    fn reload(&mut self, context: &mut Context) -> Result<()> {
        let rows = context.control.read_sets.list()?.iter().map(set).collect();
        self.rows.reload(rows, context);
        if self.rows.list.selected.is_none() && matches!(self.step, Step::Reviewing(_)) {
            self.step = Step::Listing;
            context.feedback.warn("It has ended already.");
            context.feedback.interrupt();
        }
        Ok(())
    }

    fn body(&mut self, width: usize, height: usize) -> Body {
        if let Step::Reviewing(review) = &mut self.step {
            return review.body(width, height);
        }
        if self.rows.list.rows.is_empty() {
            let words = ["There is no read set.", "An agent can suggest one."];
            return centred(words, BOLD, width, height).into();
        }
        let headings = ["STATUS", "FROM", "ACTOR", "READS"];
        table::lines(&mut self.rows.list, &headings, "readset list", width, height).into()
    }

    fn footer(&self, width: usize) -> Footer {
        match &self.step {
            Step::Listing => {
                let hints = [("r", "review"), ("p", "prepare again"), ("x", "revoke")];
                self.rows.footer(&hints, |id| format!("Revoke {id}, with every read in it?"), width)
            }
            Step::Loading { .. } => {
                Footer { lines: vec!["Asking each source…".dim().into()], ..Footer::default() }
            }
            Step::Reviewing(review) => review.footer(),
        }
    }

    fn mode(&self) -> Mode {
        match &self.step {
            Step::Listing => self.rows.mode(),
            Step::Reviewing(review) if review.scroll.has_reached_end() => Mode::Signing,
            Step::Loading { .. } | Step::Reviewing(_) => Mode::Asking,
        }
    }

    fn press(&mut self, key: KeyCode, context: &mut Context) {
        match (&mut self.step, key) {
            (Step::Listing, KeyCode::Char(c @ ('r' | 'p')))
                if self.rows.mode() == Mode::Browsing =>
            {
                if let Some(id) = self.rows.list.selected.clone() {
                    self.step = Step::Loading { id: id.into(), prepare_again: c == 'p' };
                }
            }
            (Step::Listing, _) => self.rows.press(key, context, "Revoked", |control, id| {
                control.read_sets.revoke(&id.to_owned().into())
            }),
            (Step::Loading { .. }, _) => {}
            (Step::Reviewing(_), KeyCode::Esc) => self.step = Step::Listing,
            // An Enter that is held down must stop at the end, and not go on to sign.
            (Step::Reviewing(review), KeyCode::Enter) => {
                review.scroll.press(KeyCode::PageDown);
                context.feedback.ignore_keys();
            }
            (Step::Reviewing(review), _) => review.scroll.press(key),
        }
    }

    /// Opens a set for review. With `prepare_again`, a new proposal is first made from its current
    /// sources.
    fn work(&mut self, context: &mut Context) -> bool {
        let Step::Loading { id, prepare_again } = &self.step else { return false };
        let sets = &context.control.read_sets;
        let id = if *prepare_again { sets.prepare(id, &[]) } else { Ok(id.clone()) };
        context.feedback.ignore_keys();
        self.step = match id.and_then(|id| sets.present(&id)) {
            Ok(shown) => {
                self.rows.list.selected = Some(shown.review.set_id.to_string());
                Step::Reviewing(Box::new(SetReview::new(shown)))
            }
            Err(refusal) => {
                context.feedback.warn(refusal);
                context.feedback.interrupt();
                Step::Listing
            }
        };
        true
    }

    fn sign(&mut self, signer: &Signer, Context { control, feedback, .. }: &mut Context) {
        let Step::Reviewing(review) = &self.step else { return };
        let id = review.shown.review.set_id.clone();
        match control.read_sets.approve(signer, &review.shown).map_err(|it| (it.reason, it)) {
            Ok(()) => {
                feedback.notify(&format!(
                    "Approved {id}. `countersign turn start` lets the agent read."
                ));
                self.step = Step::Listing;
            }
            Err((Reason::PresentationExpired, _)) => {
                feedback.warn_expired(review.shown.good_for);
                self.step = Step::Loading { id, prepare_again: false };
            }
            // The review is out of date, so close it.
            Err((Reason::SourceChanged | Reason::PresentationMismatch, refusal)) => {
                feedback.warn(refusal);
                feedback.ignore_keys();
                self.step = Step::Listing;
            }
            Err((_, refusal)) => feedback.warn(refusal),
        }
    }
}

fn set(set: &SetListing) -> Row {
    let turn = set.turn_seconds_left.map(|left| format!("ends in {}", left.roughly()));
    Row::new(&set.id)
        .cell(set.status, if set.status.is_waiting() { CAUTION } else { GOOD })
        .cell(set.origin, PLAIN)
        .cell(&set.actor, PLAIN)
        .cell(set.reads.join(", "), PLAIN)
        .details("reads", [set.reads.join(", ")])
        .details("session", [&set.session])
        .details("uses", [set.uses])
        .details("turn", [turn.as_deref().unwrap_or("none is running")])
}
