//! A set of read-only paths that holds no credential.
//!
//! A folder with a credential in it is replaced by its other entries. Covering the credential would
//! not last, because a mount over a file goes when the person saves that file.

use std::collections::BTreeMap;
use std::fs::{self, FileType};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use countersign_confine::system_mounts;
use countersign_consent::text::quoted;
use countersign_disk::paths::{self, PathContext, is_within};

use super::locations::{Location, Locations, names_in};

/// How many levels beneath a folder are searched for credentials.
const SEARCH_DEPTH: usize = 4;
/// Folders of downloaded code and data, which are too large to search at each start.
const UNSEARCHED: [&str; 12] = [
    "Cellar",
    "gems",
    "include",
    "legal",
    "lib",
    "lib64",
    "man",
    "node_modules",
    "pkg",
    "share",
    "src",
    "test",
];
/// Beside the built-in list of secret files, these may hold a registry's password or a remote's.
const MAY_HOLD_CREDENTIALS: [&str; 7] = [
    ".claude.json",
    ".condarc",
    ".git",
    ".gitconfig",
    "npmrc",
    "pip.conf",
    "settings-security.xml",
];
const KERNEL_FOLDERS: [&str; 3] = ["/dev", "/proc", "/sys"];

pub(super) struct Mounts<'a> {
    pub(super) locations: &'a Locations<'a>,
    /// Each path inside the sandbox, with its real path outside.
    sources: BTreeMap<String, String>,
    system: Vec<String>,
    context: PathContext,
}

impl<'a> Mounts<'a> {
    pub(super) fn new(locations: &'a Locations<'a>) -> Self {
        let system = system_mounts().iter().map(|mount| mount.path().to_owned()).collect();
        Self { locations, sources: BTreeMap::new(), system, context: PathContext::here(Vec::new()) }
    }

    /// Whether every sandbox has this path anyway.
    pub(super) fn is_system(&self, path: &str) -> bool {
        self.system.iter().any(|folder| is_within(path, folder))
    }

    /// Why no profile may name this path, if that is so.
    pub(super) fn objection(&self, path: &str) -> Option<String> {
        let real = self.locations.resolve(path)?;
        let why = if self.locations.is_shared(&real) {
            "holds far more than one program's files. Name the folders in it that are needed."
        } else if is_within(&real, &self.locations.state) {
            "is part of Countersign's state, which no run may see."
        } else if KERNEL_FOLDERS.iter().any(|folder| is_within(&real, folder)) {
            "belongs to the kernel, and cannot be given to a run."
        } else if self.is_credential(path) || self.is_credential(&real) {
            "may hold a credential. Use [[copy]] or [[sign-in]] for it, or `countersign elevate`."
        } else {
            return None;
        };
        Some(format!("{} {why}", quoted(path)))
    }

    /// Adds what is at a location, and returns whether the sandbox will have it.
    pub(super) fn add(&mut self, location: &Location) -> bool {
        self.add_to_depth(location, SEARCH_DEPTH)
    }

    /// Also adds the targets of the links directly in it, such as skills kept among dotfiles.
    pub(super) fn add_with_links(&mut self, location: &Location) -> bool {
        if !self.add(location) {
            return false;
        }
        if self.is_system(&location.outside) {
            return true;
        }
        for entry in names_in(&location.outside).iter().map(|name| location.join(name)) {
            let Ok(target) = fs::read_link(&entry.outside) else { continue };
            let Some(real) = self.locations.resolve(&entry.outside) else { continue };
            // A relative link starts from where its folder is in the sandbox.
            let inside = Path::new(&location.inside).join(target);
            self.add(&Location {
                inside: paths::normalize(&inside.to_string_lossy()),
                outside: real,
            });
        }
        true
    }

    fn add_to_depth(&mut self, location: &Location, depth: usize) -> bool {
        let Some(real) = self.locations.resolve(&location.outside) else { return false };
        let is_writable = |path| self.locations.is_writable_by_agent(path);
        if is_writable(&real)
            || is_writable(&location.inside)
            || self.objection(&location.outside).is_some()
        {
            return false;
        }
        let Ok(kind) = fs::metadata(&real).map(|found| found.file_type()) else { return false };
        let path = if self.is_system(&location.inside) { &real } else { &location.inside };
        if self.is_system(path) || self.already_has(path, &real) {
            return true;
        }
        if kind.is_dir()
            && (self.holds_project_or_state(&real) || self.holds_credential(&real, depth))
        {
            self.add_entries(&Location { inside: path.clone(), outside: real }, depth);
        } else if kind.is_dir() || kind.is_file() {
            self.sources.insert(path.clone(), real);
        }
        kind.is_dir() || kind.is_file()
    }

    /// A link among them is added only if it leads to a program.
    fn add_entries(&mut self, folder: &Location, depth: usize) {
        for entry in names_in(&folder.outside).iter().map(|name| folder.join(name)) {
            if !Path::new(&entry.outside).is_symlink() || is_program(&entry.outside) {
                self.add_to_depth(&entry, depth.saturating_sub(1));
            }
        }
    }

    fn already_has(&self, path: &str, real: &str) -> bool {
        self.sources.get(path).is_some_and(|source| source == real)
    }

    pub(super) fn holds_project_or_state(&self, folder: &str) -> bool {
        is_within(self.locations.request.project, folder)
            || is_within(&self.locations.state, folder)
    }

    /// A socket counts too: a read-only mount does not stop connections to it.
    fn holds_credential(&self, folder: &str, depth: usize) -> bool {
        let name = folder.rsplit('/').next().unwrap_or_default();
        if depth == 0 || (depth < SEARCH_DEPTH && UNSEARCHED.contains(&name)) {
            return false;
        }
        let is_or_holds_one = |path: &str, kind: FileType| {
            // A repository further down is a plugin that was cloned, and not the person's own.
            if path.ends_with("/.git") {
                depth == SEARCH_DEPTH
            } else if kind.is_dir() {
                self.is_credential(path) || self.holds_credential(path, depth - 1)
            } else {
                !kind.is_symlink() && (!kind.is_file() || self.is_credential(path))
            }
        };
        fs::read_dir(folder).into_iter().flatten().flatten().any(|entry| {
            let path = entry.path();
            entry.file_type().is_ok_and(|kind| is_or_holds_one(&path.to_string_lossy(), kind))
        })
    }

    fn is_credential(&self, path: &str) -> bool {
        let name = path.rsplit('/').next().unwrap_or_default();
        MAY_HOLD_CREDENTIALS.contains(&name)
            || countersign_policy::is_secret_file(path, &self.context)
    }

    /// The paths and their sources, without those that lie in another.
    pub(super) fn finish(self) -> BTreeMap<String, String> {
        let is_nested =
            |path: &str| paths::ancestors(path).skip(1).any(|up| self.sources.contains_key(up));
        let outermost = self.sources.iter().filter(|(path, _)| !is_nested(path));
        outermost.map(|(path, source)| (path.clone(), source.clone())).collect()
    }
}

pub(super) fn is_program(path: &str) -> bool {
    fs::metadata(path).is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}
