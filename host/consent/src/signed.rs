//! Signed claims. Each kind has its own domain, so a signature on one is never good for another.

use ed25519_dalek::{Signature, VerifyingKey};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::device::{Device, PasskeyProof};
use crate::ids::{Id, InstallationId, KeyId, Nonce};
use crate::time::Moment;
use crate::{Digest, Json, Reason, Result, ensure};

crate::words! {
    Domain {
        Approval = "countersign/approval/1",
        Grant = "countersign/grant/1",
        Trust = "countersign/trust/1",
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

/// An entry of the audit chain, which stands for all before it.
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

    /// What the text says, with no word on who said it.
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

/// The public half of the person's key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PublicKey(#[serde(with = "hex")] pub [u8; 32]);

impl PublicKey {
    pub fn id(&self) -> KeyId {
        KeyId::from_bytes(&Digest::of(self.0).0)
    }

    fn signed(&self, message: &str, signature: &[u8]) -> bool {
        let check = || {
            let key = VerifyingKey::from_bytes(&self.0)?;
            key.verify_strict(message.as_bytes(), &Signature::from_slice(signature)?)
        };
        check().is_ok()
    }
}

/// The keys whose signatures count now.
#[derive(Clone, Debug)]
pub struct Keyring {
    pub person: PublicKey,
    pub devices: Vec<Device>,
}

/// A claim whose signature has been checked. Only [`Keyring::verify`] makes one.
#[derive(Clone, Debug)]
pub struct Verified<T> {
    claim: Claim<T>,
    digest: Digest,
}

impl<T> Verified<T> {
    pub fn stamp(&self) -> &Stamp {
        &self.claim.stamp
    }

    pub fn subject(&self) -> &T {
        &self.claim.subject
    }

    /// The digest of the signed bytes.
    pub fn digest(&self) -> Digest {
        self.digest
    }
}

impl Keyring {
    pub fn verify<T: Subject>(&self, signed: &Signed) -> Result<Verified<T>> {
        let claim = signed.claim.parse::<T>()?;
        let same_domain = signed.claim.domain == T::DOMAIN;
        ensure!(same_domain, Reason::SignatureInvalid, "it was signed for another purpose");
        self.check_proof(signed, &claim.stamp)?;
        Ok(Verified { claim, digest: signed.claim.digest() })
    }

    /// Checks the signature alone, whatever the claim is about.
    pub fn check_proof(&self, signed: &Signed, stamp: &Stamp) -> Result<()> {
        let from_device = stamp.channel == Channel::Device;
        match &signed.proof {
            Proof::Ed25519(signature) => {
                let genuine = stamp.key_id == self.person.id()
                    && self.person.signed(&signed.claim.message(), signature);
                ensure!(genuine, Reason::SignatureInvalid, "it was not made with the current key");
                ensure!(
                    !from_device,
                    Reason::DeviceNotAuthorized,
                    "a device signs with its passkey"
                );
                Ok(())
            }
            Proof::Passkey(proof) => {
                self.device(&stamp.key_id)?.check(proof, &signed.claim.digest())?;
                let may_sign = from_device && signed.claim.domain == Domain::Approval;
                ensure!(may_sign, Reason::DeviceNotAuthorized, "a device can only decide requests");
                Ok(())
            }
        }
    }

    pub fn device(&self, id: &KeyId) -> Result<&Device> {
        self.devices.iter().find(|device| device.id() == *id).ok_or_else(|| {
            Reason::DeviceNotAuthorized.because("this device is not paired, or was removed")
        })
    }
}

/// What a person signs to move the installation on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LineageStep {
    /// Lift a pause.
    Resume,
    /// Hand over to this key.
    Key(PublicKey),
    /// Carry on from a backup.
    Restore,
}

impl Subject for LineageStep {
    const DOMAIN: Domain = Domain::Lineage;
}
