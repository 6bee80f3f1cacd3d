//! Signing and denying the open request.

use countersign_consent::Reason;
use countersign_consent::effect::Category;
use countersign_consent::grant::ScopeKind;
use countersign_consent::text::count;
use countersign_control::{Admission, Signer};

use super::panel::{Panel, Signing};
use super::state::Queue;
use crate::review::feedback::Feedback;
use crate::review::request::RequestView;
use crate::review::view::Context;

impl Queue {
    /// Shows the open request as it would be with its tool in this category, or as it is. It signs nothing.
    pub(super) fn show_as(&mut self, category: Option<Category>, context: &mut Context) {
        self.panel = Panel::Browsing;
        let Some(id) = self.cursor() else { return };
        match context.control.approvals.present_as(&id, category) {
            Ok(shown) => {
                self.open = Some(RequestView::new(shown.presentation));
                context.feedback.ignore_keys();
            }
            Err(refusal) => context.feedback.warn(refusal),
        }
    }

    /// Shows the terms of this scope for the open request. It signs nothing.
    pub(super) fn begin_signing(&mut self, wanted: ScopeKind, context: &mut Context) {
        let Some(open) = &mut self.open else { return };
        match Signing::open(context.control, &open.request.approval_id, open.category(), wanted) {
            Ok(signing) => {
                // The screen must show the very presentation that the ticket was issued for.
                if open.request != signing.shown.presentation {
                    *open = RequestView::new(signing.shown.presentation.clone());
                    context.feedback.ignore_keys();
                }
                open.show_in_full(false);
                self.panel = Panel::Signing(Box::new(signing));
                self.show_releases();
            }
            Err(refusal) => {
                self.panel = Panel::Browsing;
                context.feedback.warn(refusal);
                context.feedback.interrupt();
            }
        }
    }

    pub(super) fn sign_open(&mut self, signer: &Signer, context: &mut Context) {
        let Panel::Signing(signing) = &self.panel else { return };
        match context.control.approvals.approve(signer, &signing.shown, &signing.choice.scope) {
            Ok(admission) => {
                report_approval(signing, admission, context.feedback);
                self.open_next(context);
            }
            Err(refusal) if refusal.reason == Reason::PresentationExpired => {
                context.feedback.warn_expired(signing.shown.good_for);
                context.feedback.ignore_keys();
                self.begin_signing(signing.choice.kind, context);
            }
            // Stay on the signing panel. If the request has ended, the next reload finds that out.
            Err(refusal) => context.feedback.warn(refusal),
        }
    }

    pub(super) fn deny_open(&mut self, reason: &str, context: &mut Context) {
        let Some(id) = self.cursor() else { return };
        match context.control.approvals.deny(&id, Some(reason)) {
            Ok(()) => {
                context.feedback.notify(&format!("Denied {id}."));
                self.open_next(context);
            }
            Err(refusal) => context.feedback.warn(refusal),
        }
    }

    /// After the person's own decision, the request that takes its place in the queue is opened.
    fn open_next(&mut self, context: &mut Context) {
        self.open_at(self.list.position().unwrap_or(0), context);
    }

    pub(super) fn open_at(&mut self, position: usize, context: &mut Context) {
        (self.list.selected, self.open, self.panel) = (None, None, Panel::Browsing);
        context.feedback.ignore_keys();
        // If the state cannot be read, the next reload says so.
        if let Ok(waiting) = context.control.approvals.pending() {
            self.update(waiting, context);
            self.move_cursor(context, |list| list.select(position));
        }
    }
}

fn report_approval(signing: &Signing, admission: Admission, feedback: &mut Feedback) {
    let id = signing.id();
    let mut text = format!("Approved {id} ({}).", signing.choice.kind);
    let classified = signing.shown.presentation.classification.iter();
    text.extend(classified.map(|it| format!(" Its tool is classified as {}.", it.category)));
    if let others @ 1.. = admission.released {
        text += &format!(" The grant covers {} too.", count(others, "other request"));
    }
    match admission.grant_failure {
        None => feedback.notify(&text),
        Some(failure) => feedback.warn(format!("{text} The grant was not stored: {failure}")),
    }
}
