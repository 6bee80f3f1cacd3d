//! Signing, denying and revoking, and how long the key stays unsealed.

use countersign_consent::effect::Category;
use countersign_consent::grant::ScopeKind;
use countersign_consent::signed::Channel;
use countersign_consent::text::count;
use countersign_consent::time::Seconds;
use countersign_consent::{Reason, Result, ensure};
use countersign_control::{Admission, Control, Passphrase, Signer};

use super::panel::{Panel, Signing};
use super::passphrase::PassphraseInput;
use super::request::RequestView;
use super::state::{ReviewState, UnlockedKey};
use super::tabs::Tab;
use crate::terminal::{MAX_PASSPHRASE_BYTES, choose};

/// How long after a signature the key is dropped.
pub(super) const UNLOCK_LIFETIME: Seconds = Seconds(90);

impl ReviewState {
    /// Shows the open request as it would be with its tool in this category, or as it is. It signs nothing.
    pub(super) fn show_as(&mut self, category: Option<Category>) {
        self.panel = Panel::Browsing;
        let Some(id) = self.selected() else { return };
        match self.control.approvals.present_as(&id, category) {
            Ok(shown) => {
                (self.open, self.ignoring_keys) =
                    (Some(RequestView::new(shown.presentation)), true);
            }
            Err(refusal) => self.warn(refusal),
        }
    }

    /// Shows the terms of this scope for the open request. It signs nothing.
    pub(super) fn begin_signing(&mut self, wanted: ScopeKind) {
        let Some(open) = &mut self.open else { return };
        let shown = self.control.approvals.present_as(&open.request.approval_id, open.category());
        let signing = shown.and_then(|shown| {
            let (choice, note) = choose(&shown, wanted)?;
            let (choice, input) = (choice.clone(), PassphraseInput::default());
            Ok(Signing { shown, choice, note, input, submitted: false })
        });
        match signing {
            Ok(signing) => {
                // The screen must show the very presentation that the ticket was issued for.
                if open.request != signing.shown.presentation {
                    *open = RequestView::new(signing.shown.presentation.clone());
                    self.ignoring_keys = true;
                }
                open.show_in_full(false);
                // With the key unlocked there is no passphrase to type, so a quick Enter could sign
                // a grant before its terms were seen.
                self.ignoring_keys |=
                    self.key.is_some() && (wanted != ScopeKind::Once || open.category().is_some());
                self.panel = Panel::Signing(Box::new(signing));
            }
            Err(refusal) => {
                self.warn(refusal);
                self.panel = Panel::Interrupted;
            }
        }
    }

    /// Signs the open request if Enter was pressed. Returns whether it tried.
    pub(super) fn sign_if_submitted(&mut self) -> bool {
        let mut signing = match std::mem::replace(&mut self.panel, Panel::Browsing) {
            Panel::Signing(signing) if signing.submitted => signing,
            other => {
                self.panel = other;
                return false;
            }
        };
        let input = std::mem::take(&mut signing.input);
        signing.submitted = false;
        let Signing { shown, choice, .. } = &*signing;
        match self.with_key(&input, |control, signer| {
            control.approvals.approve(signer, shown, &choice.scope)
        }) {
            Ok(admission) => self.approved(&signing, admission),
            Err(refusal) if refusal.reason == Reason::PresentationExpired => {
                let limit = signing.shown.good_for;
                self.warn(format!(
                    "Nothing was signed: it was shown over {limit} ago. Here it is again."
                ));
                self.ignoring_keys = true;
                self.begin_signing(signing.choice.kind);
            }
            // Stay on the signing panel. If the request has ended, the next reload finds that out.
            Err(refusal) => {
                self.warn(refusal);
                self.panel = Panel::Signing(signing);
            }
        }
        true
    }

    /// Signs with the key that is unlocked, or else unseals it with what was typed.
    pub(super) fn with_key<T>(
        &mut self,
        PassphraseInput(input): &PassphraseInput,
        sign: impl FnOnce(&Control, &Signer) -> Result<T>,
    ) -> Result<T> {
        ensure!(
            self.fits_signing,
            Reason::TerminalRequired,
            "the window is too small. Nothing was signed."
        );
        self.lock_if_due()?;
        let signer = match self.key.take() {
            Some(key) => key.signer,
            None => self.unlock(input)?,
        };
        let (generation, until) = (self.overview.generation, self.now.plus(UNLOCK_LIFETIME));
        let key = self.key.insert(UnlockedKey { signer, generation, until });
        sign(&self.control, &key.signer)
    }

    /// Unseals the key. An empty or oversized input is refused first, so it does not count as a
    /// guess.
    fn unlock(&self, input: &str) -> Result<Signer> {
        ensure!(!input.is_empty(), Reason::PassphraseUnfit, "type your passphrase to sign.");
        let fits = input.len() <= MAX_PASSPHRASE_BYTES;
        ensure!(fits, Reason::PassphraseUnfit, "it may have 1,024 bytes at most.");
        self.control.key.unlock(Channel::Tui, &Passphrase::new(input))
    }

    fn approved(&mut self, signing: &Signing, admission: Admission) {
        let id = &signing.shown.presentation.approval_id;
        let mut text = format!("Approved {id} ({}).", signing.choice.kind);
        let classified = signing.shown.presentation.classification.iter();
        text.extend(classified.map(|it| format!(" Its tool is classified as {}.", it.category)));
        if let others @ 1.. = admission.released {
            text += &format!(" The grant covers {} too.", count(others, "other request"));
        }
        match admission.grant_failure {
            None => self.notify(&text),
            Some(failure) => self.warn(format!("{text} The grant was not stored: {failure}")),
        }
        self.open_next();
    }

    pub(super) fn deny(&mut self, reason: &str) {
        let Some(id) = self.selected() else { return };
        match self.control.approvals.deny(&id, Some(reason)) {
            Ok(()) => {
                self.notify(&format!("Denied {id}."));
                self.open_next();
            }
            Err(refusal) => self.warn(refusal),
        }
    }

    /// After the person's own decision, the request that takes its place in the queue is opened.
    fn open_next(&mut self) {
        let position = self.queue.position().unwrap_or(0);
        (self.queue.selected, self.open, self.panel) = (None, None, Panel::Browsing);
        self.ignoring_keys = true;
        self.refresh();
        self.select(|queue| queue.select(position));
    }

    /// Revokes the selected grant or read set, or closes the selected session.
    pub(super) fn end_selected(&mut self) {
        self.panel = Panel::Browsing;
        let Some(id) = self.table.selected.take() else { return };
        let ended = match self.tab {
            Tab::Grants => self.control.grants.revoke(&id).map(|()| "Revoked"),
            Tab::Sets => self.control.read_sets.revoke(&id.clone().into()).map(|()| "Revoked"),
            _ => self.control.sessions.close(&id).map(|_| "Closed"),
        };
        match ended {
            Ok(done) => self.notify(&format!("{done} {id}.")),
            Err(refusal) => self.warn(refusal),
        }
        self.refresh();
    }
}
