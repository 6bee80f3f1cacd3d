//! One trusted server or provider behind the hub.

use std::sync::Arc;

use countersign_consent::Result;
use countersign_consent::snapshot::ServerConfig;
use countersign_gate::server::{Server, Spec};
use countersign_gate::{Catalog, Gate};

use crate::client::Client;
use crate::launcher::Launcher;
use crate::own_client;
use crate::peer::{ListError, Location, Peer, Starter};

pub(super) struct Member {
    pub(super) server: Server,
    /// None for a provider.
    pub(super) peer: Option<Peer>,
}

impl Member {
    pub(super) fn new(
        name: &str,
        config: &ServerConfig,
        launcher: &Arc<dyn Launcher>,
        client: &Arc<Client>,
    ) -> Self {
        let starter = Starter::new(launcher, name);
        let peer = (!config.is_provider()).then(|| own_client::peer(starter, client));
        Self { server: launcher.server(Spec::trusted(name, config)), peer }
    }

    pub(super) fn name(&self) -> &str {
        &self.server.spec.name
    }

    /// Whether this configuration has its command line or URL.
    pub(super) fn is_described_by(&self, config: &ServerConfig) -> bool {
        self.server.spec == Spec::trusted(self.name(), config)
    }

    pub(super) fn catalog(&self, gate: &Gate, afresh: bool) -> Result<Arc<Catalog>> {
        let Some(peer) = &self.peer else { return gate.provided(&self.server) };
        let config = self.server.spec.configuration(&*gate.snapshot()?)?;
        let process = peer.running_at(Location::of(&config))?;
        if afresh {
            process.list_tools(None).map(|(catalog, _)| catalog).or_else(ListError::into_catalog)
        } else {
            process.catalog(None, None)
        }
    }

    pub(super) fn stop(&self) {
        self.peer.iter().for_each(Peer::stop);
    }
}
