//! Telling the client of changes. A client that has sent `initialize` is one listener, and so is each
//! `subscriptions/listen` request.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use countersign_consent::Json;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::client::Client;
use crate::message::{META_SUBSCRIPTION, compose};
use crate::peer::ListKind;

/// A client that has not fetched a list since it was told of a change is not told again this soon. It
/// is told again later, because it may not have been ready for the first notification.
const REPEAT_AFTER: Duration = Duration::from_secs(1);

pub(super) struct Listeners {
    pub(super) client: Arc<Client>,
    all: Mutex<Vec<Listener>>,
}

#[derive(Default)]
pub(super) struct Listener {
    /// The id of its `subscriptions/listen` request. A client's session has none.
    pub(super) request: Option<Json>,
    /// The capabilities whose lists it follows.
    pub(super) lists: BTreeSet<&'static str>,
    pub(super) resources: Vec<Subscribed>,
    /// When it was last told of a change to each list, unless it has fetched that list since.
    pub(super) announced: BTreeMap<&'static str, Instant>,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Subscribed {
    pub(super) server: String,
    pub(super) uri: String,
    /// The URI as the client wrote it.
    pub(super) shown: String,
}

impl Listener {
    pub(super) fn notification(&self, method: &str, mut params: Value) -> String {
        if let Some(id) = &self.request {
            params["_meta"] = json!({});
            let mut message = compose(&format!("notifications/{method}"), params);
            // Set apart from the rest, so that the id keeps its digits.
            if let Some(meta) = message.pointer_mut("/params/_meta") {
                meta.set(META_SUBSCRIPTION, id.clone());
            }
            return message.text();
        }
        compose(&format!("notifications/{method}"), params).text()
    }
}

impl Listeners {
    pub(super) fn new(client: Arc<Client>) -> Self {
        Self { client, all: Mutex::default() }
    }

    pub(super) fn add(&self, listener: Listener, greeting: Option<String>) {
        let mut all = self.all.lock();
        greeting.into_iter().for_each(|message| self.client.send(message));
        all.retain(|other| other.request != listener.request);
        all.push(listener);
    }

    /// Ends a `subscriptions/listen`, and returns the resources that it followed.
    pub(super) fn remove(&self, request: &Json) -> Vec<Subscribed> {
        let mut all = self.all.lock();
        let ended = all.extract_if(.., |listener| listener.request.as_ref() == Some(request));
        ended.flat_map(|listener| listener.resources).collect()
    }

    /// Changes which resources the client's session follows.
    pub(super) fn in_session<T>(
        &self,
        change: impl FnOnce(&mut Vec<Subscribed>) -> T,
    ) -> Option<T> {
        let mut all = self.all.lock();
        all.iter_mut().find(|it| it.request.is_none()).map(|it| change(&mut it.resources))
    }

    /// The URIs on this server that any listener follows.
    pub(super) fn followed_on(&self, server: &str) -> BTreeSet<String> {
        let all = self.all.lock();
        let resources = all.iter().flat_map(|listener| &listener.resources);
        resources.filter(|it| it.server == server).map(|it| it.uri.clone()).collect()
    }

    pub(super) fn list_changed(&self, kind: ListKind) {
        let list = kind.capability();
        for listener in self.all.lock().iter_mut() {
            let is_due = listener.announced.get(list).is_none_or(|at| at.elapsed() >= REPEAT_AFTER);
            if listener.lists.contains(list) && is_due {
                listener.announced.insert(list, Instant::now());
                self.client.send(listener.notification(&format!("{list}/list_changed"), json!({})));
            }
        }
    }

    /// The client is fetching this list, so the next change is news again.
    pub(super) fn reset_announcement(&self, kind: ListKind) {
        for listener in self.all.lock().iter_mut() {
            listener.announced.remove(kind.capability());
        }
    }

    /// A change to a part of a resource is reported as a change to the whole. Only the whole was
    /// judged, and the part's name may be one that policy keeps back.
    pub(super) fn resource_updated(&self, server: &str, uri: &str) {
        let concerns = |it: &&Subscribed| {
            let part = uri.strip_prefix(it.uri.trim_end_matches('/'));
            it.server == server
                && part.is_some_and(|part| part.is_empty() || part.starts_with(['/', '#', '?']))
        };
        for listener in self.all.lock().iter() {
            for Subscribed { shown, .. } in listener.resources.iter().filter(concerns) {
                self.client.send(listener.notification("resources/updated", json!({"uri": shown})));
            }
        }
    }
}
