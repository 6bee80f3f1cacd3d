//! Starting a server for just long enough to list its tools.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use countersign_consent::remote::Remote;
use countersign_consent::{Reason, Result, ensure};
use countersign_gate::Catalog;

use crate::own_client;
use crate::peer::{Endpoint, Location, Starter};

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
    list_at(Starter::unnamed(), Location::Program { command: command.to_vec(), env: env.clone() })
}

/// The same for a remote server, with its sign-in from this state directory. `remote` is resolved.
pub fn list_remote_tools(home: &Path, name: &str, remote: &Remote) -> Result<Arc<Catalog>> {
    list_at(Starter::plain(home, name), Location::Remote(Endpoint::of(remote.clone())))
}

fn list_at(starter: Starter, location: Location) -> Result<Arc<Catalog>> {
    let peer = own_client::peer(starter);
    let catalog = peer.running_at(location)?.catalog(None, None);
    peer.stop();
    catalog
}
