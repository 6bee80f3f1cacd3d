//! One project's checkpoints on disk, in `checkpoints/` in its private folder.
//!
//! | Name | Holds |
//! | --- | --- |
//! | `ID.json` | A [`Checkpoint`]. It is written last, so a checkpoint exists whole or not at all |
//! | `ID.listing` | A [`Listing`]. Checkpoints of an unchanged project share one |
//! | `git/` | The files' contents, in one pack for each checkpoint that had new ones |

pub(crate) mod blobs;

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use countersign_consent::text::quoted;
use countersign_consent::time::Moment;
use countersign_consent::{Reason, Refusal, Result};
use countersign_disk::io_refusal;
use serde::{Deserialize, Serialize};

use crate::git::Git;
use crate::listing::Listing;

const LISTING_HEADER: &[u8] = b"countersign listing 1\n";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub id: String,
    /// Orders a project's checkpoints, even if the clock is set back.
    pub sequence: u64,
    pub made: Moment,
    #[serde(flatten)]
    pub cause: Cause,
    /// The agent whose rules said which files are hidden.
    pub actor: String,
    /// Files and links.
    pub files: usize,
    pub bytes: u64,
    pub(crate) listing: String,
}

/// What was about to happen when a checkpoint was saved.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "before", rename_all = "kebab-case")]
pub enum Cause {
    Run { program: String },
    Restore { restored: String },
}

#[derive(Clone)]
pub(crate) struct Store {
    folder: PathBuf,
    git: Git,
}

impl Store {
    pub(crate) fn new(private_folder: &Path, git: Git) -> Self {
        Self { folder: Self::folder_in(private_folder), git }
    }

    pub(crate) fn folder_in(private_folder: &Path) -> PathBuf {
        private_folder.join("checkpoints")
    }

    pub(crate) fn git(&self, arguments: &[&str]) -> Command {
        self.git.in_store(&self.folder.join("git"), arguments)
    }

    pub(crate) fn pack_folder(&self) -> PathBuf {
        self.folder.join("git/objects/pack")
    }

    /// Makes the store if need be, and waits to be its only writer. Readers take no lock.
    pub(crate) fn lock(&self) -> Result<File> {
        let lock = || {
            for folder in [self.pack_folder(), self.folder.join("git/refs")] {
                DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
            }
            let lock = File::open(&self.folder)?;
            lock.lock()?;
            if !self.folder.join("git/HEAD").exists() {
                self.write("git/HEAD", b"ref: refs/heads/unused\n")?;
            }
            Ok(lock)
        };
        lock().map_err(store_failure)
    }

    /// Newest first. A record that cannot be parsed is passed over, so that it stops no run.
    pub(crate) fn checkpoints(&self) -> Result<Vec<Checkpoint>> {
        let mut checkpoints = Vec::new();
        for file in files_in(&self.folder, "json")? {
            match fs::read(file) {
                Ok(bytes) => checkpoints.extend(serde_json::from_slice::<Checkpoint>(&bytes).ok()),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(store_failure(error)),
            }
        }
        checkpoints.sort_by_key(|checkpoint| std::cmp::Reverse(checkpoint.sequence));
        Ok(checkpoints)
    }

    pub(crate) fn listing(&self, checkpoint: &Checkpoint) -> Result<Listing> {
        let bytes = match fs::read(self.listing_file(&checkpoint.listing)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            read => read.map_err(store_failure)?,
        };
        let listing = bytes.strip_prefix(LISTING_HEADER).map(postcard::from_bytes);
        listing.and_then(Result::ok).ok_or_else(|| {
            damaged(&format!("the list of files in {} cannot be read", quoted(&checkpoint.id)))
        })
    }

    pub(crate) fn listing_file(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.listing"))
    }

    pub(crate) fn listing_files(&self) -> Result<Vec<PathBuf>> {
        files_in(&self.folder, "listing")
    }

    pub(crate) fn write_listing(&self, name: &str, listing: &Listing) -> Result<()> {
        let bytes = postcard::to_extend(listing, LISTING_HEADER.to_vec()).map_err(io::Error::other);
        let written = bytes.and_then(|bytes| self.write(&format!("{name}.listing"), &bytes));
        written.map_err(store_failure)
    }

    pub(crate) fn add(&self, checkpoint: &Checkpoint) -> Result<()> {
        let bytes = serde_json::to_vec(checkpoint).map_err(io::Error::other);
        let written = bytes.and_then(|json| self.write(&format!("{}.json", checkpoint.id), &json));
        written.map_err(store_failure)
    }

    pub(crate) fn remove(&self, checkpoint: &Checkpoint) -> Result<()> {
        fs::remove_file(self.folder.join(format!("{}.json", checkpoint.id))).map_err(store_failure)
    }

    /// The bytes that can still be written to the store's disk, which need not exist yet.
    pub(crate) fn free_space(&self) -> Option<u64> {
        let disk = self.folder.ancestors().find_map(|folder| rustix::fs::statvfs(folder).ok())?;
        // A file system that does not count its blocks reports none.
        (disk.f_blocks > 0).then(|| disk.f_bavail.saturating_mul(disk.f_frsize))
    }

    /// Writes a whole file or none of it.
    fn write(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let partial = self.folder.join("partial");
        let written = File::create(&partial).and_then(|mut file| {
            file.write_all(bytes)?;
            file.sync_data()?;
            fs::rename(&partial, self.folder.join(name))
        });
        if written.is_err() {
            let _ = fs::remove_file(&partial);
        }
        written
    }
}

/// Everything in a folder. One that does not exist is empty.
pub(crate) fn paths_in(folder: &Path) -> Result<Vec<PathBuf>> {
    match fs::read_dir(folder) {
        Ok(entries) => entries.map(|entry| Ok(entry.map_err(store_failure)?.path())).collect(),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(store_failure(error)),
    }
}

pub(crate) fn files_in(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let mut files = paths_in(folder)?;
    files.retain(|file| file.extension().is_some_and(|found| found == extension));
    Ok(files)
}

pub(crate) fn store_failure(error: io::Error) -> Refusal {
    io_refusal("the store of checkpoints", &error)
}

pub(crate) fn damaged(what: &str) -> Refusal {
    Reason::StateDamaged
        .because(format!("{what}. `countersign checkpoint list` shows the other checkpoints."))
}
