//! The host as a server's own client, where no agent's conversation is relayed.

use std::sync::Arc;

use countersign_consent::{Json, Reason, Reply, Result};
use serde_json::{Value, json};

use crate::answer;
use crate::client::unknown_method;
use crate::message::{
    self, META_CAPABILITIES, META_CLIENT, META_VERSION, METHOD_NOT_FOUND, STATEFUL_VERSIONS,
    STATELESS_VERSION,
};
use crate::peer::{Listener, Peer, Process, Starter};

/// What the host calls itself, to servers and to clients.
pub(crate) fn identity() -> Value {
    json!({"name": "countersign", "version": env!("CARGO_PKG_VERSION")})
}

/// A server whose notifications nobody needs.
pub(crate) fn peer(starter: Starter) -> Peer {
    observed_peer(starter, |_| (), |_, _, _| ())
}

/// `on_ready` runs after each handshake. `on_notification` gets the method and the whole message.
pub(crate) fn observed_peer(
    starter: Starter,
    on_ready: impl Fn(&Process) + Send + Sync + 'static,
    on_notification: impl Fn(&Process, &str, &str) + Send + Sync + 'static,
) -> Peer {
    let handshake = move |process: &Process| handshake(process).map(|()| on_ready(process));
    Peer::new(starter, Arc::new(OwnListener(on_notification)), handshake)
}

/// Opens with `initialize`, which nearly every server takes. One that refuses it is stateless.
fn handshake(process: &Process) -> Result<()> {
    let params = json!({"protocolVersion": STATEFUL_VERSIONS[0], "capabilities": {}, "clientInfo": identity()});
    let Reply::Result(result) = process.ask(message::compose("initialize", params))? else {
        return stateless_handshake(process);
    };
    process.note_version(&result);
    process.write(message::compose("notifications/initialized", json!({})).text())?;
    note_handshake(process, &result, &json!({}));
    Ok(())
}

pub(crate) fn stateless_handshake(process: &Process) -> Result<()> {
    let meta =
        json!({META_VERSION: STATELESS_VERSION, META_CAPABILITIES: {}, META_CLIENT: identity()});
    let discover = message::compose("server/discover", json!({"_meta": meta}));
    let Reply::Result(result) = process.ask(discover)? else {
        return Err(Reason::UpstreamInvalid
            .because("the server takes neither generation of MCP's handshake"));
    };
    note_handshake(process, &result, &meta);
    Ok(())
}

fn note_handshake(process: &Process, result: &str, meta: &Value) {
    let capabilities = Json::parse(result).ok().and_then(|mut it| it.remove("capabilities"));
    let _ = process.capabilities.set(capabilities.unwrap_or(Json::EMPTY));
    let _ = process.own_meta.set(Json::of(meta));
}

struct OwnListener<F>(F);

impl<F: Fn(&Process, &str, &str) + Send + Sync> Listener for OwnListener<F> {
    fn notification(&self, process: &Process, method: &str, line: &str) {
        self.0(process, method, line);
    }

    /// The host declared no capability, so a ping is all that a server may ask of it.
    fn request(&self, process: &Process, id: Json, method: &str, _: &str) {
        match method {
            "ping" => process.respond(&id, &answer::result(Json::EMPTY, false)),
            _ => process.respond(&id, &answer::error(METHOD_NOT_FOUND, &unknown_method(method))),
        }
    }
}
