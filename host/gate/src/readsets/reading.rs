//! Reading one entry: record the attempt, check, read, check again, store the receipt, and only then
//! hand over the value.

use countersign_consent::decide::Cover;
use countersign_consent::ids::{Selector, SetId};
use countersign_consent::readset::Terms;
use countersign_consent::readset::confirm::check_size;
use countersign_consent::readset::receipt::Attempt;
use countersign_consent::{Reason, Refusal, Reply, Result, ensure};
use countersign_ledger::audit::{Event, Kind};
use countersign_ledger::{Durability, Tx, wall_time};

use super::{READ, Vetted};
use crate::host::Host;

impl Host {
    pub(super) fn read_entry(&self, handle: &Selector) -> Result<Reply> {
        let refused = |refusal: &Refusal| self.record_set_refusal(READ, refusal);
        let found = self.readable_now().and_then(|readable| {
            readable.entry(handle).map(|(set, entry)| (set.clone(), entry.terms.clone()))
        });
        let (set, terms) = found.inspect_err(refused)?;
        let vetted =
            self.vet_again(&terms).map_err(|why| opaque(&set, why)).inspect_err(refused)?;
        let begun = self.store.write(Durability::Synced, |tx| self.begin(tx, handle, &vetted));
        let attempt = begun.inspect_err(refused)?;

        self.carry_out(&attempt, &terms, &vetted).inspect_err(|refusal| {
            let fail = |tx: &Tx| tx.finish_set_read(attempt.seq, Err(refusal.reason));
            // An attempt that is left without an outcome is not replayed, which is the safe side.
            if let Err(failure) = self.store.write(Durability::Buffered, fail) {
                tracing::warn!(reason = %failure.reason, "a failed read could not be recorded");
            }
        })
    }

    fn begin(&self, tx: &Tx, handle: &Selector, vetted: &Vetted) -> Result<Attempt> {
        let (readable, (host, session)) = (self.readable(tx)?, self.attend(tx)?);
        let (set, turn) = (readable.entry(handle)?.0.clone(), readable.turn().clone());
        check_same_snapshot(tx, vetted)?;
        tx.receipt_key()?;
        tx.check_not_interrupted(handle, &turn)?;
        tx.touch_session(&session)?;
        let covers = vec![Cover::ReadSet(set.clone())];
        let seq = tx.record(Event {
            actor: Some(session.actor),
            session: Some(session.id.clone()),
            server: Some(vetted.read.source.clone()),
            tool: Some(vetted.read.tool.clone()),
            effects: vetted.footing.effects.iter().map(Into::into).collect(),
            covers: covers.clone(),
            ..Event::new(Kind::Call).outcome("allowed")
        })?;
        tx.spend(&covers, seq)?;
        let (time, handle) = (wall_time(), handle.clone());
        let attempt = Attempt { seq, time, session: session.id, set, handle, turn };
        tx.add_set_read(&attempt, &host).map(|()| attempt)
    }

    fn carry_out(&self, attempt: &Attempt, terms: &Terms, before: &Vetted) -> Result<Reply> {
        let still_approved = |tx: &Tx, vetted: &Vetted| {
            self.readable(tx)?.check_still_valid(&attempt.handle, &attempt.turn)?;
            check_same_snapshot(tx, vetted)
        };
        let hidden = |why| opaque(&attempt.set, why);

        before.sight().and_then(|now| terms.check_observed(&now)).map_err(hidden)?;
        // Asking the service takes time, in which the person may have changed their mind.
        self.store.write(Durability::Buffered, |tx| still_approved(tx, before))?;
        let reply =
            before.ask(|provider, provider_call| provider.read(provider_call)).map_err(hidden)?;
        let (Reply::Result(value) | Reply::Error(value)) = &reply;
        check_size(value)?;
        let after = self.vet_again(terms).map_err(hidden)?;
        after.sight().and_then(|now| terms.check_observed(&now)).map_err(hidden)?;

        self.store.write(Durability::Synced, |tx| {
            still_approved(tx, &after)?;
            let receipt = tx.receipt_key()?.seal(attempt, terms, value);
            tx.finish_set_read(attempt.seq, Ok(&receipt))
        })?;
        Ok(reply)
    }
}

/// Policy was asked under one snapshot, and must still be that one's.
fn check_same_snapshot(tx: &Tx, vetted: &Vetted) -> Result<()> {
    let same = tx.lineage().snapshot == vetted.derived.in_force.digest;
    ensure!(
        same,
        Reason::WorldMoved,
        "settings or policies changed during this read. Read it again."
    );
    Ok(())
}

/// The detail could quote the entry's terms or its source, of which the agent knows only a handle.
fn opaque(set: &SetId, refusal: Refusal) -> Refusal {
    refusal.reason.because(format!(
        "this entry's value is withheld. A person can check its source with `countersign readset \
         review {set}`."
    ))
}
