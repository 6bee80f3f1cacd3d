//! Signing, denying and revoking, and how long the key stays unsealed.

use countersign_consent::grant::ScopeKind;
use countersign_consent::presentation::Choice;
use countersign_consent::signed::Channel;
use countersign_consent::text::count;
use countersign_consent::time::{Moment, Seconds};
use countersign_consent::{Reason, Result, ensure};
use countersign_control::{Admission, Control, Passphrase, Shown, Signer};
use zeroize::Zeroizing;

use super::desk::{Desk, Panel};
use super::request::Open;
use super::tabs::Tab;
use crate::terminal::{MAX_PASSPHRASE_BYTES, choose};

/// How long after a signature the key is dropped.
pub(super) const IDLE: Seconds = Seconds(90);

pub(super) struct Unlocked {
    signer: Signer,
    generation: u64,
    pub(super) until: Moment,
}

/// A presentation with its ticket, and the scope that the person picked for it.
pub(super) struct Signing {
    shown: Shown,
    pub(super) choice: Choice,
    /// Why the scope is not the one that was asked for.
    pub(super) note: Option<String>,
    pub(super) typed: Typed,
    /// Enter was pressed. One more frame is drawn first, since unsealing the key takes a moment.
    pub(super) submitted: bool,
}

/// A passphrase as far as it has been typed. It never grows, which would leave copies behind.
pub(super) struct Typed(pub(super) Zeroizing<String>);

impl Default for Typed {
    fn default() -> Self {
        Self(Zeroizing::new(String::with_capacity(MAX_PASSPHRASE_BYTES + 4)))
    }
}

impl Typed {
    pub(super) fn push(&mut self, c: char) {
        if self.0.len() <= MAX_PASSPHRASE_BYTES {
            self.0.push(c);
        }
    }
}

impl Desk {
    /// Drops the key once it has gone unused, or a pause or a key change has ended all authority.
    pub(super) fn lock_if_due(&mut self) -> Result<()> {
        self.now = self.control.now()?;
        let (now, generation) = (self.now, self.overview.generation);
        if self.key.as_ref().is_some_and(|key| now >= key.until || key.generation != generation) {
            self.key = None;
        }
        Ok(())
    }

    /// Shows the terms of this scope for the open request. It signs nothing.
    pub(super) fn offer(&mut self, wanted: ScopeKind) {
        let Some(open) = &mut self.open else { return };
        let signing = self.control.present(&open.request.approval_id).and_then(|shown| {
            let (choice, note) = choose(&shown, wanted)?;
            let (choice, typed) = (choice.clone(), Typed::default());
            Ok(Signing { shown, choice, note, typed, submitted: false })
        });
        match signing {
            Ok(signing) => {
                // What is on the screen must be what the ticket is for.
                if open.request != signing.shown.presentation {
                    *open = Open::new(signing.shown.presentation.clone());
                    self.settling = true;
                }
                open.show_in_full(false);
                // With no passphrase to type, only this keeps Enter from outrunning a grant's terms.
                self.settling |= self.key.is_some() && wanted != ScopeKind::Once;
                self.panel = Panel::Signing(Box::new(signing));
            }
            Err(refusal) => {
                self.warn(refusal);
                self.panel = Panel::Interrupted;
            }
        }
    }

    /// Returns whether there was something to sign.
    pub(super) fn sign_if_submitted(&mut self) -> bool {
        let mut signing = match std::mem::replace(&mut self.panel, Panel::Browsing) {
            Panel::Signing(signing) if signing.submitted => signing,
            other => {
                self.panel = other;
                return false;
            }
        };
        let typed = std::mem::take(&mut signing.typed);
        signing.submitted = false;
        let Signing { shown, choice, .. } = &*signing;
        match self.with_key(&typed, |control, signer| control.approve(signer, shown, &choice.scope))
        {
            Ok(admission) => self.approved(&signing, admission),
            Err(refusal) if refusal.reason == Reason::PresentationExpired => {
                let limit = signing.shown.good_for;
                self.warn(format!(
                    "Nothing was signed: it was shown over {limit} ago. Here it is afresh."
                ));
                self.settling = true;
                self.offer(signing.choice.kind);
            }
            // The request is not lost. If it has ended, the next look at the queue finds that.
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
        Typed(typed): &Typed,
        sign: impl FnOnce(&Control, &Signer) -> Result<T>,
    ) -> Result<T> {
        ensure!(
            self.roomy,
            Reason::TerminalRequired,
            "the window is too small. Nothing was signed."
        );
        self.lock_if_due()?;
        let signer = match self.key.take() {
            Some(key) => key.signer,
            None => self.unlock(typed)?,
        };
        let (generation, until) = (self.overview.generation, self.now.plus(IDLE));
        let key = self.key.insert(Unlocked { signer, generation, until });
        sign(&self.control, &key.signer)
    }

    /// What cannot be the passphrase does not use up a try.
    fn unlock(&self, typed: &str) -> Result<Signer> {
        ensure!(!typed.is_empty(), Reason::PassphraseUnfit, "type your passphrase to sign.");
        let fits = typed.len() <= MAX_PASSPHRASE_BYTES;
        ensure!(fits, Reason::PassphraseUnfit, "it may have 1,024 bytes at most.");
        self.control.unlock(Channel::Tui, &Passphrase::new(typed))
    }

    fn approved(&mut self, signing: &Signing, admission: Admission) {
        let id = &signing.shown.presentation.approval_id;
        let mut text = format!("Approved {id} ({}).", signing.choice.kind);
        if let others @ 1.. = admission.released {
            text += &format!(" The grant covers {} too.", count(others, "other request"));
        }
        match admission.grant_failure {
            None => self.tell(&text),
            Some(failure) => self.warn(format!("{text} The grant was not stored: {failure}")),
        }
        self.move_on();
    }

    pub(super) fn deny(&mut self, reason: &str) {
        let Some(id) = self.selected() else { return };
        match self.control.deny(&id, Some(reason)) {
            Ok(()) => {
                self.tell(&format!("Denied {id}."));
                self.move_on();
            }
            Err(refusal) => self.warn(refusal),
        }
    }

    /// After the person's own decision, the request that takes its place in the queue is opened.
    fn move_on(&mut self) {
        let place = self.queue.position().unwrap_or(0);
        (self.queue.selected, self.open, self.panel) = (None, None, Panel::Browsing);
        self.settling = true;
        self.refresh();
        self.select(|queue| queue.select(place));
    }

    /// Revokes the selected grant or read set, or closes the selected session.
    pub(super) fn end_selected(&mut self) {
        self.panel = Panel::Browsing;
        let Some(id) = self.table.selected.take() else { return };
        let ended = match self.tab {
            Tab::Grants => self.control.revoke(&id).map(|()| "Revoked"),
            Tab::Sets => self.control.revoke_set(&id.clone().into()).map(|()| "Revoked"),
            _ => self.control.close_session(&id).map(|_| "Closed"),
        };
        match ended {
            Ok(done) => self.tell(&format!("{done} {id}.")),
            Err(refusal) => self.warn(refusal),
        }
        self.refresh();
    }
}
