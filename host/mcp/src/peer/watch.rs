//! The thread that notices when a server stops answering. It runs only while a request is waiting.

use std::sync::atomic::Ordering;
use std::thread;

use countersign_consent::{Json, Refusal};
use serde_json::json;

use super::Process;
use super::pending::{Action, Kind};
use super::timeouts::TIMEOUTS;
use crate::message::compose;

impl Process {
    /// Starts the thread, unless it is running.
    pub(super) fn watch(&self) {
        if self.is_watched.swap(true, Ordering::SeqCst) {
            return;
        }
        let this = self.this.clone();
        let run = move || loop {
            thread::sleep(TIMEOUTS.tick);
            if !this.upgrade().is_some_and(|process| process.tick()) {
                break;
            }
        };
        if thread::Builder::new().spawn(run).is_err() {
            self.is_watched.store(false, Ordering::SeqCst);
        }
    }

    /// Returns whether to go on.
    fn tick(&self) -> bool {
        let has_read_input = self.has_read_input();
        let actions = self.with_pending(|pending| {
            // The flag changes under the lock, so a request that is added later starts a new thread.
            self.is_watched.store(pending.needs_ticks(), Ordering::SeqCst);
            pending.needs_ticks().then(|| pending.tick(&TIMEOUTS, has_read_input))
        });
        let Some(actions) = actions.flatten() else { return false };
        for action in actions {
            match action {
                Action::Ping(id) => self.ping(id),
                Action::GiveUp(id, why) => self.time_out(id, why),
                Action::End(why) => self.end(&why),
            }
        }
        true
    }

    /// Stateless MCP has no ping, but any answer to any request will do.
    fn ping(&self, id: u64) {
        let mut ping = match self.stateless_meta.get() {
            Some(meta) => compose("server/discover", json!({"_meta": meta})),
            None => compose("ping", json!({})),
        };
        ping.set("id", Json::Number(id.to_string()));
        if self.send(ping.text(), None).is_err() {
            self.with_pending(|pending| pending.note_failure(id, &TIMEOUTS));
        }
    }

    fn time_out(&self, id: u64, why: Refusal) {
        let Some(waiting) = self.with_pending(|pending| pending.abandon(id)).flatten() else {
            return;
        };
        let delivery = self.give_up_on(&Json::Number(id.to_string()), why);
        if waiting.kind == Kind::Call {
            let _ = self.write(compose("notifications/cancelled", json!({"requestId": id})).text());
        }
        (waiting.on_reply)(delivery);
    }
}
