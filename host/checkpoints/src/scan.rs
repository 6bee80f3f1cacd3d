//! Listing the files that a checkpoint covers, as they are now. No file's contents are read.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use countersign_consent::{Reason, Result};
use rayon::prelude::*;
use rustix::fs::{Access, AtFlags, CWD, Dir, FileType, Stat, accessat, readlinkat};
use rustix::io::Errno;

use crate::folder::{self, cannot_read, file_type, is_denied, is_gone, permissions, read_file};
use crate::ignore::{MAX_RULES_BYTES, Outer, Repository, Rules, Tracked};
use crate::listing::{Content, Entry, FileInfo, FolderRules, Listing, RelativePath, SavedRules};

/// A deeper folder counts as unreadable. Each level holds a file descriptor and some stack.
const MAX_DEPTH: usize = 128;
const MAX_THREADS: usize = 4;
const STACK_BYTES: usize = 32 << 20;

/// Whose ignore rules choose the files.
#[derive(Clone, Copy)]
pub(crate) enum Basis<'a> {
    /// The project's own, as they are now.
    Present { global_excludes: &'a [u8] },
    /// A checkpoint's. Editing `.gitignore` then neither hides a change nor exposes an ignored file.
    Checkpoint(&'a Listing),
    /// The same, giving the owner back any permission to read that has been taken away since.
    Restoring(&'a Listing),
}

#[derive(Default)]
pub(crate) struct Scan {
    pub(crate) listing: Listing,
    pub(crate) ignored: Vec<Entry>,
    /// Each `.git`, hidden path, socket, named pipe and device that was found.
    pub(crate) skipped: Vec<RelativePath>,
}

pub(crate) fn scan(project: &str, hidden: &BTreeSet<RelativePath>, basis: Basis) -> Result<Scan> {
    let (mut hidden, mut rules) = (hidden.clone(), SavedRules::default());
    let mut scope = Scope::default();
    let checkpoint = match basis {
        Basis::Present { global_excludes } => {
            let outer = Outer::find(project, global_excludes).unwrap_or_else(|| Outer {
                rules: vec![(project.len(), global_excludes.to_vec())],
                ..Outer::default()
            });
            (rules.global, rules.outer) = (global_excludes.to_vec(), outer.rules);
            scope.tracked = Arc::new(outer.tracked);
            None
        }
        Basis::Checkpoint(listing) | Basis::Restoring(listing) => {
            (rules.global, rules.outer) =
                (listing.rules.global.clone(), listing.rules.outer.clone());
            // An agent can get a file hidden, for example by linking a secret's name to it. That must
            // not keep a saved file from being compared and restored.
            hidden.retain(|path| listing.find(&path.0).is_none());
            hidden.extend(listing.hidden.iter().chain(&listing.unreadable).cloned());
            Some(listing)
        }
    };
    for (folder_length, text) in &rules.outer {
        scope.rules = scope.rules.with(*folder_length, text);
    }
    let scanner = Scanner {
        project,
        hidden: &hidden,
        global_excludes: &rules.global,
        checkpoint,
        regains_access: matches!(basis, Basis::Restoring(_)),
        user: rustix::process::geteuid().as_raw(),
        started: SystemTime::now(),
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
    let pool = pool.map_err(|error| Reason::IoFailed.because(error.to_string()))?;
    let mut scan = pool.install(|| {
        let mut scan = scanner.folder(CWD, project.as_bytes(), RelativePath::default(), scope)?;
        scan.listing.entries.par_sort_by(|a, b| a.path.cmp(&b.path));
        Result::<Scan>::Ok(scan)
    })?;
    rules.folders = std::mem::take(&mut scan.listing.rules.folders);
    (scan.listing.rules, scan.listing.hidden) = (rules, hidden);
    Ok(scan)
}

impl Scan {
    /// Takes out what would have been skipped, had these paths been known to be hidden.
    pub(crate) fn hide(&mut self, hidden: &BTreeSet<RelativePath>) {
        let is_shown = |path: &RelativePath| !path.ancestors().any(|it| hidden.contains(it));
        self.listing.entries.retain(|entry| is_shown(&entry.path));
        self.listing.unreadable.retain(is_shown);
        self.ignored.retain(|entry| is_shown(&entry.path));
    }

    fn merge(mut self, mut other: Self) -> Self {
        self.listing.entries.append(&mut other.listing.entries);
        self.listing.rules.folders.extend(other.listing.rules.folders);
        self.listing.unreadable.extend(other.listing.unreadable);
        self.ignored.append(&mut other.ignored);
        self.skipped.append(&mut other.skipped);
        self
    }

    /// Notes a path that could not be looked at. One that has just gone is no failure.
    fn failed(&mut self, path: RelativePath, error: Errno) -> Result<()> {
        if is_denied(error) {
            self.listing.unreadable.insert(path);
        } else if !is_gone(error) {
            return Err(cannot_read(&path, error));
        }
        Ok(())
    }
}

/// What a folder inherits from those above it.
#[derive(Clone, Default)]
struct Scope {
    rules: Rules,
    tracked: Arc<Tracked>,
    /// The folder is ignored, and is entered only for the tracked files in it.
    is_ignored: bool,
    depth: usize,
}

struct Scanner<'a> {
    project: &'a str,
    hidden: &'a BTreeSet<RelativePath>,
    global_excludes: &'a [u8],
    checkpoint: Option<&'a Listing>,
    regains_access: bool,
    user: u32,
    started: SystemTime,
}

impl Scanner<'_> {
    fn folder(
        &self,
        parent: BorrowedFd,
        name: &[u8],
        path: RelativePath,
        mut scope: Scope,
    ) -> Result<Scan> {
        let mut scan = Scan::default();
        let opened = folder::stat(parent, name).and_then(|stat| {
            if scope.depth > MAX_DEPTH {
                return Err(Errno::ACCESS);
            }
            if self.regains_access {
                folder::allow_owner(parent, name, 0o500);
            }
            let folder = folder::open_folder(parent, name)?;
            Ok((stat, names_in(folder.as_fd())?, folder))
        });
        let (stat, names, folder) = match opened {
            Ok(opened) => opened,
            Err(error) => return scan.failed(path, error).map(|()| scan),
        };
        let folder = folder.as_fd();
        let own_rules = self.enter(folder, &path, &names, &mut scope);
        if own_rules != FolderRules::default() {
            scan.listing.rules.folders.insert(path.clone(), own_rules);
        }

        let mut subfolders = Vec::new();
        for name in &names {
            let child = path.join(name);
            if name == b".git" || self.hidden.contains(&child) {
                scan.skipped.push(child);
                continue;
            }
            let (entry, stat) = match self.entry(folder, name, &child) {
                Ok(Some(found)) => found,
                Ok(None) => {
                    scan.skipped.push(child);
                    continue;
                }
                Err(error) => {
                    scan.failed(child, error)?;
                    continue;
                }
            };
            let (absolute, is_folder) = (self.absolute(&child), entry.is_folder());
            let is_ignored = || scope.is_ignored || scope.rules.ignores(&absolute, is_folder);
            let is_wanted =
                scope.tracked.contains(&absolute, is_folder) || self.is_in_checkpoint(&child);
            if !is_wanted && is_ignored() {
                scan.ignored.push(entry);
            } else if is_folder {
                let is_ignored = is_wanted && is_ignored();
                let scope = Scope { is_ignored, depth: scope.depth + 1, ..scope.clone() };
                subfolders.push((name, child, scope));
            } else if self.can_read(folder, name, &stat) {
                scan.listing.entries.push(entry);
            } else {
                scan.listing.unreadable.insert(child);
            }
        }
        let permissions = permissions(&stat);
        scan.listing.entries.push(Entry { path, permissions, content: Content::Folder });
        let beneath = subfolders
            .into_par_iter()
            .map(|(name, child, scope)| self.folder(folder, name, child, scope))
            .try_reduce(Scan::default, |a, b| Ok(a.merge(b)))?;
        Ok(scan.merge(beneath))
    }

    /// Adds a folder's own rules to the scope, and returns them.
    fn enter(
        &self,
        folder: BorrowedFd,
        path: &RelativePath,
        names: &[Vec<u8>],
        scope: &mut Scope,
    ) -> FolderRules {
        let absolute = self.absolute(path);
        let has = |wanted: &[u8]| names.iter().any(|name| name == wanted);
        let gitignore = || {
            let text =
                has(b".gitignore").then(|| read_file(folder, b".gitignore", MAX_RULES_BYTES));
            text.flatten().unwrap_or_default()
        };
        let mut own = FolderRules::default();
        match self.checkpoint {
            None => {
                own.gitignore = gitignore();
                let top = Path::new(OsStr::from_bytes(&absolute));
                if let Some(repository) = has(b".git").then(|| Repository::at(top)).flatten() {
                    own.repository = Some(repository.exclude());
                    scope.tracked = Arc::new(Tracked::new(absolute.len(), &repository));
                }
            }
            Some(checkpoint) if checkpoint.find(&path.0).is_some_and(Entry::is_folder) => {
                own = checkpoint.rules.folders.get(path).cloned().unwrap_or_default();
            }
            // A new folder's `.gitignore` counts only if it ignores itself, as a cache's or a virtual
            // environment's does. Any other would be removed by a restore, and its rules with it.
            Some(_) => {
                let (text, itself) = (gitignore(), self.absolute(&path.join(b".gitignore")));
                if Rules::default().with(absolute.len(), &text).ignores(&itself, false) {
                    own.gitignore = text;
                }
            }
        }
        // As in git, the rules of an outer repository stop at a nested one.
        if let Some(exclude) = &own.repository {
            let global = Rules::default().with(absolute.len(), self.global_excludes);
            (scope.rules, scope.is_ignored) = (global.with(absolute.len(), exclude), false);
        }
        scope.rules = std::mem::take(&mut scope.rules).with(absolute.len(), &own.gitignore);
        own
    }

    /// None for a socket, a named pipe or a device, which a checkpoint does not hold.
    fn entry(
        &self,
        folder: BorrowedFd,
        name: &[u8],
        path: &RelativePath,
    ) -> Result<Option<(Entry, Stat)>, Errno> {
        let stat = folder::stat(folder, name)?;
        let content = match file_type(&stat) {
            FileType::Directory => Content::Folder,
            FileType::RegularFile => Content::File(FileInfo::of(&stat, self.started)),
            FileType::Symlink => Content::Link(readlinkat(folder, name, Vec::new())?.into_bytes()),
            _ => return Ok(None),
        };
        Ok(Some((Entry { path: path.clone(), permissions: permissions(&stat), content }, stat)))
    }

    fn can_read(&self, folder: BorrowedFd, name: &[u8], stat: &Stat) -> bool {
        let is_own_and_readable = stat.st_uid == self.user && permissions(stat) & 0o400 != 0;
        if is_own_and_readable || file_type(stat) == FileType::Symlink {
            return true;
        }
        if self.regains_access {
            folder::allow_owner(folder, name, 0o400);
        }
        accessat(folder, name, Access::READ_OK, AtFlags::empty()).is_ok()
    }

    fn is_in_checkpoint(&self, path: &RelativePath) -> bool {
        self.checkpoint.is_some_and(|it| it.find(&path.0).is_some() || it.absent.contains(path))
    }

    fn absolute(&self, path: &RelativePath) -> Vec<u8> {
        let project = self.project.as_bytes();
        if path.0.is_empty() { project.to_vec() } else { [project, &path.0].join(&b'/') }
    }
}

/// Sorted, which leaves little for the sort of the whole listing to do.
fn names_in(folder: BorrowedFd) -> Result<Vec<Vec<u8>>, Errno> {
    let mut names = Vec::new();
    for entry in Dir::read_from(folder)? {
        let name = entry?.file_name().to_bytes().to_vec();
        if name != b"." && name != b".." {
            names.push(name);
        }
    }
    names.sort_unstable();
    Ok(names)
}
