//! The transaction that lets a call run: it rechecks the authorization, spends it and records the call.
//!
//! An allowed read takes six statements under a waiver, `BEGIN` and `COMMIT` included, and seven under
//! a grant. Keep it so: every tool call pays for what is added here. Each limit that it matches adds
//! three.

use countersign_consent::admit::{Status, verify_approval};
use countersign_consent::decide::Cover;
use countersign_consent::effect::{Effect, only_reads};
use countersign_consent::grant::Ending;
use countersign_consent::ids::{ApprovalId, GrantId, HostId, Selector};
use countersign_consent::intent::Intent;
use countersign_consent::readset::receipt::Attempt;
use countersign_consent::request::over;
use countersign_consent::session::Session;
use countersign_consent::session_history::SessionHistory;
use countersign_consent::text::excerpt;
use countersign_consent::time::Moment;
use countersign_consent::{Reason, Result, ensure};

use super::store::Durability;
use super::tables::session_histories::stored_history;
use super::tx::Tx;
use crate::approvals::Approval;
use crate::audit::{CallDetails, Event, Kind};
use crate::calls::{Authorization, CallRecord, Commit, Committed, Executor};
use crate::clock::wall_time;

const MAX_TOOL_NAME_CHARS: usize = 128;

pub(super) fn durability(call: &CallRecord, by: Authorization) -> Durability {
    match by {
        // A database that is copied back must not offer a spent approval again.
        Authorization::Approval { .. } => Durability::Mirrored,
        Authorization::WaiversAndGrants(_) if !call.is_write() => Durability::Buffered,
        Authorization::WaiversAndGrants(_) | Authorization::ReadSet { .. } => Durability::Synced,
    }
}

pub(super) fn commit(
    tx: &Tx,
    host: &HostId,
    call: &CallRecord,
    by: Authorization,
) -> Result<Commit> {
    let Some(caller) = check_caller(tx, host, call)? else { return Ok(Commit::OutOfDate) };
    let commit = match by {
        Authorization::WaiversAndGrants(covers) => under_covers(tx, &caller, call, covers)?,
        Authorization::Approval { id, intent } => under_approval(tx, &caller, call, id, intent)?,
        Authorization::ReadSet { handle } => under_read_set(tx, host, call, handle)?,
    };
    if matches!(commit, Commit::Recorded(_) | Commit::Denied { .. }) {
        end_earlier_revisions(tx, call)?;
    }
    if matches!(commit, Commit::Recorded(_)) {
        tx.add_to_history(caller.history, call)?;
    }
    Ok(commit)
}

/// A host and a session that are both live, and whose view is current.
pub(super) struct Caller<'a> {
    pub(super) host: &'a HostId,
    /// Whether this session has a request for an identical call, open or ended.
    has_asked: bool,
    history: SessionHistory,
}

/// The checks that every call begins with. Returns no caller if the call is out of date.
pub(super) fn check_caller<'a>(
    tx: &Tx,
    host: &'a HostId,
    call: &CallRecord,
) -> Result<Option<Caller<'a>>> {
    if tx.revision() != call.revision {
        return Ok(None);
    }
    tx.check_not_paused()?;

    let sql = "SELECT used, EXISTS (SELECT 1 FROM approvals WHERE session = ?1 AND call = ?2),
                   (SELECT read FROM histories WHERE histories.id = history)
               FROM sessions
               WHERE id = ?1 AND ended IS NULL AND EXISTS (SELECT 1 FROM hosts WHERE id = ?3)";
    let params = (call.session.id.as_str(), call.key.to_string(), host.as_str());
    let found =
        tx.one(sql, params, |row| Ok((Moment(row.get(0)?), row.get(1)?, stored_history(row, 2)?)))?;
    let Some((used, has_asked, history)) = found else { return Ok(None) };
    if call.history.judged_on.is_some_and(|judged_on| *judged_on != history) {
        return Ok(None);
    }
    if !tx.keep_session_alive(call.session, used)? {
        return Ok(None);
    }

    // Resuming runs a request once. If another call got there first, this one is not a new question.
    if let Some(id) = call.resumes
        && tx.approval(id)?.is_some_and(|resumed| resumed.status == Status::Spent)
    {
        return Err(over(Status::Spent));
    }
    Ok(Some(Caller { host, has_asked, history }))
}

impl Caller<'_> {
    pub(super) fn last_request(&self, tx: &Tx, call: &CallRecord) -> Result<Option<Approval>> {
        if self.has_asked { tx.latest_approval(&call.session.id, &call.key) } else { Ok(None) }
    }
}

/// Whether this call is the first to follow a denial. If so, it is logged as denied, and the next one asks.
pub(super) fn deliver_denial(tx: &Tx, call: &CallRecord, last: &Approval) -> Result<bool> {
    if !last.as_earlier().owes_denial(tx.snapshot()?.settings.pending_ttl, tx.now()) {
        return Ok(false);
    }
    tx.set_denial_told(&last.id)?;
    tx.record(event_of(call).subject(&last.id).outcome("denied"))?;
    Ok(true)
}

/// Whether an identical write was sent, and nobody knows what came of it.
pub(super) fn repeats_unknown(tx: &Tx, call: &CallRecord) -> Result<bool> {
    Ok(call.is_write() && tx.outcome_is_unknown(&call.key)?)
}

fn under_covers(tx: &Tx, caller: &Caller, call: &CallRecord, covers: &[Cover]) -> Result<Commit> {
    let may_be_covered = call.effects.iter().all(Effect::is_eligible)
        && (call.effects.is_empty() || !covers.is_empty());
    ensure!(may_be_covered, Reason::GrantInvalid, "no waiver or grant covers this call");

    let last = caller.last_request(tx, call)?;
    if let Some(last) = &last {
        if deliver_denial(tx, call, last)? {
            return Ok(Commit::Denied { approval: last.id.clone(), why: last.denial.clone() });
        }
        if last.status == Status::Granted {
            return Ok(Commit::AskFirst);
        }
    }
    if repeats_unknown(tx, call)? {
        return Ok(Commit::AskFirst);
    }
    if !tx.exceeded_limits(call.charges)?.is_empty() {
        return Ok(Commit::AskFirst);
    }

    let mut used_up = Vec::new();
    for cover in covers {
        let id = match cover {
            Cover::Waiver => continue,
            Cover::Session(id) | Cover::Timed(id) | Cover::Run(id) | Cover::Lease(id) => id,
            Cover::Approval(_) | Cover::ReadSet(_) => {
                return Err(Reason::GrantInvalid.because("this cover is not a waiver or a grant"));
            }
        };
        match uses_left(tx, id)? {
            UsesLeft::None => return Ok(Commit::OutOfDate),
            UsesLeft::One => used_up.push(id),
            UsesLeft::More => {}
        }
    }
    let answered = last.filter(|last| last.status.is_open()).map(|open| open.id);
    let committed = record(tx, caller.host, call, covers, answered.as_ref())?;
    for id in used_up {
        tx.end_grant(id, Ending::UsedUp)?;
    }
    Ok(Commit::Recorded(committed))
}

enum UsesLeft {
    None,
    One,
    More,
}

/// A grant that turns out to be over is ended here, so that the caller's next view leaves it out.
fn uses_left(tx: &Tx, id: &GrantId) -> Result<UsesLeft> {
    let Some(state) = tx.unended_grant(id)? else {
        return tx.raise_revision().map(|()| UsesLeft::None);
    };
    if let Some(ending) = state.ending(tx.revision().generation, tx.now()) {
        return tx.end_grant(id, ending).map(|_| UsesLeft::None);
    }
    let is_last_use = state.grant.terms().budget == Some(state.uses + 1);
    Ok(if is_last_use { UsesLeft::One } else { UsesLeft::More })
}

fn under_approval(
    tx: &Tx,
    caller: &Caller,
    call: &CallRecord,
    id: &ApprovalId,
    intent: &Intent,
) -> Result<Commit> {
    check_intent(tx, call, intent)?;
    let last = caller.last_request(tx, call)?;
    let Some(mut approval) = last.filter(|last| last.id == *id && last.status == Status::Granted)
    else {
        return Ok(Commit::OutOfDate);
    };
    if !verify_or_end(tx, &mut approval, intent)? {
        return Ok(Commit::OutOfDate);
    }
    record(tx, caller.host, call, &[Cover::Approval(id.clone())], Some(id)).map(Commit::Recorded)
}

/// A signature is checked against the intent, so the intent must describe this call under the present
/// snapshot and generation.
pub(super) fn check_intent(tx: &Tx, call: &CallRecord, intent: &Intent) -> Result<()> {
    let lineage = tx.lineage();
    let same_world = intent.installation == lineage.installation
        && intent.generation == lineage.generation
        && intent.snapshot == lineage.snapshot;
    ensure!(same_world, Reason::WorldMoved, "the intent was made under other settings or keys");
    let same_effects =
        intent.effects == call.effects || call.history.effects_before == Some(&intent.effects[..]);
    let same_call = intent.session == call.session.id && same_effects;
    ensure!(same_call, Reason::IntentChanged, "the intent describes another call");
    Ok(())
}

/// Whether a granted approval's signature holds for this intent. If not, the approval is ended.
pub(super) fn verify_or_end(tx: &Tx, approval: &mut Approval, intent: &Intent) -> Result<bool> {
    let is_unused = tx.uses(approval.id.as_str())? == 0;
    let verdict = match &approval.signed {
        Some(signed) if is_unused => {
            tx.with_installation(|state| Ok(verify_approval(signed, &approval.id, intent, state)))?
        }
        _ => Err(Reason::SignatureInvalid.because("no unused signature is stored")),
    };
    let Err(refusal) = verdict else { return Ok(true) };
    let has_expired = refusal.reason == Reason::ApprovalExpired;
    end(tx, approval, if has_expired { Status::Expired } else { Status::Stale }).map(|()| false)
}

/// Ends an approval, and brings the caller's copy of it up to date.
pub(super) fn end(tx: &Tx, approval: &mut Approval, status: Status) -> Result<()> {
    tx.end_approval(approval, status)?;
    (approval.status, approval.changed) = (status, tx.now());
    Ok(())
}

fn under_read_set(tx: &Tx, host: &HostId, call: &CallRecord, handle: &Selector) -> Result<Commit> {
    ensure!(only_reads(call.effects), Reason::SetInvalid, "a read set covers only reads");
    let readable = tx.readable(&call.session.id)?;
    let (set, turn) = (readable.entry(handle)?.0.clone(), readable.turn().clone());
    // A read from a set cannot be put to a person.
    if let Some(exceeded) = tx.exceeded_limits(call.charges)?.first() {
        return Err(Reason::LimitReached.because(format!("{}. Try later.", exceeded.summary())));
    }
    // Nothing is read that could not be given a receipt.
    tx.receipt_key()?;
    tx.check_not_interrupted(handle, &turn)?;
    let seq = record(tx, host, call, &[Cover::ReadSet(set.clone())], None)?.entry;
    let (session, handle) = (call.session.id.clone(), handle.clone());
    let attempt = Attempt { seq, time: wall_time(), session, set, handle, turn };
    tx.add_set_read(&attempt, host)?;
    Ok(Commit::Recorded(Committed { entry: seq, owes_receipt: false, attempt: Some(attempt) }))
}

/// Logs the call and spends its covers. `answered` is the open request that running the call settles.
fn record(
    tx: &Tx,
    host: &HostId,
    call: &CallRecord,
    covers: &[Cover],
    answered: Option<&ApprovalId>,
) -> Result<Committed> {
    let outcome = match call.executor {
        Executor::Host | Executor::Proxy => "allowed",
        Executor::Client => "released",
    };
    let (event, subject) = (event_of(call).outcome(outcome), answered.map(ApprovalId::to_string));
    let counted = call.charges.iter().map(Into::into).collect();
    let entry = tx.record(Event { covers: covers.to_vec(), counted, subject, ..event })?;
    tx.spend(covers, entry)?;
    tx.count_against_limits(call.charges)?;
    if let Some(approval) = answered {
        tx.set_status(approval, Status::Spent)?;
    }
    let owes_receipt = call.is_write() && call.executor == Executor::Host;
    if owes_receipt {
        tx.add_attempt(entry, &call.key, host)?;
    }
    Ok(Committed { entry, owes_receipt, attempt: None })
}

/// Ends the approvals that a revision replaces. This comes last, so that a revision which is malformed
/// or refused does not cost the person's signature on the earlier one.
pub(super) fn end_earlier_revisions(tx: &Tx, call: &CallRecord) -> Result<()> {
    let Some((request, number)) = call.revises else { return Ok(()) };
    for earlier in tx.revisions(&call.session.id, request)? {
        let is_replaced = earlier.request.revision <= *number && earlier.call != call.key;
        if earlier.status.is_open() && is_replaced {
            tx.end_approval(&earlier, Status::Revised)?;
        }
    }
    Ok(())
}

pub(super) fn event_of(call: &CallRecord) -> Event {
    let event =
        call_event(Some(call.session), Some(call.server), call.tool, call.effects, call.details);
    Event { reads: call.history.reads, ..event }
}

pub(super) fn call_event(
    session: Option<&Session>,
    server: Option<&str>,
    tool: &str,
    effects: &[Effect],
    details: Option<&CallDetails>,
) -> Event {
    Event {
        actor: session.map(|session| session.actor.clone()),
        session: session.map(|session| session.id.clone()),
        server: server.map(str::to_owned),
        tool: Some(excerpt(tool, MAX_TOOL_NAME_CHARS)),
        effects: effects.iter().map(Into::into).collect(),
        details: (!effects.is_empty()).then(|| details.cloned().unwrap_or_default()),
        ..Event::new(Kind::Call)
    }
}
