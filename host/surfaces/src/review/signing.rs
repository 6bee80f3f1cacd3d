//! Unsealing the key for the tab in view.

use countersign_consent::signed::Channel;
use countersign_consent::{Reason, Result, ensure};
use countersign_control::{Passphrase, Signer};

use super::passphrase::PassphraseInput;
use super::state::ReviewState;
use super::unlocked_key::{UNLOCK_LIFETIME, UnlockedKey};
use super::view::Mode;
use crate::terminal::MAX_PASSPHRASE_BYTES;

impl ReviewState {
    /// Lets the tab in view sign, if Enter was pressed. Returns whether it tried.
    pub(super) fn sign_if_submitted(&mut self) -> bool {
        if !std::mem::take(&mut self.submitted) {
            return false;
        }
        // A reload since Enter may have ended what was to be signed.
        if self.state_error.is_some() || self.view().mode() != Mode::Signing {
            return true;
        }
        let input = std::mem::take(&mut self.passphrase);
        match self.take_signer(&input) {
            Ok(signer) => {
                self.with_view(|view, context| view.sign(&signer, context));
                let until = self.feedback.now.plus(UNLOCK_LIFETIME);
                self.key =
                    Some(UnlockedKey { signer, generation: self.overview.generation, until });
                self.refresh();
            }
            Err(refusal) => self.feedback.warn(refusal),
        }
        true
    }

    /// Takes the key that is unlocked, or else unseals it with what was typed. An empty or
    /// oversized input is refused first, so it does not count as a guess.
    fn take_signer(&mut self, PassphraseInput(input): &PassphraseInput) -> Result<Signer> {
        ensure!(
            self.fits_signing,
            Reason::TerminalRequired,
            "the window is too small. Nothing was signed."
        );
        self.lock_if_due()?;
        if let Some(key) = self.key.take() {
            return Ok(key.signer);
        }
        ensure!(!input.is_empty(), Reason::PassphraseUnfit, "type your passphrase to sign.");
        let fits = input.len() <= MAX_PASSPHRASE_BYTES;
        ensure!(fits, Reason::PassphraseUnfit, "it may have 1,024 bytes at most.");
        self.control.key.unlock(Channel::Tui, &Passphrase::new(input.as_str()))
    }

    /// Notices that the tab in view has begun or stopped asking for a signature.
    pub(super) fn follow_mode(&mut self) {
        let is_signing = self.view().mode().takes_passphrase();
        if std::mem::replace(&mut self.was_signing, is_signing) == is_signing {
            return;
        }
        self.passphrase = PassphraseInput::default();
        // With the key unlocked there is no passphrase to type, so a quick Enter could sign terms
        // before they were seen.
        if is_signing && self.key.is_some() && self.view().shows_new_terms() {
            self.feedback.ignore_keys();
        }
    }
}
