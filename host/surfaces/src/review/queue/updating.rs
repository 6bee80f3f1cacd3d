//! Following the requests as they come and go.

use countersign_consent::grant::ScopeKind;
use countersign_consent::ids::ApprovalId;
use countersign_control::Listed;

use super::ending::ending;
use super::panel::Panel;
use super::state::Queue;
use crate::review::view::Context;

impl Queue {
    /// Takes the requests that wait now.
    pub(in crate::review) fn update(&mut self, waiting: Vec<Listed>, context: &mut Context) {
        let was_empty = self.waiting.is_empty();
        let has_changed = !waiting.iter().map(|it| &it.id).eq(self.waiting.iter().map(|it| &it.id));
        self.has_changed |= has_changed;
        self.waiting = waiting;
        let left_out = self.leave_out_ended(context);
        if let Some(id) = self.redraw_rows() {
            self.open_request_ended(&id, context);
        } else if was_empty && !self.waiting.is_empty() {
            context.feedback.clear_old_notice();
            self.move_cursor(context, |list| list.select(0));
        }
        if has_changed {
            self.follow_selection(left_out, context);
        }
    }

    /// Brings the panel up to date after requests have come or gone. `left_out` names those that
    /// were selected.
    fn follow_selection(&mut self, left_out: Option<String>, context: &mut Context) {
        left_out.iter().for_each(|sentence| context.feedback.warn(sentence));
        match &self.panel {
            // A key that was meant for the selection would now act on the open request.
            Panel::Browsing if left_out.is_some() => context.feedback.ignore_keys(),
            Panel::Reading(reading) if !self.selection.contains(reading.signing.id()) => {
                self.continue_batch(reading.kind, context);
                context.feedback.ignore_keys();
            }
            Panel::Summary(_) | Panel::DenyingSelected(..) if self.selection.is_empty() => {
                self.end_batch(context);
                context.feedback.interrupt();
            }
            Panel::Summary(summary) if left_out.is_some() || summary.kind != ScopeKind::Once => {
                self.continue_batch(summary.kind, context);
            }
            _ => {}
        }
    }

    /// Reports that the open request ended elsewhere. No other request is opened in its place,
    /// because the person may be about to press a key that was meant for this one.
    fn open_request_ended(&mut self, id: &ApprovalId, context: &mut Context) {
        self.open = None;
        match self.panel {
            Panel::Signing(_) | Panel::Denying(_) => context.feedback.interrupt(),
            Panel::Browsing | Panel::Classifying => context.feedback.ignore_keys(),
            // These are about the selection, and do not show the open request.
            Panel::Reading(_)
            | Panel::Summary(_)
            | Panel::DenyingSelected(..)
            | Panel::Report(..) => {
                return;
            }
        }
        self.panel = Panel::Browsing;
        context.feedback.warn(format!("{id} {}", ending(context.control, id)));
    }
}
