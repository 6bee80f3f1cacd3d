//! The lineage, which says which installation this is and how far it has come, and the snapshot in force.

use std::sync::Arc;

use countersign_consent::admit::Status;
use countersign_consent::grant::Ending;
use countersign_consent::signed::{PublicKey, Signed};
use countersign_consent::snapshot::{self, Snapshot, Trust};
use countersign_consent::{Digest, Reason, Result, readset};

use crate::audit::{Event, Kind};
use crate::queries::Summary;
use crate::sqlite::error::damaged;
use crate::sqlite::tx::{Tx, json, text};
use crate::view::Lineage;

impl Tx<'_> {
    pub(crate) fn lineage(&self) -> Lineage {
        self.lineage.borrow().clone()
    }

    pub(crate) fn check_not_paused(&self) -> Result<()> {
        self.lineage.borrow().check_not_paused()
    }

    pub(crate) fn summary(&self) -> Result<Summary> {
        let (snapshot, keys) = (self.snapshot()?, self.keyring()?);
        let (lineage, now, audit_head) = (self.lineage(), self.now(), self.audit_head());
        Ok(Summary { lineage, now, audit_head, snapshot, keys })
    }

    pub(crate) fn mark_decided(&self) -> Result<()> {
        let head = self.audit_head();
        self.change_lineage(|lineage| lineage.decided = head)
    }

    fn change_lineage(&self, change: impl FnOnce(&mut Lineage)) -> Result<()> {
        change(&mut self.lineage.borrow_mut());
        self.cache.clear();
        self.wake_waiters();
        self.run("UPDATE installation SET lineage = ?", [text(&self.lineage())]).map(drop)
    }

    /// Ends every approval, grant and read set, and moves to a generation above both its own and `floor`.
    pub(crate) fn raise_generation(&self, floor: u64) -> Result<()> {
        self.end_open_approvals(Status::Outdated)?;
        self.end_grants("SELECT id FROM grants WHERE ended IS NULL", [], Ending::GenerationEnded)?;
        self.end_sets("TRUE", [], readset::Status::Outdated)?;
        self.change_lineage(|lineage| lineage.generation = lineage.generation.max(floor) + 1)
    }

    /// Ends all authority, and refuses every call until a person resumes.
    pub(crate) fn pause(&self) -> Result<()> {
        self.raise_generation(0)?;
        self.set_paused(true)?;
        self.record(Event::new(Kind::Paused)).map(drop)
    }

    pub(crate) fn set_paused(&self, paused: bool) -> Result<()> {
        self.change_lineage(|lineage| lineage.paused = paused)
    }

    /// The snapshot and the devices have to be signed again under the new key.
    pub(crate) fn set_key(&self, key: PublicKey) -> Result<()> {
        self.change_lineage(|lineage| lineage.key = key)
    }

    /// Puts a snapshot in force. Approvals are bound to the one before, so they end.
    pub(crate) fn set_snapshot(&self, snapshot_text: &str, signed: &Signed) -> Result<()> {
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
    pub(crate) fn snapshot_text(&self) -> Result<String> {
        let digest = self.lineage().snapshot;
        let sql = "SELECT text, signed FROM snapshots WHERE digest = ?";
        let row = self.one(sql, [digest.to_string()], |row| Ok((row.get(0)?, json(row, 1)?)))?;
        let (text, signed): (String, Signed) = row.ok_or_else(|| damaged("no snapshot"))?;
        let trust = self.keyring()?.verify::<Trust>(&signed);
        let genuine =
            Digest::of(&text) == digest && trust.is_ok_and(|t| t.subject().snapshot == digest);
        if genuine { Ok(text) } else { Err(damaged("the snapshot is not the one that was signed")) }
    }

    pub(crate) fn snapshot(&self) -> Result<Arc<Snapshot>> {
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
