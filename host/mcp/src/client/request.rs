//! Working on one request of a client, sending it on, and answering it.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::{self, Thread};

use countersign_consent::ids::ApprovalId;
use countersign_consent::{Delivery, Json, Reason, Reply};
use countersign_gate::{Interruption, OnDelivery};
use parking_lot::Mutex;

use super::PendingRequest;
use crate::answer;
use crate::message::{self, INTERNAL_ERROR};
use crate::peer::Process;

impl PendingRequest {
    /// Answers, unless the client has cancelled or has its answer already.
    pub(crate) fn answer(&self, reply: &Reply) {
        if self.answered.swap(true, Ordering::SeqCst) {
            return;
        }
        // Its id is free again before the client can learn that.
        self.client.requests.lock().remove(&self.id.text());
        if !self.cancelled.load(Ordering::SeqCst) {
            self.client.send(message::response(&self.id, reply));
        }
        if !self.is_subscription {
            *self.client.unanswered.lock() -= 1;
            self.client.answered.notify_all();
        }
    }

    /// Works out the answer without holding up the client's other messages.
    pub(crate) fn spawn(self: Arc<Self>, work: impl FnOnce(&Self) -> Reply + Send + 'static) {
        self.start(|pending| Some(work(pending)));
    }

    /// As [`PendingRequest::spawn`], but the work may return no reply. The thread that reads the server's
    /// replies then answers later.
    pub(crate) fn start(
        self: Arc<Self>,
        work: impl FnOnce(&Arc<Self>) -> Option<Reply> + Send + 'static,
    ) {
        let pending = self.clone();
        let run = move || {
            *pending.worker.lock() = Some(thread::current());
            let reply = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(&pending)));
            let bug =
                || Reason::IoFailed.because("Countersign hit a bug of its own; see its stderr");
            let reply = reply.unwrap_or_else(|_| Some(answer::error(INTERNAL_ERROR, &bug())));
            reply.inspect(|reply| pending.answer(reply));
        };
        if let Some(collected) = self.client.collected.lock().as_mut() {
            return collected.push(Box::new(run));
        }
        if let Err(error) = thread::Builder::new().spawn(run) {
            self.answer(&answer::error(
                INTERNAL_ERROR,
                &Reason::TooManyCalls.because(error.to_string()),
            ));
        }
    }

    pub(super) fn wake(&self) {
        self.worker.lock().iter().for_each(Thread::unpark);
    }

    pub(crate) fn interruption(&self) -> Option<Interruption> {
        if self.cancelled.load(Ordering::SeqCst) {
            Some(Interruption::Cancelled)
        } else {
            self.client.leaving.load(Ordering::SeqCst).then_some(Interruption::Leaving)
        }
    }

    /// Tells a client that asked for progress that the call is waiting for a person.
    pub(crate) fn report_held(&self, approval: &ApprovalId) {
        let Some(token) = &self.progress_token else { return };
        let report = self.progress.lock().while_held(token, approval);
        report.into_iter().for_each(|line| self.client.send(line));
    }

    pub(super) fn was_sent_to(&self, server: &Process) -> bool {
        self.sent.lock().as_ref().is_some_and(|(process, _)| std::ptr::eq(&**process, server))
    }

    /// Sends this request on, unless it has been cancelled. A later cancellation follows it there.
    pub(crate) fn forward(&self, process: &Arc<Process>, message: Json, on_delivery: OnDelivery) {
        let waiting = Arc::new(Mutex::new(Some(on_delivery)));
        let deliver = move |delivery| {
            let on_delivery = waiting.lock().take();
            if let Some(on_delivery) = on_delivery {
                on_delivery(delivery);
            }
        };
        let mut sent = self.sent.lock();
        let id = match self.cancelled.load(Ordering::SeqCst) {
            true => Err(Reason::CallCancelled.because("the client cancelled it")),
            false => process.request(Some(self.id.clone()), message, Box::new(deliver.clone())),
        };
        match id {
            Ok(id) => *sent = Some((process.clone(), id)),
            Err(refusal) => {
                drop(sent);
                deliver(Delivery::NotSent(refusal));
            }
        }
    }
}
