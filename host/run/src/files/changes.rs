//! Bringing a survey up to date with what inotify reports.

use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use countersign_consent::Result;
use countersign_disk::io_refusal;
use rustix::fs::inotify::{ReadFlags, Reader};
use rustix::io::Errno;

use super::survey::{Change, Survey};

/// A covered path, or a folder above one, that has been removed or renamed. Inside the sandbox the
/// kernel refuses that, so the person did it.
pub(super) struct Removal {
    pub(super) path: PathBuf,
    /// The number that ties the two halves of a rename together.
    cookie: Option<u32>,
}

impl Survey {
    /// Looks at what has changed, and adds to `removals`. Returns whether it has seen everything. It
    /// stops early at the deadline, though not before it has looked at one change.
    pub(super) fn catch_up(
        &mut self,
        removals: &mut Vec<Removal>,
        deadline: Instant,
    ) -> Result<bool> {
        loop {
            if self.backlog.is_empty() {
                self.read_changes()?;
            }
            let Some(change) = self.backlog.pop_front() else { return Ok(true) };
            self.look_at(change, removals)?;
            if Instant::now() >= deadline {
                return Ok(false);
            }
        }
    }

    fn look_at(&mut self, change: Change, removals: &mut Vec<Removal>) -> Result<()> {
        let Change { watch, flags, cookie, name } = change;
        if flags.contains(ReadFlags::QUEUE_OVERFLOW) {
            return self.scan();
        }
        if flags.contains(ReadFlags::IGNORED) {
            self.watched.remove(&watch);
        }
        let Some(folder) = self.watched.get(&watch).filter(|_| !name.is_empty()).cloned() else {
            return Ok(());
        };
        let path = folder.path.join(&name);
        if flags.intersects(ReadFlags::DELETE | ReadFlags::MOVED_FROM) {
            if self.accepted_beneath(&path).next().is_some() {
                let cookie = flags.contains(ReadFlags::MOVED_FROM).then_some(cookie);
                removals.push(Removal { path, cookie });
            } else {
                self.forget_missing(&path);
            }
            return Ok(());
        }
        if let Some(from) = removals.iter().find(|removal| removal.cookie == Some(cookie)) {
            self.accept_moved(&from.path, &path);
        }
        // New permissions matter only on a folder that could not be looked into before.
        if flags.contains(ReadFlags::ATTRIB) && !self.unlisted.remove(&path) {
            return Ok(());
        }
        self.visit_entry(&folder, &name)
    }

    fn read_changes(&mut self) -> Result<()> {
        let Some(inotify) = &self.inotify else { return Ok(()) };
        let mut buffer = [MaybeUninit::uninit(); 8192];
        let mut reader = Reader::new(inotify, &mut buffer);
        while self.backlog.is_empty() || !reader.is_buffer_empty() {
            let event = match reader.next() {
                Ok(event) => event,
                Err(Errno::AGAIN) => break,
                Err(Errno::INTR) => continue,
                Err(error) => return Err(io_refusal("watching the project", &error.into())),
            };
            let name = OsStr::from_bytes(event.file_name().unwrap_or_default().to_bytes()).into();
            let (watch, flags, cookie) = (event.wd(), event.events(), event.cookie());
            self.backlog.push_back(Change { watch, flags, cookie, name });
        }
        Ok(())
    }

    /// Takes what is at or beneath a path for the agent's work after all.
    pub(super) fn distrust(&mut self, top: &Path) -> Result<()> {
        self.accepted.retain(|path| !path.starts_with(top));
        self.revisit(top)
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
