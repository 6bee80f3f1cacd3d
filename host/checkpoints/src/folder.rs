//! Opening a project's folders and files one name at a time, so that no link is followed.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use countersign_consent::text::quoted;
use countersign_consent::{Reason, Refusal};
use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, Stat, chmodat, fstat, openat, statat};
use rustix::io::Errno;

use crate::listing::RelativePath;

/// Without NONBLOCK, opening a named pipe would wait for ever.
const READ: OFlags =
    OFlags::RDONLY.union(OFlags::NOFOLLOW).union(OFlags::NONBLOCK).union(OFlags::CLOEXEC);

pub(crate) fn open_folder(parent: impl AsFd, name: &[u8]) -> Result<OwnedFd, Errno> {
    openat(parent, name, READ | OFlags::DIRECTORY, Mode::empty())
}

/// Fails with NOENT for anything but a regular file.
pub(crate) fn open_file(parent: impl AsFd, name: &[u8]) -> Result<(File, Stat), Errno> {
    let file = openat(parent, name, READ, Mode::empty())?;
    let stat = fstat(&file)?;
    if file_type(&stat) != FileType::RegularFile {
        return Err(Errno::NOENT);
    }
    Ok((file.into(), stat))
}

/// None if the file cannot be read, or has more than `limit` bytes.
pub(crate) fn read_file(parent: impl AsFd, name: &[u8], limit: u64) -> Option<Vec<u8>> {
    let (file, stat) = open_file(parent, name).ok()?;
    if stat.st_size as u64 > limit {
        return None;
    }
    let mut bytes = Vec::with_capacity(stat.st_size as usize);
    file.take(limit).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

pub(crate) fn stat(parent: impl AsFd, name: &[u8]) -> Result<Stat, Errno> {
    statat(parent, name, AtFlags::SYMLINK_NOFOLLOW)
}

pub(crate) fn file_type(stat: &Stat) -> FileType {
    FileType::from_raw_mode(stat.st_mode as _)
}

/// The bits that a checkpoint keeps. A file's set-user-id and set-group-id bits are not among them.
pub(crate) fn permissions(stat: &Stat) -> u32 {
    let kept = match file_type(stat) {
        FileType::Directory => 0o7777,
        FileType::RegularFile => 0o777,
        _ => 0,
    };
    #[allow(clippy::unnecessary_cast, reason = "the field's type differs between systems")]
    let mode = stat.st_mode as u32;
    mode & kept
}

pub(crate) fn mode(permissions: u32) -> Mode {
    Mode::from_raw_mode(permissions as _)
}

/// Gives the owner these permissions on a file or folder, where they are missing. If that fails, so
/// will whatever needs them. Only for use while no run can put a link in the name's place.
pub(crate) fn allow_owner(parent: impl AsFd, name: &[u8], wanted: u32) {
    if let Ok(stat) = stat(&parent, name)
        && matches!(file_type(&stat), FileType::Directory | FileType::RegularFile)
        && permissions(&stat) & wanted != wanted
    {
        let _ = chmodat(parent, name, mode(permissions(&stat) | wanted), AtFlags::empty());
    }
}

/// Whether an error means that a name has gone, or is now another kind of thing.
pub(crate) fn is_gone(error: Errno) -> bool {
    matches!(error, Errno::NOENT | Errno::NOTDIR | Errno::LOOP | Errno::NXIO)
}

pub(crate) fn is_denied(error: Errno) -> bool {
    matches!(error, Errno::ACCESS | Errno::PERM)
}

pub(crate) fn cannot_read(path: &RelativePath, error: impl Into<io::Error>) -> Refusal {
    let (path, error) = (quoted(&path.to_string()), error.into());
    Reason::IoFailed.because(format!("{path} in the project cannot be read: {error}"))
}

/// Opens folders beneath the project. It keeps the last one open, which suits paths in sorted order.
pub(crate) struct Folders<'a> {
    project: &'a str,
    last: Option<(Vec<u8>, OwnedFd)>,
}

impl<'a> Folders<'a> {
    pub(crate) fn new(project: &'a str) -> Self {
        Self { project, last: None }
    }

    pub(crate) fn open(&mut self, path: &[u8]) -> Result<BorrowedFd<'_>, Errno> {
        let opened = match self.last.take() {
            Some(last) if last.0 == path => last,
            _ => {
                let mut folder = open_folder(CWD, self.project.as_bytes())?;
                for name in path.split(|&byte| byte == b'/').filter(|name| !name.is_empty()) {
                    folder = open_folder(folder, name)?;
                }
                (path.to_vec(), folder)
            }
        };
        Ok(OwnedFd::as_fd(&self.last.insert(opened).1))
    }

    pub(crate) fn open_file(&mut self, path: &RelativePath) -> Result<(File, Stat), Errno> {
        let (folder, name) = path.split();
        open_file(self.open(folder)?, name)
    }
}
