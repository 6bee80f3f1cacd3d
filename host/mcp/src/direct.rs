//! A server's program that gets calls straight from a gate, with no agent's conversation to relay.

use std::sync::Arc;

use countersign_consent::snapshot::ServerConfig;
use countersign_consent::{Delivery, Json, Result};
use countersign_gate::{Catalog, Connection, Method, OnDelivery, Outgoing, Upstream};
use parking_lot::Mutex;
use serde_json::json;

use crate::message::compose;
use crate::own_client;
use crate::peer::{Location, Peer, Process, Starter};

/// It is started at its first call, and stopped when this is dropped.
pub struct DirectServer(Peer);

impl Default for DirectServer {
    fn default() -> Self {
        Self(own_client::peer(Starter::unnamed()))
    }
}

impl Drop for DirectServer {
    fn drop(&mut self) {
        self.0.stop();
    }
}

impl Upstream for DirectServer {
    fn connect(&self, config: &ServerConfig) -> Result<Arc<dyn Connection>> {
        Ok(Arc::new(Connected(self.0.running_at(Location::of(config))?)))
    }
}

struct Connected(Arc<Process>);

impl Connection for Connected {
    fn catalog(&self, tool: Option<&str>) -> Result<Arc<Catalog>> {
        self.0.catalog(tool, None)
    }

    fn send(&self, request: Outgoing, on_delivery: OnDelivery) {
        let mut params = Json::EMPTY;
        request.write_into(&mut params);
        self.0.add_own_meta(&mut params);
        let mut message = compose(Method::CallTool.word(), json!({}));
        message.set("params", params);
        // If the request cannot be sent, the process drops its callback, and this one has to answer.
        let unanswered = Arc::new(Mutex::new(Some(on_delivery)));
        let answer = move |delivery| {
            let on_delivery = unanswered.lock().take();
            if let Some(on_delivery) = on_delivery {
                on_delivery(delivery);
            }
        };
        if let Err(refusal) = self.0.request(None, message, Box::new(answer.clone())) {
            answer(Delivery::NotSent(refusal));
        }
    }
}
