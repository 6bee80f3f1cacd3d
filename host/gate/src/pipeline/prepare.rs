//! The read that a provider makes before it plans a write. Policy has permitted it, but nothing may cover
//! it yet, so what it finds is for the planner and the person and not for the agent.

use countersign_consent::decide::{Need, Verdict, decide};
use countersign_consent::effect::{Category, Effect};
use countersign_consent::{Digest, Reason, Refusal, Result};
use countersign_ledger::{Authorization, CallRecord, Commit};

use super::call_context::{check_not_sets_only, in_context};
use super::permit::Permitted;
use crate::host::Host;

const WITHHELD: &str = "the provider could not plan this call from what it read, so nothing was \
                        done. Its reason is withheld, because nobody has allowed you that read. \
                        Read the item with a tool of its own to see what is wrong.";

/// The `read` effects of a write call, which are what let its preparer contact the service.
pub(super) struct PreparingReads<'a> {
    permitted: &'a Permitted,
    write: CallRecord<'a>,
    needs: Vec<Need>,
    effects: Vec<Effect>,
}

impl<'a> PreparingReads<'a> {
    pub(super) fn of(permitted: &'a Permitted, write: CallRecord<'a>) -> Self {
        let mut needs = permitted.needs().to_vec();
        needs.retain(|need| need.effect.category == Category::Read);
        let effects = needs.iter().map(|need| need.effect.clone()).collect();
        Self { permitted, write, needs, effects }
    }

    /// Logs the reads before the service is contacted. Returns false if the call was judged on ledger
    /// state that has since changed, and so must be judged again.
    pub(super) fn record(&self, host: &Host) -> Result<bool> {
        check_not_sets_only(self.permitted)?;
        host.ledger.record_preparation(&self.for_ledger())
    }

    /// A refusal from the preparer or the planner, as the agent may hear it. Its text can quote what was
    /// read, so it is passed on only if the reads are covered, and they are then recorded as any other.
    /// Returns none if the view is out of date.
    pub(super) fn for_agent(&self, refusal: Refusal, host: &Host) -> Result<Option<Refusal>> {
        if is_about_the_account(refusal.reason) {
            return Ok(Some(refusal));
        }
        let withheld = refusal.reason.because(WITHHELD);
        let Verdict::Covered(covers) = self.verdict(host) else { return Ok(Some(withheld)) };
        let by = Authorization::WaiversAndGrants(&covers);
        Ok(match host.ledger.commit(&self.for_ledger(), by)? {
            Commit::Recorded(_) => Some(refusal),
            Commit::AskFirst | Commit::Denied { .. } => Some(withheld),
            Commit::OutOfDate => None,
        })
    }

    fn verdict(&self, host: &Host) -> Verdict {
        let (view, session) = (&self.permitted.described().target().state.view, self.write.session);
        let grants = view.grants_near(session, &Vec::from_iter(&self.effects));
        in_context(self.permitted, session, host, |context| decide(&self.needs, &grants, context))
    }

    /// The reads as a call of their own. Its key differs from the write's, so that recording it cannot use
    /// up or replace a request to approve the write.
    fn for_ledger(&self) -> CallRecord<'_> {
        let key = Digest::of_value(&("preparation", self.write.key));
        let charges = self.permitted.read_charges();
        CallRecord {
            key,
            effects: &self.effects,
            charges,
            details: None,
            revises: None,
            ..self.write
        }
    }
}

/// The host writes these refusals itself and they quote nothing that was read, so the agent may see them.
fn is_about_the_account(reason: Reason) -> bool {
    use Reason::{AccountChanged, AccountUnknown, ScopeMissing, SignInFailed, SignInNeeded};
    matches!(reason, AccountChanged | AccountUnknown | ScopeMissing | SignInFailed | SignInNeeded)
}
