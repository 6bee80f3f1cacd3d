//! The `wrap` entries that apply in a folder, filled in so that a run's host can start them itself.

use std::collections::BTreeMap;
use std::path::PathBuf;

use countersign_disk::paths;
use countersign_gate::server::Spec;

use crate::entry::Entry;
use crate::project::{Wrapped, wrapped_for};
use crate::references::References;
use crate::wrapping::fill_in;
use crate::{Client, Machine};

/// Its command, URL and variables may hold credentials.
pub struct WrapEntry {
    /// The settings file that it is in.
    pub file: PathBuf,
    /// Whether it is in the person's own settings, or `install` wrote it on this machine.
    pub is_approved: bool,
    /// Its roots and plugins are as the entry spells them, which may be relative to `folder`.
    pub spec: Spec,
    /// For a remote server, only the variables that its flags name.
    pub env: BTreeMap<String, String>,
    /// The folder that its client would start it in.
    pub folder: String,
    /// The person's variables that it refers to, with their values.
    pub variables: BTreeMap<String, String>,
    /// A reference in it that only its client could fill in.
    pub unknown_reference: Option<String>,
}

/// The entries of these clients for a folder, one for each name. An entry for a project is
/// preferred to one for everywhere, as the clients prefer it.
pub fn wrap_entries(
    machine: &Machine,
    folder: &str,
    clients: &[Client],
    environment: &BTreeMap<String, String>,
) -> Vec<WrapEntry> {
    let mut found = wrapped_for(machine, folder);
    found.retain(|(_, wrapped)| clients.contains(&wrapped.entry.client));
    found.sort_by_key(|(_, wrapped)| wrapped.entry.project.is_none());
    let mut entries = Vec::<WrapEntry>::new();
    for (machine, wrapped) in found {
        if entries.iter().all(|known| known.spec.name != wrapped.wrapping.spec.name) {
            entries.push(WrapEntry::new(&machine, wrapped, environment));
        }
    }
    entries
}

impl WrapEntry {
    fn new(machine: &Machine, wrapped: Wrapped, environment: &BTreeMap<String, String>) -> Self {
        let Wrapped { entry, wrapping, file, is_approved } = wrapped;
        let project = entry.project.as_ref().unwrap_or(&machine.folder);
        let mut references = entry.references(machine, environment);
        let mut spec = wrapping.spec;
        for word in [&mut spec.command, &mut spec.roots, &mut spec.plugins].into_iter().flatten() {
            *word = references.expand(word);
        }
        let env = match &mut spec.remote {
            Some(remote) => fill_in(remote, &entry, &mut references),
            None => program_environment(&entry, &mut references),
        };
        let starts_in = entry.starts_in.as_ref().map(|folder| references.expand(folder));
        let folder = starts_in
            .and_then(|folder| paths::absolute(&folder, Some(project), Some(&machine.home)))
            .unwrap_or_else(|| machine.folder.clone());
        let (variables, unknown_reference) = (references.used, references.unknown);
        Self { file, is_approved, spec, env, folder, variables, unknown_reference }
    }
}

fn program_environment(entry: &Entry, references: &mut References) -> BTreeMap<String, String> {
    let mut env = BTreeMap::new();
    for name in &entry.forwarded_variables {
        env.extend(references.variable(name).map(|value| (name.clone(), value)));
    }
    for (name, value) in &entry.environment {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        env.insert(name.clone(), references.expand(&text));
    }
    // These are for `wrap` itself.
    env.retain(|name, _| !name.starts_with("COUNTERSIGN_"));
    env
}
