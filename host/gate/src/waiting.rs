//! Holding a call while a person decides. No transaction stays open, and the thread sleeps until the
//! ledger says that something has changed.

use std::thread;
use std::time::{Duration, Instant};

use countersign_consent::ids::ApprovalId;
use countersign_consent::{Reason, Result};
use countersign_ledger::{StopWaiting, WaitState, Waiter};

use crate::call::{Caller, Interruption, Outcome};
use crate::host::Host;

/// Nothing announces that a deadline has passed or a host has died, so a held call also looks this often.
const LONGEST_SLEEP: Duration = Duration::from_secs(1);

pub(crate) enum Waited {
    /// Something changed that may let the call run, or make it a new question.
    TryAgain,
    Over(Outcome),
}

/// A call that waits on a request. When this is dropped the call stops waiting, and the request stays.
pub(crate) struct HeldCall<'a> {
    pub(crate) host: &'a Host,
    pub(crate) waiter: Waiter,
    pub(crate) why: String,
    pub(crate) on_drop: StopWaiting,
}

impl HeldCall<'_> {
    pub(crate) fn wait(
        &mut self,
        caller: &Caller,
        until: Instant,
        while_held: &dyn Fn(&ApprovalId),
    ) -> Result<Waited> {
        let _span = tracing::debug_span!("wait").entered();
        let ledger = &self.host.ledger;
        let _subscription = (Instant::now() < until).then(|| ledger.subscribe()).transpose()?;
        loop {
            let interruption = (caller.interruption)();
            if interruption == Some(Interruption::Cancelled) {
                self.on_drop = StopWaiting::Withdraw;
                return Err(cancelled());
            }
            match ledger.look(&self.waiter)? {
                WaitState::Pending => {}
                WaitState::TryAgain => return Ok(Waited::TryAgain),
                WaitState::Denied { approval, why } => {
                    return Ok(Waited::Over(Outcome::Denied { approval, why }));
                }
                WaitState::Over(refusal) => return Err(refusal),
            }
            let left = until.saturating_duration_since(Instant::now());
            if interruption.is_some() || left.is_zero() {
                let (approval, mut why) = (self.waiter.approval().clone(), self.why.clone());
                why.extend(self.host.run.as_ref().map(|run| run.confinement.where_to_decide()));
                return Ok(Waited::Over(Outcome::Pending { approval, why }));
            }
            while_held(self.waiter.approval());
            thread::park_timeout(left.min(LONGEST_SLEEP));
        }
    }
}

pub(crate) fn cancelled() -> countersign_consent::Refusal {
    Reason::CallCancelled.because("the client cancelled the call")
}

impl Drop for HeldCall<'_> {
    fn drop(&mut self) {
        if let Err(refusal) = self.host.ledger.stop_waiting(&self.waiter, self.on_drop) {
            tracing::warn!(reason = %refusal.reason, "a held call could not stop waiting");
        }
    }
}
