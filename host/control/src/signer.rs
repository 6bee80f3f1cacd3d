//! The unsealed key, which exists only in the process that signs.

use countersign_consent::ids::KeyId;
use countersign_consent::signed::{Channel, Claim, Proof, Signed, Stamp, Subject, Unsigned};
use countersign_ledger::{SigningState, fresh};
use ed25519_dalek::{Signer as _, SigningKey};

use crate::key;

/// Wiped when dropped.
pub struct Signer {
    pub(crate) key: SigningKey,
    pub(crate) channel: Channel,
}

impl Signer {
    pub fn key_id(&self) -> KeyId {
        key::public(&self.key).id()
    }

    pub fn sign(&self, claim: Unsigned) -> Signed {
        let signature = self.key.sign(claim.message().as_bytes());
        Signed { claim, proof: Proof::Ed25519(signature.to_bytes().into()) }
    }

    /// Signs something that needs no ticket: anything but a request or a read set.
    pub(crate) fn statement<T: Subject>(&self, state: &SigningState, subject: T) -> Signed {
        let stamp = Stamp {
            installation: state.installation.clone(),
            generation: state.generation,
            channel: self.channel,
            key_id: self.key_id(),
            nonce: fresh(),
            time: state.now,
            audit_head: state.audit_head,
        };
        self.sign(Claim { stamp, subject }.unsigned())
    }
}
