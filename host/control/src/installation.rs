//! The installation as a whole: its state, lifting a pause, and backups.

use std::path::Path;
use std::sync::Arc;

use countersign_consent::Result;
use countersign_consent::ids::{InstallationId, KeyId};
use countersign_consent::signed::LineageStep;
use countersign_consent::snapshot::Settings;
use countersign_consent::time::Moment;
use countersign_ledger::audit::Entry;
use countersign_ledger::{ControlLedger, Lineage, Signature, StateDir};
use serde::Serialize;

use crate::key::Sealed;
use crate::sealed_backup;
use crate::signer::Signer;

pub struct Installation {
    pub(crate) ledger: Arc<dyn ControlLedger>,
    pub(crate) dir: Arc<StateDir>,
}

/// What `status` shows.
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

impl Installation {
    /// The ledger's clock, which counts sleep and never steps back.
    pub fn now(&self) -> Result<Moment> {
        Ok(self.ledger.summary()?.now)
    }

    /// The number of the audit log's newest entry. Reading it takes no lock.
    pub fn audit_length(&self) -> Result<u64> {
        Ok(self.ledger.summary()?.audit_head.seq)
    }

    /// Unlike [`Self::overview`], this works while another process holds the write lock.
    pub fn lineage(&self) -> Result<Lineage> {
        Ok(self.ledger.summary()?.lineage)
    }

    pub fn overview(&self) -> Result<Overview> {
        let unknown_outcomes = self.ledger.unknown_outcomes()?;
        let summary = self.ledger.summary()?;
        Ok(Overview {
            home: self.dir.path().display().to_string(),
            installation: summary.lineage.installation,
            generation: summary.lineage.generation,
            paused: summary.lineage.paused,
            key: summary.lineage.key.id(),
            settings: summary.snapshot.settings.clone(),
            unknown_outcomes,
        })
    }

    /// Refuses if a call or a decision could not be recorded now, and says what is in the way.
    pub fn check_writable(&self) -> Result<()> {
        self.ledger.check_writable()
    }

    /// Lifts a pause. What the pause ended stays ended.
    pub fn resume(&self, signer: &Signer) -> Result<()> {
        let signed = signer.statement(&self.ledger.summary()?.signing_state(), LineageStep::Resume);
        self.ledger.admit(Signature::Resume(&signed)).map(drop)
    }

    /// Writes an encrypted backup to a file that does not exist yet. It needs no passphrase.
    pub fn backup(&self, to: &Path) -> Result<()> {
        let backup = self.ledger.backup()?;
        let key_file = self.dir.read(&StateDir::key_file(&backup.lineage.key.id()))?;
        // Without a sound key file, nobody could ever decrypt the backup.
        Sealed::read(key_file.clone(), &backup.lineage.key)?;
        sealed_backup::write(&backup, key_file.unwrap_or_default(), to)
    }
}
