//! The name that a wrapped server goes by. Policies and grants speak of servers by name, and a trusted
//! name stands for one command line only, so two different servers are never given the same.

use std::collections::BTreeMap;
use std::path::Path;

use countersign_consent::snapshot::Snapshot;

use crate::Machine;
use crate::entry::Entry;
use crate::project::wrapped;

/// The command line that each name stands for.
pub(super) struct Names(BTreeMap<String, Vec<String>>);

impl Names {
    /// Those that are trusted, and those that any client already uses.
    pub(super) fn in_use(machine: &Machine, snapshot: &Snapshot) -> Self {
        let used = wrapped(machine).into_iter().map(|server| server.wrapping.spec);
        let used = used.map(|spec| (spec.name, spec.command));
        let trusted = snapshot.servers.iter().map(|(name, s)| (name.clone(), s.command.clone()));
        Self(used.chain(trusted).collect())
    }

    /// The entry's own name if that is free, or else with its project's or its client's added.
    pub(super) fn claim(&mut self, entry: &Entry, command: &[String]) -> String {
        let project = entry.project.as_ref().and_then(|path| Path::new(path).file_name()?.to_str());
        let own = plain(&entry.name);
        let longer = format!("{own}-{}", plain_part(project.unwrap_or(entry.client.word()), 16));
        let numbered = (2..).map(|number: u32| format!("{longer}-{number}"));
        let mut candidates = [own, longer.clone()].into_iter().chain(numbered);
        let is_free = |name: &String| self.0.get(name).is_none_or(|taken| taken == command);
        let name = candidates.find(is_free).unwrap_or_default();
        self.0.insert(name.clone(), command.to_vec());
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
