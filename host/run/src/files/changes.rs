//! Bringing a survey up to date with what inotify reports.

use std::ffi::{OsStr, OsString};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use countersign_consent::Result;
use countersign_disk::io_refusal;
use rustix::fs::inotify::{ReadFlags, Reader};
use rustix::io::Errno;

use super::survey::Survey;

/// The most events that are read before what they show is acted on.
const BATCH: usize = 256;

/// A covered path, or a folder above one, that has been removed or renamed. Inside the sandbox the
/// kernel refuses that, so the person did it.
pub(super) struct Removal {
    pub(super) path: PathBuf,
    /// The number that ties the two halves of a rename together.
    cookie: Option<u32>,
}

struct Change {
    watch: i32,
    flags: ReadFlags,
    cookie: u32,
    name: OsString,
}

impl Survey {
    /// Looks at what has changed, and adds to `removals`. Returns whether anything had.
    pub(super) fn catch_up(&mut self, removals: &mut Vec<Removal>) -> Result<bool> {
        let changes = self.read_changes()?;
        for Change { watch, flags, cookie, name } in &changes {
            if flags.contains(ReadFlags::QUEUE_OVERFLOW) {
                self.scan()?;
            } else if flags.contains(ReadFlags::IGNORED) {
                self.watched.remove(watch);
            }
            let Some(folder) = self.watched.get(watch).filter(|_| !name.is_empty()) else {
                continue;
            };
            let (folder, path) = (folder.clone(), folder.path.join(name));
            if flags.intersects(ReadFlags::DELETE | ReadFlags::MOVED_FROM) {
                if self.accepted_beneath(&path).next().is_some() {
                    let cookie = flags.contains(ReadFlags::MOVED_FROM).then_some(*cookie);
                    removals.push(Removal { path, cookie });
                } else {
                    self.forget_missing(&path);
                }
                continue;
            }
            if let Some(from) = removals.iter().find(|removal| removal.cookie == Some(*cookie)) {
                self.accept_moved(&from.path, &path);
            }
            // New permissions matter only on a folder that could not be looked into before.
            if !flags.contains(ReadFlags::ATTRIB)
                || (flags.contains(ReadFlags::ISDIR) && self.unlisted.remove(&path))
            {
                self.visit_entry(&folder, name)?;
            }
        }
        Ok(!changes.is_empty())
    }

    fn read_changes(&self) -> Result<Vec<Change>> {
        let Some(inotify) = &self.inotify else { return Ok(Vec::new()) };
        let mut buffer = [MaybeUninit::uninit(); 8192];
        let (mut reader, mut changes) = (Reader::new(inotify, &mut buffer), Vec::new());
        while changes.len() < BATCH || !reader.is_buffer_empty() {
            let event = match reader.next() {
                Ok(event) => event,
                Err(Errno::AGAIN) => break,
                Err(Errno::INTR) => continue,
                Err(error) => return Err(io_refusal("watching the project", &error.into())),
            };
            let name = OsStr::from_bytes(event.file_name().unwrap_or_default().to_bytes()).into();
            changes.push(Change {
                watch: event.wd(),
                flags: event.events(),
                cookie: event.cookie(),
                name,
            });
        }
        Ok(changes)
    }

    fn accepted_beneath(&self, top: &Path) -> impl Iterator<Item = &PathBuf> {
        self.accepted.range(top.to_owned()..).take_while(move |path| path.starts_with(top))
    }

    /// What the person moves is still theirs. A mount moves with the file that it covers.
    fn accept_moved(&mut self, from: &Path, to: &Path) {
        let moved: Vec<_> = self.accepted_beneath(from).cloned().collect();
        for old in moved {
            let new: PathBuf =
                to.join(old.strip_prefix(from).unwrap_or(&old)).components().collect();
            if let Some(&restriction) = self.covered.get(&old) {
                self.covered.insert(new.clone(), restriction);
            }
            self.accepted.insert(new);
        }
    }

    /// Whether all that was accepted at or beneath a path is there again.
    pub(super) fn is_restored(&self, top: &Path) -> bool {
        self.accepted_beneath(top).all(|path| path.symlink_metadata().is_ok())
    }

    /// Forgets what is gone at or beneath a path. If it is made again, it counts as new.
    pub(super) fn forget_missing(&mut self, top: &Path) {
        let beneath = self.covered.range(top.to_owned()..).map(|(path, _)| path);
        let beneath =
            beneath.take_while(|path| path.starts_with(top)).chain(self.accepted_beneath(top));
        let missing: Vec<_> =
            beneath.filter(|path| path.symlink_metadata().is_err()).cloned().collect();
        for path in missing {
            self.covered.remove(&path);
            self.accepted.remove(&path);
        }
    }
}
