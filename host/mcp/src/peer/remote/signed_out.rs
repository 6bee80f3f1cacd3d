//! A session whose server is waiting for a person to sign in.
//!
//! A client gives up on a server whose handshake fails, so the connection answers the handshake itself.
//! Once the person has signed in, it says that the lists have changed, and retires. The next request
//! then opens a real session.

use std::sync::Arc;
use std::time::{Duration, Instant};

use countersign_consent::{Delivery, Json, Refusal, Reply, Result};
use serde_json::json;
use tokio::time::sleep;

use super::sign_in_state::{SignInState, wants_sign_in};
use super::{Connection, Incoming};
use crate::message::{self, STATEFUL_VERSIONS, method_of};

/// How often the account's file is read while a sign-in is awaited.
const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// For this long a refused handshake is not tried again, so that a client's first requests share one.
const HANDSHAKE_RETRY_DELAY: Duration = Duration::from_secs(2);
const LISTS: [&str; 3] = ["tools", "resources", "prompts"];

impl Connection {
    /// Fails if every call is known to be turned away, so that nobody is asked to approve one.
    pub(in crate::peer) fn check_sign_in(self: &Arc<Self>) -> Result<()> {
        let Some(credential) = &self.credential else { return Ok(()) };
        let handshake_refusal = self.sign_in.lock().handshake_refusal.clone();
        let checked = handshake_refusal.map_or_else(|| credential.access().map(drop), Err);
        checked.inspect_err(|refusal| self.await_sign_in(refusal))
    }

    pub(in crate::peer) fn was_token_rejected(&self) -> bool {
        self.credential.as_ref().is_some_and(|credential| credential.was_rejected())
    }

    pub(in crate::peer) fn is_standing_in(&self) -> bool {
        self.sign_in.lock().handshake_refusal.is_some()
    }

    /// Sends a request, or answers it if the server will take none before a sign-in.
    pub(super) async fn exchange_or_stand_in(
        self: &Arc<Self>,
        request: &Json,
    ) -> Result<(), Delivery> {
        let handshake_refusal = self.sign_in.lock().handshake_refusal.clone();
        let refusal = match handshake_refusal {
            Some(refusal) => refusal,
            None => match self.exchange(request).await {
                Err(Delivery::NotSent(refusal)) if wants_sign_in(&refusal) => refusal,
                Ok(()) => {
                    if std::mem::take(&mut self.sign_in.lock().was_list_refused) {
                        let this = self.clone();
                        self.spawn(async move { this.emit_list_changes(&["tools"]).await });
                    }
                    return Ok(());
                }
                failure => return failure,
            },
        };
        self.await_sign_in(&refusal);
        match method_of(request) {
            Some("initialize") => {
                let mut state = self.sign_in.lock();
                state.handshake_refusal = Some(refusal.clone());
                state.handshake_refused_at.get_or_insert_with(Instant::now);
            }
            Some("tools/list") => self.sign_in.lock().was_list_refused = true,
            _ => {}
        }
        let result = own_result(request).filter(|_| self.is_standing_in());
        let (id, result) = request.get("id").zip(result).ok_or(Delivery::NotSent(refusal))?;
        self.emit(Incoming::Message(message::response(id, &Reply::Result(result.to_string()))))
            .await;
        self.note_answered(id);
        Ok(())
    }

    fn await_sign_in(self: &Arc<Self>, refusal: &Refusal) {
        if !wants_sign_in(refusal)
            || std::mem::replace(&mut self.sign_in.lock().is_polling_for_sign_in, true)
        {
            return;
        }
        tracing::warn!("{refusal}");
        let this = self.clone();
        self.spawn(async move {
            while !this.retire_if_replaced() {
                sleep(POLL_INTERVAL).await;
            }
        });
    }

    /// Whether the session is retired. It then takes no more calls, and closes once those that are open
    /// have been answered.
    pub(super) fn retire_if_replaced(self: &Arc<Self>) -> bool {
        let is_replaced = self.credential.as_ref().is_some_and(|it| it.is_replaced());
        let mut state = self.sign_in.lock();
        if state.is_retired || !is_replaced {
            return state.is_retired;
        }
        state.is_retired = true;
        let lists: &[&str] = match (&state.handshake_refusal, state.is_polling_for_sign_in) {
            (Some(_), _) => &LISTS,
            (None, true) => &["tools"],
            (None, false) => &[],
        };
        state.is_sending_notices = true;
        let this = self.clone();
        self.spawn(async move {
            this.emit_list_changes(lists).await;
            let mut state = this.sign_in.lock();
            state.is_sending_notices = false;
            this.close_if_finished(&state);
        });
        true
    }

    /// Retires a session whose handshake was refused some time ago, since a server that is failing may
    /// answer 401 too. Returns whether it did.
    pub(in crate::peer) fn retire_to_try_again(&self) -> bool {
        let refused_at = self.sign_in.lock().handshake_refused_at;
        let is_due = refused_at.is_some_and(|at| at.elapsed() >= HANDSHAKE_RETRY_DELAY)
            && self.credential.as_ref().is_some_and(|it| it.access().is_ok());
        if is_due {
            let mut state = self.sign_in.lock();
            state.is_retired = true;
            self.close_if_finished(&state);
        }
        is_due
    }

    /// Tells the client that this session offers what a stand-in did not.
    pub(in crate::peer) fn announce_lists(self: &Arc<Self>) {
        let this = self.clone();
        self.spawn(async move { this.emit_list_changes(&LISTS).await });
    }

    async fn emit_list_changes(&self, lists: &[&str]) {
        for list in lists {
            let notice = message::compose(&format!("notifications/{list}/list_changed"), json!({}));
            self.emit(Incoming::Message(notice.text())).await;
        }
    }

    pub(super) fn note_asked(&self, request: &Json) {
        // A subscription is never answered.
        let id = request.get("id").filter(|_| method_of(request) != Some("subscriptions/listen"));
        self.sign_in.lock().unanswered.extend(id.map(Json::text));
    }

    pub(super) fn note_answered(&self, id: &Json) {
        let mut state = self.sign_in.lock();
        state.unanswered.remove(&id.text());
        self.close_if_finished(&state);
    }

    fn close_if_finished(&self, state: &SignInState) {
        if state.is_retired && !state.is_sending_notices && state.unanswered.is_empty() {
            self.closed.send_replace(true);
        }
    }
}

/// What a server with nothing to offer would say. The tools are left to the edge, which lists one that
/// explains the next step.
fn own_result(request: &Json) -> Option<serde_json::Value> {
    Some(match method_of(request)? {
        "initialize" => {
            let wanted = request.pointer("/params/protocolVersion").and_then(Json::as_str);
            let version = wanted.filter(|version| STATEFUL_VERSIONS.contains(version));
            let changing = json!({"listChanged": true});
            json!({
                "protocolVersion": version.unwrap_or(STATEFUL_VERSIONS[0]),
                "capabilities": {"tools": changing, "resources": changing, "prompts": changing},
                "serverInfo": {"name": "countersign", "version": env!("CARGO_PKG_VERSION")},
            })
        }
        "ping" => json!({}),
        "prompts/list" => json!({"prompts": []}),
        "resources/templates/list" => json!({"resourceTemplates": []}),
        _ => return None,
    })
}
