//! What is at a path now, read only as far as a prompt needs.

use std::io::{self, Read};
use std::path::Path;

use countersign_consent::presentation::Contents;
use countersign_consent::text::count;
use walkdir::WalkDir;

use crate::contents::{self, MAX_HASHED_BYTES};
use crate::file_system::open_regular;

/// The most that is compared line by line.
pub(super) const MAX_BYTES: usize = 2 << 20;
/// How much of a file its kind is told from, when the rest is not needed.
const SAMPLE_BYTES: usize = 8192;
/// How much of a folder is counted.
const MAX_ENTRIES: usize = 10_000;

pub(super) enum Existing {
    Nothing,
    Bytes(Vec<u8>),
    TooLarge(Contents),
    Unreadable(Contents),
}

impl Existing {
    pub(super) fn at(path: &str) -> Self {
        let Ok(found) = Path::new(path).metadata() else { return Self::Nothing };
        let described =
            |kind: &str, digest| Contents { kind: kind.into(), bytes: found.len(), digest };
        match start_of(path, MAX_BYTES + 1) {
            Ok(bytes) if bytes.len() <= MAX_BYTES => Self::Bytes(bytes),
            Ok(start) => {
                let is_hashed = found.len() <= MAX_HASHED_BYTES;
                let digest = is_hashed.then(|| contents::digest(path).ok().flatten()).flatten();
                Self::TooLarge(described(kind_of_start(&start), digest))
            }
            Err(_) => Self::Unreadable(described("unreadable file", None)),
        }
    }
}

/// The kind and size of a file, a folder or a link. None if nothing is there.
pub(super) fn outline(path: &str) -> Option<Contents> {
    let found = Path::new(path).symlink_metadata().ok()?;
    if found.is_dir() {
        return Some(folder(path));
    }
    let kind = match found.is_symlink() {
        true => "link",
        false => start_of(path, SAMPLE_BYTES).map_or("file", |start| kind_of_start(&start)),
    };
    Some(Contents { kind: kind.to_owned(), bytes: found.len(), digest: None })
}

fn folder(path: &str) -> Contents {
    let mut entries = WalkDir::new(path).min_depth(1).into_iter();
    let (mut files, mut bytes, mut is_partial) = (0, 0, false);
    for entry in entries.by_ref().take(MAX_ENTRIES) {
        match entry.and_then(|entry| entry.metadata()) {
            Ok(found) if found.is_dir() => {}
            Ok(found) => (files, bytes) = (files + 1, found.len().saturating_add(bytes)),
            Err(_) => is_partial = true,
        }
    }
    let at_least = if is_partial || entries.next().is_some() { "at least " } else { "" };
    Contents { kind: format!("folder of {at_least}{}", count(files, "file")), bytes, digest: None }
}

fn start_of(path: &str, limit: usize) -> io::Result<Vec<u8>> {
    let file = open_regular(Path::new(path))?.ok_or(io::ErrorKind::InvalidInput)?;
    let mut bytes = Vec::new();
    file.take(limit as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The start of a file can end in the middle of a character.
fn kind_of_start(start: &[u8]) -> &'static str {
    let cut = str::from_utf8(start).err().filter(|error| error.error_len().is_none());
    let cut = cut.filter(|_| start.len() >= SAMPLE_BYTES);
    Contents::kind_of(&start[..cut.map_or(start.len(), |error| error.valid_up_to())])
}
