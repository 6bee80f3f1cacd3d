//! A server that carries nothing out, and answers what the current step says.

use std::sync::Arc;

use countersign_consent::snapshot::ServerConfig;
use countersign_consent::{Delivery, Json, Reason, Reply, Result};
use countersign_gate::{Catalog, Connection, OnDelivery, Outgoing, Upstream};
use parking_lot::Mutex;
use serde_json::json;

use crate::format::StandInReply;

#[derive(Clone)]
pub(crate) struct StandIn {
    catalog: Arc<Catalog>,
    reply: Option<StandInReply>,
    received: Arc<Mutex<Option<Json>>>,
}

impl StandIn {
    /// A grant pins the list of tools, so it must be the same at every step.
    pub(crate) fn new<'a>(
        tools: impl Iterator<Item = &'a str>,
        reply: Option<StandInReply>,
    ) -> Result<Self> {
        let definition = |name| Json::of(&json!({"name": name, "inputSchema": {"type": "object"}}));
        let catalog = Catalog::new(String::new(), tools.map(definition).collect())?;
        Ok(Self { catalog: Arc::new(catalog), reply, received: Arc::default() })
    }

    /// The arguments of the call that reached it, if one did.
    pub(crate) fn received(&self) -> Option<Json> {
        self.received.lock().clone()
    }
}

impl Upstream for StandIn {
    fn connect(&self, _: &ServerConfig) -> Result<Arc<dyn Connection>> {
        Ok(Arc::new(self.clone()))
    }
}

impl Connection for StandIn {
    fn catalog(&self, _: Option<&str>) -> Result<Arc<Catalog>> {
        Ok(self.catalog.clone())
    }

    fn send(&self, request: Outgoing, on_delivery: OnDelivery) {
        let mut params = Json::EMPTY;
        request.write_into(&mut params);
        *self.received.lock() = Some(params.remove("arguments").unwrap_or(Json::EMPTY));
        let answer = |text: &str, is_error: bool| {
            let result = json!({"content": [{"type": "text", "text": text}], "isError": is_error});
            Delivery::Answered(Reply::Result(result.to_string()))
        };
        on_delivery(match &self.reply {
            None => answer("ok", false),
            Some(StandInReply::Text(text)) => answer(text, false),
            Some(StandInReply::Error { error }) => answer(error, true),
            Some(StandInReply::Lost { .. }) => Delivery::Lost(
                Reason::UpstreamUnavailable.because("the server ended before it answered"),
            ),
        });
    }
}
