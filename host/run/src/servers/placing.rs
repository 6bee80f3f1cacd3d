//! Deciding what a server gets.
//!
//! A server may load code from the project, as `npx` does from `node_modules`, and the agent writes that
//! code. So a server gets the project or its credentials, and both only if the person asks for that.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use countersign_confine::Mount;
use countersign_consent::text::{listed, quoted};
use countersign_disk::paths::{self, Kind, is_within};
use countersign_policy::FileRules;

use super::declared::Declared;
use super::named_paths::{self, NamedPath};
use crate::folders::Folders;
use crate::planned_server::{Placement, PlannedServer, ServerSandbox, Unmasked};
use crate::profiles;
use crate::request::Request;

const NEED_A_DAEMON: [&str; 3] = ["docker", "podman", "nerdctl"];
const KERNEL_FOLDERS: [&str; 3] = ["/dev", "/proc", "/sys"];

pub(super) struct Placer<'a> {
    pub(super) request: &'a Request,
    pub(super) folders: &'a Folders,
    /// What every sandbox has.
    pub(super) installed: &'a [Mount],
    pub(super) rules: &'a mut FileRules,
}

/// Why a server is left out.
type Obstacle = String;

impl Placer<'_> {
    pub(super) fn place(&mut self, server: Declared) -> PlannedServer {
        let mut credentials = server.credentials();
        let placement = self.placement(&server, &mut credentials);
        let shown = |texts: &[String]| texts.iter().map(|it| server.with_references(it)).collect();
        PlannedServer {
            name: server.spec.name.clone(),
            command: server.masked_command(),
            variables: server.masked_variables(),
            roots: shown(&server.roots),
            plugins: shown(&server.plugins),
            credentials,
            placement: placement.unwrap_or_else(|why| Placement::LeftOut { why }),
            source: server.source,
            is_from_repository: server.is_from_repository,
            unmasked: Unmasked {
                spec: server.spec,
                environment: server.environment,
                trusted_environment: server.trusted_environment,
            },
        }
    }

    /// Adds the server's credential files to `credentials`.
    fn placement(
        &mut self,
        server: &Declared,
        credentials: &mut Vec<String>,
    ) -> Result<Placement, Obstacle> {
        let name = &server.spec.name;
        if server.is_from_repository
            && !server.references.is_empty()
            && !self.request.servers.contains(name)
        {
            return Err(format!(
                "it asks for your {}, and comes from {}, which you have not installed. If you trust \
                 it, pass `--server {name}`.",
                listed(server.references.keys()),
                server.source
            ));
        }
        if let Some(fault) = &server.fault {
            return Err(fault.clone());
        }
        match server.spec.command.first() {
            Some(program) => self.sandbox(server, program, credentials).map(Placement::Sandbox),
            None if server.spec.remote.is_some() => Ok(Placement::Remote),
            None => Ok(Placement::Provider),
        }
    }

    fn sandbox(
        &mut self,
        server: &Declared,
        program: &str,
        credentials: &mut Vec<String>,
    ) -> Result<ServerSandbox, Obstacle> {
        let (name, home) = (&server.spec.name, &self.folders.home);
        let program = self.find_program(server, program)?;
        let named = named_paths::of(server, home);
        let mut sandbox = ServerSandbox::default();
        for file in named.iter().filter(|path| self.is_credential_file(server, path)) {
            credentials.push(file.spelled.clone());
            sandbox.revealed.push(file.real.clone());
            if !self.is_in_project(file) && !self.is_installed(&file.spelled) {
                let (path, source) = (file.spelled.clone(), file.real.clone());
                sandbox.mounts.push(Mount::ReadOnly { path, source });
            }
        }

        let needs_project = named.iter().chain([&program]).any(|path| self.is_in_project(path))
            || server
                .roots
                .iter()
                .any(|root| self.is_shared(root) || is_within(&self.folders.project, root));
        sandbox.has_project =
            credentials.is_empty() || self.request.servers_with_project.contains(name);
        if needs_project && !sandbox.has_project {
            return Err(format!(
                "it needs both the project and {}, so code that the agent writes could take that. To \
                 allow it, pass `--server-with-project {name}`.",
                listed(&*credentials)
            ));
        }

        let folder = NamedPath::new("--cwd", &server.folder, "/", home);
        sandbox.mounts.extend(self.installation(server, &program, named.iter().chain(&folder))?);
        self.check_policy(&sandbox)?;
        if sandbox.has_project {
            sandbox.mounts.extend(self.links_into_project(named.iter().chain([&program])));
        }
        let is_present = |path: &str| {
            self.is_installed(path)
                || (sandbox.has_project && self.is_shared(path))
                || sandbox.mounts.iter().any(|mount| is_within(path, mount.path()))
        };
        let existing =
            named.iter().filter(|path| path.kind != Kind::Missing && !is_kernels(&path.real));
        let wanted = server.roots.iter().chain(existing.map(|path| &path.spelled));
        let mut not_mounted: Vec<_> = wanted
            .filter(|path| !is_present(path))
            .map(|path| server.with_references(path))
            .collect();
        not_mounted.sort();
        not_mounted.dedup();
        let starts_in = folder.map(|it| if self.is_in_project(&it) { it.real } else { it.spelled });
        let directory = starts_in.filter(|folder| is_present(folder));
        let fallback = sandbox.has_project.then(|| self.folders.project.clone());
        Ok(ServerSandbox { directory: directory.or(fallback), not_mounted, ..sandbox })
    }

    fn find_program(&self, server: &Declared, program: &str) -> Result<NamedPath, Obstacle> {
        let shown = quoted(&server.with_references(program));
        if NEED_A_DAEMON.contains(&program.rsplit('/').next().unwrap_or(program)) {
            return Err(format!(
                "{shown} cannot work in a sandbox. Start the server's own program."
            ));
        }
        let search_path = server.environment.get("PATH").or(self.request.environment.get("PATH"));
        let found = which::which_in(program, search_path, &server.folder).ok();
        let found = found.and_then(|path| {
            NamedPath::new("", path.to_str()?, &server.folder, &self.folders.home)
        });
        // The agent may yet build or install a program that belongs in the project.
        let to_come = || {
            NamedPath::new("", program, &server.folder, &self.folders.home)
                .filter(|path| self.is_in_project(path))
        };
        found.or_else(to_come).ok_or(format!("its program {shown} is not found."))
    }

    /// A repository's entry is given none, since it could name any of the person's files.
    fn is_credential_file(&self, server: &Declared, path: &NamedPath) -> bool {
        let state = &self.request.state_directory;
        let is_off_limits = is_kernels(&path.real) || Path::new(&path.real).starts_with(state);
        let is_open = |place: &str| self.is_shared(place) || self.folders.may_be_agents(place);
        let is_behind_agents_link = path.passes_through(is_open) && !is_open(&path.real);
        if server.is_from_repository
            || is_off_limits
            || is_behind_agents_link
            || path.kind != Kind::File
        {
            return false;
        }
        self.rules.is_secret(&path.real)
            || (path.is_given_as_credential() && !self.is_in_project(path))
    }

    /// The mounts for its program and its scripts. A repository's entry gets a script only from among
    /// installed packages, which hold nothing of the person's own.
    fn installation<'p>(
        &self,
        server: &Declared,
        program: &NamedPath,
        named: impl Iterator<Item = &'p NamedPath>,
    ) -> Result<Vec<Mount>, Obstacle> {
        let outside =
            |path: &&NamedPath| !self.is_in_project(path) && !self.is_installed(&path.spelled);
        let mut code: Vec<_> =
            named.filter(outside).filter_map(|path| path.code(&self.folders.home)).collect();
        code.retain(|path| !server.is_from_repository || path.ends_with("/node_modules"));
        let program = Some(program).filter(outside).map(|path| path.spelled.clone());
        if program.is_none() && code.is_empty() {
            return Ok(Vec::new());
        }
        // The program's interpreter may be found only on the entry's own `PATH`.
        let search_path = server.environment.get("PATH").filter(|_| !server.is_from_repository);
        let environment =
            BTreeMap::from_iter(search_path.map(|it| ("PATH".to_owned(), it.clone())));
        let request = profiles::Request {
            command: program.as_slice(),
            project: &self.folders.project,
            directory: &server.folder,
            home: &self.folders.home,
            ever_writable: &self.folders.ever_writable,
            state: &self.request.state_directory,
            environment: &environment,
        };
        let sources = profiles::installation(&request, &code).map_err(|refusal| refusal.detail)?;
        let is_new = |(path, source): &(String, String)| {
            !self.is_installed(path) && !self.is_shared(path) && !self.is_shared(source)
        };
        Ok(sources
            .into_iter()
            .filter(is_new)
            .map(|(path, source)| Mount::ReadOnly { path, source })
            .collect())
    }

    /// Makes a path work that reaches the project through one of the person's links, such as `~/code`.
    fn links_into_project<'p>(&self, named: impl Iterator<Item = &'p NamedPath>) -> Vec<Mount> {
        let mut linked: Vec<_> = named.filter(|path| self.is_shared(&path.real)).collect();
        linked.retain(|path| !self.is_shared(&path.spelled) && !self.is_installed(&path.spelled));
        linked.sort_by_key(|path| path.spelled.len());
        let mut links = Vec::<Mount>::new();
        for NamedPath { spelled, real, .. } in linked {
            if !links.iter().any(|link| is_within(spelled, link.path())) {
                links.push(Mount::Link { path: spelled.clone(), target: real.clone() });
            }
        }
        links
    }

    /// Nothing covers the files in a server's own mounts, so they must hold none that policy forbids.
    fn check_policy(&mut self, sandbox: &ServerSandbox) -> Result<(), Obstacle> {
        let sources = sandbox.mounts.iter().filter_map(|mount| match mount {
            Mount::ReadOnly { source, .. } => Some(source),
            _ => None,
        });
        match sources.chain(&sandbox.revealed).find(|path| self.holds_forbidden(path)) {
            Some(path) => Err(format!("it needs {path}, and your policy forbids reading there.")),
            None => Ok(()),
        }
    }

    fn holds_forbidden(&mut self, path: &str) -> bool {
        let is_folder = fs::symlink_metadata(path).is_ok_and(|found| found.is_dir());
        if self.rules.rulings(path, is_folder).forbids_reading() {
            return true;
        }
        if !is_folder
            || !(self.rules.names_a_place_in(path) || self.rules.restricts_by_name_in(path))
        {
            return false;
        }
        let mut entries = fs::read_dir(path).into_iter().flatten().flatten();
        entries.any(|entry| {
            self.holds_forbidden(&paths::join(path, &entry.file_name().to_string_lossy()))
        })
    }

    fn is_in_project(&self, path: &NamedPath) -> bool {
        path.passes_through(|folder| self.is_shared(folder))
    }

    /// The added folders count as part of the project.
    fn is_shared(&self, path: &str) -> bool {
        self.folders.all().any(|folder| is_within(path, folder))
    }

    fn is_installed(&self, path: &str) -> bool {
        self.installed.iter().any(|mount| is_within(path, mount.path()))
    }
}

fn is_kernels(path: &str) -> bool {
    KERNEL_FOLDERS.iter().any(|folder| is_within(path, folder))
}
