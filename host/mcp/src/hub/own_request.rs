//! The gate's way to a server, for the requests that the hub makes by itself on a client's behalf.

use std::collections::HashMap;
use std::sync::Arc;

use countersign_consent::snapshot::ServerConfig;
use countersign_consent::{Delivery, Json, Reply, Result};
use countersign_gate::{Catalog, Connection, Method, OnDelivery, Outgoing, Upstream};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::message::compose;
use crate::peer::{Location, Peer, Process};

/// A stateless server has no `resources/subscribe`, so each URI gets a `subscriptions/listen` request.
/// These are their ids.
pub(super) type Listens = Arc<Mutex<HashMap<String, Json>>>;

pub(super) struct OwnRequest<'a> {
    pub(super) peer: &'a Peer,
    pub(super) method: Method,
    pub(super) listens: &'a Listens,
}

impl Upstream for OwnRequest<'_> {
    fn connect(&self, config: &ServerConfig) -> Result<Arc<dyn Connection>> {
        let process = self.peer.running_at(Location::of(config))?;
        Ok(Arc::new(Connected { process, method: self.method, listens: self.listens.clone() }))
    }
}

struct Connected {
    process: Arc<Process>,
    method: Method,
    listens: Listens,
}

impl Connection for Connected {
    fn catalog(&self, tool: Option<&str>) -> Result<Arc<Catalog>> {
        self.process.catalog(tool, None)
    }

    fn send(&self, request: Outgoing, on_delivery: OnDelivery) {
        let mut params = Json::EMPTY;
        request.write_into(&mut params);
        let reply = match params.get("uri").and_then(Json::as_str) {
            Some(uri) if self.process.is_stateless() => self.listen_to(uri),
            _ => self.process.ask(own_message(&self.process, self.method.word(), params)),
        };
        // These requests change nothing, so it does not matter whether a failed one was sent.
        on_delivery(reply.map_or_else(Delivery::Lost, Delivery::Answered));
    }
}

impl Connected {
    fn listen_to(&self, uri: &str) -> Result<Reply> {
        let mut listens = self.listens.lock();
        if !listens.contains_key(uri) {
            let id = listen(&self.process, json!({"resourceSubscriptions": [uri]}))?;
            listens.insert(uri.to_owned(), id);
        }
        Ok(Reply::Result(Json::EMPTY.text()))
    }
}

/// Asks a stateless server for these notifications. Returns the request's id.
pub(super) fn listen(process: &Process, notifications: Value) -> Result<Json> {
    let params = Json::of(&json!({"notifications": notifications}));
    process.request(None, own_message(process, "subscriptions/listen", params), Box::new(drop))
}

/// Nothing waits for the server's answer, since the hub passes on no more updates either way.
pub(super) fn unsubscribe(process: &Process, listens: &Listens, uri: &str) {
    let listen = listens.lock().remove(uri);
    if let Some(id) = listen {
        process.cancel(&id, compose("notifications/cancelled", json!({})));
    } else if !process.is_stateless() {
        let request = compose("resources/unsubscribe", json!({"uri": uri}));
        let _ = process.request(None, request, Box::new(drop));
    }
}

fn own_message(process: &Process, method: &str, mut params: Json) -> Json {
    process.add_own_meta(&mut params);
    let mut message = compose(method, json!({}));
    message.set("params", params);
    message
}
