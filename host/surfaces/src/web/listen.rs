//! Serving one origin on loopback, and nowhere else.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr, TcpListener};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use countersign_consent::{Reason, Result};
use countersign_control::Control;
use countersign_control::devices::Origin;
use countersign_disk::pages::Pages;
use tokio::task::JoinSet;

use super::error::failed;
use super::routes;
use super::site::Site;

/// Serves on a thread of its own for as long as the process lives, and returns the port that it got.
/// `flag` is how the person would choose another.
pub(super) fn serve(
    control: &Arc<Control>,
    port: u16,
    flag: &str,
    origin: impl FnOnce(u16) -> Origin,
) -> Result<(u16, Arc<Site>)> {
    let (port, listeners) = loopback(port).map_err(|error| {
        Reason::IoFailed.because(match error.kind() {
            ErrorKind::AddrInUse => format!(
                "port {port} is in use. Stop what listens there, or choose another port with {flag}."
            ),
            _ => format!("cannot listen on port {port}: {error}. Choose another with {flag}."),
        })
    })?;
    // Runs keep their agents from the ports that are registered, so this comes before any answer.
    let registration = Pages::of(control.home()).register(port).map_err(failed)?;
    let site = Site::new(control, origin(port));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let (runtime, mut servers) = (runtime.map_err(failed)?, JoinSet::new());
    for listener in listeners {
        let _inside = runtime.enter();
        listener.set_nonblocking(true).map_err(failed)?;
        let listener = tokio::net::TcpListener::from_std(listener).map_err(failed)?;
        servers.spawn(axum::serve(listener, routes::router(&site)).into_future());
    }
    let serve = move || {
        runtime.block_on(servers.join_all());
        drop(registration);
    };
    thread::Builder::new().spawn(serve).map_err(failed)?;
    Ok((port, site))
}

/// A server that is ending may be seen to have gone an instant before its port is free. Without this
/// wait, the port would be taken for another program's.
pub(super) fn wait_for_last_server(pages: &Pages, port: u16) {
    for _ in 0..50 {
        if !pages.has_held(port) || loopback(port).is_ok() {
            return;
        }
        thread::sleep(Duration::from_millis(10));
    }
}

/// Binds the port on both loopback addresses. A browser may use either for `localhost`, so a
/// program on the other one could receive the link and the passphrase.
fn loopback(port: u16) -> io::Result<(u16, Vec<TcpListener>)> {
    let first = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    let port = first.local_addr()?.port();
    match TcpListener::bind((Ipv6Addr::LOCALHOST, port)) {
        Ok(second) => Ok((port, vec![first, second])),
        Err(error) if error.kind() == ErrorKind::AddrInUse => Err(error),
        // This machine has no IPv6.
        Err(_) => Ok((port, vec![first])),
    }
}
