//! The receipts of reads from sets, and replacing the key that seals them.

use std::sync::Arc;

use countersign_consent::Result;
use countersign_consent::ids::{ReceiptKeyId, SetId};
use countersign_consent::readset::receipt::{ReceiptKey, Rekey};
use countersign_ledger::readsets::SetRead;
use countersign_ledger::{ControlLedger, Signature, random};

use crate::signer::Signer;

pub struct Receipts {
    pub(crate) ledger: Arc<dyn ControlLedger>,
}

impl Receipts {
    /// Every attempt on one set or on all, oldest first, each with its receipt checked.
    pub fn list(&self, set: Option<&SetId>) -> Result<Vec<SetRead>> {
        let mut reads = self.ledger.set_reads()?;
        let Some(set) = set else { return Ok(reads) };
        reads.retain(|read| read.attempt.set == *set);
        if reads.is_empty() {
            // Tell a mistyped id from a set that has not been read.
            self.ledger.set(set)?;
        }
        Ok(reads)
    }

    /// Seals receipts with a new key from now on, and says so in the audit log.
    pub fn rekey(&self, signer: &Signer) -> Result<ReceiptKeyId> {
        let key = ReceiptKey(random());
        let signed =
            signer.statement(&self.ledger.summary()?.signing_state(), Rekey { key: key.id() });
        self.ledger.admit(Signature::ReceiptKey { key: &key, signed: &signed }).map(|_| key.id())
    }
}
