//! Looking through the folders that a run mounts, and keeping the list of what has to be covered.
//!
//! All paths here are real ones, outside the sandbox. No link is followed on the way down.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::ffi::{OsStr, OsString};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use countersign_confine::{is_gone, open_exactly};
use countersign_consent::{Reason, Refusal, Result};
use countersign_disk::io_refusal;
use countersign_policy::FileRules;
use rustix::fs::inotify::{self, ReadFlags, WatchFlags};
use rustix::fs::{Dir, FileType, OFlags};
use rustix::io::Errno;

use super::judge::{Judge, RuledRoot};
use super::restriction::Restriction;
use super::root::{Root, RootKind};
use super::{links, sockets};

/// How many levels of an installed folder are searched for secrets. All of `/etc` is.
const INSTALLED_DEPTH: usize = 3;

pub(crate) struct Survey {
    pub(super) judge: Judge,
    pub(super) roots: Vec<Arc<RuledRoot>>,
    /// Places that have a mount of their own, so that what is there outside is not seen.
    pub(super) mount_points: HashSet<PathBuf>,
    pub(super) covered: BTreeMap<PathBuf, Restriction>,
    /// The restricted paths that are known not to be the agent's work: those from before the run, and
    /// those that the person has signed for.
    pub(super) accepted: BTreeSet<PathBuf>,
    pub(super) phase: Phase,
    /// What inotify has reported, and nobody has looked at yet.
    pub(super) backlog: VecDeque<Change>,
    pub(super) inotify: Option<Arc<OwnedFd>>,
    pub(super) watched: HashMap<i32, Folder>,
    /// Folders whose permissions kept the survey out.
    pub(super) unlisted: HashSet<PathBuf>,
    pub(super) found: Findings,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    /// Nothing of the agent's can be in the way, so whatever is found is accepted.
    Accepting,
    Running,
    /// The run's processes are gone, so there is nothing to watch for.
    Ended,
}

/// One event from inotify.
pub(super) struct Change {
    pub(super) watch: i32,
    pub(super) flags: ReadFlags,
    pub(super) cookie: u32,
    pub(super) name: OsString,
}

/// What has turned up since somebody last took these.
#[derive(Default)]
pub(super) struct Findings {
    pub(super) to_cover: BTreeSet<PathBuf>,
    pub(super) to_set_aside: BTreeSet<PathBuf>,
    /// The working trees of nested repositories.
    pub(super) repositories: Vec<String>,
}

/// A folder, with what it passes on to its entries.
#[derive(Clone)]
pub(super) struct Folder {
    pub(super) path: PathBuf,
    top: Arc<RuledRoot>,
    depth: usize,
    is_secret: bool,
    is_protected: bool,
    /// The folder at or above this one that has appeared during the run, which may not make it.
    disallowed: Option<PathBuf>,
}

impl Survey {
    pub(crate) fn new(
        rules: FileRules,
        roots: &[Root],
        mount_points: HashSet<PathBuf>,
        state_directory: &Path,
    ) -> Self {
        let (led_to, tracked, unenforced) = Default::default();
        let state_directory = state_directory.to_owned();
        let mut survey = Self {
            judge: Judge { rules, state_directory, led_to, tracked, unenforced },
            roots: Vec::new(),
            mount_points,
            covered: BTreeMap::new(),
            accepted: BTreeSet::new(),
            phase: Phase::Accepting,
            backlog: VecDeque::new(),
            inotify: None,
            watched: HashMap::new(),
            unlisted: HashSet::new(),
            found: Findings::default(),
        };
        survey.set_roots(roots.to_vec());
        survey
    }

    pub(super) fn set_roots(&mut self, roots: Vec<Root>) {
        let rules = &mut self.judge.rules;
        let ruled = |root: Root| RuledRoot {
            rulings: rules.rulings(&root.source.to_string_lossy(), true),
            root,
        };
        self.roots = roots.into_iter().map(ruled).map(Arc::new).collect();
    }

    /// From now on, each folder that is looked through is also watched.
    pub(crate) fn watch(&mut self) -> Result<()> {
        let flags = inotify::CreateFlags::CLOEXEC | inotify::CreateFlags::NONBLOCK;
        self.inotify = Some(Arc::new(inotify::init(flags).map_err(cannot_watch)?));
        Ok(())
    }

    /// Looks through every root.
    pub(crate) fn scan(&mut self) -> Result<()> {
        self.roots.clone().into_iter().try_for_each(|top| self.visit_root(top))?;
        if self.is_accepting() {
            let nested = std::mem::take(&mut self.found.repositories);
            for place in self.judge.rules.hidden_protected_places(&nested)? {
                self.restrict_target(Path::new(&place), Restriction::Protected);
            }
        }
        Ok(())
    }

    /// Looks through the roots that the agent can change.
    pub(super) fn scan_writable(&mut self) -> Result<()> {
        let mut roots = self.roots.clone();
        roots.retain(|top| top.root.kind == RootKind::Writable);
        let results: Vec<_> = roots.into_iter().map(|top| self.visit_root(top)).collect();
        results.into_iter().collect()
    }

    /// Looks at one path again, and at all that is beneath it.
    pub(super) fn revisit(&mut self, path: &Path) -> Result<()> {
        let folder = self.watched.values().find(|folder| Some(&*folder.path) == path.parent());
        let Some((folder, name)) = folder.cloned().zip(path.file_name()) else {
            return self.scan_writable();
        };
        self.visit_entry(&folder, name)
    }

    fn is_accepting(&self) -> bool {
        self.phase == Phase::Accepting
    }

    pub(super) fn accepting<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.phase = Phase::Accepting;
        let result = work(self);
        self.phase = Phase::Running;
        result
    }

    fn visit_root(&mut self, top: Arc<RuledRoot>) -> Result<()> {
        let (path, disallowed) = (top.root.source.clone(), None);
        let (is_secret, is_protected) = (false, false);
        self.visit(Folder { path, top, depth: 0, is_secret, is_protected, disallowed })
    }

    /// Looks through a folder and all that is beneath it. One failure does not stop the rest.
    fn visit(&mut self, top: Folder) -> Result<()> {
        let (mut folders, mut result) = (vec![top], Ok(()));
        while let Some(folder) = folders.pop() {
            let entries = self.open(&folder).unwrap_or_else(|refusal| {
                result = Err(refusal);
                None
            });
            let Some(entries) = entries else { continue };
            if entries.iter().any(|(name, _)| name == "HEAD") {
                self.check_for_git_store(&folder);
            }
            for (name, kind) in entries {
                folders.extend(self.check(&folder, &name, kind));
            }
        }
        result
    }

    /// Looks at one entry that has appeared or changed, and at all that is beneath it.
    pub(super) fn visit_entry(&mut self, folder: &Folder, name: &OsStr) -> Result<()> {
        if ["HEAD", "objects", "refs", "commondir"].iter().any(|part| name == *part) {
            self.check_for_git_store(folder);
        }
        self.check(folder, name, FileType::Unknown).map_or(Ok(()), |inner| self.visit(inner))
    }

    /// Watches a folder and then lists it, so that no entry can be missed.
    fn open(&mut self, folder: &Folder) -> Result<Option<Vec<(OsString, FileType)>>> {
        let open = || open_exactly(&folder.path, OFlags::RDONLY | OFlags::DIRECTORY);
        let opened = match open() {
            Err(Errno::ACCESS) if self.make_listable(folder) => open(),
            other => other,
        };
        let opened = match opened {
            Ok(opened) => opened,
            Err(Errno::ACCESS | Errno::NAMETOOLONG) => {
                if self.is_accepting() && folder.top.root.kind != RootKind::Installed {
                    self.cover(&folder.path, Restriction::Private);
                }
                self.unlisted.insert(folder.path.clone());
                return Ok(None);
            }
            Err(error) if is_gone(&error.into()) => return Ok(None),
            Err(error) => return Err(io_refusal(folder.path.display(), &error.into())),
        };
        if let Some(inotify) = self.inotify.as_ref().filter(|_| self.must_watch(folder)) {
            let events =
                WatchFlags::CREATE | WatchFlags::MOVE | WatchFlags::DELETE | WatchFlags::ATTRIB;
            let same_folder = format!("/proc/self/fd/{}", opened.as_raw_fd());
            let watch = inotify::add_watch(inotify, same_folder, events).map_err(cannot_watch)?;
            self.watched.insert(watch, folder.clone());
        }
        match list(opened) {
            Err(error) if is_gone(&error) => Ok(None),
            listed => listed.map(Some).map_err(|error| io_refusal(folder.path.display(), &error)),
        }
    }

    /// Programs can open the files in a folder that may be entered but not listed. So the agent may not
    /// make such a folder to keep its files from the survey. One that cannot be entered either is left
    /// alone until the run has ended.
    fn make_listable(&self, folder: &Folder) -> bool {
        let Ok(opened) = open_exactly(&folder.path, OFlags::PATH | OFlags::DIRECTORY) else {
            return false;
        };
        let same_folder = format!("/proc/self/fd/{}", opened.as_raw_fd());
        let mode = fs::metadata(&same_folder).map_or(0, |facts| facts.permissions().mode());
        !self.is_accepting()
            && folder.top.root.kind == RootKind::Writable
            && (mode & 0o111 != 0 || self.phase == Phase::Ended)
            && fs::set_permissions(&same_folder, fs::Permissions::from_mode(mode | 0o500)).is_ok()
    }

    fn must_watch(&self, folder: &Folder) -> bool {
        if self.phase == Phase::Ended {
            return false;
        }
        folder.top.root.kind != RootKind::Installed
            || folder.path == Path::new("/etc")
            || self.judge.rules.names_a_place_in(&folder.path.to_string_lossy())
    }

    /// Judges one entry. Returns it if it is a folder that has to be looked through.
    fn check(&mut self, folder: &Folder, name: &OsStr, kind: FileType) -> Option<Folder> {
        let path = folder.path.join(name);
        if self.mount_points.contains(&path) {
            return None;
        }
        let kind = match kind {
            FileType::Unknown => FileType::from_raw_mode(rustix::fs::lstat(&path).ok()?.st_mode),
            known => known,
        };
        let is_installed = folder.top.root.kind == RootKind::Installed;
        if is_installed && kind.is_symlink() {
            return None;
        }
        let verdict = self.judge.judge(&folder.top, &path, kind, folder.is_secret);
        let hidden = verdict.hidden.or_else(|| self.check_socket(&path, kind));
        let is_protected = folder.is_protected || verdict.read_only == Some(Restriction::Protected);
        let is_new = !verdict.may_be_made && !self.is_accepted(&path);
        let disallowed = folder.disallowed.clone().or_else(|| is_new.then(|| path.clone()));
        // Folders alone do nothing, and neither do the notes that some protected folders hold.
        let does_harm = |top: &PathBuf| !kind.is_dir() && !self.judge.is_exempt_in(top, &path);
        self.found.to_set_aside.extend(disallowed.clone().filter(does_harm));

        let read_only = verdict.read_only.filter(|_| disallowed.is_none());
        if kind.is_symlink() {
            let restriction =
                hidden.or(is_protected.then_some(Restriction::Protected)).or(read_only);
            // What a new link leads to was open until now, so there is nothing to keep back.
            if let Some(restriction) = restriction.filter(|_| self.is_accepted(&path)) {
                self.restrict_target(&path, restriction);
            }
        } else if let Some(restriction) = hidden.or(read_only) {
            self.cover(&path, restriction);
        }
        if self.is_accepting() && name == ".git" && folder.top.root.kind == RootKind::Writable {
            self.found.repositories.push(folder.path.to_string_lossy().into_owned());
        }

        let is_secret = hidden == Some(Restriction::Secret);
        // The agent may hold a folder open from before it was hidden, and go on writing in it.
        let is_out_of_reach = hidden.is_some() && self.accepted.contains(&path);
        let may_hold_tracked_files = is_secret && !is_installed && name != "objects";
        if !kind.is_dir() || (is_out_of_reach && !may_hold_tracked_files) {
            return None;
        }
        let (top, depth) = (folder.top.clone(), folder.depth + 1);
        let is_secret = is_secret || folder.is_secret || self.judge.tracked.contains(&path);
        let inner = Folder { path, top, depth, is_secret, is_protected, disallowed };
        (!is_installed || self.must_enter_installed(&inner)).then_some(inner)
    }

    fn must_enter_installed(&self, folder: &Folder) -> bool {
        let (rules, text) = (&self.judge.rules, folder.path.to_string_lossy());
        folder.depth < INSTALLED_DEPTH
            || folder.path.starts_with("/etc")
            || self.judge.state_directory.starts_with(&folder.path)
            || rules.restricts_by_name_in(&text)
            || rules.names_a_place_in(&text)
    }

    /// A read-only mount does not keep a program from connecting to a socket or writing to a pipe.
    fn check_socket(&self, path: &Path, kind: FileType) -> Option<Restriction> {
        let is_anothers = match kind {
            FileType::Socket if self.is_accepting() => sockets::is_in_use(path),
            FileType::Socket => sockets::is_bound_outside(path),
            FileType::Fifo => self.is_accepting(),
            _ => false,
        };
        is_anothers.then_some(Restriction::Socket)
    }

    /// Git takes any folder with the right entries for a store, and obeys the `config` in it. Without
    /// its `HEAD` it is an ordinary folder again.
    fn check_for_git_store(&mut self, folder: &Folder) {
        let has = |name: &str| folder.path.join(name).symlink_metadata().is_ok();
        let is_store = has("HEAD") && (has("commondir") || (has("objects") && has("refs")));
        if !is_store
            || folder.is_protected
            || folder.top.root.kind != RootKind::Writable
            || self.judge.rules.lifts_protection(&folder.path.to_string_lossy())
        {
            return;
        }
        if self.is_accepted(&folder.path) {
            self.cover(&folder.path, Restriction::Protected);
        } else {
            self.found.to_set_aside.insert(folder.path.join("HEAD"));
        }
    }

    /// Restricts the file that a path leads to, and keeps the links on the way from being changed.
    fn restrict_target(&mut self, path: &Path, restriction: Restriction) {
        let links::Followed { links, target } = links::follow(path);
        // A link back up to the project would otherwise restrict all of it.
        let leads_up = links.iter().any(|link| link.starts_with(&target));
        let places = links.into_iter().map(|link| (link, Restriction::Link));
        for (place, restriction) in places.chain((!leads_up).then_some((target, restriction))) {
            let Some(top) = self.root_of(&place) else { continue };
            let applies = match top.root.kind {
                RootKind::Writable => true,
                RootKind::Readable | RootKind::Installed => restriction.hides(),
            };
            if !applies || self.mount_points.iter().any(|point| self.is_behind(&place, point)) {
                continue;
            }
            self.judge.led_to.insert(place.clone(), restriction);
            if place.symlink_metadata().is_ok() {
                self.cover(&place, restriction);
            }
        }
    }

    /// Whether a place is beneath a mount point that lies inside its root.
    fn is_behind(&self, place: &Path, mount_point: &Path) -> bool {
        place.starts_with(mount_point)
            && self.root_of(place).is_some_and(|top| !top.root.source.starts_with(mount_point))
    }

    fn cover(&mut self, path: &Path, restriction: Restriction) {
        if self.is_accepting() {
            self.accepted.insert(path.to_owned());
        }
        let known = self.covered.entry(path.to_owned()).or_insert(restriction);
        *known = restriction.max(*known);
        self.found.to_cover.insert(path.to_owned());
    }

    fn is_accepted(&self, path: &Path) -> bool {
        self.is_accepting() || path.ancestors().any(|above| self.accepted.contains(above))
    }

    /// The innermost root that holds a path.
    pub(super) fn root_of(&self, path: &Path) -> Option<&Arc<RuledRoot>> {
        let holding = self.roots.iter().filter(|top| path.starts_with(&top.root.source));
        holding.max_by_key(|top| top.root.source.as_os_str().len())
    }
}

fn list(folder: OwnedFd) -> io::Result<Vec<(OsString, FileType)>> {
    let mut entries = Vec::new();
    for entry in Dir::new(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_bytes();
        if name != b"." && name != b".." {
            entries.push((OsStr::from_bytes(name).to_owned(), entry.file_type()));
        }
    }
    Ok(entries)
}

fn cannot_watch(error: Errno) -> Refusal {
    Reason::SandboxFailed.because(format!(
        "the project's folders cannot all be watched ({error}). Raise the limits \
         fs.inotify.max_user_watches and fs.inotify.max_user_instances with `sysctl`."
    ))
}
