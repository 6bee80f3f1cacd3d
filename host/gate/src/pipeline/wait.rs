//! Holding a call while a person decides. No transaction stays open: the call only looks now and then.

use std::time::{Duration, Instant};

use countersign_consent::admit::Status;
use countersign_consent::{Reason, Result};
use countersign_ledger::{Durability, Tx};

use super::resume::{missing, over};
use super::settle::Asked;
use super::{Caller, Interruption, Outcome, denial};
use crate::host::Host;

const GLANCE: Duration = Duration::from_millis(15);

pub(super) enum Waited {
    /// Something changed that may let the call run, or make it a new question.
    TryAgain,
    Over(Outcome),
}

/// A call's place in the queue for an approval. Dropping it gives the place up; the request stands.
pub(super) struct Place<'a> {
    host: &'a Host,
    asked: Asked,
}

impl Host {
    pub(super) fn take_place(&self, asked: Asked) -> Place<'_> {
        Place { host: self, asked }
    }
}

impl Place<'_> {
    pub(super) fn wait(&self, caller: &Caller, patience: Duration) -> Result<Waited> {
        let (Asked { approval: id, waiter, why }, store) = (&self.asked, &self.host.store);
        let began = Instant::now();
        loop {
            let interruption = (caller.interruption)();
            if interruption == Some(Interruption::Cancelled) {
                store.write(Durability::Buffered, |tx| self.withdraw(tx))?;
                return Err(Reason::CallCancelled.because("the client cancelled the call"));
            }
            let (approval, newest) =
                store.read(|tx| Ok((tx.approval(id)?, tx.newest_waiter(id)?)))?;
            let approval = approval.ok_or_else(missing)?;
            match approval.status {
                Status::Pending => {}
                // The newest call is the one that a client is most likely still waiting for. It may
                // belong to a host that has died.
                Status::Granted if newest.is_some_and(|newest| newest != *waiter) => {
                    store.write(Durability::Buffered, |tx| tx.end_dead_hosts())?;
                }
                Status::Granted
                | Status::Released
                | Status::Spent
                | Status::Stale
                | Status::Outdated => {
                    return Ok(Waited::TryAgain);
                }
                Status::Denied => return Ok(Waited::Over(denial(approval))),
                Status::Expired | Status::Withdrawn | Status::Revised => {
                    return Err(over(approval.status));
                }
            }
            if interruption.is_some() || began.elapsed() >= patience {
                return Ok(Waited::Over(Outcome::Pending {
                    approval: id.clone(),
                    why: why.clone(),
                }));
            }
            std::thread::sleep(GLANCE);
        }
    }

    /// The last waiter's cancellation takes the question back.
    fn withdraw(&self, tx: &Tx) -> Result<()> {
        tx.park_waiter(self.asked.waiter)?;
        let unattended = tx.newest_waiter(&self.asked.approval)?.is_none();
        match tx.approval(&self.asked.approval)? {
            Some(approval) if unattended && approval.status.is_open() => {
                tx.end_approval(&approval, Status::Withdrawn)
            }
            _ => Ok(()),
        }
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        let parked =
            self.host.store.write(Durability::Buffered, |tx| tx.park_waiter(self.asked.waiter));
        if let Err(refusal) = parked {
            tracing::warn!(reason = %refusal.reason, "a held call could not give up its place");
        }
    }
}
