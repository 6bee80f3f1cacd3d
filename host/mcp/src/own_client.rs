//! The host as a server's own client, where no agent's conversation is relayed.

use std::sync::Arc;

use countersign_consent::{Json, Reason, Reply, Result, ensure};
use serde_json::{Value, json};

use crate::answer;
use crate::client::{Client, unknown_method};
use crate::message::{
    self, META_CAPABILITIES, META_CLIENT, META_VERSION, METHOD_NOT_FOUND, STATEFUL_VERSIONS,
    STATELESS_VERSION,
};
use crate::peer::{Listener, Peer, Process, Starter};

/// What the host calls itself, to servers and to clients.
pub(crate) fn identity() -> Value {
    json!({"name": "countersign", "version": env!("CARGO_PKG_VERSION")})
}

/// A server whose progress and changes of tools are passed to `client`.
pub(crate) fn peer(starter: Starter, client: &Arc<Client>) -> Peer {
    Peer::new(starter, Arc::new(ClientSink(client.clone())), handshake)
}

/// Opens with `initialize`, which nearly every server takes. One that refuses it is stateless.
fn handshake(process: &Process) -> Result<()> {
    let params = json!({"protocolVersion": STATEFUL_VERSIONS[0], "capabilities": {}, "clientInfo": identity()});
    let meta = match process.ask(message::compose("initialize", params))? {
        Reply::Result(result) => {
            process.note_version(&result);
            process.write(message::compose("notifications/initialized", json!({})).text())?;
            json!({})
        }
        Reply::Error(_) => {
            let meta = json!({META_VERSION: STATELESS_VERSION, META_CAPABILITIES: {}, META_CLIENT: identity()});
            let discovered =
                process.ask(message::compose("server/discover", json!({"_meta": meta})))?;
            ensure!(
                matches!(discovered, Reply::Result(_)),
                Reason::UpstreamInvalid,
                "the server takes neither generation of MCP's handshake"
            );
            meta
        }
    };
    let _ = process.own_meta.set(Json::of(&meta));
    Ok(())
}

struct ClientSink(Arc<Client>);

impl Listener for ClientSink {
    fn notification(&self, method: &str, line: &str) {
        if matches!(method, "notifications/progress" | "notifications/tools/list_changed") {
            self.0.send(line.to_owned());
        }
    }

    /// The host declared no capability, so a ping is all that a server may ask of it.
    fn request(&self, process: &Process, id: Json, method: &str, _: &str) {
        match method {
            "ping" => process.respond(&id, &answer::result(Json::EMPTY, false)),
            _ => process.respond(&id, &answer::error(METHOD_NOT_FOUND, &unknown_method(method))),
        }
    }
}
