//! The servers whose tools a person could classify, with how many tools are in each state.

use std::collections::BTreeSet;

use countersign_consent::Result;
use countersign_consent::classification::{Classification, is_left_unknown};
use countersign_consent::credentials::masked_command;
use countersign_consent::text::{excerpt, listed, visible};
use countersign_ledger::UnknownTools;

use super::Classifications;

const MAX_PROGRAM_CHARS: usize = 400;

/// A server as it last ran.
#[derive(Clone, Debug, Default)]
pub struct ServerListing {
    /// A plain name, which needs no escaping.
    pub name: String,
    /// Its command line or URL, escaped and with credentials masked.
    pub program: String,
    /// False for a server in `config.toml` whose tools have never been listed.
    pub has_run: bool,
    /// How many tools have no classification.
    pub unknown: usize,
    /// How many no longer have the definition that they were classified with.
    pub changed: usize,
    pub classified: usize,
    /// How many the person has chosen to leave unknown.
    pub left_unknown: usize,
    /// How many its plugin knows.
    pub known: usize,
}

impl ServerListing {
    pub fn can_be_classified(&self) -> bool {
        self.unknown + self.changed + self.classified + self.left_unknown > 0
    }

    pub fn needs_attention(&self) -> bool {
        self.unknown + self.changed > 0
    }

    /// "3 unknown and 12 classified", or what to do about a server that has not run.
    pub fn tools_sentence(&self) -> String {
        if !self.has_run {
            return format!("not run yet: `countersign classify {}` starts it", self.name);
        }
        let counts = [
            (self.changed, "changed"),
            (self.unknown, "unknown"),
            (self.classified, "classified"),
            (self.left_unknown, "left unknown"),
            (self.known, "known to its plugin"),
        ];
        let phrases = counts.iter().filter(|it| it.0 > 0).map(|(n, what)| format!("{n} {what}"));
        Some(listed(phrases)).filter(|text| !text.is_empty()).unwrap_or("no tools".to_owned())
    }

    fn count_tools(&mut self, tools: &UnknownTools, in_force: &[Classification]) {
        self.known = tools.known.len();
        let own: Vec<_> = in_force
            .iter()
            .filter(|it| it.server == self.name && it.program == tools.program)
            .collect();
        for tool in &tools.tools {
            let signed = own.iter().find(|it| it.tool == tool.name);
            let pin = signed.map_or(tool.pinned, |it| it.pin());
            match signed.and_then(|it| it.entry.as_ref()) {
                _ if pin.is_some_and(|pin| pin != tool.definition) => self.changed += 1,
                Some(entry) if is_left_unknown(entry) => self.left_unknown += 1,
                Some(_) => self.classified += 1,
                None => self.unknown += 1,
            }
        }
    }
}

impl Classifications {
    /// Those with unknown or changed tools come first. Providers describe their own tools, and are left out.
    pub fn servers(&self) -> Result<Vec<ServerListing>> {
        let (snapshot, in_force) =
            (self.ledger.summary()?.snapshot, self.ledger.classifications()?);
        let seen = self.ledger.prompt_facts()?.seen_servers;
        let names = seen.iter().map(|it| &it.identity.name).chain(snapshot.servers.keys());
        let mut servers = Vec::new();
        for name in names.collect::<BTreeSet<_>>() {
            let config = snapshot.servers.get(name);
            if config.is_some_and(|config| config.is_provider()) {
                continue;
            }
            let mut server = ServerListing { name: visible(name), ..ServerListing::default() };
            if let Some((seen, tools)) = self.ledger.unknown_tools(name)?.first() {
                let command = masked_command(&seen.identity.command).join(" ");
                server.program = visible(&excerpt(&command, MAX_PROGRAM_CHARS));
                server.has_run = true;
                server.count_tools(tools, &in_force);
            }
            servers.extend((server.has_run || config.is_some()).then_some(server));
        }
        servers.sort_by_key(|server| !server.needs_attention());
        Ok(servers)
    }
}
