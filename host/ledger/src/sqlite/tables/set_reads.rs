//! Attempts to read an entry, their receipts, and the keys that seal those.

use std::collections::HashMap;

use countersign_consent::ids::{HostId, ReceiptKeyId, Selector, TurnId};
use countersign_consent::readset::VERSION;
use countersign_consent::readset::receipt::{Attempt, Receipt, ReceiptKey};
use countersign_consent::{Reason, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::audit::{Event, Kind};
use crate::directory::StateDir;
use crate::readsets::{Outcome, Seal, SetRead};
use crate::sqlite::tx::{Tx, json, text, word};

#[derive(Serialize, Deserialize)]
struct KeyFile<K> {
    version: u32,
    key: K,
}

/// A receipt key is kept with the person's keys, so that a backup holds it.
fn key_file(id: &ReceiptKeyId) -> String {
    format!("{}/{id}.json", StateDir::KEYS)
}

impl Tx<'_> {
    /// Refuses while a read of this entry in this turn has no outcome, or will never have one.
    pub(crate) fn check_not_interrupted(&self, handle: &Selector, turn: &TurnId) -> Result<()> {
        let sql = "SELECT count(*) FROM set_reads
                   WHERE turn = ? AND handle = ? AND outcome IN ('running', 'interrupted')";
        let unfinished = self.number(sql, (turn.as_str(), handle.as_str()))?;
        let detail = "a read of this entry began in this turn and has not finished. If it was \
                      interrupted, it is not replayed: a person must start a new turn.";
        ensure!(unfinished == 0, Reason::ReadInterrupted, detail);
        Ok(())
    }

    pub(crate) fn add_set_read(&self, attempt: &Attempt, host: &HostId) -> Result<()> {
        let Attempt { seq, turn, handle, .. } = attempt;
        let row = (seq, turn.as_str(), handle.as_str(), text(attempt), host.as_str());
        self.run("INSERT INTO set_reads VALUES (?, ?, ?, ?, ?, 'running', NULL, NULL)", row)?;
        Ok(())
    }

    /// Stores the receipt of the attempt with this audit entry, or why it has none.
    pub(crate) fn finish_set_read(&self, seq: u64, ending: Result<&Receipt, Reason>) -> Result<()> {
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
        let interrupt = |seq| self.close_set_read(seq, Outcome::Interrupted, None, None);
        orphans.into_iter().try_for_each(interrupt)
    }

    /// Oldest first, each with its receipt checked.
    pub(crate) fn set_reads(&self) -> Result<Vec<SetRead>> {
        let mut keys = HashMap::new();
        for id in self.receipt_key_ids()? {
            keys.insert(id.clone(), self.receipt_key_of(&id)?);
        }
        let sql = "SELECT attempt, outcome, reason, receipt FROM set_reads ORDER BY seq";
        self.all(sql, [], |row| {
            let (attempt, outcome, receipt) = (json(row, 0)?, word(row, 1)?, json(row, 3).ok());
            let seal = Seal::check(&attempt, outcome, receipt.as_ref(), &keys);
            Ok(SetRead { attempt, outcome, reason: word(row, 2)?, receipt, seal })
        })
    }

    /// Whether there has ever been a receipt key, by any trace of one.
    pub(crate) fn had_receipt_key(&self) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM receipt_keys) OR EXISTS (SELECT 1 FROM set_reads)";
        Ok(self.number(sql, [])? == 1)
    }

    /// Puts a key in force. Earlier ones stay, to check their receipts with.
    pub(crate) fn add_receipt_key(&self, key: &ReceiptKey) -> Result<()> {
        let id = key.id();
        self.dir.write(&key_file(&id), text(&KeyFile { version: VERSION, key }).as_bytes())?;
        self.run("INSERT INTO receipt_keys VALUES (?)", [id.as_str()]).map(drop)
    }

    /// Every key that has been in force, oldest first.
    pub(crate) fn receipt_key_ids(&self) -> Result<Vec<ReceiptKeyId>> {
        self.ids("SELECT id FROM receipt_keys ORDER BY rowid", [])
    }

    /// The key in force.
    pub(crate) fn receipt_key(&self) -> Result<ReceiptKey> {
        let key = self.receipt_key_ids()?.last().map(|id| self.receipt_key_of(id)).transpose()?;
        key.flatten().ok_or(Reason::ReceiptKeyLost.because(
            "the key that seals receipts is lost or damaged. A person must put it back, or make \
             another with `countersign readset rekey`.",
        ))
    }

    /// The key with this id, unless its file is lost or holds another key.
    pub(crate) fn receipt_key_of(&self, id: &ReceiptKeyId) -> Result<Option<ReceiptKey>> {
        let bytes = self.dir.read(&key_file(id))?.unwrap_or_default();
        let Ok(KeyFile::<ReceiptKey> { version, key }) = serde_json::from_slice(&bytes) else {
            return Ok(None);
        };
        ensure!(version <= VERSION, Reason::HostOutdated, "a newer Countersign made this key");
        Ok(Some(key).filter(|key| key.id() == *id))
    }
}
