//! Taking a new protected file out of the project, to a folder where nothing obeys it.

use std::fs;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use countersign_confine::{Bubblewrap, Layout, Mount, is_gone, open_exactly, system_mounts};
use countersign_consent::Result;
use countersign_consent::text::quoted;
use countersign_disk::io_refusal;
use rustix::fs::{CWD, OFlags};
use rustix::io::Errno;

/// A file or folder that has been set aside.
pub(crate) struct SetAside {
    /// Where it was made.
    pub(crate) path: PathBuf,
    pub(crate) kept_at: PathBuf,
}

/// Where one project's files are set aside. Nothing here expires, since it may be the person's own.
pub(crate) struct Holding {
    pub(crate) folder: PathBuf,
    pub(crate) bubblewrap: Bubblewrap,
}

impl SetAside {
    pub(crate) fn sentence(&self) -> String {
        format!(
            "{} appeared during the run, which may not make such a file, so it was moved to {}. Read it before you \
             move it back.",
            quoted(&self.path.to_string_lossy()),
            quoted(&self.kept_at.to_string_lossy())
        )
    }
}

impl Holding {
    /// Returns none if nothing is there, or only empty folders.
    pub(crate) fn take(&self, path: &Path) -> Result<Option<SetAside>> {
        match self.try_take(path) {
            Err(error) if is_gone(&error) => Ok(None),
            taken => taken.map_err(|error| {
                let path = quoted(&path.to_string_lossy());
                io_refusal(format!("the new protected file {path} is still in force"), &error)
            }),
        }
    }

    fn try_take(&self, path: &Path) -> std::io::Result<Option<SetAside>> {
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
        let (parent, itself) =
            (open_exactly(parent, OFlags::PATH)?, open_exactly(path, OFlags::PATH)?);
        let entries = walkdir::WalkDir::new(path).follow_root_links(false);
        if entries.into_iter().all(|entry| entry.is_ok_and(|entry| entry.file_type().is_dir())) {
            return Ok(None);
        }
        fs::create_dir_all(&self.folder)?;
        let folder = tempfile::Builder::new().prefix("").tempdir_in(&self.folder)?;
        let kept_at = folder.path().join(name);
        // The agent can take write permission off a folder, and its owner can put that back.
        allow_changes(&parent)?;
        allow_changes(&itself)?;
        let folder = folder.keep();
        match rustix::fs::renameat(&parent, name, CWD, &kept_at) {
            Err(Errno::XDEV) => self.move_to_other_disk(path, &folder)?,
            moved => moved?,
        }
        Ok(Some(SetAside { path: path.to_owned(), kept_at }))
    }

    /// `mv` runs in a sandbox, where a link that is swapped in while it copies leads nowhere.
    fn move_to_other_disk(&self, path: &Path, folder: &Path) -> std::io::Result<()> {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let parent = text(path.parent().unwrap_or(path));
        let mut mounts = system_mounts();
        mounts.extend([Mount::writable(&parent), Mount::writable(&text(folder))]);
        let layout = Layout { mounts, directory: "/".into(), ..Layout::default() };
        let script =
            r#"PATH=/usr/bin:/bin; [ -L "$1" ] || chmod -R u+rwX -- "$1"; mv -- "$1" "$2""#;
        let command = self.bubblewrap.command(&layout, &["/bin/sh", "-c", script, "sh"]);
        let mut command = command.map_err(std::io::Error::other)?;
        let output = command.arg(path).arg(folder).stdin(Stdio::null()).output()?;
        if output.status.success() {
            return Ok(());
        }
        Err(std::io::Error::other(String::from_utf8_lossy(&output.stderr).trim().to_owned()))
    }
}

fn allow_changes(file: &OwnedFd) -> std::io::Result<()> {
    let mode = rustix::fs::fstat(file)?.st_mode;
    if rustix::fs::FileType::from_raw_mode(mode).is_dir() && mode & 0o700 != 0o700 {
        let same_folder = format!("/proc/self/fd/{}", file.as_raw_fd());
        fs::set_permissions(same_folder, fs::Permissions::from_mode(mode | 0o700))?;
    }
    Ok(())
}
