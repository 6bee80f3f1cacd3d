//! The digests of the files that a call would overwrite, delete or upload.

use std::fs::File;
use std::io::{self, Read};

use countersign_consent::effect::{Category, Effect, only_reads};
use countersign_consent::intent::{Content, Intent};
use countersign_consent::{Digest, Result};
use rustix::fs::{Mode, OFlags};
use sha2::{Digest as _, Sha256};

use crate::error::io_refusal;

/// A call that only reads is bound to no content: it asks for whatever is there.
pub fn of(effects: &[Effect]) -> Result<Vec<Content>> {
    let bound = effects.iter().filter(|e| !only_reads(effects) && e.category != Category::Unknown);
    let paths: std::collections::BTreeSet<&str> = bound.filter_map(Effect::path).collect();
    paths
        .into_iter()
        .map(|path| Ok(Content { path: path.to_owned(), digest: digest(path)? }))
        .collect()
}

/// Whether the files that an intent is bound to still hold what they held.
pub fn are_unchanged(intent: &Intent) -> bool {
    intent.contents.iter().all(|content| digest(&content.path) == Ok(content.digest))
}

/// None unless a regular file is there.
pub fn digest(path: &str) -> Result<Option<Digest>> {
    let hash = |mut file: File| {
        let (mut hasher, mut buffer) = (Sha256::new(), vec![0; 1 << 16]);
        loop {
            match file.read(&mut buffer)? {
                0 => return Ok(Digest(hasher.finalize().into())),
                length => hasher.update(&buffer[..length]),
            }
        }
    };
    let hashed = open(path).and_then(|file| file.map(hash).transpose());
    hashed.map_err(|error| {
        io_refusal(format!("cannot read {}", countersign_consent::text::quoted(path)), &error)
    })
}

/// Opens a regular file. It never waits, as opening a pipe would.
pub(crate) fn open(path: &str) -> io::Result<Option<File>> {
    if !std::path::Path::new(path).is_file() {
        return Ok(None);
    }
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    Ok(file.metadata()?.is_file().then_some(file))
}
