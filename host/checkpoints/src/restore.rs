//! Undoing a comparison's changes in the project. The present has been saved by then.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::os::fd::BorrowedFd;

use countersign_consent::Result;
use rustix::fs::{self as sys, AtFlags, FileType, OFlags};
use rustix::io::Errno;

use crate::compare::{Change, ChangeKind, Comparison};
use crate::folder::{self, Folders, file_type, mode};
use crate::listing::{Content, Entry, Listing, RelativePath};
use crate::store::Checkpoint;
use crate::store::blobs::BlobReader;

#[derive(Debug)]
pub struct Restored {
    /// The project as it was just before. Restoring this undoes the restore.
    pub undo: Checkpoint,
    /// What had changed, and has now been put back unless it is in `failed`.
    pub changes: Vec<Change>,
    /// Folders that were where a file belongs, and held things that no checkpoint has. Each is given
    /// with its new name.
    pub moved: Vec<(RelativePath, RelativePath)>,
    /// Paths that could not be put back, and why. The others were.
    pub failed: Vec<(RelativePath, String)>,
}

struct Restorer<'a> {
    folders: Folders<'a>,
    blobs: BlobReader<'a>,
    hidden: &'a BTreeSet<RelativePath>,
    /// Folders whose permissions have to be set once everything in them has been written.
    touched: BTreeSet<RelativePath>,
    result: Restored,
}

pub(crate) fn restore(
    project: &str,
    comparison: Comparison,
    saved: &Listing,
    hidden: &BTreeSet<RelativePath>,
    undo: Checkpoint,
) -> Restored {
    let result = Restored { undo, changes: comparison.changes(), moved: vec![], failed: vec![] };
    let Comparison { changes, blobs, .. } = comparison;
    let (folders, touched) = (Folders::new(project), BTreeSet::new());
    let mut restorer = Restorer { folders, blobs, hidden, touched, result };
    if let Err(error) = fs::create_dir_all(project) {
        restorer.fail(&RelativePath::default(), &error);
        return restorer.result;
    }
    // In reverse, what a folder holds goes before the folder does.
    for change in changes.iter().rev() {
        if let Err(error) = restorer.remove(change) {
            restorer.fail(&change.path, &error);
        }
    }
    for change in &changes {
        let put_back = match &change.before {
            _ if change.kind == ChangeKind::Unreadable => {
                Err(io::Error::other("it cannot be read, so it could not be saved first"))
            }
            Some(entry) => restorer.put_back(entry),
            None => Ok(()),
        };
        if let Err(error) = put_back {
            restorer.fail(&change.path, &error);
        }
    }
    restorer.set_folder_permissions(saved);
    restorer.result
}

impl Restorer<'_> {
    fn fail(&mut self, path: &RelativePath, error: &io::Error) {
        self.result.failed.push((path.clone(), error.to_string()));
    }

    /// Removes what was made since. A new folder stays if something that is not saved is in it.
    fn remove(&mut self, change: &Change) -> io::Result<()> {
        let (ChangeKind::Added, Some(entry)) = (change.kind, &change.after) else { return Ok(()) };
        let (parent, name) = entry.path.split();
        let folder = open_to_write(&mut self.folders, &mut self.touched, parent)?;
        let flags = if entry.is_folder() { AtFlags::REMOVEDIR } else { AtFlags::empty() };
        match sys::unlinkat(folder, name, flags) {
            Ok(()) | Err(Errno::NOENT | Errno::NOTEMPTY | Errno::EXIST) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    fn put_back(&mut self, entry: &Entry) -> io::Result<()> {
        if entry.is_folder() {
            self.touched.insert(entry.path.clone());
        }
        if entry.path.0.is_empty() {
            return Ok(());
        }
        let (parent, name) = entry.path.split();
        let folder = open_to_write(&mut self.folders, &mut self.touched, parent)?;
        let in_the_way = folder::stat(folder, name).ok().map(|stat| file_type(&stat));
        let is_folder_there = in_the_way == Some(FileType::Directory);
        if entry.is_folder() {
            if is_folder_there {
                return Ok(());
            }
            if in_the_way.is_some() {
                sys::unlinkat(folder, name, AtFlags::empty())?;
            }
            return Ok(sys::mkdirat(folder, name, mode(0o700))?);
        }
        if is_folder_there && sys::unlinkat(folder, name, AtFlags::REMOVEDIR).is_err() {
            if self.hidden.iter().any(|path| path.ancestors().any(|it| it == entry.path.0)) {
                return Err(io::Error::other("a folder with hidden files is in its place"));
            }
            let aside = format!("moved-{}-{}", self.result.undo.id, self.result.moved.len() + 1);
            sys::renameat(folder, name, folder, &aside)?;
            let aside = RelativePath(parent.to_vec()).join(aside.as_bytes());
            self.result.moved.push((entry.path.clone(), aside));
        }
        // Renaming a new file into place never writes through a link, hard or symbolic.
        let partial = format!(".{}.partial", self.result.undo.id);
        let written = create(folder, &partial, entry, &mut self.blobs)
            .and_then(|()| Ok(sys::renameat(folder, &partial, folder, name)?));
        if written.is_err() {
            let _ = sys::unlinkat(folder, &partial, AtFlags::empty());
        }
        written
    }

    fn set_folder_permissions(&mut self, saved: &Listing) {
        for path in std::mem::take(&mut self.touched).iter().rev() {
            let Some(entry) = saved.find(&path.0).filter(|entry| entry.is_folder()) else {
                continue;
            };
            let set = self.folders.open(&path.0).and_then(|folder| {
                if folder::permissions(&sys::fstat(folder)?) == entry.permissions {
                    return Ok(());
                }
                sys::fchmod(folder, mode(entry.permissions))
            });
            if let Err(error) = set {
                self.fail(path, &error.into());
            }
        }
    }
}

/// Opens a folder, and lets its owner write to it.
fn open_to_write<'a>(
    folders: &'a mut Folders,
    touched: &mut BTreeSet<RelativePath>,
    path: &[u8],
) -> Result<BorrowedFd<'a>, Errno> {
    let folder = folders.open(path)?;
    let permissions = folder::permissions(&sys::fstat(folder)?);
    if permissions & 0o200 == 0 && sys::fchmod(folder, mode(permissions | 0o200)).is_ok() {
        touched.insert(RelativePath(path.to_vec()));
    }
    Ok(folder)
}

/// Makes a file or a link under a name that is not in use.
fn create(folder: BorrowedFd, name: &str, entry: &Entry, blobs: &mut BlobReader) -> io::Result<()> {
    match &entry.content {
        Content::Folder => Err(io::ErrorKind::IsADirectory.into()),
        Content::Link(target) => Ok(sys::symlinkat(target.as_slice(), folder, name)?),
        Content::File(saved) => {
            let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
            let mut file = File::from(sys::openat(folder, name, flags, mode(0o600))?);
            blobs.read(saved, |bytes| io::copy(bytes, &mut file)).map_err(io::Error::other)??;
            Ok(sys::fchmod(&file, mode(entry.permissions))?)
        }
    }
}
