//! Acting on what a server sends: each reply goes to its caller, and the rest to the listener.

use std::fs::File;
use std::io::{BufReader, Read};
use std::sync::atomic::Ordering;

use countersign_consent::{Delivery, Json, Refusal, Reply};

use super::pending::{Kind, Noise, Pending};
use super::{Listener, Process, server_exited};
use crate::framing::{self, Frame, MAX_MESSAGE_BYTES};
use crate::message::{META_SUBSCRIPTION, PROGRESS};
use crate::server_message::{self, ServerMessage, invalid_reply, own_id};

/// A line of this length is taken to have no end.
const ENDLESS_LINE_BYTES: u64 = 4 * MAX_MESSAGE_BYTES as u64;

impl Process {
    pub(super) fn read_output(&self, output: File, listener: &dyn Listener) {
        let mut output = BufReader::with_capacity(1 << 16, output);
        let why = loop {
            let mut limited = output.by_ref().take(ENDLESS_LINE_BYTES);
            match framing::next(&mut limited) {
                _ if limited.limit() == 0 => break framing::too_large(),
                Ok(None) | Err(_) => break server_exited("before it answered"),
                Ok(Some(Frame::Line(line))) => {
                    self.handle_line(&String::from_utf8_lossy(&line), listener)
                }
                Ok(Some(Frame::TooLarge { is_request: true, .. })) => {
                    tracing::warn!("a server's message was past the size limit")
                }
                Ok(Some(Frame::TooLarge { id: Some(id), .. })) => {
                    self.deliver_reply(&id, Delivery::Lost(framing::too_large()))
                }
                Ok(Some(Frame::TooLarge { id: None, .. })) => self.lose_reply(framing::too_large()),
            }
        };
        self.end(&why);
    }

    pub(super) fn handle_line(&self, line: &str, listener: &dyn Listener) {
        let (message, line) = server_message::read(line);
        match message {
            ServerMessage::Request { id, method } => {
                self.with_pending(|pending| {
                    pending.heard();
                    pending.awaits_client = true;
                });
                listener.request(self, id, &method, &line);
            }
            ServerMessage::Notification { method } => {
                self.handle_notification(&method, &line, listener)
            }
            ServerMessage::Reply { id, reply } => {
                let reply = reply.and_then(|reply| self.as_client_expects(&id, reply));
                self.deliver_reply(&id, reply.map_or_else(Delivery::Lost, Delivery::Answered));
            }
            ServerMessage::ReplyWithoutId => self.lose_reply(invalid_reply("is not valid JSON")),
            ServerMessage::Noise => drop(self.with_pending(|it| it.heard_noise(Noise::Text))),
        }
    }

    fn handle_notification(&self, method: &str, line: &str, listener: &dyn Listener) {
        self.with_pending(Pending::heard);
        if method == "notifications/tools/list_changed" {
            self.changes.fetch_add(1, Ordering::SeqCst);
        }
        let is_cancellation = method == "notifications/cancelled";
        let may_name_request =
            method == PROGRESS || is_cancellation || line.contains("subscriptionId");
        let Some(mut message) = may_name_request.then(|| Json::parse(line).ok()).flatten() else {
            return listener.notification(self, method, line);
        };
        if let Some(token) = message.pointer("/params/progressToken") {
            self.with_pending(|pending| pending.heard_progress(token));
        }
        let slot = message.get_mut("params").and_then(|params| match is_cancellation {
            true if self.is_stateless() => params.get_mut("requestId"),
            _ => params.get_mut("_meta")?.get_mut(META_SUBSCRIPTION),
        });
        match slot.map(|slot| self.restore_subscription_id(slot)) {
            None => listener.notification(self, method, line),
            Some(true) => listener.notification(self, method, &message.text()),
            // That subscription has ended, and the client may be using this id for another.
            Some(false) => {}
        }
    }

    /// Replaces the host's id for a subscription with the client's. Returns whether it is still open.
    fn restore_subscription_id(&self, slot: &mut Json) -> bool {
        let restore = |pending: &mut Pending| {
            let waiting = pending.requests.get(&own_id(slot)?)?;
            waiting.client_id.iter().for_each(|id| slot.clone_from(id));
            Some(())
        };
        self.with_pending(restore).flatten().is_some()
    }

    fn as_client_expects(&self, id: &Json, reply: Reply) -> Result<Reply, Refusal> {
        let Reply::Result(text) = &reply else { return Ok(reply) };
        let kind = self.with_pending(|pending| Some(pending.requests.get(&own_id(id)?)?.kind));
        match (kind.flatten(), text.as_str()) {
            (Some(Kind::Call), "null") => Err(invalid_reply("has an empty result")),
            (_, "null") => Ok(Reply::Result(Json::EMPTY.text())),
            (Some(Kind::Subscription), text) => {
                let mut result = Json::parse(text).unwrap_or(Json::EMPTY);
                let meta = result.get_mut("_meta");
                if let Some(slot) = meta.and_then(|meta| meta.get_mut(META_SUBSCRIPTION)) {
                    self.restore_subscription_id(slot);
                }
                Ok(Reply::Result(result.text()))
            }
            _ => Ok(reply),
        }
    }

    /// A reply without an id can be matched only if just one request is waiting. Otherwise it counts
    /// as noise, and its request fails when the server turns out to have nothing more to say.
    fn lose_reply(&self, why: Refusal) {
        match self.with_pending(|pending| pending.unanswered().collect::<Vec<_>>()).as_deref() {
            Some([only]) => {
                self.deliver_reply(&Json::Number(only.to_string()), Delivery::Lost(why))
            }
            _ => drop(self.with_pending(|it| it.heard_noise(Noise::DamagedReply))),
        }
    }
}
