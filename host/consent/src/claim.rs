//! The format of everything that a person signs.
//!
//! Each kind of claim has its own domain, so a signature on one kind is never valid for another.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::ids::{InstallationId, KeyId, Nonce};
use crate::time::Moment;
use crate::{Digest, Json, Reason, Result};

crate::words! {
    Domain {
        Approval = "countersign/approval/1",
        Grant = "countersign/grant/1",
        Trust = "countersign/trust/1",
        Classification = "countersign/classification/1",
        Device = "countersign/device/1",
        Lineage = "countersign/lineage/1",
        ReadSet = "countersign/read-set/1",
        ReceiptKey = "countersign/receipt-key/1",
    }
}

crate::words! {
    /// The surface on which something was signed.
    Channel {
        Cli = "cli",
        Tui = "tui",
        Web = "web",
        Device = "device",
    }
}

/// Something that a person can sign.
pub trait Subject: Serialize + DeserializeOwned {
    const DOMAIN: Domain;
}

/// An entry of the audit log. Its hash also covers every earlier entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AuditHead {
    pub seq: u64,
    pub hash: Digest,
}

/// Who signed, where and when.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stamp {
    pub installation: InstallationId,
    pub generation: u64,
    pub channel: Channel,
    pub key_id: KeyId,
    pub nonce: Nonce,
    pub time: Moment,
    pub audit_head: AuditHead,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Claim<T> {
    pub stamp: Stamp,
    pub subject: T,
}

impl<T: Subject> Claim<T> {
    pub fn unsigned(&self) -> Unsigned {
        Unsigned { domain: T::DOMAIN, payload: Json::of(self).canonical() }
    }
}

/// A claim as the text that gets signed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Unsigned {
    pub domain: Domain,
    pub payload: String,
}

impl Unsigned {
    /// What the person's key signs. A passkey's challenge is its digest.
    pub fn message(&self) -> String {
        format!("{}\n{}", self.domain, self.payload)
    }

    pub fn digest(&self) -> Digest {
        Digest::of(self.message())
    }

    /// Parses the claim without checking its signature.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<Claim<T>> {
        let incomplete = |_| Reason::ClaimIncomplete.because("a field is missing or malformed");
        serde_json::from_str(&self.payload).map_err(incomplete)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signed {
    pub claim: Unsigned,
    pub proof: Proof,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Proof {
    Ed25519(#[serde(with = "hex")] Vec<u8>),
    Passkey(PasskeyProof),
}

/// What a WebAuthn authenticator signed. All of it is stored, so that it can be verified again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PasskeyProof {
    #[serde(with = "hex")]
    pub authenticator_data: Vec<u8>,
    pub client_data: String,
    /// ECDSA, in DER.
    #[serde(with = "hex")]
    pub signature: Vec<u8>,
}
