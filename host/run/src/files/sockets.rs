//! Telling other programs' Unix sockets from stale ones, and from the agent's own.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixDatagram;
use std::path::Path;
use std::time::Duration;
use std::{fs, io, thread};

/// Whether anything has this socket open. A datagram socket asks without making a connection.
pub(super) fn is_in_use(path: &Path) -> bool {
    let answer = UnixDatagram::unbound().and_then(|socket| socket.connect(path));
    !answer.is_err_and(|error| error.kind() == io::ErrorKind::ConnectionRefused)
}

/// Whether a socket that has just appeared belongs to a program outside the sandbox. The kernel lists
/// those by the name that they were bound with, which may be relative.
pub(super) fn is_bound_outside(path: &Path) -> bool {
    // The file appears an instant before the entry does.
    thread::sleep(Duration::from_millis(1));
    let name = path.file_name().unwrap_or_default().as_bytes();
    let Ok(table) = fs::read("/proc/net/unix") else { return true };
    let mut lines = table.split(|byte| *byte == b'\n');
    lines.any(|line| line.strip_suffix(name).is_some_and(|rest| matches!(rest, [.., b'/' | b' '])))
}
