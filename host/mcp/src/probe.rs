//! Starting a server for just long enough to list its tools.

use std::collections::BTreeMap;
use std::sync::Arc;

use countersign_consent::snapshot::ServerConfig;
use countersign_consent::{Reason, Result};
use countersign_gate::Catalog;

use crate::client::Client;
use crate::hub::member::Member;

/// The server is sent a handshake and `tools/list`, and no call.
pub fn list_tools(command: &[String]) -> Result<Arc<Catalog>> {
    list_tools_with(command, &BTreeMap::new())
}

/// The same, with these variables added to the server's environment.
pub fn list_tools_with(command: &[String], env: &BTreeMap<String, String>) -> Result<Arc<Catalog>> {
    let config =
        ServerConfig { command: command.to_vec(), env: env.clone(), ..ServerConfig::default() };
    let member = Member::new("probe", &config, &Client::new(drop));
    let no_command = || Reason::UpstreamUnavailable.because("give the server's command after `--`");
    let catalog = member.peer.as_ref().ok_or_else(no_command)?.running()?.catalog(None, None);
    member.stop();
    catalog
}
