//! The transaction that puts a call to a person, or finds that they have answered it.

use countersign_consent::admit::Status;
use countersign_consent::ids::{ApprovalId, HostId};
use countersign_consent::intent::Intent;
use countersign_consent::limit::Exceeded;
use countersign_consent::presentation::Held;
use countersign_consent::request::history;
use countersign_consent::{Reason, Result, ensure};

use super::committing::{
    Caller, check_caller, check_intent, deliver_denial, end, end_earlier_revisions, event_of,
    repeats_unknown, verify_or_end,
};
use super::store::Durability;
use super::tx::Tx;
use crate::approvals::{Approval, Request};
use crate::calls::{Answer, CallRecord, Question, Waiter};

const MAX_PENDING: u64 = 64;

pub(super) fn durability(call: &CallRecord) -> Durability {
    // A revision ends signed approvals, which a database that is copied back must not offer again.
    if call.revises.is_some() { Durability::Mirrored } else { Durability::Buffered }
}

pub(super) fn ask(
    tx: &Tx,
    host: &HostId,
    call: &CallRecord,
    question: &Question,
) -> Result<Answer> {
    let Some(caller) = check_caller(tx, host, call)? else { return Ok(Answer::OutOfDate) };
    check_intent(tx, call, &question.draft.intent)?;
    tx.sweep()?;
    let explained = with_changed_preparation(tx, &caller, call, question.draft)?;
    let question = &Question { draft: explained.as_ref().unwrap_or(question.draft), ..*question };
    let answer = find_answer(tx, &caller, call, question)?;
    if matches!(answer, Answer::Waiting { .. } | Answer::Denied { .. }) {
        end_earlier_revisions(tx, call)?;
    }
    Ok(answer)
}

fn find_answer(tx: &Tx, caller: &Caller, call: &CallRecord, question: &Question) -> Result<Answer> {
    let repeats_unknown = repeats_unknown(tx, call)?;
    let mut last = caller.last_request(tx, call)?;
    if let Some(last) = &mut last {
        if deliver_denial(tx, call, last)? {
            return Ok(Answer::Denied { approval: last.id.clone(), why: last.denial.clone() });
        }
        if last.status == Status::Granted {
            let intent = intent_to_verify(last, call, question);
            if verify_or_end(tx, last, &intent)? {
                return Ok(Answer::Approved { id: last.id.clone(), intent: Box::new(intent) });
            }
        }
    }
    let exceeded = tx.exceeded_limits(call.charges)?;
    if question.is_covered && !repeats_unknown && exceeded.is_empty() {
        return Ok(Answer::OutOfDate);
    }

    if let Some(open) = last.as_mut().filter(|last| last.status.is_open()) {
        if let Some(mut held) = still_describes(tx, open, question, repeats_unknown) {
            // The request keeps its id when a limit fills or frees, since it is still the same call.
            let is_over_limit = !exceeded.is_empty();
            if open.request.is_over_limit != is_over_limit || open.request.charges != call.charges {
                (open.request.is_over_limit, open.request.charges) =
                    (is_over_limit, call.charges.to_vec());
                let past = history(None, open.request.revision, repeats_unknown, tx.now());
                held = Held { intent: held.intent, ..explained(tx, question, past, &exceeded) };
                tx.restate(open, &held)?;
            }
            return wait(tx, caller, open.id.clone(), &held);
        }
        // A released request is here because its grant has run out, or its tool has been classified.
        let is_same = open.request.needs.iter().map(|need| need.effect.category);
        let is_same = is_same.eq(call.effects.iter().map(|effect| effect.category));
        let has_run_out = open.status == Status::Released && is_same;
        end(tx, open, if has_run_out { Status::Expired } else { Status::Stale })?;
    }
    let (id, held) = open_request(tx, call, question, last.as_ref(), repeats_unknown, &exceeded)?;
    wait(tx, caller, id, &held)
}

/// The draft with one more reason, if the open request for this call was prepared from another answer.
fn with_changed_preparation(
    tx: &Tx,
    caller: &Caller,
    call: &CallRecord,
    draft: &Held,
) -> Result<Option<Held>> {
    if draft.intent.preparation.is_none() {
        return Ok(None);
    }
    let open = caller.last_request(tx, call)?.filter(|last| last.status.is_open());
    let held = open.and_then(|open| tx.held(&open).ok().flatten());
    Ok(held.filter(|held| held.intent.preparation != draft.intent.preparation).map(|_| {
        let mut draft = draft.clone();
        draft.reasons.insert(0, "What it read from the service is no longer the same.".to_owned());
        draft
    }))
}

/// The call's intent as it would be if it were this stored request.
fn intent_for(approval: &Approval, question: &Question) -> Intent {
    let (request_id, revision) = (approval.request.id.clone(), approval.request.revision);
    Intent { request_id, revision, ..question.draft.intent.clone() }
}

/// As [`intent_for`], without the marks that the session's history has added since the request was made.
fn intent_to_verify(approval: &Approval, call: &CallRecord, question: &Question) -> Intent {
    let mut intent = intent_for(approval, question);
    let asked = approval.request.needs.iter().map(|need| &need.effect);
    if let Some(effects) = call.history.effects_before.filter(|before| asked.eq(*before)) {
        intent.effects = effects.to_vec();
    }
    intent
}

/// Returns a pending request's content if the call would still do what it shows.
fn still_describes(
    tx: &Tx,
    open: &Approval,
    question: &Question,
    repeats_unknown: bool,
) -> Option<Held> {
    if open.status != Status::Pending || open.request.repeats_unknown != repeats_unknown {
        return None;
    }
    // A request whose file is damaged is replaced by a new one.
    let held = tx.held(open).ok()??;
    (held.intent.request_hash() == intent_for(open, question).request_hash()).then_some(held)
}

fn open_request(
    tx: &Tx,
    call: &CallRecord,
    question: &Question,
    earlier: Option<&Approval>,
    repeats_unknown: bool,
    exceeded: &[Exceeded],
) -> Result<(ApprovalId, Held)> {
    ensure!(
        tx.count_pending(&call.session.id)? < MAX_PENDING,
        Reason::TooManyPending,
        format!("{MAX_PENDING} requests of this session are waiting for a person already")
    );
    let intent = &question.draft.intent;
    let request = Request {
        id: intent.request_id.clone(),
        revision: intent.revision,
        asked: tx.now(),
        actor: intent.actor.clone(),
        server: intent.server.clone(),
        server_identity: intent.server_identity,
        tool: intent.tool.clone(),
        tool_definition: intent.tool_definition,
        placement: intent.placement.clone(),
        needs: question.needs.to_vec(),
        repeats_unknown,
        charges: call.charges.to_vec(),
        is_over_limit: !exceeded.is_empty(),
        is_confined: question.is_confined,
        project: question.draft.project.clone(),
        hints: question.draft.hints.clone(),
    };
    let earlier = earlier.map(Approval::as_earlier);
    let past = history(earlier, intent.revision, repeats_unknown, tx.now());
    let held = explained(tx, question, past, exceeded);
    let id = tx.add_approval(&call.key, request, &held)?;
    tx.record(event_of(call).subject(&id).outcome("asked"))?;
    Ok((id, held))
}

/// The draft, with the reasons that only the ledger knows: the call's past, and the limits that are full.
fn explained(tx: &Tx, question: &Question, past: Vec<String>, exceeded: &[Exceeded]) -> Held {
    let mut held = Held { reasons: past, ..question.draft.clone() };
    held.reasons.extend(exceeded.iter().map(|limit| limit.sentence(tx.now())));
    held.reasons.extend_from_slice(&question.draft.reasons);
    if !exceeded.is_empty() {
        held.offers.withhold_grants("this call is past a limit");
    }
    held
}

fn wait(tx: &Tx, caller: &Caller, approval: ApprovalId, held: &Held) -> Result<Answer> {
    let number = tx.add_waiter(&approval, caller.host)?;
    Ok(Answer::Waiting { waiter: Waiter { approval, number }, why: held.reasons.join(" ") })
}
