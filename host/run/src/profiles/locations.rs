//! Where a profile's paths are, outside the sandbox and inside it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Component, Path, PathBuf};

use countersign_disk::paths::{self, is_within};

use super::format::PathTemplate;
use super::pattern::fits;

const MAX_LINKS: usize = 40;

/// Folders in which many programs, or the person, keep unrelated things.
const SHARED_IN_HOME: [&str; 8] = [
    ".cache",
    ".config",
    ".local",
    ".local/share",
    ".local/state",
    "Desktop",
    "Documents",
    "Downloads",
];
const SHARED_ELSEWHERE: [&str; 10] =
    ["/home", "/media", "/mnt", "/root", "/run", "/srv", "/tmp", "/var", "/var/lib", "/var/tmp"];
const SHARED_VARIABLES: [&str; 6] = [
    "TMPDIR",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_RUNTIME_DIR",
    "XDG_STATE_HOME",
];

/// `project`, `directory` and `home` are real paths.
pub(crate) struct Request<'a> {
    pub command: &'a [String],
    pub project: &'a str,
    pub directory: &'a str,
    pub home: &'a str,
    /// The folders that any run has been able to write.
    pub ever_writable: &'a [String],
    pub state: &'a Path,
    /// The person's, with their original `PATH`.
    pub environment: &'a BTreeMap<String, String>,
}

/// The two differ where a variable moves a file outside, and the sandbox does not get that variable.
pub(super) struct Location {
    pub(super) inside: String,
    pub(super) outside: String,
}

impl Location {
    pub(super) fn same(path: &str) -> Self {
        Self { inside: path.to_owned(), outside: path.to_owned() }
    }

    pub(super) fn join(&self, name: &str) -> Self {
        Self { inside: paths::join(&self.inside, name), outside: paths::join(&self.outside, name) }
    }
}

pub(super) struct Locations<'a> {
    pub(super) request: &'a Request<'a>,
    /// The real path of the state directory.
    pub(super) state: String,
    /// The variables that the sandbox gets.
    pub(super) passed: BTreeSet<String>,
    shared: BTreeSet<String>,
}

impl<'a> Locations<'a> {
    pub(super) fn new(request: &'a Request<'a>) -> Self {
        let real = |path: &Path| {
            path.canonicalize().unwrap_or_else(|_| path.to_owned()).to_string_lossy().into_owned()
        };
        let mut shared = BTreeSet::from(SHARED_ELSEWHERE.map(str::to_owned));
        shared.extend(SHARED_IN_HOME.map(|name| real(&Path::new(request.home).join(name))));
        let moved = SHARED_VARIABLES.iter().filter_map(|name| request.environment.get(*name));
        shared.extend(moved.map(|folder| real(folder.as_ref())));
        Self { request, state: real(request.state), passed: BTreeSet::new(), shared }
    }

    /// None if it needs a variable that is unset. A `*` in its last name gives each file that fits.
    pub(super) fn expand(&self, template: &PathTemplate) -> Vec<Location> {
        let value = template.variable.as_ref().and_then(|name| self.request.environment.get(name));
        let value = value.filter(|value| value.starts_with('/'));
        let is_passed = template.variable.as_ref().is_some_and(|name| self.passed.contains(name));
        let default = template.default.as_ref();
        let inside = value.filter(|_| is_passed).or(default).or(value);
        let whole = |start: Option<&String>| self.absolute(&format!("{}{}", start?, template.rest));
        let (Some(inside), Some(outside)) = (whole(inside), whole(value.or(default))) else {
            return Vec::new();
        };

        match (inside.rsplit_once('/'), outside.rsplit_once('/')) {
            (Some((inside, _)), Some((outside, pattern))) if pattern.contains('*') => {
                let folder = Location { inside: inside.to_owned(), outside: outside.to_owned() };
                let names = names_in(outside).into_iter().filter(|name| fits(pattern, name));
                names.map(|name| folder.join(&name)).collect()
            }
            _ => vec![Location { inside, outside }],
        }
    }

    /// A path that one of the person's settings holds.
    pub(super) fn named(&self, path: &str) -> Option<Location> {
        self.absolute(path).map(|path| Location::same(&path))
    }

    fn absolute(&self, path: &str) -> Option<String> {
        paths::absolute(path, None, Some(self.request.home)).map(|path| paths::normalize(&path))
    }

    pub(super) fn with_placeholders_filled(&self, text: &str) -> String {
        let Request { project, home, .. } = self.request;
        let parts: Vec<_> =
            text.split("${PROJECT}").map(|part| part.replace("${HOME}", home)).collect();
        parts.join(project)
    }

    /// Whether, in the sandbox, this path lies in the private home.
    pub(super) fn is_in_private_home(&self, path: &str) -> bool {
        path.starts_with('/') && self.in_home(&paths::normalize(path)).is_some()
    }

    /// The path from the home folder, if the sandbox has its private home there.
    pub(super) fn in_home(&self, path: &str) -> Option<String> {
        let name = paths::relative(path, self.request.home)?;
        (!name.is_empty() && !self.is_writable_by_agent(path)).then(|| name.to_owned())
    }

    /// The state directory counts, because it holds the private homes.
    pub(super) fn is_writable_by_agent(&self, path: &str) -> bool {
        is_within(path, self.request.project) || is_within(path, &self.state)
    }

    /// Whether this agent or an earlier one could have made what is at this path.
    pub(super) fn may_be_agents(&self, path: &str) -> bool {
        let mut folders = self.request.ever_writable.iter();
        self.is_writable_by_agent(path) || folders.any(|folder| is_within(path, folder))
    }

    /// Whether a real folder is too wide to belong to one program.
    pub(super) fn is_shared(&self, folder: &str) -> bool {
        self.shared.contains(folder) || is_within(self.request.home, folder)
    }

    /// The real path of something that exists. None if the way there takes a link that an agent could
    /// have made, since that could lead to any of the person's files.
    pub(super) fn resolve(&self, path: &str) -> Option<String> {
        self.follow(Path::new(path), &mut 0)?.into_os_string().into_string().ok()
    }

    fn follow(&self, path: &Path, links: &mut usize) -> Option<PathBuf> {
        let mut real = PathBuf::from("/");
        for component in path.components() {
            match component {
                Component::ParentDir => drop(real.pop()),
                Component::Normal(name) => {
                    let next = real.join(name);
                    if next.symlink_metadata().ok()?.is_symlink() {
                        *links += 1;
                        if *links > MAX_LINKS || self.may_be_agents(next.to_str()?) {
                            return None;
                        }
                        real = self.follow(&real.join(fs::read_link(&next).ok()?), links)?;
                    } else {
                        real = next;
                    }
                }
                Component::RootDir | Component::CurDir | Component::Prefix(_) => {}
            }
        }
        Some(real)
    }
}

/// In order. Names that are not UTF-8 are left out.
pub(super) fn names_in(folder: &str) -> BTreeSet<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
}
