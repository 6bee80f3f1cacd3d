//! Writes that have been sent. One without a receipt is never sent again unasked.

use countersign_consent::decide::Cover;
use countersign_consent::ids::HostId;
use countersign_consent::{Digest, Result};

use super::KEPT_MS;
use crate::audit::{Entry, Event, Kind};
use crate::calls::Receipt;
use crate::clock::wall_time;
use crate::sqlite::tx::Tx;

impl Tx<'_> {
    /// Notes that the call recorded as entry `seq` used these covers.
    pub(crate) fn spend(&self, covers: &[Cover], seq: u64) -> Result<()> {
        let mut ids = covers.iter().filter_map(Cover::id);
        ids.try_for_each(|id| self.run("INSERT INTO uses VALUES (?, ?)", (id, seq)).map(drop))
    }

    /// How many calls an approval or grant has covered.
    pub(crate) fn uses(&self, cover: &str) -> Result<u64> {
        self.number("SELECT count(*) FROM uses WHERE cover = ?", [cover])
    }

    /// Notes a write that is about to be sent. It settles any doubt left by an identical one.
    pub(crate) fn add_attempt(&self, seq: u64, call: &Digest, host: &HostId) -> Result<()> {
        let call = call.to_string();
        self.run("DELETE FROM attempts WHERE call = ? AND host IS NULL", [&call])?;
        self.run("INSERT INTO attempts VALUES (?, ?, ?)", (seq, &call, host.as_str())).map(drop)
    }

    pub(crate) fn add_receipt(&self, seq: u64, receipt: Receipt) -> Result<()> {
        let outcome = self.settle_steps(seq, receipt)?;
        let sql = match receipt {
            Receipt::Done | Receipt::Failed | Receipt::InputRequired => {
                "DELETE FROM attempts WHERE seq = ?"
            }
            Receipt::Unknown => "UPDATE attempts SET host = NULL WHERE seq = ?",
            // The attempt stays as it is, until the task's own receipt.
            Receipt::TaskStarted => "UPDATE attempts SET host = host WHERE seq = ?",
        };
        // A restore may have replaced the log that the attempt was in.
        if self.run(sql, [seq])? == 1 {
            let call = self.entry(seq)?.event.outcome(outcome);
            self.record(Event {
                kind: Kind::Receipt,
                call: Some(seq),
                covers: Vec::new(),
                counted: Vec::new(),
                ..call
            })?;
        }
        Ok(())
    }

    /// Whether an identical write was sent, and nobody knows what came of it.
    pub(crate) fn outcome_is_unknown(&self, call: &Digest) -> Result<bool> {
        let call = call.to_string();
        if self.number("SELECT count(*) FROM attempts WHERE call = ?", [&call])? == 0 {
            return Ok(false);
        }
        self.end_dead_hosts()?;
        Ok(self.number("SELECT count(*) FROM attempts WHERE call = ? AND host IS NULL", [&call])?
            > 0)
    }

    /// The last week's calls whose outcome is still unknown, oldest first. Older ones stay in the audit
    /// log, and an identical write still asks.
    pub(crate) fn unknown_outcomes(&self) -> Result<Vec<Entry>> {
        let seqs =
            self.all("SELECT seq FROM attempts WHERE host IS NULL ORDER BY seq", [], |row| {
                row.get(0)
            })?;
        let mut entries =
            seqs.into_iter().map(|seq| self.entry(seq)).collect::<Result<Vec<_>>>()?;
        entries.retain(|entry| wall_time().0.saturating_sub(entry.time.0) < KEPT_MS);
        Ok(entries)
    }
}
