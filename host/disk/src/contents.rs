//! Fingerprints of the files that a call would overwrite, delete or upload.

use std::collections::BTreeSet;
use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use countersign_consent::effect::{Category, Effect, only_reads};
use countersign_consent::intent::{Content, Intent};
use countersign_consent::text::quoted;
use countersign_consent::{Digest, Refusal, Result};
use sha2::{Digest as _, Sha256};

use crate::error::io_refusal;
use crate::file_system::open_regular;

/// How much is hashed for one call. Past this, a file is known by its metadata, so that moving a
/// disk image is answered at once.
pub(crate) const MAX_HASHED_BYTES: u64 = 32 << 20;

/// One version of one file. It stays the same when the file is renamed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileVersion {
    device: u64,
    inode: u64,
    size: u64,
    modified: (i64, i64),
}

impl FileVersion {
    /// None unless a regular file is there.
    pub fn at(path: &str) -> Option<Self> {
        Path::new(path)
            .symlink_metadata()
            .ok()
            .filter(Metadata::is_file)
            .map(|found| Self::of(&found))
    }

    fn of(found: &Metadata) -> Self {
        let modified = (found.mtime(), found.mtime_nsec());
        Self { device: found.dev(), inode: found.ino(), size: found.len(), modified }
    }
}

/// What an intent is bound to. A call that only reads is bound to no content: it asks for whatever is
/// there.
pub fn of(effects: &[Effect]) -> Result<Vec<Content>> {
    let bound = effects.iter().filter(|e| !only_reads(effects) && e.category != Category::Unknown);
    fingerprints(bound.filter_map(Effect::path).collect::<BTreeSet<_>>())
}

/// Whether the files that an intent is bound to still hold what they held.
pub fn are_unchanged(intent: &Intent) -> bool {
    let paths = intent.contents.iter().map(|content| content.path.as_str());
    fingerprints(paths).is_ok_and(|now| now == intent.contents)
}

fn fingerprints<'a>(paths: impl IntoIterator<Item = &'a str>) -> Result<Vec<Content>> {
    let mut budget = MAX_HASHED_BYTES;
    let content = |path: &str| {
        // An effect's path is real, so a link here is one that is itself deleted or moved.
        let digest = match Path::new(path).read_link() {
            Ok(target) => Some(Digest::of(format!("link to {target:?}"))),
            Err(_) => with_file(path, |file| fingerprint(file, &mut budget))?,
        };
        Ok(Content { path: path.to_owned(), digest })
    };
    paths.into_iter().map(content).collect()
}

fn fingerprint(file: File, budget: &mut u64) -> io::Result<Digest> {
    let found = file.metadata()?;
    let Some(left) = budget.checked_sub(found.len()) else {
        // The change time moves with every write, and no program can set it back.
        let changed = (found.ctime(), found.ctime_nsec());
        return Ok(Digest::of(format!("{:?} {changed:?}", FileVersion::of(&found))));
    };
    *budget = left;
    hash(file)
}

/// The digest of a whole file, or none unless a regular file is there.
pub fn digest(path: &str) -> Result<Option<Digest>> {
    with_file(path, hash)
}

fn with_file(path: &str, work: impl FnOnce(File) -> io::Result<Digest>) -> Result<Option<Digest>> {
    let unreadable =
        |error| -> Refusal { io_refusal(format!("cannot read {}", quoted(path)), &error) };
    open_regular(Path::new(path)).and_then(|file| file.map(work).transpose()).map_err(unreadable)
}

fn hash(mut file: File) -> io::Result<Digest> {
    let (mut hasher, mut buffer) = (Sha256::new(), vec![0; 1 << 16]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(Digest(hasher.finalize().into())),
            length => hasher.update(&buffer[..length]),
        }
    }
}
