//! The gate's way to a server, for one request of a client.

use std::sync::Arc;

use countersign_consent::snapshot::ServerConfig;
use countersign_consent::{Json, Result};
use countersign_gate::{Catalog, Connection, OnDelivery, Outgoing, Upstream};

use crate::client::PendingRequest;
use crate::peer::{Location, Peer, Process};

pub(crate) struct ForwardedRequest<'a> {
    pub(crate) peer: &'a Peer,
    pub(crate) pending: &'a Arc<PendingRequest>,
    /// The client's message, without its arguments. [`Outgoing::write_into`] adds those that were judged.
    pub(crate) message: Json,
}

impl Upstream for ForwardedRequest<'_> {
    fn connect(&self, config: &ServerConfig) -> Result<Arc<dyn Connection>> {
        Ok(Arc::new(Connected {
            process: self.peer.running_at(Location::of(config))?,
            pending: self.pending.clone(),
            message: self.message.clone(),
        }))
    }
}

/// The request, tied to the process that it is judged for.
struct Connected {
    process: Arc<Process>,
    pending: Arc<PendingRequest>,
    message: Json,
}

impl Connection for Connected {
    fn catalog(&self, tool: Option<&str>) -> Result<Arc<Catalog>> {
        self.process.catalog(tool, self.message.pointer("/params/_meta"))
    }

    fn send(&self, request: Outgoing, on_delivery: OnDelivery) {
        let mut message = self.message.clone();
        if let Some(params) = message.get_mut("params").filter(|params| params.is_object()) {
            request.write_into(params);
            self.process.add_own_meta(params);
        }
        self.pending.forward(&self.process, message, on_delivery);
    }
}
