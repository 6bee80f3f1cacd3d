//! Devices that are being paired, in one file each.

use countersign_consent::{Digest, Result};
use serde::{Deserialize, Serialize};

use crate::queries::Pairing;
use crate::sqlite::tx::{Tx, text};

const FOLDER: &str = "pairing";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct PairingFile {
    version: u32,
    #[serde(flatten)]
    pairing: Pairing,
}

fn file(key: &Digest) -> String {
    format!("{FOLDER}/{}.json", key.hex())
}

impl Tx<'_> {
    pub(crate) fn pairing(&self, key: &Digest) -> Result<Option<Pairing>> {
        self.live_pairing(&file(key))
    }

    pub(crate) fn put_pairing(&self, key: &Digest, pairing: Pairing) -> Result<()> {
        self.dir.write(&file(key), text(&PairingFile { version: VERSION, pairing }).as_bytes())
    }

    pub(crate) fn remove_pairing(&self, key: &Digest) -> Result<()> {
        self.dir.remove(&file(key))
    }

    pub(crate) fn remove_expired_pairings(&self) -> Result<()> {
        for name in self.dir.list(FOLDER)? {
            let file = format!("{FOLDER}/{name}");
            if self.live_pairing(&file)?.is_none() {
                self.dir.remove(&file)?;
            }
        }
        Ok(())
    }

    /// A file that is missing, unreadable or past its time holds no pairing.
    fn live_pairing(&self, file: &str) -> Result<Option<Pairing>> {
        let bytes = self.dir.read(file)?.unwrap_or_default();
        let Ok(PairingFile { version: VERSION, pairing }) = serde_json::from_slice(&bytes) else {
            return Ok(None);
        };
        Ok((self.now() < pairing.expires).then_some(pairing))
    }
}
