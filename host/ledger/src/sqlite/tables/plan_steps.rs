//! The steps that have been sent of plans which have not finished.

use countersign_consent::sequence::{PlacedStep, SentStep, StepState};
use countersign_consent::{Digest, Result};

use crate::audit::{Event, Kind};
use crate::calls::Receipt;
use crate::sqlite::tx::{Tx, word};

impl Tx<'_> {
    pub(crate) fn sent_steps(&self, call: &Digest) -> Result<Vec<SentStep>> {
        let sql = "SELECT name, place, is_done FROM plan_steps WHERE call = ? ORDER BY rowid";
        self.all(sql, [call.to_string()], |row| {
            Ok(SentStep { name: row.get(0)?, place: word(row, 1)?, is_done: row.get(2)? })
        })
    }

    /// The key of the write `seq`, if its host is still carrying it out.
    pub(crate) fn open_attempt(&self, seq: u64) -> Result<Option<Digest>> {
        let sql = "SELECT call FROM attempts WHERE seq = ? AND host IS NOT NULL";
        self.one(sql, [seq], |row| word(row, 0))
    }

    pub(crate) fn has_sent_step(&self, call: &Digest, seq: u64) -> Result<bool> {
        let sql = "SELECT count(*) FROM plan_steps WHERE call = ? AND seq = ?";
        Ok(self.number(sql, (call.to_string(), seq))? > 0)
    }

    /// Whether a host has begun to send the steps of a call with this key, and has yet to say how it ended.
    pub(crate) fn is_sending_steps(&self, call: &Digest) -> Result<bool> {
        let sql = "SELECT count(*) FROM plan_steps JOIN attempts USING (seq)
                   WHERE plan_steps.call = ? AND attempts.host IS NOT NULL";
        Ok(self.number(sql, [call.to_string()])? > 0)
    }

    pub(crate) fn add_sent_step(&self, call: &Digest, seq: u64, step: &PlacedStep) -> Result<()> {
        let row = (call.to_string(), &step.step.name, step.place.to_string(), seq);
        self.run("INSERT OR REPLACE INTO plan_steps VALUES (?, ?, ?, ?, 0)", row).map(drop)
    }

    pub(crate) fn add_step_receipt(
        &self,
        seq: u64,
        step: &PlacedStep,
        receipt: Receipt,
    ) -> Result<()> {
        let sql = match (receipt, step.state) {
            (Receipt::Done, _) => "UPDATE plan_steps SET is_done = 1 WHERE seq = ? AND name = ?",
            (Receipt::Failed, StepState::ToSend) => {
                "DELETE FROM plan_steps WHERE seq = ? AND name = ?"
            }
            // A refusal says nothing about an earlier try that was never answered.
            _ => "UPDATE plan_steps SET is_done = 0 WHERE seq = ? AND name = ?",
        };
        // A restore may have replaced the log that the call was in.
        if self.run(sql, (seq, &step.step.name))? == 1 {
            let of_call = self.entry(seq)?.event;
            self.record(Event {
                call: Some(seq),
                step: Some(step.number),
                actor: of_call.actor,
                session: of_call.session,
                server: of_call.server,
                tool: of_call.tool,
                effects: of_call.effects,
                ..Event::new(Kind::StepReceipt).outcome(receipt.word())
            })?;
        }
        Ok(())
    }

    /// Brings the steps up to date with the receipt of the whole write `seq`, and returns the outcome that
    /// the log should give it. Its attempt must still be there.
    pub(crate) fn settle_steps(&self, seq: u64, receipt: Receipt) -> Result<&'static str> {
        const OF_CALL: &str =
            "FROM plan_steps WHERE call = (SELECT call FROM attempts WHERE seq = ?)";
        if receipt == Receipt::Done {
            self.run(&format!("DELETE {OF_CALL}"), [seq])?;
        }
        let is_partly_done = receipt == Receipt::Failed
            && self.number(&format!("SELECT count(*) {OF_CALL} AND is_done"), [seq])? > 0;
        Ok(if is_partly_done { "partly-done" } else { receipt.word() })
    }
}
