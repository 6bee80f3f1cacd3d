//! The person's Ed25519 key, sealed under their passphrase.

use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use countersign_consent::signed::PublicKey;
use countersign_consent::{Json, Reason, Refusal, Result, ensure};
use countersign_ledger::random;
use ed25519_dalek::SigningKey;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use zeroize::Zeroizing;

const VERSION: u32 = 1;
const SCRYPT: Cost = Cost { log_n: 16, r: 8, p: 1 };
const MIN_CHARS: usize = 10;

/// In NFKC, so that it is the same from any keyboard. It cannot be printed, and is wiped when dropped.
#[derive(PartialEq, Eq)]
pub struct Passphrase(Zeroizing<String>);

impl Passphrase {
    pub fn new(typed: &str) -> Self {
        // Sized first, because growing a string would leave copies behind.
        let mut normal =
            Zeroizing::new(String::with_capacity(typed.nfkc().map(char::len_utf8).sum()));
        normal.extend(typed.nfkc());
        Self(normal)
    }

    /// Whether it will do for sealing a key.
    pub fn check(&self) -> Result<()> {
        ensure!(
            self.0.chars().count() >= MIN_CHARS,
            Reason::PassphraseUnfit,
            format!("it needs {MIN_CHARS} characters or more. Nothing was changed.")
        );
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Cost {
    log_n: u8,
    r: u32,
    p: u32,
}

/// The cipher covers this too, so none of it can be changed without the key failing to open.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Header {
    version: u32,
    public_key: PublicKey,
    scrypt: Cost,
    #[serde(with = "hex")]
    salt: [u8; 32],
    #[serde(with = "hex")]
    nonce: [u8; 24],
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Sealed {
    header: Header,
    #[serde(with = "hex")]
    ciphertext: Vec<u8>,
}

pub(crate) fn generate() -> SigningKey {
    SigningKey::from_bytes(&Zeroizing::new(random()))
}

pub(crate) fn public(key: &SigningKey) -> PublicKey {
    PublicKey(key.verifying_key().to_bytes())
}

const WAYS_BACK: &str = "Restore a backup, or make a new key with `countersign key recover`.";

fn damaged() -> Refusal {
    Reason::StateDamaged.because(format!("the key file is damaged. {WAYS_BACK}"))
}

impl Header {
    fn cipher(&self, passphrase: &Passphrase) -> Result<XChaCha20Poly1305> {
        let Cost { log_n, r, p } = self.scrypt;
        let cost = scrypt::Params::new(log_n, r, p).map_err(|_| damaged())?;
        let mut secret = Zeroizing::new([0; 32]);
        scrypt::scrypt(passphrase.0.as_bytes(), &self.salt, &cost, &mut *secret)
            .map_err(|_| damaged())?;
        XChaCha20Poly1305::new_from_slice(&*secret).map_err(|_| damaged())
    }
}

impl Sealed {
    /// The content of a key file.
    pub(crate) fn seal(key: &SigningKey, passphrase: &Passphrase) -> Result<Vec<u8>> {
        passphrase.check()?;
        let header = Header {
            version: VERSION,
            public_key: public(key),
            scrypt: SCRYPT,
            salt: random(),
            nonce: random(),
        };
        let aad = Json::of(&header).canonical();
        let payload = Payload { msg: key.as_bytes(), aad: aad.as_bytes() };
        let ciphertext = header.cipher(passphrase)?.encrypt(&header.nonce.into(), payload);
        let sealed = Self { header, ciphertext: ciphertext.map_err(|_| damaged())? };
        Ok(Json::of(&sealed).text().into_bytes())
    }

    /// Reads the file of the key with this public half.
    pub(crate) fn read(file: Option<Vec<u8>>, expected: &PublicKey) -> Result<Self> {
        let bytes =
            file.ok_or(Reason::StateLost.because(format!("the key file is gone. {WAYS_BACK}")))?;
        let sealed: Self = serde_json::from_slice(&bytes).map_err(|_| damaged())?;
        let Header { version, public_key, scrypt, .. } = &sealed.header;
        ensure!(*version <= VERSION, Reason::HostOutdated, "a newer Countersign sealed this key");
        if public_key == expected && *scrypt == SCRYPT { Ok(sealed) } else { Err(damaged()) }
    }

    /// None if the passphrase is wrong.
    pub(crate) fn open(&self, passphrase: &Passphrase) -> Result<Option<SigningKey>> {
        let aad = Json::of(&self.header).canonical();
        let payload = Payload { msg: &self.ciphertext, aad: aad.as_bytes() };
        let opened = self.header.cipher(passphrase)?.decrypt(&self.header.nonce.into(), payload);
        let Ok(secret) = opened.map(Zeroizing::new) else { return Ok(None) };
        let key = SigningKey::try_from(secret.as_slice()).ok();
        key.filter(|key| public(key) == self.header.public_key).map(Some).ok_or_else(damaged)
    }
}
