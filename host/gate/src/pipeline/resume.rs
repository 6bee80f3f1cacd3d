//! Taking up a held request again, as it was or with other arguments. This approves nothing.

use countersign_consent::admit::Status;
use countersign_consent::ids::{ApprovalId, SessionId};
use countersign_consent::{Digest, Json, Reason, Refusal, Result, ensure};
use countersign_ledger::audit::{Event, Kind};
use countersign_ledger::{Durability, Tx};

use super::derive::resource_read_definition;
use super::{Call, Outcome, denial};
use crate::Gate;

pub enum Resumed {
    /// Put this through [`Gate::call`], on the server of this name.
    Call {
        server: String,
        call: Call,
    },
    Over(Outcome),
}

impl Gate {
    /// `serves` says whether this host can run calls on a server.
    pub fn resume(
        &self,
        id: &ApprovalId,
        arguments: Option<Json>,
        serves: &dyn Fn(&str) -> bool,
    ) -> Resumed {
        let resumed = self.host().and_then(|host| {
            host.store.write(Durability::Buffered, |tx| {
                tx.sweep()?;
                let (_, session) = host.attend(tx)?;
                take_up(tx, id, &session.id, arguments, serves).or_else(|refusal| {
                    let event = Event::new(Kind::Call).refused(refusal.reason);
                    let (actor, tool) =
                        (Some(session.actor), Some("countersign_resume".to_owned()));
                    tx.record(Event { actor, session: Some(session.id), tool, ..event })?;
                    Ok(Resumed::Over(Outcome::Refused(refusal)))
                })
            })
        });
        resumed.unwrap_or_else(|refusal| Resumed::Over(Outcome::Refused(refusal)))
    }
}

fn take_up(
    tx: &Tx,
    id: &ApprovalId,
    session: &SessionId,
    arguments: Option<Json>,
    serves: &dyn Fn(&str) -> bool,
) -> Result<Resumed> {
    // Another session's request is not even known to exist.
    let approval =
        tx.approval(id)?.filter(|approval| approval.session == *session).ok_or_else(missing)?;
    let request = approval.request.clone();
    let elsewhere =
        format!("that request is for `{}`; use that server's countersign_resume", request.server);
    ensure!(serves(&request.server), Reason::ServerUnknown, elsewhere);
    let is_tool = request.tool_definition != resource_read_definition();
    ensure!(
        is_tool,
        Reason::CallInvalid,
        "that request reads a resource; send the same read again"
    );

    let held = tx.held(&approval)?.map(|held| held.intent.arguments);
    let call = match (held, arguments) {
        (Some(held), given) if given.as_ref().is_none_or(|given| is_same(given, &held)) => {
            Call { resumes: Some(id.clone()), ..Call::tool(request.tool, held) }
        }
        (held, Some(given)) if held.is_some() || approval.status == Status::Denied => {
            let earlier = tx.revisions(session, &request.id)?;
            let number =
                earlier.iter().map(|earlier| earlier.request.revision).max().unwrap_or(1) + 1;
            Call { revision: Some((request.id, number)), ..Call::tool(request.tool, given) }
        }
        _ if approval.status == Status::Denied => return Ok(Resumed::Over(denial(approval))),
        _ => return Err(over(approval.status)),
    };
    Ok(Resumed::Call { server: request.server, call })
}

/// Held arguments have had the host's `grant_scope` taken out.
fn is_same(given: &Json, held: &Json) -> bool {
    let mut given = given.clone();
    if held.get(Call::GRANT_SCOPE).is_none() {
        given.remove(Call::GRANT_SCOPE);
    }
    given.canonical() == held.canonical()
}

/// Ends what a revision replaces. This waits until the revision has been settled, so that one which is
/// malformed or refused costs no signature.
pub(super) fn supersede(tx: &Tx, session: &SessionId, call: &Call, key: &Digest) -> Result<()> {
    let Some((request, number)) = &call.revision else { return Ok(()) };
    let mut earlier = tx.revisions(session, request)?;
    earlier
        .retain(|old| old.status.is_open() && old.request.revision <= *number && old.call != *key);
    earlier.iter().try_for_each(|old| tx.end_approval(old, Status::Revised))
}

/// Resuming runs a request once. If another call got there first, this one is not a new question.
pub(super) fn check_not_spent(tx: &Tx, call: &Call) -> Result<()> {
    let resumed = call.resumes.as_ref().map(|id| tx.approval(id)).transpose()?.flatten();
    match resumed {
        Some(approval) if approval.status == Status::Spent => Err(over(Status::Spent)),
        _ => Ok(()),
    }
}

pub(super) fn missing() -> Refusal {
    Reason::ApprovalNotFound.because("this session has no request with that id")
}

/// What an agent is told of a request that can no longer run.
pub(super) fn over(status: Status) -> Refusal {
    const AGAIN: &str = "Make the call again if it is still wanted.";
    match status {
        Status::Spent => Reason::ApprovalSpent.because("that request has been run already"),
        Status::Expired => {
            Reason::ApprovalExpired.because(format!("that request expired. {AGAIN}"))
        }
        Status::Withdrawn => {
            Reason::ApprovalWithdrawn.because(format!("that request was withdrawn. {AGAIN}"))
        }
        _ => {
            let Refusal { reason, detail } = status.undecidable();
            reason.because(format!("{detail}. {AGAIN}"))
        }
    }
}
