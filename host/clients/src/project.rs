//! The servers that are already wrapped, and which of them a grant for a folder could name.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use countersign_disk::paths::is_within;
use countersign_gate::server::Spec;
use serde_json::Value;

use crate::conversion::Conversion;
use crate::entry::{Entry, entries};
use crate::file::File;
use crate::machine::same;
use crate::wrapping::Wrapping;
use crate::{Client, Machine};

/// An entry that starts `countersign wrap`.
pub(crate) struct Wrapped {
    pub(crate) entry: Entry,
    pub(crate) wrapping: Wrapping,
    pub(crate) file: PathBuf,
    pub(crate) is_approved: bool,
}

/// The projects and roots of the guarded servers in every client's files.
pub fn guarded_folders(machine: &Machine) -> Vec<String> {
    let mut folders = Vec::new();
    for server in wrapped(machine) {
        let roots = server.wrapping.spec.roots.iter();
        folders.extend(roots.filter_map(|root| server.entry.located(machine, root)));
        folders.extend(server.entry.project);
    }
    folders
}

/// Those in every client's files that can be read.
pub(crate) fn wrapped(machine: &Machine) -> Vec<Wrapped> {
    let mut found = Vec::new();
    for site in Client::ALL.iter().flat_map(|client| client.used_sites(machine)) {
        let Ok(file) = File::open(machine, &site.path, site.client.syntax()) else { continue };
        for entry in entries(machine, &site, &file.document) {
            let Some(wrapping) = Wrapping::of(machine, &entry) else { continue };
            let is_approved = site.project.is_none() || file.was_installed(&entry.path);
            found.push(Wrapped { entry, wrapping, file: site.path.clone(), is_approved });
        }
    }
    found
}

/// The project files above the current folder that have servers which could be guarded
/// and are not. Clients read such files too, and `install` edits only the current folder's.
pub(crate) fn unguarded_above(machine: &Machine, client: Client) -> Vec<UnguardedFile> {
    let mut files = Vec::new();
    // Its `.mcp.json` is reported as Claude Code's.
    if client == Client::Copilot && !client.is_present(machine) {
        return files;
    }
    for folder in Path::new(&machine.folder).ancestors().skip(1).filter_map(Path::to_str) {
        let machine = machine.in_folder(folder);
        for site in client.used_sites(&machine).into_iter().filter(|site| site.project.is_some()) {
            let Ok(file) = File::open(&machine, &site.path, client.syntax()) else { continue };
            let is_unguarded = |entry: &Entry| {
                entry.our_program(&machine).is_none() && Conversion::of(&machine, entry).is_ok()
            };
            if entries(&machine, &site, &file.document).iter().any(is_unguarded) {
                files.push(UnguardedFile {
                    detail: format!("{} has servers that are not guarded", site.path.display()),
                    remedy: format!("Run `countersign install` in {folder}."),
                });
            }
        }
    }
    files
}

pub(crate) struct UnguardedFile {
    pub(crate) detail: String,
    pub(crate) remedy: String,
}

/// A wrapped server, as its client would start it.
pub struct GuardedServer {
    pub client: Client,
    /// The settings file that it is in.
    pub file: PathBuf,
    /// What its host will be told.
    pub spec: Spec,
    /// The variables that its entry sets, as far as they can be known outside the client.
    pub env: BTreeMap<String, String>,
    /// The folder that it starts in, unless the client chooses that.
    pub folder: Option<String>,
    /// Whether the person has accepted its command line: it is in their own settings, or `install`
    /// wrote it. A project's file can come from anyone, so nothing else may be started unasked.
    pub is_approved: bool,
    /// Whether its entry is for one project, and not for wherever the client is started.
    pub is_for_one_project: bool,
}

impl GuardedServer {
    fn new(machine: &Machine, wrapped: Wrapped) -> Option<Self> {
        let Wrapped { entry, wrapping, file, is_approved } = wrapped;
        let has_server = |spec: &Spec| spec.remote.is_some() == spec.command.is_empty();
        let expanded = |(name, value): (&String, &Value)| {
            Some((name.clone(), entry.expanded(machine, value.as_str()?)?))
        };
        Some(Self {
            client: entry.client,
            file,
            spec: wrapping.as_started(machine, &entry).filter(has_server)?,
            env: entry.environment.iter().filter_map(expanded).collect(),
            folder: entry.folder(machine),
            is_approved,
            is_for_one_project: entry.project.is_some(),
        })
    }

    /// Whether one of its roots is in this folder, or holds it.
    pub fn has_root_at(&self, folder: &str) -> bool {
        self.spec.roots.iter().any(|root| is_within(root, folder) || is_within(folder, root))
    }
}

/// The servers that a client would start in this folder, or in a project that holds it. Of several
/// with one name, the nearest project's is taken.
pub fn guarded_servers(machine: &Machine, folder: &str) -> Vec<GuardedServer> {
    let mut servers = Vec::<GuardedServer>::new();
    for (machine, wrapped) in wrapped_for(machine, folder) {
        let Some(server) = GuardedServer::new(&machine, wrapped) else { continue };
        if servers.iter().all(|known| known.spec.name != server.spec.name) {
            servers.push(server);
        }
    }
    servers
}

/// The entries that apply in this folder, the nearest project's first. Each comes with the machine as
/// it is seen from that project.
pub(crate) fn wrapped_for(machine: &Machine, folder: &str) -> Vec<(Machine, Wrapped)> {
    let mut found = Vec::new();
    for project in Path::new(folder).ancestors().filter_map(Path::to_str) {
        let machine = machine.in_folder(project);
        for wrapped in wrapped(&machine) {
            let entry_project = wrapped.entry.project.as_ref();
            if entry_project.map_or(project == folder, |own| same(own, project)) {
                found.push((machine.clone(), wrapped));
            }
        }
    }
    found
}

/// The servers that a grant for the current folder would cover: those with a root there. None in a
/// folder that holds the home folder, which is nobody's project.
pub fn servers_to_grant(machine: &Machine) -> Option<Vec<GuardedServer>> {
    let here = &machine.folder;
    if Path::new(&machine.home).canonicalize().is_ok_and(|home| home.starts_with(here)) {
        return None;
    }
    let mut servers = guarded_servers(machine, here);
    servers.retain(|server| server.has_root_at(here));
    Some(servers)
}
