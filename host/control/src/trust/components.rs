//! Reading the plugins that `trust` would pin, and checking that they load with their settings.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use countersign_components::{Configured, Plugin, Runtime, bundled, read_component};
use countersign_consent::snapshot::Snapshot;
use countersign_consent::text::{check_name, count, listed, quoted};
use countersign_consent::{Digest, Reason, Result, ensure};
use countersign_disk::text_file;
use countersign_gate::Binding;
use countersign_ledger::StateDir;

use super::{routes, tables};

/// The bundled plugins, and the person's own, which take the place of any with the same name.
pub(super) fn read_components(home: &Path) -> Result<BTreeMap<String, Vec<u8>>> {
    let mut components: BTreeMap<_, _> =
        bundled::PLUGINS.iter().map(|(name, bytes)| (name.to_string(), bytes.to_vec())).collect();
    for (name, path) in own_files(home)? {
        check_name("a plugin", &name).map_err(|why| Reason::PluginInvalid.because(why))?;
        components.insert(name, read_component(&path)?);
    }
    Ok(components)
}

/// The files in the person's own folder of plugins, each with the name that it would be trusted by.
pub(super) fn own_files(home: &Path) -> Result<Vec<(String, PathBuf)>> {
    let folder = home.join(StateDir::PLUGINS);
    let files =
        if folder.exists() { text_file::with_extension(&folder, "wasm")? } else { BTreeMap::new() };
    let name = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    Ok(files.into_values().map(|path| (name(&path), path)).collect())
}

/// Loads each new plugin and table and each server's whole set, and says what is new.
pub(super) fn check_plugins(
    home: &Path,
    old: &Snapshot,
    new: &Snapshot,
    components: &BTreeMap<String, Vec<u8>>,
) -> Result<Vec<String>> {
    let runtime = Runtime::new(home.is_dir().then(|| home.join(StateDir::CACHE)))?;
    let load = |name: &str| {
        let component = new.component_of(name);
        let bytes = components.get(component).ok_or_else(|| {
            let tables = new.tables.keys().filter(|_| component == name);
            let known = listed(components.keys().chain(tables).collect::<BTreeSet<_>>());
            Reason::ConfigInvalid
                .because(format!("there is no plugin {}; there are {known}", quoted(component)))
        })?;
        match new.tables.get(name) {
            Some(table) => runtime.load_table(name, table, bytes).map(Arc::new),
            None => runtime.load(name, bytes).map(Arc::new),
        }
    };
    let mut notes = check_tables(old, new, &load)?;
    for (name, digest) in &new.plugins {
        let is_bundled = bundled::plugin(name).is_some_and(|bytes| Digest::of(bytes) == *digest);
        if !is_bundled && old.plugins.get(name) != Some(digest) {
            let roles = listed(&load(name)?.roles);
            let instead =
                instead(bundled::plugin(name).is_some() || bundled::table(name).is_some());
            notes.push(format!(
                "Plugin {} is a {roles}: Countersign will rely on it to say what each call does.{instead}",
                quoted(name)
            ));
        }
    }
    for (name, server) in &new.servers {
        let bound = Binding::new(name, server, &load).and_then(|binding| {
            notes.extend(routes::if_changed(&binding, old, new));
            let can_run = binding.is_provider() || !server.is_provider();
            ensure!(
                can_run,
                Reason::PluginInvalid,
                "its `provider` is a plugin that provides no tools"
            );
            Ok(())
        });
        bound.map_err(|refusal| {
            refusal.reason.because(format!("server {}: {}", quoted(name), refusal.detail))
        })?;
    }
    Ok(notes)
}

/// Has each of the person's tables checked by its plugin, if either of the two is new.
fn check_tables(
    old: &Snapshot,
    new: &Snapshot,
    load: &dyn Fn(&str) -> Result<Arc<Plugin>>,
) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    for (name, table) in &new.tables {
        let is_as_before = new.pin(name).is_some() && new.pin(name) == old.pin(name);
        if is_as_before || tables::is_bundled(name, table) {
            continue;
        }
        let tools = load(name).and_then(|plugin| {
            let Configured { plugin, settings } = Configured::new(plugin, None);
            plugin.instantiate()?.tools(&settings)
        });
        let tools = tools.map_err(|refusal| {
            let file = format!("{}/{name}.toml", StateDir::TABLES);
            Reason::ConfigInvalid.because(format!("{file}: {}", refusal.detail))
        })?;
        if old.tables.get(name) != Some(table) {
            let (tools, instead) =
                (count(tools.len(), "tool"), instead(bundled::table(name).is_some()));
            notes.push(format!(
                "Table {} describes {tools}: Countersign will rely on it to say what each call does.{instead}",
                quoted(name)
            ));
        }
    }
    Ok(notes)
}

fn instead(has_bundled_name: bool) -> &'static str {
    if has_bundled_name { " It replaces the bundled one." } else { "" }
}
