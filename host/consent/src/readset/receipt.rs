//! Receipts, which prove that the host returned a value without containing the value.

use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use sha2::Sha256;

use super::{Terms, VERSION};
use crate::ids::{Id, ReceiptKeyId, Selector, SessionId, SetId, TurnId};
use crate::signed::{Domain, Subject};
use crate::time::Moment;
use crate::{Digest, Json};

/// One try at reading one entry.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Attempt {
    /// Its audit entry.
    pub seq: u64,
    /// By the wall clock.
    pub time: Moment,
    pub session: SessionId,
    pub set: SetId,
    pub handle: Selector,
    pub turn: TurnId,
}

/// HMACs of a read, its source and its result. The key stops anyone from guessing a short value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fingerprints {
    pub read: String,
    pub source: String,
    pub result: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Receipt {
    pub version: u32,
    pub key: ReceiptKeyId,
    pub fingerprints: Fingerprints,
    /// An HMAC over the attempt and the other fields of the receipt.
    #[serde(with = "hex")]
    pub mac: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
pub struct ReceiptKey(#[serde(with = "hex")] pub [u8; 32]);

impl ReceiptKey {
    pub fn id(&self) -> ReceiptKeyId {
        ReceiptKeyId::from_bytes(&Digest::of(self.0).0)
    }

    pub fn seal(&self, attempt: &Attempt, terms: &Terms, result: &str) -> Receipt {
        let print =
            |purpose, text: &str| hex::encode(self.mac(purpose, text).finalize().into_bytes());
        let fingerprints = Fingerprints {
            read: print("read", &Json::of(&terms.read).canonical()),
            source: print("source", &Json::of(&(&terms.described, &terms.observed)).canonical()),
            result: print("result", result),
        };
        let unsealed = Receipt { version: VERSION, key: self.id(), fingerprints, mac: Vec::new() };
        let mac = self.mac_of(attempt, &unsealed).finalize().into_bytes().to_vec();
        Receipt { mac, ..unsealed }
    }

    pub fn sealed(&self, attempt: &Attempt, receipt: &Receipt) -> bool {
        self.mac_of(attempt, receipt).verify_slice(&receipt.mac).is_ok()
    }

    fn mac_of(&self, attempt: &Attempt, receipt: &Receipt) -> Hmac<Sha256> {
        let covered = (receipt.version, &receipt.key, attempt, &receipt.fingerprints);
        self.mac("receipt", &Json::of(&covered).canonical())
    }

    #[expect(clippy::expect_used, reason = "HMAC takes a key of any length")]
    fn mac(&self, purpose: &str, text: &str) -> Hmac<Sha256> {
        let mac = Hmac::<Sha256>::new_from_slice(&self.0).expect("the key is usable");
        mac.chain_update(format!("countersign/receipt/1/{purpose}\n")).chain_update(text)
    }
}

/// What a person signs to put a new receipt key in force.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rekey {
    pub key: ReceiptKeyId,
}

impl Subject for Rekey {
    const DOMAIN: Domain = Domain::ReceiptKey;
}
