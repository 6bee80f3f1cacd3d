//! The transactions around a provider's prepared write and its steps.

use countersign_consent::sequence::{PlacedStep, SentStep};
use countersign_consent::{Digest, Reason, Result, ensure};

use super::committing::{check_caller, event_of};
use super::handle::Sqlite;
use super::store::Durability;
use super::tx::Tx;
use crate::audit::{Event, Kind};
use crate::calls::{CallRecord, Receipt};
use crate::plans::Plans;
use crate::view::paused;

impl Plans for Sqlite {
    fn record_preparation(&self, reads: &CallRecord) -> Result<bool> {
        let Some(host) = self.host_id() else { return Ok(false) };
        self.store.write(Durability::Buffered, |tx| {
            if check_caller(tx, &host, reads)?.is_none() {
                return Ok(false);
            }
            tx.record(Event { kind: Kind::Preparation, ..event_of(reads) }).map(|_| true)
        })
    }

    fn sent_steps(&self, call: &Digest) -> Result<Vec<SentStep>> {
        // Nearly every call has none, and then needs no write lock.
        if self.store.read(|tx| tx.sent_steps(call))?.is_empty() {
            return Ok(Vec::new());
        }
        self.store.write(Durability::Buffered, |tx| steps_of_stopped_calls(tx, call))
    }

    fn start_step(&self, entry: u64, step: &PlacedStep, earlier: &[SentStep]) -> Result<()> {
        if self.store.is_pause_requested() {
            return Err(paused());
        }
        self.store.write(Durability::Synced, |tx| {
            tx.check_not_paused()?;
            let given_up = || Reason::WorldMoved.because("the ledger no longer has this call open");
            let call = tx.open_attempt(entry)?.ok_or_else(given_up)?;
            // After its first step, a call has the plan to itself.
            if !tx.has_sent_step(&call, entry)? {
                ensure!(
                    steps_of_stopped_calls(tx, &call)? == earlier,
                    Reason::IntentChanged,
                    "an identical call ran meanwhile, so nothing was sent. Make the call again."
                );
            }
            tx.add_sent_step(&call, entry, step)
        })
    }

    fn end_step(&self, entry: u64, step: &PlacedStep, receipt: Receipt) -> Result<()> {
        self.store.write(Durability::Synced, |tx| tx.add_step_receipt(entry, step, receipt))
    }
}

/// The steps that identical calls sent before they stopped. It refuses while one of them is still sending.
fn steps_of_stopped_calls(tx: &Tx, call: &Digest) -> Result<Vec<SentStep>> {
    tx.end_dead_hosts()?;
    ensure!(
        !tx.is_sending_steps(call)?,
        Reason::PlanRefused,
        "an identical call is being carried out right now, so this one was not. Wait for its result."
    );
    tx.sent_steps(call)
}
