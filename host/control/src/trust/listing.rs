//! The plugins and tables in force, compared with what the next `trust` would find.

use std::collections::{BTreeMap, BTreeSet};

use countersign_components::{bundled, read_component};
use countersign_consent::snapshot::{ServerConfig, Snapshot};
use countersign_consent::{Digest, Result};
use countersign_disk::text_file;
use serde::Serialize;

use super::{Snapshots, components, tables};

countersign_consent::words! {
    Source {
        Bundled = "bundled",
        Added = "added",
    }
}

countersign_consent::words! {
    /// How the pin compares with what the next `trust` would find. Only the pin gates calls.
    Status {
        Trusted = "trusted",
        Changed = "changed",
        Missing = "missing",
        Untrusted = "untrusted",
    }
}

countersign_consent::words! {
    Kind {
        Component = "component",
        Table = "table",
    }
}

#[derive(Serialize)]
pub struct PluginListing {
    pub name: String,
    pub kind: Kind,
    /// The pinned digest of its file, in hex.
    pub sha256: Option<String>,
    pub source: Source,
    pub status: Status,
    /// The configured servers that use it.
    pub servers: Vec<String>,
}

pub(super) fn plugins_of(server: &ServerConfig) -> impl Iterator<Item = &String> {
    server.plugins.iter().chain(&server.categorizers)
}

/// Those that name it, or that name a table which it reads.
pub(super) fn servers_using(snapshot: &Snapshot, plugin: &str) -> Vec<String> {
    let needs_it = |name: &String| name == plugin || snapshot.component_of(name) == plugin;
    let using = snapshot.servers.iter().filter(|(_, server)| plugins_of(server).any(needs_it));
    using.map(|(name, _)| name.clone()).collect()
}

/// One name's digests: the one that is pinned, and the one that is on disk or in the binary.
struct Versions {
    pinned: Option<Digest>,
    source: Source,
    found: Option<Digest>,
}

impl Versions {
    fn listing(self, name: &str, kind: Kind, snapshot: &Snapshot) -> PluginListing {
        let status = match (self.pinned, self.found) {
            (None, _) => Status::Untrusted,
            (Some(_), None) => Status::Missing,
            (Some(pin), Some(found)) if pin == found => Status::Trusted,
            (Some(_), Some(_)) => Status::Changed,
        };
        let (sha256, servers) = (self.pinned.map(|pin| pin.hex()), servers_using(snapshot, name));
        PluginListing { name: name.to_owned(), kind, sha256, source: self.source, status, servers }
    }
}

impl Snapshots {
    /// The components, and then the tables.
    pub fn plugins(&self) -> Result<Vec<PluginListing>> {
        let snapshot = self.current()?;
        let mut listing = self.components(&snapshot)?;
        listing.extend(self.tables(&snapshot, &listing)?);
        Ok(listing)
    }

    fn components(&self, snapshot: &Snapshot) -> Result<Vec<PluginListing>> {
        let own: BTreeMap<_, _> = components::own_files(self.dir.path())?.into_iter().collect();
        let known = snapshot.plugins.keys().chain(own.keys()).map(String::as_str);
        let names: BTreeSet<_> = known.chain(bundled::PLUGINS.iter().map(|(n, _)| *n)).collect();
        let describe = |name: &str| {
            let (source, found) = match (own.get(name), bundled::plugin(name)) {
                (None, Some(bytes)) => (Source::Bundled, Some(Digest::of(bytes))),
                (file, _) => {
                    let bytes = file.and_then(|file| read_component(file).ok());
                    (Source::Added, bytes.map(Digest::of))
                }
            };
            let pinned = snapshot.plugins.get(name).copied();
            Versions { pinned, source, found }.listing(name, Kind::Component, snapshot)
        };
        Ok(names.into_iter().map(describe).collect())
    }

    fn tables(&self, snapshot: &Snapshot, taken: &[PluginListing]) -> Result<Vec<PluginListing>> {
        let own = tables::own_files(self.dir.path())?;
        let found = own.keys().map(String::as_str).chain(bundled::TABLES.iter().map(|it| it.name));
        let found = found.filter(|name| taken.iter().all(|plugin| plugin.name != *name));
        let names: BTreeSet<_> = found.chain(snapshot.tables.keys().map(String::as_str)).collect();
        let describe = |name: &str| {
            let (source, found) = match (own.get(name), bundled::table(name)) {
                (None, Some(table)) => (Source::Bundled, Some(Digest::of(table.text))),
                (file, _) => {
                    let text = file.and_then(|file| text_file::read(file).ok());
                    (Source::Added, text.map(Digest::of))
                }
            };
            let pinned = snapshot.tables.get(name).map(|table| Digest::of(&table.text));
            Versions { pinned, source, found }.listing(name, Kind::Table, snapshot)
        };
        Ok(names.into_iter().map(describe).collect())
    }
}
