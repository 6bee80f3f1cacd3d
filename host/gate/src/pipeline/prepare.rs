//! The read that a provider makes before it plans a write. Policy has permitted it, but nothing may cover
//! it yet, so what it finds is for the planner and the person and not for the agent.

use countersign_consent::decide::{Need, Verdict};
use countersign_consent::effect::{Category, Effect};
use countersign_consent::session::Session;
use countersign_consent::{Digest, Reason, Refusal, Result};
use countersign_ledger::{Authorization, CallRecord, Commit};

use super::cover::{check_not_sets_only, verdict_on};
use super::plan::Planned;
use crate::host::Host;

const WITHHELD: &str = "the provider could not plan this call from what it read, so nothing was \
                        done. Its reason is withheld, because nobody has allowed you that read. \
                        Read the item with a tool of its own to see what is wrong.";

/// The reads of a write.
pub(super) struct PreparingReads {
    needs: Vec<Need>,
    effects: Vec<Effect>,
}

impl PreparingReads {
    pub(super) fn of(planned: &Planned) -> Self {
        let mut needs = planned.permitted().needs().to_vec();
        needs.retain(|need| need.effect.category == Category::Read);
        Self { effects: needs.iter().map(|need| need.effect.clone()).collect(), needs }
    }

    /// Logs them, before the service is contacted. Returns false if the view is out of date.
    pub(super) fn record(&self, planned: &Planned, host: &Host) -> Result<bool> {
        check_not_sets_only(planned)?;
        host.ledger.record_preparation(&self.for_ledger(planned, &*host.session()?))
    }

    /// A refusal from the preparer or the planner, as the agent may hear it. Its text can quote what was
    /// read, so it is passed on only if the reads are covered, and they are then recorded as any other.
    /// Returns none if the view is out of date.
    pub(super) fn for_agent(
        &self,
        refusal: Refusal,
        planned: &Planned,
        host: &Host,
    ) -> Result<Option<Refusal>> {
        if is_about_the_account(refusal.reason) {
            return Ok(Some(refusal));
        }
        let (session, withheld) = (host.session()?, refusal.reason.because(WITHHELD));
        let Verdict::Covered(covers) = verdict_on(&self.needs, planned, &session, host) else {
            return Ok(Some(withheld));
        };
        let reads = self.for_ledger(planned, &session);
        Ok(match host.ledger.commit(&reads, Authorization::WaiversAndGrants(&covers))? {
            Commit::Recorded(_) => Some(refusal),
            Commit::AskFirst | Commit::Denied { .. } => Some(withheld),
            Commit::OutOfDate => None,
        })
    }

    /// They have a key of their own and revise nothing, so that recording them settles no request for
    /// the write.
    fn for_ledger<'a>(&'a self, planned: &'a Planned, session: &'a Session) -> CallRecord<'a> {
        let write = planned.for_ledger(session);
        let key = Digest::of_value(&("preparation", write.key));
        let charges = planned.permitted().read_charges();
        CallRecord { key, effects: &self.effects, charges, details: None, revises: None, ..write }
    }
}

/// The host words these itself, from nothing that the service holds.
fn is_about_the_account(reason: Reason) -> bool {
    use Reason::{AccountChanged, AccountUnknown, ScopeMissing, SignInFailed, SignInNeeded};
    matches!(reason, AccountChanged | AccountUnknown | ScopeMissing | SignInFailed | SignInNeeded)
}
