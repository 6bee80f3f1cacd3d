//! Calls that wait for a person, and requests that an agent resumes later.

use countersign_consent::admit::Status;
use countersign_consent::ids::ApprovalId;
use countersign_consent::request::{Resumable, WaitStep, missing, resume, wait_step};
use countersign_consent::session::Session;
use countersign_consent::{Json, Result};

use super::store::{Durability, Store};
use super::tx::Tx;
use crate::calls::{StopWaiting, TakenUp, WaitState, Waiter};

pub(super) fn look(store: &Store, waiter: &Waiter) -> Result<WaitState> {
    if let Some(state) = store.read(|tx| state_of(tx, waiter))? {
        return Ok(state);
    }
    // The newer call may belong to a host that has died, which only a writer can act on.
    store.write(Durability::Buffered, |tx| {
        tx.end_dead_hosts()?;
        Ok(state_of(tx, waiter)?.unwrap_or(WaitState::Pending))
    })
}

/// Returns no state while the call stands back for a newer one.
fn state_of(tx: &Tx, waiter: &Waiter) -> Result<Option<WaitState>> {
    let approval = tx.approval(&waiter.approval)?.ok_or_else(missing)?;
    let newest = tx.newest_waiter(&approval.id)?;
    let has_newer_waiter = newest.is_some_and(|newest| newest != waiter.number);
    Ok(Some(match wait_step(approval.status, has_newer_waiter) {
        WaitStep::LetNewerCallRun => return Ok(None),
        WaitStep::KeepWaiting => WaitState::Pending,
        WaitStep::TryAgain => WaitState::TryAgain,
        WaitStep::Denied => WaitState::Denied { approval: approval.id, why: approval.denial },
        WaitStep::Over(refusal) => WaitState::Over(refusal),
    }))
}

pub(super) fn stop(tx: &Tx, waiter: &Waiter, how: StopWaiting) -> Result<()> {
    tx.park_waiter(waiter.number)?;
    match how {
        StopWaiting::KeepWhileHostRuns => Ok(()),
        StopWaiting::KeepAfterExit => tx.leave_request(&waiter.approval),
        StopWaiting::Withdraw => {
            let was_last = tx.newest_waiter(&waiter.approval)?.is_none();
            match tx.approval(&waiter.approval)? {
                Some(approval) if was_last && approval.status.is_open() => {
                    tx.end_approval(&approval, Status::Withdrawn)
                }
                _ => Ok(()),
            }
        }
    }
}

pub(super) fn take_up(
    tx: &Tx,
    session: &Session,
    id: &ApprovalId,
    arguments: Option<Json>,
) -> Result<TakenUp> {
    tx.sweep()?;
    // An agent is not even told that another session's request exists.
    let own = tx.approval(id)?.filter(|approval| approval.session == session.id);
    let approval = own.ok_or_else(missing)?;
    let revisions = tx.revisions(&session.id, &approval.request.id)?;
    let held = tx.held(&approval)?;
    let continuation = held.as_ref().and_then(|held| held.intent.continuation.clone());
    let stored = Resumable {
        arguments: held.map(|held| held.asked_with.unwrap_or(held.intent.arguments)),
        last_revision: revisions.iter().map(|other| other.request.revision).max().unwrap_or(1),
        id: approval.request.id,
        status: approval.status,
        denial: approval.denial,
    };
    Ok(TakenUp {
        server: approval.request.server,
        tool: approval.request.tool,
        tool_definition: approval.request.tool_definition,
        continuation,
        next: resume(stored, arguments),
    })
}
