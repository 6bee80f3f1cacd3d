//! Checking receipts, and replacing the key that seals them.

use std::collections::HashMap;

use countersign_consent::ids::{ReceiptKeyId, SetId};
use countersign_consent::readset::receipt::{Attempt, Receipt, Rekey};
use countersign_consent::{Reason, Result};
use countersign_ledger::audit::{Event, Kind};
use countersign_ledger::readsets::receipts::{Outcome, SetRead};
use serde::Serialize;

use crate::{Control, Signer};

countersign_consent::words! {
    /// What checking a receipt found.
    Seal {
        Sound = "sound",
        /// It was edited or taken away.
        Broken = "broken",
        /// It cannot be checked.
        KeyLost = "key-lost",
    }
}

/// One attempt to read an entry.
#[derive(Clone, Debug, Serialize)]
pub struct ReceiptListing {
    #[serde(flatten)]
    pub attempt: Attempt,
    pub outcome: Outcome,
    pub reason: Option<Reason>,
    pub receipt: Option<Receipt>,
    /// None where no value was handed over.
    pub seal: Option<Seal>,
}

impl Control {
    /// Every attempt on one set or on all, oldest first, each with its receipt checked.
    pub fn receipts(&self, set: Option<&SetId>) -> Result<Vec<ReceiptListing>> {
        self.look(|tx| {
            let mut keys = HashMap::new();
            for id in tx.receipt_key_ids()? {
                keys.insert(id.clone(), tx.receipt_key_of(&id)?);
            }
            let listing = |SetRead { attempt, outcome, reason, receipt }| {
                let seal = match receipt.as_ref().map(|receipt| (receipt, keys.get(&receipt.key))) {
                    None if outcome != Outcome::Done => None,
                    Some((_, Some(None))) => Some(Seal::KeyLost),
                    Some((receipt, Some(Some(key))))
                        if outcome == Outcome::Done && key.sealed(&attempt, receipt) =>
                    {
                        Some(Seal::Sound)
                    }
                    _ => Some(Seal::Broken),
                };
                ReceiptListing { attempt, outcome, reason, receipt, seal }
            };
            let mut reads = tx.set_reads()?;
            reads.retain(|read| set.is_none_or(|set| read.attempt.set == *set));
            match set {
                Some(set) if reads.is_empty() => super::find(tx, set).map(|_| Vec::new()),
                _ => Ok(reads.into_iter().map(listing).collect()),
            }
        })
    }

    /// Seals receipts with a new key from now on, and says so in the audit log.
    pub fn rekey_receipts(&self, signer: &Signer) -> Result<ReceiptKeyId> {
        self.decide(|tx| {
            let key = tx.add_receipt_key()?;
            let signed = signer.state(tx, Rekey { key: key.clone() })?;
            tx.record(Event::new(Kind::ReadSet).outcome("rekeyed").subject(&key).signed(&signed))?;
            Ok(key)
        })
    }
}
