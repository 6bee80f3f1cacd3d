//! The few things that the host does with files itself.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};

use countersign_consent::Result;
use countersign_disk::io_refusal;
use rustix::fs::{Mode, OFlags, open, openat, readlinkat};
use rustix::io::Errno;
use serde::Serialize;

const MAX_COMPARED_BYTES: u64 = 64 << 20;
const MAX_LINKS: usize = 40;

/// What a working tree holds at one path.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Content {
    Missing,
    File {
        bytes: Vec<u8>,
        is_executable: bool,
    },
    Link(Vec<u8>),
    /// A folder, a special file, or something too large or unreadable.
    Other,
}

impl Content {
    /// Follows no link beneath `top`.
    pub(crate) fn at(top: &str, path: &[u8]) -> Self {
        match read_beneath(top, path) {
            Ok(content) => content,
            Err(error) if error.kind() == io::ErrorKind::NotFound => Self::Missing,
            Err(_) => Self::Other,
        }
    }

    /// Whether git would store this as that blob. The only conversion allowed for is of line endings.
    pub(crate) fn is_stored_as(&self, blob: &[u8]) -> bool {
        match self {
            Self::File { bytes, .. } => bytes == blob || without_carriage_returns(bytes) == blob,
            Self::Link(target) => target == blob,
            Self::Missing | Self::Other => false,
        }
    }
}

fn without_carriage_returns(bytes: &[u8]) -> Vec<u8> {
    let is_kept = |at: &usize| !bytes[*at..].starts_with(b"\r\n");
    (0..bytes.len()).filter(is_kept).map(|at| bytes[at]).collect()
}

fn read_beneath(top: &str, path: &[u8]) -> io::Result<Content> {
    let mut names: Vec<_> = path.split(|byte| *byte == b'/').map(OsStr::from_bytes).collect();
    if names.iter().any(|name| name.is_empty() || *name == "..") {
        return Ok(Content::Other);
    }
    let last = names.pop().unwrap_or_default();
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::CLOEXEC | OFlags::NONBLOCK;
    let mut folder: OwnedFd = open(top, flags | OFlags::DIRECTORY, Mode::empty())?;
    for name in names {
        folder = openat(&folder, name, flags | OFlags::DIRECTORY, Mode::empty())?;
    }
    let file = match openat(&folder, last, flags, Mode::empty()) {
        Err(Errno::LOOP) => {
            return Ok(Content::Link(readlinkat(&folder, last, Vec::new())?.into_bytes()));
        }
        opened => File::from(opened?),
    };
    let metadata = file.metadata()?;
    if !metadata.is_file() || metadata.len() > MAX_COMPARED_BYTES {
        return Ok(Content::Other);
    }
    let mut bytes = Vec::new();
    file.take(MAX_COMPARED_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(Content::File { bytes, is_executable: metadata.permissions().mode() & 0o100 != 0 })
}

/// Replaces the file in one step.
pub(crate) fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let write = || {
        let draft = path.with_extension(format!("{}.new", std::process::id()));
        fs::write(&draft, serde_json::to_vec(value)?)?;
        fs::rename(&draft, path)
    };
    write().map_err(|error| io_refusal(path.display(), &error))
}

/// Removes a folder that an agent has written in, if it is there. No link is followed.
pub(crate) fn remove_folder(folder: &Path) -> Result<()> {
    let remove = || match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other,
    };
    let restore_permissions_and_retry = |_| {
        let mut chmod = Command::new("chmod");
        chmod.args(["-R", "u+rwX", "--"]).arg(folder).stderr(Stdio::null()).status()?;
        remove()
    };
    remove()
        .or_else(restore_permissions_and_retry)
        .map_err(|error| io_refusal(folder.display(), &error))
}

/// Whether an absolute path, or any link on the way to it, leads into one of these real folders.
pub(crate) fn passes_through(path: &Path, folders: &[impl AsRef<Path>]) -> bool {
    let mut pending = vec![path.to_owned()];
    for _ in 0..MAX_LINKS {
        let Some(path) = pending.pop() else { return false };
        for place in path.ancestors() {
            let Some(Ok(parent)) = place.parent().map(Path::canonicalize) else { continue };
            let real = parent.join(place.file_name().unwrap_or_default());
            // `project/../remote` only steps out again, and no agent can replace the project itself.
            let is_inside = |folder: &Path| real.starts_with(folder) && real != folder;
            if folders.iter().any(|folder| is_inside(folder.as_ref())) {
                return true;
            }
            pending.extend(fs::read_link(&real).map(|target| parent.join(target)));
        }
    }
    true
}
