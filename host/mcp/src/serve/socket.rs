//! The file of a Unix socket, which is removed when `serve` ends.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use tokio::net::UnixListener;

pub(super) struct Socket(PathBuf);

impl Socket {
    /// Binds the socket. A stale socket left by a killed host is replaced, but no other file is.
    pub(super) fn bind(path: &Path) -> io::Result<(Self, UnixListener)> {
        let is_socket = path.symlink_metadata().is_ok_and(|found| found.file_type().is_socket());
        if is_socket
            && UnixStream::connect(path).is_err_and(|e| e.kind() == ErrorKind::ConnectionRefused)
        {
            fs::remove_file(path)?;
        }
        let listener = UnixListener::bind(path)?;
        let socket = Self(path.to_owned());
        // Any user may connect, because the agent should run as another user. The token controls
        // access.
        fs::set_permissions(path, fs::Permissions::from_mode(0o666))?;
        Ok((socket, listener))
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}
