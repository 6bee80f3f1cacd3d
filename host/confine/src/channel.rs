//! Messages between the host and its two processes in a sandbox: JSON, with file descriptors beside it.

use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::io::retry_on_intr;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

const DESCRIPTOR_SPACE: usize = rustix::cmsg_space!(ScmRights(4));

/// One end of a socket pair. Callers see to it that only one thread sends, and one receives, at a time.
pub(crate) struct Channel(UnixStream);

impl Channel {
    /// Returns this end, and the other for a child to have as its standard input.
    pub(crate) fn pair() -> io::Result<(Self, OwnedFd)> {
        let (ours, theirs) = UnixStream::pair()?;
        Ok((Self(ours), theirs.into()))
    }

    pub(crate) fn from_stdin() -> io::Result<Self> {
        Ok(Self(io::stdin().as_fd().try_clone_to_owned()?.into()))
    }

    pub(crate) fn send(&self, message: &impl Serialize, files: &[BorrowedFd]) -> io::Result<()> {
        let body = serde_json::to_vec(message)?;
        let length = body.len().to_ne_bytes();
        let mut space = [MaybeUninit::uninit(); DESCRIPTOR_SPACE];
        let mut control = SendAncillaryBuffer::new(&mut space);
        if !files.is_empty() && !control.push(SendAncillaryMessage::ScmRights(files)) {
            return Err(io::Error::other("too many descriptors for one message"));
        }
        let header = [IoSlice::new(&length)];
        retry_on_intr(|| sendmsg(&self.0, &header, &mut control, SendFlags::NOSIGNAL))?;
        (&self.0).write_all(&body)
    }

    /// Fails once the other end has closed.
    pub(crate) fn receive<T: DeserializeOwned>(&self) -> io::Result<(T, Vec<OwnedFd>)> {
        let mut length = 0_usize.to_ne_bytes();
        let mut space = [MaybeUninit::uninit(); DESCRIPTOR_SPACE];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let mut header = [IoSliceMut::new(&mut length)];
        let flags = RecvFlags::CMSG_CLOEXEC | RecvFlags::WAITALL;
        if retry_on_intr(|| recvmsg(&self.0, &mut header, &mut control, flags))?.bytes == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let mut files = Vec::new();
        for message in control.drain() {
            if let RecvAncillaryMessage::ScmRights(received) = message {
                files.extend(received);
            }
        }
        let mut body = vec![0; usize::from_ne_bytes(length)];
        (&self.0).read_exact(&mut body)?;
        Ok((serde_json::from_slice(&body)?, files))
    }

    /// The other end sees the end of its input. This end can still receive.
    pub(crate) fn close(&self) {
        let _ = self.0.shutdown(std::net::Shutdown::Write);
    }
}

/// The descriptors that came with a message, which has to have brought exactly `N`.
pub(crate) fn exactly<const N: usize>(files: Vec<OwnedFd>) -> io::Result<[OwnedFd; N]> {
    files.try_into().map_err(|_| io::Error::other("a message lacks its file descriptors"))
}
