//! Binding loopback, and nothing else.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr};

use countersign_consent::{Reason, Result};
use tokio::net::TcpListener;

/// Binds the port on both loopback addresses. A browser may use either for `localhost`, so a
/// program on the other one could receive the link and the passphrase.
pub(super) async fn loopback(port: u16, flag: &str) -> Result<(u16, Vec<TcpListener>)> {
    let refusal = |error: io::Error| {
        Reason::IoFailed.because(match error.kind() {
            ErrorKind::AddrInUse => format!(
                "port {port} is in use, perhaps by another `countersign web`. Stop that, or choose \
                 another port with {flag}."
            ),
            _ => format!("cannot listen on port {port}: {error}. Choose another with {flag}."),
        })
    };
    let first = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(refusal)?;
    let port = first.local_addr().map_err(refusal)?.port();
    match TcpListener::bind((Ipv6Addr::LOCALHOST, port)).await {
        Ok(second) => Ok((port, vec![first, second])),
        Err(error) if error.kind() == ErrorKind::AddrInUse => Err(refusal(error)),
        // This machine has no IPv6.
        Err(_) => Ok((port, vec![first])),
    }
}
