//! An installation for `demo` and `test`, which is removed when it is dropped.
//!
//! This is the only place that signs without a passphrase being typed. It can do so only with the key
//! that it has just made, for a new folder whose name nobody else chooses.

use std::collections::BTreeMap;
use std::path::Path;

use countersign_consent::Result;
use countersign_consent::ids::Nonce;
use countersign_consent::snapshot::Snapshot;
use countersign_consent::time::Seconds;
use countersign_disk::io_refusal;
use countersign_ledger::{StateDir, fresh};
use countersign_policy::Preset;
use tempfile::TempDir;

use crate::key::Passphrase;
use crate::signer::Signer;
use crate::trust::{Projects, Proposal};
use crate::{Control, setup};

pub struct Throwaway {
    pub control: Control,
    pub signer: Signer,
    /// It is last, so that the database is closed before its folder goes.
    _folder: TempDir,
}

impl Throwaway {
    /// Makes one within `parent`, under the `strict` preset. It keeps compiled plugins in `cache`.
    pub fn create(parent: &Path, cache: Option<&Path>) -> Result<Self> {
        let failed = |error| io_refusal("cannot make a throwaway installation", &error);
        let folder =
            tempfile::Builder::new().prefix("state-").tempdir_in(parent).map_err(failed)?;
        let home = folder.path();
        if let Some(cache) = cache {
            std::os::unix::fs::symlink(cache, home.join(StateDir::CACHE)).map_err(failed)?;
        }
        let passphrase = Passphrase::new(fresh::<Nonce>().as_str());
        let signer = setup::install(home, &Proposal::first(home, Preset::Strict)?, &passphrase)?;
        Ok(Self { control: Control::open(home)?, signer, _folder: folder })
    }

    /// Writes a file of the state directory, for the next [`Self::trust`].
    pub fn write(&self, name: &str, content: &[u8]) -> Result<()> {
        self.control.installation.dir.write(name, content)
    }

    /// Signs the files as they are, with exactly these policies and this project's manifest.
    pub fn trust(
        &self,
        policies: &BTreeMap<String, String>,
        project: Option<&String>,
    ) -> Result<Snapshot> {
        let (dir, snapshots) = (&self.control.installation.dir, &self.control.snapshots);
        let file = |name: &str| format!("{}/{name}", StateDir::POLICIES);
        dir.list(StateDir::POLICIES)?.iter().try_for_each(|name| dir.remove(&file(name)))?;
        policies.iter().try_for_each(|(name, text)| dir.write(&file(name), text.as_bytes()))?;
        let projects = Projects { add: Vec::from_iter(project.cloned()), forget: Vec::new() };
        let proposal = snapshots.propose(&projects)?;
        snapshots.trust(&self.signer, &proposal).map(|()| proposal.snapshot)
    }

    /// Moves the clock of this whole process on, so the process must open no other installation.
    pub fn let_time_pass(&self, span: Seconds) {
        countersign_ledger::skip_ahead(span);
    }
}
