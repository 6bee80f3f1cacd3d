//! The backup file, which is encrypted because the configuration in it may hold servers' credentials.
//!
//! A backup is made with no passphrase, so it is encrypted to the person's public key, with HPKE
//! (RFC 9180). The Ed25519 key is converted to X25519 for this, as age does with SSH keys. The file
//! carries the passphrase-sealed private key, so the passphrase is all that a restore needs.
//!
//! The file is the line [`MAGIC`], a line of JSON ([`Header`]), and the encrypted chunks.

use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use countersign_consent::{Json, Reason, Refusal, Result, ensure};
use countersign_disk::io_refusal;
use countersign_ledger::{Lineage, PlainBackup};
use ed25519_dalek::{SigningKey, VerifyingKey};
use rustls::crypto::aws_lc_rs::hpke::DH_KEM_X25519_HKDF_SHA256_CHACHA20_POLY1305 as SUITE;
use rustls::crypto::hpke::{EncapsulatedSecret, Hpke, HpkePrivateKey, HpkePublicKey};
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

const MAGIC: &str = "countersign backup\n";
/// Version 1 is an SQLite database with no header.
const VERSION: u32 = 2;
const CHUNK_BYTES: u64 = 1 << 20;
const TAG_BYTES: u64 = 16;
const MAX_HEADER_BYTES: u64 = 1 << 16;

/// What can be read without the passphrase. Each chunk authenticates it, so a changed header or a
/// shortened file does not decrypt.
#[derive(Serialize, Deserialize)]
pub(crate) struct Header {
    version: u32,
    pub(crate) lineage: Lineage,
    /// The number of entries in the audit log.
    pub(crate) entries: u64,
    #[serde(with = "hex")]
    pub(crate) key_file: Vec<u8>,
    #[serde(with = "hex")]
    encapsulated_key: Vec<u8>,
    plaintext_bytes: u64,
}

/// Encrypts a backup into a file that does not exist yet. A failure leaves no file.
pub(crate) fn write(backup: &PlainBackup, key_file: Vec<u8>, to: &Path) -> Result<()> {
    let created = OpenOptions::new().write(true).create_new(true).mode(0o600).open(to);
    let file = created.map_err(|error| io_refusal(to.display(), &error))?;
    encrypt(backup, key_file, file).map_err(|error| {
        let _ = std::fs::remove_file(to);
        io_refusal(to.display(), &error)
    })
}

fn encrypt(backup: &PlainBackup, key_file: Vec<u8>, mut out: File) -> io::Result<()> {
    let failed = |error: rustls::Error| io::Error::other(error.to_string());
    let person = VerifyingKey::from_bytes(&backup.lineage.key.0)
        .map_err(|error| io::Error::other(error.to_string()))?;
    let recipient = HpkePublicKey(person.to_montgomery().as_bytes().to_vec());
    let (encapsulated_key, mut cipher) =
        SUITE.setup_sealer(MAGIC.as_bytes(), &recipient).map_err(failed)?;

    let mut plaintext = File::open(backup.file.path())?;
    let header = Header {
        version: VERSION,
        lineage: backup.lineage.clone(),
        entries: backup.entries,
        key_file,
        encapsulated_key: encapsulated_key.0,
        plaintext_bytes: plaintext.metadata()?.len(),
    };
    let header_line = Json::of(&header).text() + "\n";
    write!(out, "{MAGIC}{header_line}")?;
    loop {
        let chunk = read_up_to(&mut plaintext, CHUNK_BYTES)?;
        if chunk.is_empty() {
            return out.sync_all();
        }
        out.write_all(&cipher.seal(header_line.as_bytes(), &chunk).map_err(failed)?)?;
    }
}

fn read_up_to(from: &mut impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    from.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A backup file whose header has been read.
pub(crate) struct SealedBackup {
    pub(crate) header: Header,
    pub(crate) path: PathBuf,
    header_line: Vec<u8>,
    chunks: BufReader<File>,
}

pub(crate) fn unsound(path: &Path) -> Refusal {
    Reason::StateDamaged.because(format!("{} is not a sound backup", path.display()))
}

impl SealedBackup {
    /// Returns `None` for any other kind of file, such as a bare database.
    pub(crate) fn open(path: &Path) -> Result<Option<Self>> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let unreadable = |error| io_refusal(path.display(), &error);
        let mut file = BufReader::new(File::open(path).map_err(unreadable)?);
        if read_up_to(&mut file, MAGIC.len() as u64).map_err(unreadable)? != MAGIC.as_bytes() {
            return Ok(None);
        }
        let mut line = Vec::new();
        file.by_ref().take(MAX_HEADER_BYTES).read_until(b'\n', &mut line).map_err(unreadable)?;
        let Versioned { version } = serde_json::from_slice(&line).map_err(|_| unsound(path))?;
        ensure!(version <= VERSION, Reason::HostOutdated, "a newer Countersign made this backup");
        let header = serde_json::from_slice(&line).map_err(|_| unsound(path))?;
        Ok(Some(Self { header, path: path.to_owned(), header_line: line, chunks: file }))
    }

    /// Writes the plaintext into a file that exists and is empty.
    pub(crate) fn decrypt(&mut self, key: &SigningKey, to: &Path) -> Result<()> {
        let damaged = |_: rustls::Error| unsound(&self.path);
        let secret = HpkePrivateKey::from(Zeroizing::new(key.to_scalar_bytes()).to_vec());
        let encapsulated_key = EncapsulatedSecret(self.header.encapsulated_key.clone());
        let mut cipher =
            SUITE.setup_opener(&encapsulated_key, MAGIC.as_bytes(), &secret).map_err(damaged)?;

        let unwritable = |error| io_refusal(to.display(), &error);
        let mut out = OpenOptions::new().write(true).open(to).map_err(unwritable)?;
        for _ in 0..self.header.plaintext_bytes.div_ceil(CHUNK_BYTES) {
            let chunk = read_up_to(&mut self.chunks, CHUNK_BYTES + TAG_BYTES)
                .map_err(|error| io_refusal(self.path.display(), &error))?;
            let plaintext = cipher.open(&self.header_line, &chunk).map_err(damaged)?;
            out.write_all(&plaintext).map_err(unwritable)?;
        }
        Ok(())
    }
}
