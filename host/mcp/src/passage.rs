//! Sending a cleared call to a server, and waiting for the answer.

use std::sync::{Arc, mpsc};

use countersign_consent::{Delivery, Json, Result};
use countersign_gate::{Catalog, Cleared, Upstream};

use crate::client::PendingRequest;
use crate::peer::{Peer, Process, gone};

/// One client request's way to a server, as the gate uses it.
pub(crate) struct ForwardedRequest<'a> {
    pub(crate) peer: &'a Peer,
    pub(crate) flight: &'a PendingRequest,
    /// The id that the server should see, if the client's own is to be kept.
    pub(crate) id: Option<&'a Json>,
    /// The client's message, whose tool and arguments are replaced by those that were cleared.
    pub(crate) message: Json,
}

impl ForwardedRequest<'_> {
    fn fill_in(&self, cleared: Cleared, process: &Process) -> Json {
        let mut message = self.message.clone();
        let calls_tool = message.get("method").and_then(Json::as_str) == Some("tools/call");
        if let Some(params) = message.get_mut("params") {
            if calls_tool {
                params.set("name", cleared.tool().into());
                if params.get("arguments").is_some() || !cleared.arguments().members().is_empty() {
                    params.set("arguments", cleared.into_arguments());
                }
            } else if let Some(uri) = cleared.arguments().get("uri") {
                params.set("uri", uri.clone());
            }
            process.add_own_meta(params);
        }
        message
    }

    /// Sends without waiting. `on_reply` runs on the thread that hears the server; an error means that
    /// the call was not sent, and then it never runs.
    pub(crate) fn send_then(
        &self,
        cleared: Cleared,
        on_reply: impl FnOnce(Delivery) + Send + 'static,
    ) -> Result<()> {
        let process = self.peer.current().ok_or_else(|| gone("before the call could be sent"))?;
        let message = self.fill_in(cleared, &process);
        self.flight.forward(&process, self.id, message, on_reply)
    }
}

impl Upstream for ForwardedRequest<'_> {
    fn catalog(&self, tool: Option<&str>) -> Result<Arc<Catalog>> {
        self.peer.running()?.catalog(tool, self.message.pointer("/params/_meta"))
    }

    fn send(&self, cleared: Cleared) -> Delivery {
        let (reply, replied) = mpsc::channel();
        match self.send_then(cleared, move |delivery| drop(reply.send(delivery))) {
            Ok(()) => replied.recv().unwrap_or_else(|_| Delivery::Lost(gone("before it answered"))),
            Err(refusal) => Delivery::NotSent(refusal),
        }
    }
}
