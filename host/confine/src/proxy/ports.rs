//! The ports on the person's own loopback: those that the run publishes, and those that others use.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::net::{IpAddr, SocketAddr, TcpListener};

use countersign_consent::{Reason, Result, ensure};
use parking_lot::Mutex;

use super::destination::localhost;

/// The proxy's port inside every sandbox. It is above the range that Linux hands out by itself.
pub const PORT: u16 = 61128;

/// How the kernel's tables of sockets write the state LISTEN.
const LISTENING: &str = "0A";

/// Every port that this process has published. A run may have several sandboxes, and none of them may
/// take one of these for a service of the person's.
static PUBLISHED: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());

/// Ports on the person's loopback that lead into a sandbox, once a proxy has been given them.
#[derive(Default)]
pub struct PublishedPorts(pub(super) Vec<(u16, TcpListener)>);

impl PublishedPorts {
    /// Takes each port on `127.0.0.1`, and on `::1` if the machine has that address.
    pub fn bind(ports: &[u16]) -> Result<Self> {
        let mut listeners = Vec::new();
        for port in BTreeSet::from_iter(ports.iter().copied()) {
            ensure!(
                port != 0 && port != PORT,
                Reason::PortUnavailable,
                format!("no server in a run can have port {port}. Publish another one.")
            );
            for address in localhost(port) {
                match TcpListener::bind(address) {
                    Ok(listener) => listeners.push((port, listener)),
                    Err(error) if address.is_ipv6() && error.kind() != ErrorKind::AddrInUse => {}
                    Err(error) => {
                        return Err(Reason::PortUnavailable.because(format!(
                            "cannot publish port {port} on {}: {error}. Stop what listens there, \
                             or publish another port.",
                            address.ip()
                        )));
                    }
                }
            }
        }
        PUBLISHED.lock().extend(ports);
        Ok(Self(listeners))
    }
}

pub(super) fn is_published(port: u16) -> bool {
    PUBLISHED.lock().contains(&port)
}

/// Whether anything outside the sandbox may be listening at one of these loopback addresses. Trying to
/// connect would tell, but that is the very thing which has not been allowed yet.
pub(super) fn is_listening_outside(addresses: &[SocketAddr]) -> bool {
    let Ok(ipv4) = fs::read_to_string("/proc/net/tcp") else { return true };
    let ipv6 = fs::read_to_string("/proc/net/tcp6").unwrap_or_default();
    let accepts = |listener: SocketAddr, address: &SocketAddr| {
        listener.port() == address.port()
            && (listener.ip().is_unspecified() || listener.ip() == address.ip())
    };
    let mut listeners = ipv4.lines().chain(ipv6.lines()).filter_map(listener_in);
    listeners.any(|listener| addresses.iter().any(|address| accepts(listener, address)))
}

/// Reads a line such as `0: 0100007F:0BB8 00000000:0000 0A …`. The address is written as 32-bit
/// words, each in this machine's byte order.
fn listener_in(line: &str) -> Option<SocketAddr> {
    let mut columns = line.split_whitespace().skip(1);
    let (local, _remote, state) = (columns.next()?, columns.next()?, columns.next()?);
    if state != LISTENING {
        return None;
    }
    let (words, port) = local.split_once(':')?;
    let mut bytes = Vec::new();
    for start in (0..words.len()).step_by(8) {
        bytes.extend(u32::from_str_radix(words.get(start..start + 8)?, 16).ok()?.to_ne_bytes());
    }
    let address = match <[u8; 4]>::try_from(bytes) {
        Ok(ipv4) => IpAddr::from(ipv4),
        Err(bytes) => IpAddr::from(<[u8; 16]>::try_from(bytes).ok()?).to_canonical(),
    };
    Some(SocketAddr::new(address, u16::from_str_radix(port, 16).ok()?))
}
