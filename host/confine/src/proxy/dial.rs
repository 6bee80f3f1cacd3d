//! Finding an admitted site's addresses, and connecting to one of them.

use std::fmt::Display;
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use countersign_consent::{Reason, Refusal, Result};
use rustix::net::sockopt;
use tokio::net::{TcpStream, lookup_host};
use tokio::task::{JoinSet, block_in_place};
use tokio::time::timeout;

use super::address::may_lead_to;
use super::destination::Destination;
use super::gatekeeper::Gatekeeper;

/// How long one address has to answer before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(250);
pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const KEEPALIVE_AFTER: Duration = Duration::from_secs(60);

/// Looks the name up, once, and keeps the addresses that it may lead to. The lookup itself sends the
/// name out, so call this only for a site that has been admitted.
pub(super) async fn resolve(
    destination: &Destination,
    gatekeeper: &dyn Gatekeeper,
) -> Result<Vec<SocketAddr>> {
    let known = destination.known_addresses();
    if !known.is_empty() {
        return Ok(known);
    }
    let name = destination.site.host().to_string();
    let found = lookup_host((name.as_str(), destination.port)).await;
    let found = found.map_err(|error| unreachable(destination, error))?;
    let is_signed_for = |address: &SocketAddr| {
        let site = address.to_string().parse();
        site.is_ok_and(|site| block_in_place(|| gatekeeper.is_signed_for(&site)))
    };
    let (allowed, refused): (Vec<_>, Vec<_>) =
        found.partition(|address| may_lead_to(&name, address.ip(), || is_signed_for(address)));
    match refused.first() {
        Some(address) if allowed.is_empty() => Err(Reason::AddressRefused.because(format!(
            "{} leads to {}, which is not an address that such a name may have. If it is a \
             server on your own network, start the run with `--site` for that address as well.",
            destination.site,
            address.ip()
        ))),
        _ => Ok(allowed),
    }
}

/// Connects to whichever address answers first, so that a broken IPv6 route costs little time.
pub(super) async fn connect(addresses: &[SocketAddr]) -> io::Result<TcpStream> {
    let mut untried = alternate_families(addresses).into_iter();
    let mut attempts = JoinSet::new();
    let mut last_error = io::Error::other("it has no address");
    loop {
        if let Some(address) = untried.next() {
            attempts.spawn(TcpStream::connect(address));
        }
        let is_last = untried.as_slice().is_empty();
        let patience = if is_last { CONNECT_TIMEOUT } else { HEAD_START };
        match timeout(patience, attempts.join_next()).await {
            Ok(Some(attempt)) => match attempt? {
                Ok(stream) => return tuned(stream),
                Err(error) => last_error = error,
            },
            Ok(None) => return Err(last_error),
            Err(_) if is_last => return Err(io::ErrorKind::TimedOut.into()),
            Err(_) => {}
        }
    }
}

fn alternate_families(addresses: &[SocketAddr]) -> Vec<SocketAddr> {
    let first_is_ipv6 = addresses.first().is_some_and(SocketAddr::is_ipv6);
    let (preferred, others): (Vec<SocketAddr>, Vec<SocketAddr>) =
        addresses.iter().partition(|address| address.is_ipv6() == first_is_ipv6);
    let (mut others, mut ordered) = (others.into_iter(), Vec::new());
    for address in preferred {
        ordered.push(address);
        ordered.extend(others.next());
    }
    ordered.extend(others);
    ordered
}

/// Small writes go out at once, and a peer that has gone without a word is noticed.
pub(super) fn tuned(stream: TcpStream) -> io::Result<TcpStream> {
    stream.set_nodelay(true)?;
    sockopt::set_socket_keepalive(&stream, true)?;
    sockopt::set_tcp_keepidle(&stream, KEEPALIVE_AFTER)?;
    Ok(stream)
}

/// Takes a connection that was made outside the runtime.
pub(super) fn adopt(stream: std::net::TcpStream) -> io::Result<TcpStream> {
    stream.set_nonblocking(true)?;
    tuned(TcpStream::from_std(stream)?)
}

pub(super) fn unreachable(destination: &Destination, why: impl Display) -> Refusal {
    Reason::SiteUnreachable.because(format!("cannot reach {}: {why}", destination.site))
}
