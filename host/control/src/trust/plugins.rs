//! Proposals that add or remove one plugin.
//!
//! Each proposal changes one pin and nothing else: other edits on disk stay untrusted. It also brings
//! the person's folder of plugins into line, so that the next `trust` does not undo it.

use std::collections::BTreeMap;

use countersign_components::{bundled, read_component};
use countersign_consent::snapshot::Snapshot;
use countersign_consent::text::{check_name, listed, quoted};
use countersign_consent::{Digest, Reason, Result};
use countersign_ledger::StateDir;

use super::components::{check_plugins, own_files};
use super::listing::{plugins_of, servers_using};
use super::{Proposal, Snapshots, tables};

const IS_BUNDLED: &str = "is bundled, and does nothing unless a server names it.";

impl Proposal {
    pub fn servers_using(&self, plugin: &str) -> Vec<String> {
        servers_using(&self.snapshot, plugin)
    }
}

impl Snapshots {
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
        if old.tables.contains_key(name) && tables::own_files(self.dir.path())?.contains_key(name) {
            let detail = format!("you have a table {}. Choose another `--name`.", quoted(name));
            return Err(Reason::PluginInvalid.because(detail));
        }
        let mut snapshot = (*old).clone();
        snapshot.plugins.insert(name.to_owned(), Digest::of(&bytes));
        snapshot.tables.remove(name);

        let users = servers_using(&snapshot, name);
        let mut affected = snapshot.clone();
        affected.servers.retain(|server, _| users.contains(server));
        let mut components = BTreeMap::from([(name.to_owned(), bytes.clone())]);
        let needed = affected.servers.values().flat_map(plugins_of);
        for other in needed.map(|it| snapshot.component_of(it)).filter(|other| *other != name) {
            components.insert(other.to_owned(), self.trusted_copy(&old, other)?);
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
        if let Some(table) = old.tables.get(name) {
            return Err(refuse(&match tables::own_files(self.dir.path())?.get(name) {
                None if tables::is_bundled(name, table) => IS_BUNDLED.to_owned(),
                None => "is a table whose file is gone. Run `countersign trust`.".to_owned(),
                Some(file) => {
                    format!("is a table. Delete {} and run `countersign trust`.", file.display())
                }
            }));
        }
        let Some(pin) = old.plugins.get(name) else {
            return Err(refuse("is not a trusted plugin. See `countersign plugin list`."));
        };
        if original.is_some_and(|bytes| files.is_empty() || Digest::of(bytes) == *pin) {
            return Err(refuse(IS_BUNDLED));
        }
        let users = servers_using(&old, name);
        if !users.is_empty() {
            return Err(refuse(&format!(
                "is used by {}. Take it out of {} and run `countersign trust` first.",
                listed(users.iter().map(|server| format!("server {}", quoted(server)))),
                self.dir.path().join(StateDir::CONFIG).display()
            )));
        }
        let read_by_it = old.tables.iter().find(|(_, table)| table.plugin == name);
        if let Some((table, _)) = read_by_it.filter(|_| original.is_none()) {
            let why = format!(
                "reads the table {}. Delete that, and run `countersign trust` first.",
                quoted(table)
            );
            return Err(refuse(&why));
        }
        let (mut snapshot, mut components) = ((*old).clone(), BTreeMap::new());
        snapshot.plugins.remove(name);
        let consequence = match original {
            Some(bytes) => {
                snapshot.plugins.insert(name.to_owned(), Digest::of(bytes));
                components.insert(name.to_owned(), bytes.to_vec());
                "will use the bundled one"
            }
            None if bundled::table(name).is_some() => "will use the bundled table after `trust`",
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
