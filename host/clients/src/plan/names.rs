//! The name that a wrapped server goes by. Policies and grants speak of servers by name, and a trusted
//! name stands for one command line or URL only, so two different servers are never given the same.

use std::collections::BTreeMap;
use std::path::Path;

use countersign_consent::remote::{Remote, address};
use countersign_consent::snapshot::Snapshot;

use crate::Machine;
use crate::entry::Entry;
use crate::project::wrapped;

/// A server's command line, or its URL as the only word.
pub(super) fn server_key(command: &[String], url: Option<&str>) -> Vec<String> {
    let normal = |url: &str| address(url).map_or(url.to_owned(), String::from);
    url.map_or(command.to_vec(), |url| vec![normal(url)])
}

pub(super) struct Names<'a> {
    /// The server that each name stands for.
    keys: BTreeMap<String, Vec<String>>,
    snapshot: &'a Snapshot,
}

impl<'a> Names<'a> {
    /// Those that are trusted, and those that any client already uses.
    pub(super) fn in_use(machine: &Machine, snapshot: &'a Snapshot) -> Self {
        let used = wrapped(machine).into_iter().map(|server| {
            let url = server.wrapping.written_url(&server.entry);
            let key = server_key(&server.wrapping.spec.command, url.as_deref());
            (server.wrapping.spec.name, key)
        });
        let trusted = snapshot.servers.iter().map(|(name, server)| {
            let url = server.remote.as_ref().map(|remote| remote.url.as_str());
            (name.clone(), server_key(&server.command, url))
        });
        Self { keys: used.chain(trusted).collect(), snapshot }
    }

    /// The entry's own name if that is free, or else with its project's or its client's added.
    pub(super) fn claim(
        &mut self,
        entry: &Entry,
        key: Vec<String>,
        remote: Option<&Remote>,
    ) -> String {
        let project = entry.project.as_ref().and_then(|path| Path::new(path).file_name()?.to_str());
        let own = plain(&entry.name);
        let longer = format!("{own}-{}", plain_part(project.unwrap_or(entry.client.word()), 16));
        let numbered = (2..).map(|number: u32| format!("{longer}-{number}"));
        let mut candidates = [own, longer.clone()].into_iter().chain(numbered);
        // `wrap` refuses settings for a trusted server that differ from the trusted ones.
        let has_settings = remote.is_some_and(|remote| *remote != remote.address_only());
        let is_free = |name: &String| {
            self.keys.get(name).is_none_or(|taken| *taken == key)
                && !(has_settings && self.snapshot.servers.contains_key(name))
        };
        let name = candidates.find(is_free).unwrap_or_default();
        self.keys.insert(name.clone(), key);
        name
    }
}

/// A client's name for a server, as one that `wrap` takes, with room to spare.
pub(super) fn plain(name: &str) -> String {
    plain_part(name, 40)
}

fn plain_part(name: &str, length: usize) -> String {
    let parts = name.split(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '.'));
    let joined = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-");
    let name: String = joined.trim_start_matches(['.', '-']).chars().take(length).collect();
    if name.is_empty() { "server".to_owned() } else { name }
}
