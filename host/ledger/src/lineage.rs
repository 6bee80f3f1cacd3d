//! Which installation this is, how far it has come, and the snapshot in force.
//!
//! The lineage is kept twice: in the database, and in a mirror file that is written after every
//! decision. A database that is behind its mirror has been copied back or edited, and refuses.

use std::sync::Arc;

use countersign_consent::admit::Status;
use countersign_consent::grant::Ending;
use countersign_consent::signed::{PublicKey, Signed};
use countersign_consent::snapshot::{self, Snapshot, Trust};
use countersign_consent::{Digest, Reason, Result, ensure, readset};
use serde::{Deserialize, Serialize};

use crate::database::DATABASE;
use crate::error::{RESTORE, damaged};
use crate::tx::{json, text};
use crate::{Lineage, StateDir, Tx};

pub(crate) const MIRROR: &str = "lineage.json";

#[derive(Serialize, Deserialize)]
struct Mirror {
    version: u32,
    lineage: Lineage,
}

const MIRROR_VERSION: u32 = 1;

pub(crate) fn read_mirror(dir: &StateDir) -> Result<Lineage> {
    let lost = || Reason::StateLost.because(format!("{MIRROR} is gone. {}", carry_on(dir)));
    let bytes = dir.read(MIRROR)?.ok_or_else(lost)?;
    let mirror: Mirror = serde_json::from_slice(&bytes).map_err(|_| {
        Reason::StateDamaged.because(format!("{MIRROR} is unreadable. {}", carry_on(dir)))
    })?;
    ensure!(
        mirror.version <= MIRROR_VERSION,
        Reason::HostOutdated,
        "a newer Countersign wrote this state. Upgrade and restart this one."
    );
    Ok(mirror.lineage)
}

pub(crate) fn write_mirror(dir: &StateDir, lineage: Lineage) -> Result<()> {
    dir.write(MIRROR, text(&Mirror { version: MIRROR_VERSION, lineage }).as_bytes())
}

fn carry_on(dir: &StateDir) -> String {
    format!(
        "{RESTORE} To carry on from the database as it is, ending all authority, give it {}.",
        dir.path().join(DATABASE).display()
    )
}

impl Tx<'_> {
    pub fn lineage(&self) -> Lineage {
        self.lineage.borrow().clone()
    }

    pub(crate) fn check_not_paused(&self) -> Result<()> {
        self.lineage.borrow().check_not_paused()
    }

    pub(crate) fn check_mirror(&self, mirror: &Lineage, may_write: bool) -> Result<()> {
        let lineage = self.lineage();
        // It is ahead between a decision's commit and the mirror's write.
        let ahead = lineage.decided.seq > mirror.decided.seq
            && lineage.generation >= mirror.generation
            && lineage.installation == mirror.installation;
        let in_step = (ahead || lineage == *mirror) && self.has_mirrored_entry;
        if !in_step {
            return Err(Reason::StateRolledBack.because(format!(
                "the database lacks decisions that were made: it was copied back or edited. {}",
                carry_on(self.dir)
            )));
        }
        if ahead && may_write { write_mirror(self.dir, lineage) } else { Ok(()) }
    }

    pub(crate) fn mark_decided(&self) -> Result<()> {
        let head = self.audit_head()?;
        self.change_lineage(|lineage| lineage.decided = head)
    }

    fn change_lineage(&self, change: impl FnOnce(&mut Lineage)) -> Result<()> {
        change(&mut self.lineage.borrow_mut());
        self.cache.clear();
        self.wake_waiters();
        self.run("UPDATE installation SET lineage = ?", [text(&self.lineage())]).map(drop)
    }

    /// Ends every approval, grant and read set, and moves to a generation above both its own and `floor`.
    pub fn raise_generation(&self, floor: u64) -> Result<()> {
        self.end_open_approvals(Status::Outdated)?;
        self.end_grants("SELECT id FROM grants WHERE ended IS NULL", [], Ending::GenerationEnded)?;
        self.end_sets("TRUE", [], readset::Status::Outdated)?;
        self.change_lineage(|lineage| lineage.generation = lineage.generation.max(floor) + 1)
    }

    pub fn set_paused(&self, paused: bool) -> Result<()> {
        self.change_lineage(|lineage| lineage.paused = paused)
    }

    /// The snapshot and the devices have to be signed again under the new key.
    pub fn set_key(&self, key: PublicKey) -> Result<()> {
        self.change_lineage(|lineage| lineage.key = key)
    }

    /// Puts a snapshot in force. Approvals are bound to the one before, so they end.
    pub fn set_snapshot(&self, snapshot_text: &str, signed: &Signed) -> Result<()> {
        let digest = Digest::of(snapshot_text);
        if digest != self.lineage().snapshot {
            self.end_open_approvals(Status::Outdated)?;
        }
        self.run("DELETE FROM snapshots", [])?;
        let row = (digest.to_string(), snapshot_text, text(signed));
        self.run("INSERT INTO snapshots VALUES (?, ?, ?)", row)?;
        self.change_lineage(|lineage| lineage.snapshot = digest)
    }

    /// The stored text of the snapshot in force, once its digest and signature have been checked.
    pub fn snapshot_text(&self) -> Result<String> {
        let digest = self.lineage().snapshot;
        let sql = "SELECT text, signed FROM snapshots WHERE digest = ?";
        let row = self.one(sql, [digest.to_string()], |row| Ok((row.get(0)?, json(row, 1)?)))?;
        let (text, signed): (String, Signed) = row.ok_or_else(|| damaged("no snapshot"))?;
        let trust = self.keyring()?.verify::<Trust>(&signed);
        let genuine =
            Digest::of(&text) == digest && trust.is_ok_and(|t| t.subject().snapshot == digest);
        if genuine { Ok(text) } else { Err(damaged("the snapshot is not the one that was signed")) }
    }

    pub fn snapshot(&self) -> Result<Arc<Snapshot>> {
        if let Some(snapshot) = self.cache.snapshot.borrow().clone() {
            return Ok(snapshot);
        }
        // It is signed, so if it cannot be read, a later version wrote it.
        let read = serde_json::from_str::<Snapshot>(&self.snapshot_text()?).ok();
        let known = read.filter(|snapshot| snapshot.version <= snapshot::VERSION);
        let advice = "a newer Countersign signed these settings. Upgrade and restart this one.";
        let snapshot = Arc::new(known.ok_or(Reason::HostOutdated.because(advice))?);
        self.cache.snapshot.replace(Some(snapshot.clone()));
        Ok(snapshot)
    }
}
