//! The servers that are already wrapped, and which of them a grant for this folder could name.

use std::path::Path;

use countersign_disk::paths::is_within;
use countersign_gate::server::Spec;

use crate::entry::{Entry, entries};
use crate::file::File;
use crate::machine::same;
use crate::wrapping::Wrapping;
use crate::{Client, Machine};

/// In every client's files that can be read.
pub(crate) fn wrapped(machine: &Machine) -> Vec<(Entry, Wrapping)> {
    let mut found = Vec::new();
    for site in Client::ALL.iter().flat_map(|client| client.used_sites(machine)) {
        let Ok(file) = File::open(machine, &site.path, site.client.syntax()) else { continue };
        for entry in entries(machine, &site, &file.document) {
            found.extend(Wrapping::of(machine, &entry).map(|how| (entry, how)));
        }
    }
    found
}

/// Those with a root in the current folder or above it, as their hosts will know them. There are none in
/// a folder that holds the home folder, which is nobody's project.
pub fn servers_at_work_here(machine: &Machine, clients: &[Client]) -> Vec<Spec> {
    let (here, mut specs) = (&machine.folder, Vec::<Spec>::new());
    if Path::new(&machine.home).canonicalize().is_ok_and(|home| home.starts_with(here)) {
        return specs;
    }
    for (entry, how) in wrapped(machine) {
        let starts_here = entry.folder(machine).is_none_or(|folder| same(folder, here));
        let Some(spec) = how.as_started(machine, &entry) else { continue };
        if clients.contains(&entry.client)
            && starts_here
            && spec.roots.iter().any(|root| is_within(root, here) || is_within(here, root))
            && specs.iter().all(|known| known.name != spec.name)
        {
            specs.push(spec);
        }
    }
    specs
}
