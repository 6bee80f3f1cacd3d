//! Deciding the selected requests together. Each is read in turn, and then one passphrase signs all.

use countersign_consent::Reason;
use countersign_consent::grant::ScopeKind;
use countersign_consent::ids::ApprovalId;
use countersign_consent::text::count;
use countersign_control::{Outcome, Signer};

use super::panel::{Panel, Reading, Signing, Summary};
use super::state::Queue;
use crate::review::request::RequestView;
use crate::review::scroll::Scroll;
use crate::review::view::Context;

impl Queue {
    /// Starts on the first request that must be read. It signs nothing.
    pub(super) fn begin_batch(&mut self, kind: ScopeKind, context: &mut Context) {
        let digest_now = |id: &ApprovalId| {
            let (request, _) = context.control.approvals.detail(id).ok()?.open?;
            Some(request.digest())
        };
        // Having read a request in the queue is enough only for "once", which has no terms to show.
        for entry in &mut self.selection.entries {
            let is_enough = kind == ScopeKind::Once && !entry.request.each_time;
            entry.read =
                entry.read.filter(|it| is_enough && digest_now(&entry.request.id) == Some(*it));
        }
        self.continue_batch(kind, context);
    }

    /// Shows the first request that has not been read, or else the summary.
    pub(super) fn continue_batch(&mut self, kind: ScopeKind, context: &mut Context) {
        while let Some(id) = self.selection.first_unread() {
            match Signing::open(context.control, &id, None, kind) {
                Ok(signing) => {
                    let mut view = RequestView::new(signing.shown.presentation.clone());
                    view.show_releases(self.releases_outside_selection(&signing));
                    self.panel = Panel::Reading(Box::new(Reading { kind, view, signing }));
                    // A key that is held down must not pass over requests.
                    return context.feedback.ignore_repeats();
                }
                Err(refusal) => self.selection.leave_out(&id, refusal),
            }
        }
        match context.control.approvals.open_batch(&self.selection.read(), Some(kind)) {
            Ok(batch) => {
                batch.left_out.iter().for_each(|(id, why)| self.selection.leave_out(id, why));
                self.panel =
                    Panel::Summary(Box::new(Summary { kind, batch, scroll: Scroll::default() }));
                if self.selection.is_empty() {
                    context.feedback.warn("Nothing is left to sign.");
                    self.end_batch(context);
                }
            }
            Err(refusal) => {
                self.panel = Panel::Browsing;
                context.feedback.warn(refusal);
                context.feedback.interrupt();
            }
        }
    }

    /// Counts the request on the screen as read, and goes on to the next.
    pub(super) fn read_next(&mut self, context: &mut Context) {
        let Panel::Reading(reading) = &self.panel else { return };
        if !context.fits_signing {
            return context.feedback.warn("The window is too small to read a request.");
        }
        if let Some(index) = self.selection.position(reading.signing.id()) {
            self.selection.entries[index].read = Some(reading.signing.shown.digest());
        }
        self.continue_batch(reading.kind, context);
    }

    /// Shows the request before the one on the screen. From the summary, that is the last.
    pub(super) fn read_previous(&mut self, context: &mut Context) {
        let (kind, position) = match &self.panel {
            Panel::Reading(it) => (it.kind, self.selection.position(it.signing.id()).unwrap_or(0)),
            Panel::Summary(it) => (it.kind, self.selection.entries.len()),
            _ => return,
        };
        if let Some(index) = position.checked_sub(1) {
            self.selection.entries[index].read = None;
            self.continue_batch(kind, context);
        }
    }

    pub(super) fn leave_out_current(&mut self, context: &mut Context) {
        let Panel::Reading(reading) = &self.panel else { return };
        self.selection.leave_out(reading.signing.id(), "You left it out.");
        self.continue_batch(reading.kind, context);
    }

    pub(super) fn sign_batch(&mut self, signer: &Signer, context: &mut Context) {
        let Panel::Summary(summary) = &self.panel else { return };
        let (kind, requests) = (summary.kind, &summary.batch.requests);
        let outcomes = context.control.approvals.approve_batch(signer, &summary.batch);
        let is_expired = |(_, outcome): &(ApprovalId, Outcome)| match outcome {
            Outcome::Refused(refusal) => refusal.reason == Reason::PresentationExpired,
            Outcome::Approved(_) | Outcome::Released => false,
        };
        if let Some(first) = requests.first().filter(|_| outcomes.iter().all(is_expired)) {
            context.feedback.warn_expired(first.shown.good_for);
            context.feedback.ignore_keys();
            return self.continue_batch(kind, context);
        }

        let (mut approved, mut released, mut problems) = (0, 0, String::new());
        for (id, outcome) in outcomes {
            match outcome {
                Outcome::Approved(admission) => {
                    (approved, released) = (approved + 1, released + admission.released);
                    let failure = admission.grant_failure.iter();
                    problems.extend(
                        failure.map(|it| format!(" The grant of {id} was not stored: {it}")),
                    );
                }
                // The grant that released it has counted it.
                Outcome::Released => {}
                Outcome::Refused(refusal) => self.selection.leave_out(&id, refusal),
            }
        }
        let mut text = format!("Approved {}.", count(approved, "request"));
        if released > 0 {
            text += &format!(" A grant covers {} too.", count(released, "other request"));
        }
        if approved > 0 && problems.is_empty() {
            context.feedback.notify(&text);
        } else {
            context.feedback.warn(text + &problems);
        }
        self.end_batch(context);
    }

    pub(super) fn deny_batch(&mut self, reason: &str, context: &mut Context) {
        match context.control.approvals.deny_batch(&self.selection.ids(), Some(reason)) {
            Ok(outcomes) => {
                for (id, outcome) in outcomes {
                    outcome.unwrap_or_else(|refusal| self.selection.leave_out(&id, refusal));
                }
                let denied = count(self.selection.entries.len(), "request");
                context.feedback.notify(&format!("Denied {denied}."));
                self.end_batch(context);
            }
            Err(refusal) => context.feedback.warn(refusal),
        }
    }

    /// Goes back to the queue, by way of a report if anything was left out.
    pub(super) fn end_batch(&mut self, context: &mut Context) {
        let left_out = std::mem::take(&mut self.selection).left_out;
        self.open_at(0, context);
        if !left_out.is_empty() {
            self.panel = Panel::Report(left_out, Scroll::default());
        }
    }
}
