//! Covers: mounts over single files and folders, which hide them or make them read-only. They can be
//! added while a sandbox runs.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;

use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags};
use rustix::io::Errno;
use rustix::mount::{MountFlags, MoveMountFlags, OpenTreeFlags};
use serde::{Deserialize, Serialize};

use crate::syscalls;

/// Where the files that are mounted over hidden ones come from.
const STOCK: &str = "/run/countersign/covers";

/// What a hidden credential reads as. In most such files this is a comment.
const NOTICE: &str = "# Hidden by Countersign. See: countersign elevate --help\n";

const COPY: OpenTreeFlags = OpenTreeFlags::OPEN_TREE_CLONE
    .union(OpenTreeFlags::OPEN_TREE_CLOEXEC)
    .union(OpenTreeFlags::AT_EMPTY_PATH)
    .union(OpenTreeFlags::AT_SYMLINK_NOFOLLOW);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CoverKind {
    /// It cannot be renamed, removed or replaced, and is otherwise as it was.
    Pinned,
    ReadOnly,
    /// As `Hidden`, but a file holds this text.
    Replaced(String),
    /// As `Hidden`, but a file holds one line that points to `elevate`.
    HiddenWithNotice,
    /// It is empty and read-only.
    Hidden,
}

/// A cover for a path that has no link above it. A link itself is covered, and not followed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Cover {
    pub path: OsString,
    pub kind: CoverKind,
}

/// Opens a path without following any link. The last name may be one, and is then itself opened.
pub fn open_exactly(path: &Path, flags: OFlags) -> Result<OwnedFd, Errno> {
    let flags = flags | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    rustix::fs::openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)
}

/// Makes covers, from inside the sandbox's mount namespace.
pub(crate) struct Mounter {
    /// A folder in memory. It has another mount on top, so only this descriptor leads into it.
    stock: OwnedFd,
    names_used: usize,
}

impl Mounter {
    /// Call this before the sandbox's command starts.
    pub(crate) fn new() -> io::Result<Self> {
        let stock = Path::new(STOCK);
        fs::create_dir_all(stock)?;
        let flags = MountFlags::NOSUID | MountFlags::NODEV;
        rustix::mount::mount("tmpfs", stock, "tmpfs", flags, c"mode=755")?;
        fs::create_dir(stock.join("folder"))?;
        fs::write(stock.join("empty"), "")?;
        fs::write(stock.join("notice"), NOTICE)?;
        let mounter = Self { stock: open_exactly(stock, OFlags::PATH)?, names_used: 0 };
        attach(&mounter.take_from_stock("folder")?, &mounter.stock)?;
        Ok(mounter)
    }

    /// A path that is not there needs no cover.
    pub(crate) fn apply(&mut self, covers: BTreeSet<Cover>) -> io::Result<()> {
        for Cover { path, kind } in covers {
            let path = Path::new(&path);
            match self.cover(path, kind) {
                Err(error) if !is_gone(&error) => {
                    return Err(io::Error::other(format!("{}: {error}", path.display())));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn cover(&mut self, path: &Path, kind: CoverKind) -> io::Result<()> {
        let target = open_exactly(path, OFlags::PATH)?;
        let is_folder = FileType::from_raw_mode(rustix::fs::fstat(&target)?.st_mode).is_dir();
        let mount = match kind {
            CoverKind::Pinned if is_folder => return self.pin(&target),
            CoverKind::Pinned | CoverKind::ReadOnly => read_only_copy(&target, "")?,
            _ if is_folder => self.take_from_stock("folder")?,
            CoverKind::Replaced(text) => self.file_holding(&text)?,
            CoverKind::HiddenWithNotice => self.take_from_stock("notice")?,
            CoverKind::Hidden => self.take_from_stock("empty")?,
        };
        attach(&mount, &target)
    }

    /// The kernel will not move a folder that is a mount point anywhere in the namespace. Mounting it
    /// over itself would do, but files could then not be renamed into or out of it. So a second view of
    /// the folder is attached out of reach, and that view gets the mount.
    fn pin(&mut self, folder: &OwnedFd) -> io::Result<()> {
        let name = self.unused_name();
        rustix::fs::mkdirat(&self.stock, &name, Mode::empty())?;
        let place = rustix::fs::openat(&self.stock, &name, OFlags::PATH, Mode::empty())?;
        // Copying the mounts beneath it too would multiply them, but the kernel insists if any is locked.
        let view = rustix::mount::open_tree(folder, "", COPY).or_else(|_| {
            rustix::mount::open_tree(folder, "", COPY | OpenTreeFlags::AT_RECURSIVE)
        })?;
        attach(&view, &place)?;
        attach(&self.take_from_stock("folder")?, &view)
    }

    fn file_holding(&mut self, text: &str) -> io::Result<OwnedFd> {
        let (name, flags) = (self.unused_name(), OFlags::WRONLY | OFlags::CREATE | OFlags::CLOEXEC);
        let file = rustix::fs::openat(&self.stock, &name, flags, Mode::from_raw_mode(0o644))?;
        File::from(file).write_all(text.as_bytes())?;
        self.take_from_stock(&name)
    }

    fn unused_name(&mut self) -> String {
        self.names_used += 1;
        self.names_used.to_string()
    }

    fn take_from_stock(&self, name: &str) -> io::Result<OwnedFd> {
        read_only_copy(&self.stock, name)
    }
}

/// A read-only mount, not yet attached, of `name` in a folder, or with no name, of `from` itself.
fn read_only_copy(from: &OwnedFd, name: &str) -> io::Result<OwnedFd> {
    let copy = rustix::mount::open_tree(from, name, COPY | OpenTreeFlags::AT_RECURSIVE)?;
    syscalls::make_read_only(copy.as_fd())?;
    Ok(copy)
}

fn attach(mount: &OwnedFd, target: &OwnedFd) -> io::Result<()> {
    let flags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
    Ok(rustix::mount::move_mount(mount, "", target, "", flags)?)
}

/// Whether an error means that a path no longer leads to anything, or leads through a link.
pub fn is_gone(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::NOENT | Errno::NOTDIR | Errno::LOOP))
}
