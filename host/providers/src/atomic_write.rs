//! Writing a file so that it holds either all of the old content or all of the new.
//!
//! The content goes into a temporary file, which then takes the real name. On Linux that file has no
//! name until it is complete, so a process that is killed while writing leaves nothing behind.

use std::ffi::{OsStr, OsString};
use std::fs::{File, Metadata};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, fchown};

use cap_std::fs::Dir;
use rustix::fs::{self as sys, Mode, OFlags, RenameFlags, XattrFlags};
use rustix::io::Errno;

/// The most that Linux allows for an extended attribute, and for the list of their names.
const MAX_ATTRIBUTE_BYTES: usize = 64 << 10;

/// Attributes that vouch for the old content. The system drops or renews them at any write.
const CONTENT_ATTRIBUTES: [&str; 4] =
    ["security.capability", "security.ima", "security.evm", "com.apple.decmpfs"];

/// Makes a file, and fails if the name is taken.
pub(crate) fn create(dir: &Dir, name: &OsStr, bytes: &[u8]) -> io::Result<()> {
    let mut temporary = Temporary::new(dir, Mode::from_raw_mode(0o666))?;
    temporary.file.write_all(bytes)?;
    temporary.publish(name, RenameFlags::NOREPLACE)
}

/// Replaces a file's content, keeping its owner, group, mode and extended attributes. Fails, and
/// changes nothing, if any of those cannot be kept.
pub(crate) fn replace(dir: &Dir, name: &OsStr, bytes: &[u8]) -> io::Result<()> {
    // Opening it for writing makes the system check the file's own permissions, which a rename skips.
    let flags = OFlags::WRONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let old = File::from(sys::openat(dir, name, flags, Mode::empty())?);
    let metadata = old.metadata()?;
    check_replaceable(&metadata).map_err(io::Error::other)?;

    let mut temporary = Temporary::new(dir, Mode::from_raw_mode(0o600))?;
    temporary.file.write_all(bytes)?;
    let cannot_keep = |what: &str, error| {
        io::Error::other(format!("its {what} could not be kept ({error}), so it was not changed"))
    };
    let new = &temporary.file;
    copy_owner(&metadata, new).map_err(|error| cannot_keep("owner or group", error))?;
    copy_attributes(&old, new).map_err(|error| cannot_keep("extended attributes", error))?;
    new.set_permissions(metadata.permissions())?;
    temporary.publish(name, RenameFlags::empty())
}

/// Says why a file must not be replaced. A file with hard links is refused because a new file would
/// part it from its other names, and writing through it would change paths that nobody judged.
pub(crate) fn check_replaceable(file: &Metadata) -> Result<(), &'static str> {
    if !file.is_file() {
        return Err("it is not a regular file");
    }
    if file.nlink() > 1 {
        return Err("it has other hard links");
    }
    Ok(())
}

fn copy_owner(old: &Metadata, new: &File) -> io::Result<()> {
    let current = new.metadata()?;
    if (current.uid(), current.gid()) == (old.uid(), old.gid()) {
        return Ok(());
    }
    fchown(new, Some(old.uid()), Some(old.gid()))
}

fn copy_attributes(old: &File, new: &File) -> io::Result<()> {
    let (wanted, present) = (attributes(old)?, attributes(new)?);
    // A new file inherits its folder's default access list, which the old file may not have had.
    for (name, _) in &present {
        if name == "system.posix_acl_access" && !wanted.iter().any(|(kept, _)| kept == name) {
            sys::fremovexattr(new, name)?;
        }
    }
    for (name, value) in wanted.iter().filter(|attribute| !present.contains(attribute)) {
        sys::fsetxattr(new, name, value, XattrFlags::empty())?;
    }
    Ok(())
}

fn attributes(file: &File) -> io::Result<Vec<(OsString, Vec<u8>)>> {
    let mut names = vec![0_u8; MAX_ATTRIBUTE_BYTES];
    let length = match sys::flistxattr(file, &mut names[..]) {
        Err(Errno::NOTSUP) => 0,
        listed => listed?,
    };
    let mut attributes = Vec::new();
    for name in names[..length].split(|byte| *byte == 0).map(OsStr::from_bytes) {
        if name.is_empty() || CONTENT_ATTRIBUTES.iter().any(|skipped| name == *skipped) {
            continue;
        }
        let mut value = vec![0_u8; MAX_ATTRIBUTE_BYTES];
        let length = sys::fgetxattr(file, name, &mut value[..])?;
        value.truncate(length);
        attributes.push((name.to_owned(), value));
    }
    Ok(attributes)
}

/// A file that is removed again unless it is published.
struct Temporary<'a> {
    dir: &'a Dir,
    file: File,
    /// Its name in `dir`, while it has one that must be cleaned up.
    name: Option<String>,
}

impl<'a> Temporary<'a> {
    fn new(dir: &'a Dir, mode: Mode) -> io::Result<Self> {
        if let Some(file) = unnamed::open(dir, mode) {
            return Ok(Self { dir, file, name: None });
        }
        let name = temporary_name();
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let file = sys::openat(dir, &name, flags, mode)?.into();
        Ok(Self { dir, file, name: Some(name) })
    }

    fn publish(mut self, target: &OsStr, flags: RenameFlags) -> io::Result<()> {
        self.file.sync_all()?;
        let name = match self.name.clone() {
            Some(name) => name,
            None if flags == RenameFlags::NOREPLACE => {
                return unnamed::link(&self.file, self.dir, target);
            }
            // A link cannot replace a file, so the new one has a name of its own for an instant.
            None => {
                let name = temporary_name();
                unnamed::link(&self.file, self.dir, name.as_ref())?;
                self.name.insert(name).clone()
            }
        };
        sys::renameat_with(self.dir, name, self.dir, target, flags)?;
        self.name = None;
        Ok(())
    }
}

impl Drop for Temporary<'_> {
    fn drop(&mut self) {
        if let Some(name) = &self.name {
            let _ = self.dir.remove_file(name);
        }
    }
}

fn temporary_name() -> String {
    format!(".countersign-{}.tmp", hex::encode(countersign_ledger::random::<6>()))
}

/// Files that have no name yet.
#[cfg(target_os = "linux")]
mod unnamed {
    use std::os::fd::AsRawFd;

    use super::{Dir, File, Mode, OFlags, OsStr, io, sys};

    /// There is none where the file system lacks `O_TMPFILE`, or `/proc` is missing.
    pub(super) fn open(dir: &Dir, mode: Mode) -> Option<File> {
        let flags = OFlags::WRONLY | OFlags::TMPFILE | OFlags::CLOEXEC;
        let file = File::from(sys::openat(dir, ".", flags, mode).ok()?);
        std::fs::symlink_metadata(proc_path(&file)).is_ok().then_some(file)
    }

    pub(super) fn link(file: &File, dir: &Dir, name: &OsStr) -> io::Result<()> {
        Ok(sys::linkat(sys::CWD, proc_path(file), dir, name, sys::AtFlags::SYMLINK_FOLLOW)?)
    }

    fn proc_path(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }
}

/// Other systems have no files without a name.
#[cfg(not(target_os = "linux"))]
mod unnamed {
    use super::{Dir, File, Mode, OsStr, io};

    pub(super) fn open(_dir: &Dir, _mode: Mode) -> Option<File> {
        None
    }

    pub(super) fn link(_file: &File, _dir: &Dir, _name: &OsStr) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
