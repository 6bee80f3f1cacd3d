//! Enrolment: a terminal invites, the page offers a passkey, and the terminal confirms it.
//!
//! The two are separate processes and meet in a file. That file does not hold the link's secret, and the
//! terminal checks the offer against the secret itself, so writing to the file enrols nothing.

use countersign_consent::device::{Device, PasskeyProof};
use countersign_consent::time::{Moment, Seconds};
use countersign_consent::{Digest, Json, Reason, Refusal, Result};
use countersign_ledger::{Durability, StateDir, Tx, random};
use serde::{Deserialize, Serialize};

use super::{Origin, check_unused};
use crate::Control;

const VERSION: u32 = 1;
const FOLDER: &str = "pairing";

/// How the public key of every ES256 passkey begins, in DER. The point follows.
const P256_KEY_INFO: &[u8] = b"\x30\x59\x30\x13\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\
    \x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07\x03\x42\x00";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Record {
    version: u32,
    name: String,
    origin: String,
    expires: Moment,
    offer: Option<Offer>,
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
    control: &'a Control,
    name: String,
    origin: Origin,
    secret: String,
}

fn file(secret: &str) -> String {
    format!("{FOLDER}/{}.json", Digest::of(secret).hex())
}

fn challenge(secret: &str) -> Digest {
    Digest::of(format!("countersign/pairing/1\n{secret}"))
}

fn dead_link() -> Refusal {
    Reason::LinkInvalid
        .because("this pairing link is used or too old. Run `countersign device pair` again.")
}

/// None if it is missing, unreadable or past its time.
fn live_record(dir: &StateDir, tx: &Tx, file: &str) -> Result<Option<Record>> {
    let record = dir.read(file)?.and_then(|bytes| serde_json::from_slice::<Record>(&bytes).ok());
    Ok(record.filter(|record| record.version == VERSION && tx.now() < record.expires))
}

impl Enrolment {
    fn check(offer: &Offer, name: &str, origin: &Origin, secret: &str) -> Result<Self> {
        let point = offer.public_key.strip_prefix(P256_KEY_INFO);
        let point = point.ok_or(Reason::DeviceInvalid.because("the passkey must be ES256"))?;
        let device = Device {
            name: name.to_owned(),
            credential_id: offer.credential_id.clone(),
            public_key: point.to_vec(),
            relying_party: origin.name().to_owned(),
            origin: origin.to_string(),
            rule: None,
        };
        device.check(&offer.proof, &challenge(secret))?;
        let [a, b, c, d, ..] = Digest::of([secret.as_bytes(), point].concat()).0;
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
        let Self { control: Control { store, .. }, name, origin, secret } = self;
        let record = store.read(|tx| live_record(store.dir(), tx, &file(secret)))?;
        let offer = record.ok_or_else(dead_link)?.offer;
        offer.map(|offer| Enrolment::check(&offer, name, origin, secret)).transpose()
    }
}

impl Drop for Invitation<'_> {
    fn drop(&mut self) {
        // If this fails, the next invitation clears it away.
        let _ = self.control.store.dir().remove(&file(&self.secret));
    }
}

impl Control {
    pub fn invite(&self, name: &str, origin: Origin) -> Result<Invitation<'_>> {
        let (dir, secret) = (self.store.dir(), hex::encode(random::<16>()));
        self.store.write(Durability::Buffered, |tx| {
            check_unused(tx, name)?;
            for old in dir.list(FOLDER)?.iter().map(|old| format!("{FOLDER}/{old}")) {
                if live_record(dir, tx, &old)?.is_none() {
                    dir.remove(&old)?;
                }
            }
            let record = Record {
                version: VERSION,
                name: name.to_owned(),
                origin: origin.to_string(),
                expires: tx.now().plus(Invitation::GOOD_FOR),
                offer: None,
            };
            dir.write(&file(&secret), Json::of(&record).text().as_bytes())
        })?;
        Ok(Invitation { control: self, name: name.to_owned(), origin, secret })
    }

    fn unanswered(&self, tx: &Tx, secret: &str, origin: &Origin) -> Result<Record> {
        live_record(self.store.dir(), tx, &file(secret))?
            .filter(|record| record.offer.is_none() && record.origin == origin.as_str())
            .ok_or_else(dead_link)
    }

    pub fn invited(&self, secret: &str, origin: &Origin) -> Result<Invited> {
        let record = self.store.read(|tx| self.unanswered(tx, secret, origin))?;
        Ok(Invited { name: record.name, challenge: challenge(secret).hex() })
    }

    /// Leaves a passkey for the terminal, and returns the code. A link takes one offer.
    pub fn offer(&self, secret: &str, origin: &Origin, offer: Offer) -> Result<String> {
        // Refused without the write lock, which a stranger's requests must not be able to hold.
        self.invited(secret, origin)?;
        self.store.write(Durability::Buffered, |tx| {
            let record = self.unanswered(tx, secret, origin)?;
            let code = Enrolment::check(&offer, &record.name, origin, secret)?.code;
            let answered = Json::of(&Record { offer: Some(offer), ..record }).text();
            self.store.dir().write(&file(secret), answered.as_bytes()).map(|()| code)
        })
    }
}
