//! The person's key, while it stays unsealed between signatures.

use countersign_consent::time::{Moment, Seconds};
use countersign_control::Signer;

/// How long after a signature the key is dropped.
pub(super) const UNLOCK_LIFETIME: Seconds = Seconds(90);

/// The unsealed key, which is dropped at `until` or when the generation changes.
pub(super) struct UnlockedKey {
    pub(super) signer: Signer,
    pub(super) generation: u64,
    pub(super) until: Moment,
}
