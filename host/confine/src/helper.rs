//! The process that mounts covers and opens sockets in a sandbox, for the host.
//!
//! It joins the sandbox's user, mount and network namespaces, which a process with several threads
//! cannot do. It stays out of the process namespace, so nothing inside can see it.

use std::collections::BTreeSet;
use std::io;
use std::net::{SocketAddr, TcpListener};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixListener;

use rustix::net::{AddressFamily, SocketType};
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};
use serde::{Deserialize, Serialize};

use crate::activity::Activity;
use crate::channel::{Channel, exactly};
use crate::covers::{Cover, Mounter};
use crate::syscalls;

/// The reply is a `Result<(), String>`, which comes with the socket if one was asked for.
#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    Cover(BTreeSet<Cover>),
    /// Wait until every thread of a frozen sandbox has stopped.
    AwaitStop,
    /// Fail if any thread has run since `AwaitStop`.
    CheckStill,
    Listen(SocketAddr),
    ListenUnix(String),
    /// A TCP socket that is not connected yet.
    Socket {
        is_ipv6: bool,
    },
}

/// The first message comes with the sandbox's mount and network namespaces.
pub(crate) fn main() -> io::Result<()> {
    let channel = Channel::from_stdin()?;
    let ((), namespaces) = channel.receive()?;
    let mut mounter = match enter(namespaces) {
        Ok(mounter) => reply(&channel, Ok(None)).map(|()| mounter)?,
        Err(error) => return reply(&channel, Err(error)),
    };
    let mut activity = Activity::default();
    while let Ok((request, _)) = channel.receive() {
        reply(&channel, serve(request, &mut mounter, &mut activity))?;
    }
    Ok(())
}

fn enter(namespaces: Vec<OwnedFd>) -> io::Result<Mounter> {
    let [mounts, network] = exactly(namespaces)?;
    let user = syscalls::owner_of(mounts.as_fd())?;
    move_into_link_name_space(user.as_fd(), Some(LinkNameSpaceType::User))?;
    move_into_link_name_space(network.as_fd(), Some(LinkNameSpaceType::Network))?;
    move_into_link_name_space(mounts.as_fd(), Some(LinkNameSpaceType::Mount))?;
    Mounter::new()
}

fn serve(
    request: Request,
    mounter: &mut Mounter,
    activity: &mut Activity,
) -> io::Result<Option<OwnedFd>> {
    Ok(Some(match request {
        Request::Cover(covers) => return mounter.apply(covers).map(|()| None),
        Request::AwaitStop => {
            *activity = Activity::when_stopped()?;
            return Ok(None);
        }
        Request::CheckStill => return activity.check_unchanged().map(|()| None),
        Request::Listen(address) => TcpListener::bind(address)?.into(),
        Request::ListenUnix(path) => UnixListener::bind(path)?.into(),
        Request::Socket { is_ipv6 } => {
            let family = if is_ipv6 { AddressFamily::INET6 } else { AddressFamily::INET };
            rustix::net::socket(family, SocketType::STREAM, None)?
        }
    }))
}

fn reply(channel: &Channel, result: io::Result<Option<OwnedFd>>) -> io::Result<()> {
    match result {
        Ok(socket) => {
            channel.send(&Ok::<(), String>(()), socket.as_ref().map(AsFd::as_fd).as_slice())
        }
        Err(error) => channel.send(&Err::<(), _>(error.to_string()), &[]),
    }
}
