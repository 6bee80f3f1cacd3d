//! Unlocking the person's key, and replacing it or its passphrase. Each replacement raises the
//! generation, which ends every approval and grant.

use std::sync::Arc;

use countersign_consent::classification::Classification;
use countersign_consent::ids::KeyId;
use countersign_consent::signed::{Channel, LineageStep};
use countersign_consent::snapshot::Trust;
use countersign_consent::{Reason, Result};
use countersign_ledger::{ControlLedger, Handover, Signature, SigningState, StateDir};

use crate::classifications::put_in_force;
use crate::key::{self, Passphrase, Sealed};
use crate::signer::Signer;

pub struct PersonKey {
    pub(crate) ledger: Arc<dyn ControlLedger>,
    pub(crate) dir: Arc<StateDir>,
}

impl PersonKey {
    fn sealed(&self) -> Result<Sealed> {
        let public = self.ledger.summary()?.lineage.key;
        Sealed::read(self.dir.read(&StateDir::key_file(&public.id()))?, &public)
    }

    /// Checks the key's file, as far as that can be done without the passphrase.
    pub fn check(&self) -> Result<()> {
        self.sealed().map(drop)
    }

    /// Unseals the key for a surface, unless too many wrong passphrases have locked that surface.
    pub fn unlock(&self, channel: Channel, passphrase: &Passphrase) -> Result<Signer> {
        let sealed = self.sealed()?;
        let guess = self.ledger.begin_guess(channel)?;
        let (key, tries_left) = (sealed.open(passphrase)?, guess.tries_left());
        self.ledger.end_guess(guess, key.is_some())?;
        if let Some(key) = key {
            return Ok(Signer { key, channel });
        }
        Err(match tries_left {
            0 => Reason::SurfaceLocked
                .because("wrong five times, so this surface is locked for 10m."),
            1 => Reason::PassphraseWrong.because("nothing was signed. 1 try left."),
            left => {
                Reason::PassphraseWrong.because(format!("nothing was signed. {left} tries left."))
            }
        })
    }

    /// Seals the same key again. An old copy of the key file still opens with the old passphrase.
    pub fn change_passphrase(&self, signer: &Signer, new: &Passphrase) -> Result<()> {
        let sealed = Sealed::seal(&signer.key, new)?;
        let file = self.dir.prepare(&StateDir::key_file(&signer.key_id()), &sealed)?;
        self.move_to(signer, Some(signer))?;
        file.place().map_err(|refusal| {
            refusal.reason.because(format!(
                "the passphrase is unchanged, though every approval and grant has ended: {}",
                refusal.detail
            ))
        })
    }

    /// Moves to a new key, with the old key's signature. Devices stay paired.
    pub fn rotate(&self, old: &Signer, passphrase: &Passphrase) -> Result<KeyId> {
        self.replace(Some(old), passphrase)
    }

    /// Moves to a new key without the old one. The history stays, and says so. Devices and sessions end
    /// along with all other authority.
    pub fn recover(&self, passphrase: &Passphrase) -> Result<KeyId> {
        self.replace(None, passphrase)
    }

    fn replace(&self, old: Option<&Signer>, passphrase: &Passphrase) -> Result<KeyId> {
        let new = Signer { key: key::generate(), channel: Channel::Cli };
        // The new file comes first and the old one goes last, so a crash leaves the key in force on disk.
        self.dir.write(&StateDir::key_file(&new.key_id()), &Sealed::seal(&new.key, passphrase)?)?;
        let replaced = self.move_to(&new, old)?;
        if let Err(refusal) = self.dir.remove(&StateDir::key_file(&replaced)) {
            tracing::warn!(detail = refusal.detail, "the replaced key's file could not be removed");
        }
        Ok(new.key_id())
    }

    /// Puts `new` in force, with the signature of `old` if there is one. Returns the key that it replaced.
    fn move_to(&self, new: &Signer, old: Option<&Signer>) -> Result<KeyId> {
        let summary = self.ledger.summary()?;
        let (key, in_force) = (key::public(&new.key), summary.lineage.snapshot);
        let before = summary.signing_state();
        let after = SigningState { generation: before.generation + 1, ..before.clone() };

        let snapshot =
            new.statement(&after, Trust { snapshot: in_force, replaces: Some(in_force) });
        let statement = old.map(|old| old.statement(&before, LineageStep::Key(key)));
        let paired = summary.keys.devices.iter().cloned();
        let devices: Vec<_> = paired.map(|device| new.statement(&after, device)).collect();
        let handover = match &statement {
            Some(statement) => Handover::Signed { statement, devices: &devices },
            None => Handover::Recovered,
        };
        let classified = self.ledger.classifications()?;
        self.ledger.admit(Signature::Key { key, snapshot: &snapshot, handover })?;
        // After a recovery, the person reads the classifications again when `trust` offers them.
        if let Some(Err(refusal)) = old.map(|_| self.sign_again(new, classified)) {
            tracing::warn!(
                detail = refusal.detail,
                "run `trust` to sign the classifications again"
            );
        }
        Ok(summary.lineage.key.id())
    }

    /// Signs the classifications that lost their force with the old key.
    fn sign_again(&self, new: &Signer, mut classified: Vec<Classification>) -> Result<()> {
        let still = self.ledger.classifications()?;
        classified.retain(|classification| !still.contains(classification));
        put_in_force(&*self.ledger, new, &classified)
    }
}
