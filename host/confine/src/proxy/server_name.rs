//! Checking the server name with which a tunnel starts TLS.
//!
//! Many sites share an address, and the name in the ClientHello chooses between them. Unchecked, a
//! tunnel to a signed site would reach all the others behind the same front end.

use countersign_consent::site::Site;
use countersign_consent::text::quoted;
use countersign_consent::{Reason, Refusal, Result, ensure};
use rustls::server::Acceptor;
use tokio::net::TcpStream;

use super::splice;

/// More than any ClientHello needs.
const MAX_HELLO_BYTES: usize = 1 << 17;

/// Reads the start of what the client sends, after `start`, and returns it all if it may be passed on:
/// it is not TLS, or it names this site or none.
pub(super) async fn check(site: &Site, client: &TcpStream, mut start: Vec<u8>) -> Result<Vec<u8>> {
    let (mut acceptor, mut parsed) = (Acceptor::default(), 0);
    loop {
        // A TLS record starts with one of four types, and then the major version.
        if !matches!(start[..], [] | [20..=23] | [20..=23, 3, ..]) {
            return Ok(start);
        }
        while parsed < start.len() {
            let taken = acceptor.read_tls(&mut &start[parsed..]).map_err(|_| unreadable(site))?;
            if taken == 0 || parsed > MAX_HELLO_BYTES {
                return Err(unreadable(site));
            }
            parsed += taken;
            if let Some(accepted) = acceptor.accept().map_err(|_| unreadable(site))? {
                check_name(site, accepted.client_hello().server_name())?;
                return Ok(start);
            }
        }
        let more = splice::read(client).await.unwrap_or_default();
        if more.is_empty() {
            // A part of a ClientHello is not passed on. One byte is too little to be one.
            return Ok(if start.len() == 1 { start } else { Vec::new() });
        }
        start.extend(more);
    }
}

fn check_name(site: &Site, name: Option<&str>) -> Result<()> {
    let Some(name) = name else { return Ok(()) };
    ensure!(
        Site::new(name, 443).is_ok_and(|named| named.host() == site.host()),
        Reason::AddressRefused,
        format!("a tunnel to {site} began TLS with another site's name, {}", quoted(name))
    );
    Ok(())
}

fn unreadable(site: &Site) -> Refusal {
    Reason::AddressRefused
        .because(format!("a tunnel to {site} began TLS with a greeting that cannot be checked"))
}
