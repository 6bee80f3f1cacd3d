//! The one channel by which a person controls Countersign: looking, signing, and taking back.
//!
//! Surfaces render what this crate presents and hand back signatures. Nothing on the agent's side
//! depends on this crate, so no tool, import or route of an agent's can reach [`Control::admit`].
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.

pub mod accounts;
pub mod activity;
mod approvals;
mod config;
pub mod devices;
mod grants;
mod key;
mod lineage;
pub mod readsets;
mod sealed_backup;
mod sessions;
mod signer;
pub mod tokens;
mod trust;

use std::path::Path;

use countersign_consent::Result;
use countersign_consent::ids::{InstallationId, KeyId};
use countersign_consent::snapshot::Settings;
use countersign_ledger::audit::{Entry, Filter, Report};
use countersign_ledger::{Durability, Store, Tx};
use serde::Serialize;

pub use approvals::{Admission, Detail, Listed, Shown};
pub use config::parse_duration;
pub use countersign_ledger::audit;
pub use grants::{GrantDraft, GrantListing, GrantRequest};
pub use key::Passphrase;
pub use lineage::Restoration;
pub use sessions::{Opened, SessionListing};
pub use signer::Signer;
pub use trust::plugins::{PluginListing, Source as PluginSource, Status as PluginStatus};
pub use trust::{Projects, Proposal};

pub struct Control {
    store: Store,
    labels: approvals::Labels,
}

/// How things stand.
#[derive(Clone, Debug, Serialize)]
pub struct Overview {
    pub home: String,
    pub installation: InstallationId,
    pub generation: u64,
    pub paused: bool,
    pub key: KeyId,
    pub settings: Settings,
    /// Writes that were sent and never answered.
    pub unknown_outcomes: Vec<Entry>,
}

impl Control {
    pub fn open(home: &Path) -> Result<Self> {
        Ok(Self { store: Store::open(home)?, labels: Default::default() })
    }

    /// The state directory's real path.
    pub fn home(&self) -> &Path {
        self.store.dir().path()
    }

    /// Runs `work` once everything that has run out has been ended.
    fn look<T>(&self, work: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        self.store.write(Durability::Buffered, |tx| tx.sweep())?;
        self.store.read(work)
    }

    /// Runs `work` as a decision: on disk, and in the mirror, before this returns.
    fn decide<T>(&self, work: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        self.store.write(Durability::Mirrored, |tx| tx.sweep().and_then(|()| work(tx)))
    }

    /// The host's clock, which counts sleep and never steps back.
    pub fn now(&self) -> Result<countersign_consent::time::Moment> {
        self.store.read(|tx| Ok(tx.now()))
    }

    pub fn overview(&self) -> Result<Overview> {
        self.look(|tx| {
            let lineage = tx.lineage();
            Ok(Overview {
                home: self.home().display().to_string(),
                installation: lineage.installation,
                generation: lineage.generation,
                paused: lineage.paused,
                key: lineage.key.id(),
                settings: tx.snapshot()?.settings.clone(),
                unknown_outcomes: tx.unknown_outcomes()?,
            })
        })
    }

    pub fn audit(&self, filter: &Filter) -> Result<Vec<Entry>> {
        self.look(|tx| tx.entries(filter))
    }

    pub fn verify_audit(&self) -> Result<Report> {
        self.store.read(|tx| tx.verify_audit())
    }

    /// Returns the number of entries written.
    pub fn export_audit(&self, out: &mut dyn std::io::Write) -> Result<u64> {
        self.look(|tx| tx.export_audit(out))
    }
}
