//! One trusted server behind the hub, which is itself that server's client.

use std::sync::Arc;

use countersign_consent::snapshot::ServerConfig;
use countersign_consent::{Json, Reason, Reply, Result, ensure};
use countersign_gate::server::{Server, Spec};
use countersign_gate::{Catalog, Gate};
use serde_json::json;

use super::identity;
use crate::answer;
use crate::client::{Client, unknown_method};
use crate::message::{
    self, META_CAPABILITIES, META_CLIENT, META_VERSION, METHOD_NOT_FOUND, STATEFUL_VERSIONS,
    STATELESS_VERSION,
};
use crate::peer::{Endpoint, Listener, Peer, Process, Unlisted, Way};

pub(crate) struct Member {
    pub(crate) server: Server,
    /// None for a provider.
    pub(crate) peer: Option<Peer>,
    config: ServerConfig,
}

impl Member {
    pub(crate) fn new(name: &str, config: &ServerConfig, client: &Arc<Client>) -> Self {
        let ServerConfig { command, remote, env, .. } = config.clone();
        let way = match remote {
            Some(remote) => Way::Remote(Box::new(move || Ok(Endpoint::of(remote.clone())))),
            None => Way::Program { command, env },
        };
        let listener = Arc::new(ClientSink(client.clone()));
        let peer = (!config.is_provider()).then(|| Peer::new(way, listener, greet));
        Self { server: Server::new(Spec::trusted(name, config)), peer, config: config.clone() }
    }

    /// Whether its process would be started in the same way under this configuration.
    pub(crate) fn runs_as(&self, config: &ServerConfig) -> bool {
        let ServerConfig { command, remote, env, .. } = &self.config;
        (command, remote, env) == (&config.command, &config.remote, &config.env)
    }

    pub(crate) fn catalog(&self, gate: &Gate, afresh: bool) -> Result<Arc<Catalog>> {
        match &self.peer {
            Some(peer) if afresh => peer
                .running()?
                .list_tools(None)
                .map(|(catalog, _)| catalog)
                .or_else(Unlisted::into_catalog),
            Some(peer) => peer.running()?.catalog(None, None),
            None => gate.provided(&self.server),
        }
    }

    pub(crate) fn stop(&self) {
        self.peer.iter().for_each(Peer::stop);
    }
}

/// Opens with `initialize`, which nearly every server takes. One that refuses it is stateless.
fn greet(process: &Process) -> Result<()> {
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

    /// The hub declared no capability, so a ping is all that a server may ask of it.
    fn request(&self, process: &Process, id: Json, method: &str, _: &str) {
        match method {
            "ping" => process.respond(&id, &answer::result(Json::EMPTY, false)),
            _ => process.respond(&id, &answer::error(METHOD_NOT_FOUND, &unknown_method(method))),
        }
    }
}
