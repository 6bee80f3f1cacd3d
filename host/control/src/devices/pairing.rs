//! Enrolment: a terminal invites, the page offers a passkey, and the terminal confirms it.
//!
//! The two are separate processes and meet in the ledger. The ledger never has the link's secret, and the
//! terminal checks the offer against the secret itself, so writing to the ledger enrols nothing.

use std::sync::Arc;

use countersign_consent::device::{Device, PasskeyProof, public_key};
use countersign_consent::time::Seconds;
use countersign_consent::{Digest, Result};
use countersign_ledger::{ControlLedger, Pairing, PairingChange, random};
use serde::{Deserialize, Serialize};

use super::origin::Origin;

pub struct Pairings {
    pub(crate) ledger: Arc<dyn ControlLedger>,
}

/// A new passkey, with its signature over the invitation's challenge.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Offer {
    #[serde(with = "hex")]
    credential_id: Vec<u8>,
    /// SubjectPublicKeyInfo, as `getPublicKey()` gives it.
    #[serde(with = "hex")]
    public_key: Vec<u8>,
    proof: PasskeyProof,
}

/// What the page needs to make a passkey.
#[derive(Serialize)]
pub struct Invited {
    name: String,
    challenge: String,
}

/// An offer whose proof has been checked. It counts for nothing until the person signs it.
pub struct Enrolment {
    device: Device,
    /// Both sides show this, so the person knows that the passkey is their own.
    pub code: String,
}

/// The terminal's side. The link stops working when this is dropped.
pub struct Invitation<'a> {
    ledger: &'a dyn ControlLedger,
    name: String,
    origin: Origin,
    secret: String,
}

fn challenge(secret: &str) -> Digest {
    Digest::of(format!("countersign/pairing/1\n{secret}"))
}

impl Enrolment {
    fn check(offer: &Offer, name: &str, origin: &Origin, secret: &str) -> Result<Self> {
        let device = Device {
            name: name.to_owned(),
            credential_id: offer.credential_id.clone(),
            public_key: public_key::enrol(&offer.public_key)?,
            relying_party: origin.name().to_owned(),
            origin: origin.to_string(),
            rule: None,
        };
        device.check(&offer.proof, &challenge(secret))?;
        let [a, b, c, d, ..] = Digest::of([secret.as_bytes(), &device.public_key].concat()).0;
        let number = u32::from_be_bytes([a, b, c, d]);
        Ok(Self { device, code: format!("{:03} {:03}", number / 1000 % 1000, number % 1000) })
    }

    pub fn device(&self) -> &Device {
        &self.device
    }
}

impl Invitation<'_> {
    pub const GOOD_FOR: Seconds = Seconds(600);

    /// The secret is in the fragment, which a browser sends to no server and no proxy logs.
    pub fn link(&self) -> String {
        format!("{}/#pair={}", self.origin, self.secret)
    }

    /// The passkey that has been offered, if one has.
    pub fn answer(&self) -> Result<Option<Enrolment>> {
        let Some(offer) = self.ledger.pairing(&Digest::of(&self.secret))?.offer else {
            return Ok(None);
        };
        let offer = serde_json::from_value(offer).map_err(|_| Pairing::dead_link())?;
        Enrolment::check(&offer, &self.name, &self.origin, &self.secret).map(Some)
    }
}

impl Drop for Invitation<'_> {
    fn drop(&mut self) {
        // If this fails, the next invitation clears it away.
        let _ = self.ledger.change_pairing(&Digest::of(&self.secret), PairingChange::Remove);
    }
}

impl Pairings {
    pub fn invite(&self, name: &str, origin: Origin) -> Result<Invitation<'_>> {
        let secret = hex::encode(random::<16>());
        let invite =
            PairingChange::Invite { name, origin: origin.as_str(), lasts: Invitation::GOOD_FOR };
        self.ledger.change_pairing(&Digest::of(&secret), invite)?;
        Ok(Invitation { ledger: &*self.ledger, name: name.to_owned(), origin, secret })
    }

    pub fn invited(&self, secret: &str, origin: &Origin) -> Result<Invited> {
        let pairing = self.ledger.pairing(&Digest::of(secret))?;
        if pairing.offer.is_some() || pairing.origin != origin.as_str() {
            return Err(Pairing::dead_link());
        }
        Ok(Invited { name: pairing.name, challenge: challenge(secret).hex() })
    }

    /// Leaves a passkey for the terminal, and returns the code. A link takes one offer.
    pub fn offer(&self, secret: &str, origin: &Origin, offer: Offer) -> Result<String> {
        // These checks come first because they take no write lock, which a stranger must not get to hold.
        let name = self.invited(secret, origin)?.name;
        let code = Enrolment::check(&offer, &name, origin, secret)?.code;
        let offer = serde_json::json!(offer);
        self.ledger.change_pairing(&Digest::of(secret), PairingChange::Offer(&offer)).map(|()| code)
    }
}
