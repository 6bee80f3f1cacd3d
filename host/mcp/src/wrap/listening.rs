//! The resources in a `subscriptions/listen`. Each is judged as a `resources/subscribe`, since an update
//! tells the agent just as much in either generation of MCP.

use std::sync::Arc;

use countersign_consent::snapshot::ServerConfig;
use countersign_consent::time::Seconds;
use countersign_consent::{Delivery, Json, Reply, Result};
use countersign_gate::server::Server;
use countersign_gate::{
    Call, Caller, Catalog, Connection, Gate, Method, OnDelivery, Outcome, Outgoing, Upstream,
};

use crate::message::Request;
use crate::peer::{Location, Peer, Process};

pub(super) const RESOURCES: &str = "/params/notifications/resourceSubscriptions";

/// Takes the resources that the gate refuses out of the request. The server's acknowledgement then
/// shows the client which are left.
pub(super) fn keep_allowed(request: &mut Request, gate: &Gate, server: &Server, peer: &Peer) {
    let upstream = Unsent { peer, meta: request.param("_meta").cloned() };
    let caller = Caller { hold: Some(Seconds(0)), deadline: None, interruption: &|| None };
    let is_allowed = |uri: &Json| {
        let mut params = Json::Object(vec![("uri".to_owned(), uri.clone())]);
        let call = Call::request(Method::SubscribeResource, &mut params);
        matches!(gate.call(server, Some(&upstream), call, &caller), Outcome::Ran(_))
    };
    match request.body.pointer_mut(RESOURCES) {
        Some(Json::Array(uris)) => uris.retain(is_allowed),
        Some(other) => *other = Json::Array(Vec::new()),
        None => {}
    }
}

/// Stands for the server while a URI is judged. The allowed ones are sent afterwards, in one request.
struct Unsent<'a> {
    peer: &'a Peer,
    meta: Option<Json>,
}

struct Connected {
    process: Arc<Process>,
    meta: Option<Json>,
}

impl Upstream for Unsent<'_> {
    fn connect(&self, config: &ServerConfig) -> Result<Arc<dyn Connection>> {
        let process = self.peer.running_at(Location::of(config))?;
        Ok(Arc::new(Connected { process, meta: self.meta.clone() }))
    }
}

impl Connection for Connected {
    fn catalog(&self, tool: Option<&str>) -> Result<Arc<Catalog>> {
        self.process.catalog(tool, self.meta.as_ref())
    }

    fn send(&self, _: Outgoing, on_delivery: OnDelivery) {
        on_delivery(Delivery::Answered(Reply::Result(Json::EMPTY.text())));
    }
}
