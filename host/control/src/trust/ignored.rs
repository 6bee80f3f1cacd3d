//! Finding files that look like policies, plugins, tables or settings, and that `trust` does not load.

use std::path::Path;

use countersign_consent::snapshot::Snapshot;
use countersign_disk::text_file::{self, IgnoredFile};
use countersign_ledger::StateDir;
use countersign_policy::MANIFEST;

use super::tables;

/// Those in the state directory, and those beside each trusted manifest.
pub(super) fn find(home: &Path, snapshot: &Snapshot) -> Vec<IgnoredFile> {
    let mut ignored = text_file::ignored_policies(&home.join(StateDir::POLICIES));
    for name in
        text_file::files_under(home, &[StateDir::TRUSTED, StateDir::CACHE, StateDir::PROJECTS])
    {
        if let Some(remedy) = remedy_in_state_directory(&name).or(remedy_for_table(&name, snapshot))
        {
            ignored.push(IgnoredFile { path: home.join(name), remedy });
        }
    }
    for project in snapshot.manifests.keys() {
        let manifest = Path::new(project).join(MANIFEST);
        let Some(folder) = manifest.parent() else { continue };
        for name in text_file::files_under(folder, &[]) {
            if text_file::has_extension_anywhere(&name, "cedar") && folder.join(&name) != manifest {
                let remedy = "A project has one policy file, so move its rules to manifest.cedar.";
                ignored.push(IgnoredFile { path: folder.join(name), remedy });
            }
        }
    }
    ignored
}

/// How to have a file loaded, if it seems to be meant for that and is not.
fn remedy_in_state_directory(name: &str) -> Option<&'static str> {
    let (folder, file) = name.rsplit_once('/').unwrap_or(("", name));
    let is_in_policies = Path::new(name).starts_with(StateDir::POLICIES);
    let is_plugin = folder == StateDir::PLUGINS && text_file::is_listed(file, "wasm");
    let lowercase = file.to_lowercase();
    let is_config = ["config.toml", "config.toml.txt", "config.yaml", "config.json"]
        .contains(&lowercase.as_str());

    if text_file::has_extension_anywhere(name, "cedar") && !is_in_policies {
        Some("Move it into the `policies` folder, with a name that ends in `.cedar`.")
    } else if text_file::has_extension_anywhere(name, "wasm") && !is_plugin {
        Some("Move it into the `plugins` folder itself, with a name that ends in `.wasm`.")
    } else if is_config && name != StateDir::CONFIG {
        Some("Settings are read only from config.toml at the top of the state directory.")
    } else {
        None
    }
}

fn remedy_for_table(name: &str, snapshot: &Snapshot) -> Option<&'static str> {
    let file = name.strip_prefix(StateDir::TABLES)?.strip_prefix('/')?;
    if !file.contains('/') && text_file::is_listed(file, "toml") {
        let is_taken = snapshot.plugins.contains_key(tables::name_of(file)?);
        return is_taken.then_some("A plugin has this name, so give the table another.");
    }
    text_file::has_extension_anywhere(file, "toml")
        .then_some("Move it into the `tables` folder itself, with a name that ends in `.toml`.")
}
