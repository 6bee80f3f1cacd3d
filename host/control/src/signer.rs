//! The unsealed key, which exists only in the process that signs, and what it takes to get it.

use countersign_consent::admit::admit_statement;
use countersign_consent::ids::KeyId;
use countersign_consent::signed::{
    Channel, Claim, Proof, Signed, Stamp, Subject, Unsigned, Verified,
};
use countersign_consent::{Reason, Result};
use countersign_ledger::{Durability, StateDir, Tx, fresh};
use ed25519_dalek::{Signer as _, SigningKey};
use serde::de::IgnoredAny;

use crate::key::{self, Sealed};
use crate::{Control, Passphrase};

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

    /// Signs something other than a decision on a call, as of this transaction.
    pub(crate) fn statement<T: Subject>(&self, tx: &Tx, subject: T) -> Result<Signed> {
        let lineage = tx.lineage();
        let stamp = Stamp {
            installation: lineage.installation,
            generation: lineage.generation,
            channel: self.channel,
            key_id: self.key_id(),
            nonce: fresh(),
            time: tx.now(),
            audit_head: tx.audit_head()?,
        };
        Ok(self.sign(Claim { stamp, subject }.unsigned()))
    }

    /// Signs a statement and admits it. This fails if the key has been replaced since it was unsealed.
    pub(crate) fn state<T: Subject>(&self, tx: &Tx, subject: T) -> Result<Signed> {
        let signed = self.statement(tx, subject)?;
        accept::<T>(tx, &signed).map(|_| signed)
    }
}

/// Admits a statement and spends its nonce.
fn accept<T: Subject>(tx: &Tx, signed: &Signed) -> Result<Verified<T>> {
    let nonce = signed.claim.parse::<IgnoredAny>()?.stamp.nonce;
    let spent = tx.nonce_is_spent(&nonce)?;
    let verified = tx.with_world(|world| admit_statement(signed, spent, world))?;
    tx.spend_nonce(&nonce).map(|()| verified)
}

impl Control {
    fn sealed_key(&self) -> Result<Sealed> {
        let public = self.store.read(|tx| Ok(tx.lineage().key))?;
        Sealed::read(self.store.dir().read(&StateDir::key_file(&public.id()))?, &public)
    }

    /// Whether the key's file is in order, as far as can be told without the passphrase.
    pub fn check_key(&self) -> Result<()> {
        self.sealed_key().map(drop)
    }

    /// Unseals the key for a surface, unless too many wrong passphrases have locked that surface.
    pub fn unlock(&self, channel: Channel, passphrase: &Passphrase) -> Result<Signer> {
        let sealed = self.sealed_key()?;
        let guess = self.store.write(Durability::Synced, |tx| tx.begin_guess(channel))?;
        if let Some(key) = sealed.open(passphrase)? {
            self.store.write(Durability::Buffered, |tx| tx.guess_was_right(guess))?;
            return Ok(Signer { key, channel });
        }
        Err(match self.store.write(Durability::Synced, |tx| tx.guess_was_wrong(guess))? {
            0 => Reason::SurfaceLocked
                .because("wrong five times, so this surface is locked for 10m."),
            1 => Reason::PassphraseWrong.because("nothing was signed. 1 try left."),
            left => {
                Reason::PassphraseWrong.because(format!("nothing was signed. {left} tries left."))
            }
        })
    }
}
