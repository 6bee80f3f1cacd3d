//! The files that a backup passes through while it is not encrypted.

use std::path::{Path, PathBuf};

use countersign_consent::Result;

use crate::directory::StateDir;
use crate::random::random;
use crate::view::Lineage;

/// A private file in the state directory, which is removed when this is dropped.
pub struct ScratchFile {
    pub(crate) dir: StateDir,
    pub(crate) name: String,
}

/// A backup that has not been encrypted yet.
pub struct PlainBackup {
    pub file: ScratchFile,
    pub lineage: Lineage,
    /// The number of entries in its audit log.
    pub entries: u64,
}

impl ScratchFile {
    pub fn new(home: &Path) -> Result<Self> {
        let dir = StateDir::create(home)?;
        let name = format!("staged-{}.db", hex::encode(random::<4>()));
        dir.create_file(&name)?;
        Ok(Self { dir, name })
    }

    pub fn path(&self) -> PathBuf {
        self.dir.path().join(&self.name)
    }
}

impl Drop for ScratchFile {
    fn drop(&mut self) {
        let _ = self.dir.remove(&self.name);
    }
}
