//! The last step: carrying out a recorded call once, and giving a write its receipt.

use std::sync::mpsc;

use countersign_consent::effect::{Category, is_move, only_reads};
use countersign_consent::{Delivery, Json, Reason, Reply};
use countersign_disk::contents::FileVersion;
use countersign_ledger::{Committed, Receipt};

use super::cover::Covered;
use super::narrow::MadeBySession;
use super::plan::Planned;
use super::record::Recorded;
use super::results;
use crate::call::{Call, Method, Outcome};
use crate::host::Host;
use crate::upstream::{Connection, OnDelivery, Outgoing};

/// Runs exactly once, with what came of a call.
pub type OnOutcome = Box<dyn FnOnce(Outcome) + Send>;

/// A plain read needs nothing more from the gate once it is sent, so this returns at once, and the
/// thread that hears the server passes the answer on. For any other call it waits.
pub fn execute(recorded: Recorded, host: &Host, done: OnOutcome) {
    let planned = recorded.planned();
    let is_read = only_reads(planned.effects());
    let is_plain_read =
        is_read && !results::needs_finishing(planned.permitted()) && task_id(planned).is_none();
    let Some(connection) = planned.live().connection.clone().filter(|_| is_plain_read) else {
        let delivery = execute_and_wait(recorded, host);
        return done(if is_read {
            Outcome::of_read(delivery)
        } else {
            Outcome::of_write(delivery)
        });
    };
    let _span = tracing::debug_span!("execute").entered();
    let tasks = planned.described().target().tasks.clone();
    let (covered, committed) = recorded.into_parts();
    let on_delivery = move |delivery| {
        if let Delivery::Answered(reply) = &delivery {
            tasks.note_read(reply);
        }
        done(Outcome::of_read(delivery));
    };
    send(covered.planned(), committed, &*connection, Box::new(on_delivery));
}

/// Carries out an action of the host's own.
pub(crate) fn perform(recorded: Recorded, host: &Host, work: impl FnOnce() -> Delivery) -> Outcome {
    let _span = tracing::debug_span!("execute").entered();
    let (_, committed) = recorded.into_parts();
    let delivery = work();
    if !committed.owes_receipt() {
        return Outcome::of_read(delivery);
    }
    let receipt = match &delivery {
        Delivery::Answered(reply) if !reply.is_failure() => Receipt::Done,
        Delivery::Answered(_) | Delivery::NotSent(_) => Receipt::Failed,
        Delivery::Lost(_) => Receipt::Unknown,
    };
    store_receipt(committed.entry(), receipt, host);
    Outcome::of_write(delivery)
}

pub(crate) fn execute_and_wait(recorded: Recorded, host: &Host) -> Delivery {
    let _span = tracing::debug_span!("execute").entered();
    let (covered, committed) = recorded.into_parts();
    let planned = covered.planned();
    let write = committed.owes_receipt().then(|| committed.entry());
    let own_files = if write.is_some() {
        files_it_will_have_made(planned, &|path| host.has_made(path))
    } else {
        Vec::new()
    };
    let delivery = deliver(planned, committed, host);
    if let Some(entry) = write {
        note_write(&covered, entry, &delivery, &own_files, host);
    }
    let Delivery::Answered(reply) = delivery else { return delivery };
    note_task(planned, &reply, host);
    // The server has the call either way, so an answer that cannot be passed on counts as lost.
    results::finish(planned.permitted(), reply).map_or_else(Delivery::Lost, Delivery::Answered)
}

fn deliver(planned: &Planned, committed: Committed, host: &Host) -> Delivery {
    let Some(connection) = &planned.live().connection else {
        return match planned.provider(host) {
            Ok((provider, call)) => {
                provider.execute(committed, &call, planned.plan(), &*host.ledger)
            }
            Err(refusal) => Delivery::NotSent(refusal),
        };
    };
    let (sender, delivered) = mpsc::channel();
    send(planned, committed, &**connection, Box::new(move |delivery| drop(sender.send(delivery))));
    let dropped = |_| {
        Delivery::Lost(Reason::UpstreamUnavailable.because("the server ended before it answered"))
    };
    delivered.recv().unwrap_or_else(dropped)
}

fn send(
    planned: &Planned,
    committed: Committed,
    connection: &dyn Connection,
    on_delivery: OnDelivery,
) {
    let described = planned.described();
    let call = Call { arguments: described.arguments().clone(), ..described.call().clone() };
    let needs_result = results::needs_finishing(planned.permitted());
    connection.send(Outgoing::new(committed, call, needs_result), on_delivery);
}

fn note_write(covered: &Covered, entry: u64, delivery: &Delivery, own_files: &[&str], host: &Host) {
    let receipt = match delivery {
        Delivery::Answered(reply) => {
            covered.planned().described().target().tasks.note_write(entry, reply)
        }
        Delivery::NotSent(_) => Receipt::Failed,
        Delivery::Lost(_) => Receipt::Unknown,
    };
    store_receipt(entry, receipt, host);
    if receipt == Receipt::Done {
        let made = own_files.iter().filter_map(|path| FileVersion::at(path));
        made.for_each(|file| host.note_made(&covered.session().id, file));
    }
}

/// A write that is left without a receipt comes to count as unknown, which is the safe side.
fn store_receipt(entry: u64, receipt: Receipt, host: &Host) {
    let _span = tracing::debug_span!("receipt").entered();
    if let Err(refusal) = host.ledger.receipt(entry, receipt) {
        tracing::warn!(reason = %refusal.reason, entry, "a receipt could not be stored");
    }
}

/// The files that the call creates, and those of the session's own that it changes. Moving a file
/// does not make it the session's.
pub(super) fn files_it_will_have_made<'a>(
    planned: &'a Planned,
    is_own: MadeBySession,
) -> Vec<&'a str> {
    if is_move(planned.effects().iter()) {
        return Vec::new();
    }
    let written = planned
        .effects()
        .iter()
        .filter(|effect| matches!(effect.category, Category::Create | Category::Update));
    let paths = written.filter_map(|effect| effect.path());
    paths.filter(|path| FileVersion::at(path).is_none() || is_own(path)).collect()
}

/// The task that a request asks about, if it asks about one.
fn task_id(planned: &Planned) -> Option<&str> {
    let call = planned.described().call();
    call.arguments.get("taskId").and_then(Json::as_str).filter(|_| call.method != Method::CallTool)
}

/// If the reply shows that a write's task has ended, gives that write its last receipt.
fn note_task(planned: &Planned, reply: &Reply, host: &Host) {
    let is_result = planned.described().call().method == Method::TaskResult;
    let tasks = &planned.described().target().tasks;
    if let Some((entry, receipt)) =
        task_id(planned).and_then(|id| tasks.note_ending(id, reply, is_result))
    {
        store_receipt(entry, receipt, host);
    }
}
