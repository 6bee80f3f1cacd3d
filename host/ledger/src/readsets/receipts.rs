//! Attempts to read an entry, their receipts, and the keys that seal those.

use countersign_consent::ids::{HostId, ReceiptKeyId, Selector, TurnId};
use countersign_consent::readset::VERSION;
use countersign_consent::readset::receipt::{Attempt, Receipt, ReceiptKey};
use countersign_consent::{Reason, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::audit::{Event, Kind};
use crate::tx::{json, text, word};
use crate::{StateDir, Tx, random};

countersign_consent::words! {
    Outcome {
        Running = "running",
        /// The value was handed over.
        Done = "done",
        /// It was withheld, or none came.
        Failed = "failed",
        /// Its host ended first.
        Interrupted = "interrupted",
    }
}

#[derive(Clone, Debug)]
pub struct SetRead {
    pub attempt: Attempt,
    pub outcome: Outcome,
    pub reason: Option<Reason>,
    /// None too where it cannot be read.
    pub receipt: Option<Receipt>,
}

#[derive(Serialize, Deserialize)]
struct KeyFile {
    version: u32,
    key: ReceiptKey,
}

/// Among the person's keys, so that a backup holds it.
fn key_file(id: &ReceiptKeyId) -> String {
    format!("{}/{id}.json", StateDir::KEYS)
}

impl Tx<'_> {
    /// Refuses while a read of this entry in this turn has no outcome, or will never have one.
    pub fn check_not_interrupted(&self, handle: &Selector, turn: &TurnId) -> Result<()> {
        let sql = "SELECT count(*) FROM set_reads
                   WHERE turn = ? AND handle = ? AND outcome IN ('running', 'interrupted')";
        let unfinished = self.number(sql, (turn.as_str(), handle.as_str()))?;
        let detail = "a read of this entry began in this turn and has not finished. If it was \
                      interrupted, it is not replayed: a person must start a new turn.";
        ensure!(unfinished == 0, Reason::ReadInterrupted, detail);
        Ok(())
    }

    pub fn add_set_read(&self, attempt: &Attempt, host: &HostId) -> Result<()> {
        let Attempt { seq, turn, handle, .. } = attempt;
        let row = (seq, turn.as_str(), handle.as_str(), text(attempt), host.as_str());
        self.run("INSERT INTO set_reads VALUES (?, ?, ?, ?, ?, 'running', NULL, NULL)", row)?;
        Ok(())
    }

    /// Stores the receipt of the attempt with this audit entry, or why it has none.
    pub fn finish_set_read(&self, seq: u64, ending: Result<&Receipt, Reason>) -> Result<()> {
        let outcome = if ending.is_ok() { Outcome::Done } else { Outcome::Failed };
        self.close_set_read(seq, outcome, ending.err(), ending.ok())
    }

    fn close_set_read(
        &self,
        seq: u64,
        outcome: Outcome,
        reason: Option<Reason>,
        receipt: Option<&Receipt>,
    ) -> Result<()> {
        let sql = "UPDATE set_reads SET host = NULL, outcome = ?, reason = ?, receipt = ?
                   WHERE seq = ? AND host NOT NULL";
        let row = (outcome.word(), reason.map(Reason::word), receipt.map(text), seq);
        let was_running = self.run(sql, row)? == 1;
        ensure!(was_running, Reason::ReadInterrupted, "the record of this read has gone");
        let call = self.entry(seq)?.event.outcome(outcome);
        let reason = reason.map(|reason| reason.to_string());
        self.record(Event { kind: Kind::Receipt, call: Some(seq), reason, ..call }).map(drop)
    }

    /// Gives up on the reads of hosts that have ended.
    pub(crate) fn end_orphaned_set_reads(&self) -> Result<()> {
        let sql =
            "SELECT seq FROM set_reads WHERE host NOT NULL AND host NOT IN (SELECT id FROM hosts)";
        let orphans: Vec<u64> = self.all(sql, [], |row| row.get(0))?;
        let bury = |seq| self.close_set_read(seq, Outcome::Interrupted, None, None);
        orphans.into_iter().try_for_each(bury)
    }

    /// Oldest first.
    pub fn set_reads(&self) -> Result<Vec<SetRead>> {
        let sql = "SELECT attempt, outcome, reason, receipt FROM set_reads ORDER BY seq";
        self.all(sql, [], |row| {
            let (attempt, receipt) = (json(row, 0)?, json(row, 3).ok());
            Ok(SetRead { attempt, outcome: word(row, 1)?, reason: word(row, 2)?, receipt })
        })
    }

    /// Whether there has ever been a receipt key, by any trace of one.
    pub fn had_receipt_key(&self) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM receipt_keys) OR EXISTS (SELECT 1 FROM set_reads)";
        Ok(self.number(sql, [])? == 1)
    }

    /// Makes a key, and puts it in force. Earlier ones stay, to check their receipts with.
    pub fn add_receipt_key(&self) -> Result<ReceiptKeyId> {
        let key = ReceiptKey(random());
        let id = key.id();
        self.dir.write(&key_file(&id), text(&KeyFile { version: VERSION, key }).as_bytes())?;
        self.run("INSERT INTO receipt_keys VALUES (?)", [id.as_str()])?;
        Ok(id)
    }

    /// Every key that has been in force, oldest first.
    pub fn receipt_key_ids(&self) -> Result<Vec<ReceiptKeyId>> {
        self.ids("SELECT id FROM receipt_keys ORDER BY rowid", [])
    }

    /// The key in force.
    pub fn receipt_key(&self) -> Result<ReceiptKey> {
        let key = self.receipt_key_ids()?.last().map(|id| self.receipt_key_of(id)).transpose()?;
        key.flatten().ok_or(Reason::ReceiptKeyLost.because(
            "the key that seals receipts is lost or damaged. A person must put it back, or make \
             another with `countersign readset rekey`.",
        ))
    }

    /// None if its file is lost, or holds another key.
    pub fn receipt_key_of(&self, id: &ReceiptKeyId) -> Result<Option<ReceiptKey>> {
        let bytes = self.dir.read(&key_file(id))?.unwrap_or_default();
        let Ok(KeyFile { version, key }) = serde_json::from_slice(&bytes) else { return Ok(None) };
        ensure!(version <= VERSION, Reason::HostOutdated, "a newer Countersign made this key");
        Ok(Some(key).filter(|key| key.id() == *id))
    }
}
