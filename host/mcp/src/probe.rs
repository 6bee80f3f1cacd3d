//! Starting a server for just long enough to list its tools.

use std::collections::BTreeMap;
use std::sync::Arc;

use countersign_consent::{Reason, Result, ensure};
use countersign_gate::Catalog;

use crate::client::Client;
use crate::own_client;
use crate::peer::{Location, Starter};

/// The server is sent a handshake and `tools/list`, and no call.
pub fn list_tools(command: &[String]) -> Result<Arc<Catalog>> {
    list_tools_with(command, &BTreeMap::new())
}

/// The same, with these variables added to the server's environment.
pub fn list_tools_with(command: &[String], env: &BTreeMap<String, String>) -> Result<Arc<Catalog>> {
    ensure!(
        !command.is_empty(),
        Reason::UpstreamUnavailable,
        "give the server's command after `--`"
    );
    let peer = own_client::peer(Starter::unnamed(), &Client::new(drop));
    let location = Location::Program { command: command.to_vec(), env: env.clone() };
    let catalog = peer.running_at(location)?.catalog(None, None);
    peer.stop();
    catalog
}
