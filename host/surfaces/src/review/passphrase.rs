//! The passphrase field.

use zeroize::Zeroizing;

use crate::terminal::MAX_PASSPHRASE_BYTES;

/// A passphrase that is being typed. The buffer never reallocates, which would leave copies in
/// memory.
pub(super) struct PassphraseInput(pub(super) Zeroizing<String>);

impl Default for PassphraseInput {
    fn default() -> Self {
        Self(Zeroizing::new(String::with_capacity(MAX_PASSPHRASE_BYTES + 4)))
    }
}

impl PassphraseInput {
    pub(super) fn push(&mut self, c: char) {
        if self.0.len() <= MAX_PASSPHRASE_BYTES {
            self.0.push(c);
        }
    }
}
