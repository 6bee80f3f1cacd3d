//! Verifying a signed claim against the person's key and the paired devices.

use ed25519_dalek::{Signature, VerifyingKey};
use serde::{Deserialize, Serialize};

pub use crate::claim::{
    AuditHead, Channel, Claim, Domain, Proof, Signed, Stamp, Subject, Unsigned,
};
use crate::device::Device;
use crate::ids::{Id, KeyId};
use crate::{Digest, Reason, Result, ensure};

/// The public half of the person's key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PublicKey(#[serde(with = "hex")] pub [u8; 32]);

impl PublicKey {
    pub fn id(&self) -> KeyId {
        KeyId::from_bytes(&Digest::of(self.0).0)
    }

    fn verifies(&self, message: &str, signature: &[u8]) -> bool {
        let check = || {
            let key = VerifyingKey::from_bytes(&self.0)?;
            key.verify_strict(message.as_bytes(), &Signature::from_slice(signature)?)
        };
        check().is_ok()
    }
}

/// The keys whose signatures are currently accepted.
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
                    && self.person.verifies(&signed.claim.message(), signature);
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

/// What a person signs to start a new generation of the installation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LineageStep {
    /// Lift a pause.
    Resume,
    /// Replace the person's key with this one.
    Key(PublicKey),
    /// Restore a backup.
    Restore,
}

impl Subject for LineageStep {
    const DOMAIN: Domain = Domain::Lineage;
}
