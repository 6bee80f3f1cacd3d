//! The three system calls that no safe library offers.
#![expect(unsafe_code, reason = "these calls have no safe wrapper")]

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

fn check(result: libc::c_long) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// The user namespace that owns another namespace.
pub(crate) fn owner_of(namespace: BorrowedFd) -> io::Result<OwnedFd> {
    // SAFETY: this request takes no argument, and touches no memory of ours.
    let owner = unsafe { libc::ioctl(namespace.as_raw_fd(), libc::NS_GET_USERNS) };
    check(owner.into())?;
    // SAFETY: the kernel has just opened this descriptor, and nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(owner) })
}

/// Makes a mount read-only, and all the mounts beneath it.
pub(crate) fn make_read_only(mount: BorrowedFd) -> io::Result<()> {
    let change = libc::mount_attr {
        attr_set: libc::MOUNT_ATTR_RDONLY,
        attr_clr: 0,
        propagation: 0,
        userns_fd: 0,
    };
    let flags = libc::AT_EMPTY_PATH | libc::AT_RECURSIVE;
    let (mount, path, size) = (mount.as_raw_fd(), c"".as_ptr(), size_of_val(&change));
    // SAFETY: the path and the structure outlive the call, which only reads them.
    check(unsafe { libc::syscall(libc::SYS_mount_setattr, mount, path, flags, &change, size) })
}

/// Keeps the descriptors that this process inherited, other than its standard streams, from its
/// children.
pub(crate) fn close_inherited_on_exec() -> io::Result<()> {
    // SAFETY: with this flag no descriptor is closed, so none that Rust owns becomes invalid.
    check(unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) })
}
