//! The plugins in force, and proposals that add or remove one.
//!
//! Each proposal changes one pin and nothing else: other edits on disk stay untrusted. It also brings
//! the person's folder of plugins into line, so that the next `trust` does not undo it.

use std::collections::{BTreeMap, BTreeSet};

use countersign_components::{bundled, read_component};
use countersign_consent::snapshot::{ServerConfig, Snapshot};
use countersign_consent::text::{check_name, listed, quoted};
use countersign_consent::{Digest, Reason, Result};
use countersign_ledger::StateDir;
use serde::Serialize;

use super::{Proposal, Snapshots, check_plugins, own_files};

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

#[derive(Serialize)]
pub struct PluginListing {
    pub name: String,
    /// The pinned digest, in hex.
    pub sha256: Option<String>,
    pub source: Source,
    pub status: Status,
    /// The configured servers that use it.
    pub servers: Vec<String>,
}

fn plugins_of(server: &ServerConfig) -> impl Iterator<Item = &String> {
    server.plugins.iter().chain(&server.categorizers)
}

fn servers_using(snapshot: &Snapshot, plugin: &str) -> Vec<String> {
    let using = snapshot.servers.iter().filter(|(_, s)| plugins_of(s).any(|name| name == plugin));
    using.map(|(name, _)| name.clone()).collect()
}

impl Proposal {
    pub fn servers_using(&self, plugin: &str) -> Vec<String> {
        servers_using(&self.snapshot, plugin)
    }
}

impl Snapshots {
    pub fn plugins(&self) -> Result<Vec<PluginListing>> {
        let snapshot = self.current()?;
        let own: BTreeMap<_, _> = own_files(self.dir.path())?.into_iter().collect();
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
            let pin = snapshot.plugins.get(name);
            let status = match (pin, found) {
                (None, _) => Status::Untrusted,
                (Some(_), None) => Status::Missing,
                (Some(pin), Some(found)) if *pin == found => Status::Trusted,
                (Some(_), Some(_)) => Status::Changed,
            };
            let (sha256, servers) = (pin.map(Digest::hex), servers_using(&snapshot, name));
            PluginListing { name: name.to_owned(), sha256, source, status, servers }
        };
        Ok(names.into_iter().map(describe).collect())
    }

    /// Pins these bytes under this name, if every server that uses the name still works with them.
    pub fn propose_plugin(&self, name: &str, bytes: Vec<u8>) -> Result<Proposal> {
        check_name("a plugin", name).map_err(|why| Reason::PluginInvalid.because(why))?;
        let (digest, old) = self.in_force()?;
        // Some file systems would give the two one file.
        let is_twin =
            |other: &&String| *other != name && other.to_lowercase() == name.to_lowercase();
        if let Some(twin) = old.plugins.keys().find(is_twin) {
            let detail = format!("there is a plugin {}. Choose another `--name`.", quoted(twin));
            return Err(Reason::PluginInvalid.because(detail));
        }
        let mut snapshot = (*old).clone();
        snapshot.plugins.insert(name.to_owned(), Digest::of(&bytes));

        let users = servers_using(&snapshot, name);
        let mut affected = snapshot.clone();
        affected.servers.retain(|server, _| users.contains(server));
        let mut components = BTreeMap::from([(name.to_owned(), bytes.clone())]);
        for other in affected.servers.values().flat_map(plugins_of).filter(|other| *other != name) {
            components.insert(other.clone(), self.trusted_copy(&old, other)?);
        }
        let mut notes = check_plugins(self.dir.path(), &old, &affected, &components)?;
        if !users.is_empty() && *old != snapshot {
            let users = listed(users.iter().map(|server| quoted(server)));
            notes.push(format!("It will gate {users}, where what was granted will ask again."));
        }
        let mut files = BTreeMap::new();
        for file in self.files_of(name)? {
            let held = read_component(&self.dir.path().join(&file)).ok().map(Digest::of);
            if held.as_ref() != old.plugins.get(name) && held != Some(Digest::of(&bytes)) {
                notes.push(format!("This replaces {file}, which was never trusted."));
            }
            files.insert(file, None);
        }
        // A file that is there keeps its spelling, which may be the only one that the disk allows.
        let file = files.keys().next().cloned();
        let file = file.unwrap_or_else(|| format!("{}/{name}.wasm", StateDir::PLUGINS));
        let base = Proposal::new(&old, snapshot, notes);
        let proposal = Proposal { replaces: Some(digest), components, files, ..base };
        proposal.write_components(&self.dir)?;
        Ok(proposal.with_file(&file, bytes))
    }

    /// Unpins a plugin of the person's. A bundled one whose place it had taken comes back.
    pub fn propose_plugin_removal(&self, name: &str) -> Result<Proposal> {
        let (digest, old) = self.in_force()?;
        let refuse = |why: &str| Reason::PluginInvalid.because(format!("{} {why}", quoted(name)));
        let (files, original) = (self.files_of(name)?, bundled::plugin(name));
        let Some(pin) = old.plugins.get(name) else {
            return Err(refuse("is not a trusted plugin. See `countersign plugin list`."));
        };
        if original.is_some_and(|bytes| files.is_empty() || Digest::of(bytes) == *pin) {
            return Err(refuse("is bundled, and does nothing unless a server names it."));
        }
        let users = servers_using(&old, name);
        if !users.is_empty() {
            return Err(refuse(&format!(
                "is used by {}. Take it out of {} and run `countersign trust` first.",
                listed(users.iter().map(|server| format!("server {}", quoted(server)))),
                self.dir.path().join(StateDir::CONFIG).display()
            )));
        }
        let (mut snapshot, mut components) = ((*old).clone(), BTreeMap::new());
        snapshot.plugins.remove(name);
        let consequence = match original {
            Some(bytes) => {
                snapshot.plugins.insert(name.to_owned(), Digest::of(bytes));
                components.insert(name.to_owned(), bytes.to_vec());
                "will use the bundled one"
            }
            None => "will refuse every call",
        };
        let notes = vec![format!("A `wrap` that names {} {consequence}.", quoted(name))];
        let files = files.into_iter().map(|file| (file, None)).collect();
        let base = Proposal::new(&old, snapshot, notes);
        let proposal = Proposal { replaces: Some(digest), components, files, ..base };
        proposal.write_components(&self.dir)?;
        Ok(proposal)
    }

    /// The files, within the state directory, that `trust` would take for this plugin.
    fn files_of(&self, name: &str) -> Result<Vec<String>> {
        let own = own_files(self.dir.path())?.into_iter().filter(|(plugin, _)| plugin == name);
        let within = |(_, path): (_, std::path::PathBuf)| {
            format!("{}/{}", StateDir::PLUGINS, path.file_name().unwrap_or_default().display())
        };
        Ok(own.map(within).collect())
    }

    fn trusted_copy(&self, snapshot: &Snapshot, name: &str) -> Result<Vec<u8>> {
        let pin = snapshot.plugins.get(name);
        let copy = pin.map(|pin| self.dir.read(&StateDir::trusted_file(pin))).transpose()?;
        copy.flatten().filter(|bytes| Some(&Digest::of(bytes)) == pin).ok_or_else(|| {
            Reason::PluginUntrusted.because(format!(
                "the trusted copy of plugin {} is lost or damaged. Run `countersign trust` first.",
                quoted(name)
            ))
        })
    }
}
