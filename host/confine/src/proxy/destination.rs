//! Where a program wants to connect, parsed once so that what is judged is what is dialled.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use countersign_consent::site::Site;
use countersign_consent::text::quoted;
use countersign_consent::{Reason, Refusal, Result, ensure};
use hyper::Uri;
use url::Host;

pub(super) const LOCALHOST: [IpAddr; 2] =
    [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Destination {
    pub(super) site: Site,
    pub(super) port: u16,
    /// The address, if one was given in place of a name.
    literal: Option<IpAddr>,
}

impl Destination {
    /// From the `HOST:PORT` of a CONNECT request.
    pub(super) fn of_tunnel(target: &Uri) -> Result<Self> {
        let port = target.port_u16().ok_or_else(|| invalid("CONNECT needs HOST:PORT"))?;
        Self::of(target, port)
    }

    /// From the absolute URL of any other request.
    pub(super) fn of_url(url: &Uri) -> Result<Self> {
        ensure!(
            matches!(url.scheme_str(), Some("http" | "ws")),
            Reason::MessageInvalid,
            "this is a proxy. Send it a whole http:// URL, or use CONNECT for anything else."
        );
        Self::of(url, url.port_u16().unwrap_or(80))
    }

    fn of(uri: &Uri, port: u16) -> Result<Self> {
        let authority = uri.authority().ok_or_else(|| invalid("the request names no host"))?;
        let (text, host) = (authority.as_str(), authority.host());
        // Programs disagree on what a user name or a malformed port does to the rest.
        ensure!(
            text == host || text == format!("{host}:{port}"),
            Reason::MessageInvalid,
            format!("{} is not HOST or HOST:PORT", quoted(text))
        );
        let site = Site::new(host, port).map_err(|why| invalid(&why))?;
        Ok(Self { site, port, literal: Host::parse(host).ok().as_ref().and_then(address_of) })
    }

    /// None unless the site is on loopback and has a port of its own.
    pub(super) fn of_local_service(site: &Site) -> Option<Self> {
        let port = site.port().filter(|_| site.is_loopback())?;
        Some(Self { site: site.clone(), port, literal: address_of(site.host()) })
    }

    /// The addresses that it has without a lookup. That leaves out every name but those under
    /// `localhost`.
    pub(super) fn known_addresses(&self) -> Vec<SocketAddr> {
        match self.literal {
            Some(address) if !address.is_unspecified() => vec![(address, self.port).into()],
            _ if self.site.is_loopback() => localhost(self.port),
            _ => Vec::new(),
        }
    }

    /// Where a server for this loopback site might listen. Many servers take only one of `127.0.0.1`
    /// and `::1`, so both are tried whichever was named.
    pub(super) fn addresses_inside(&self) -> Vec<SocketAddr> {
        let mut addresses = self.known_addresses();
        if self.literal.is_some_and(|address| LOCALHOST.contains(&address)) {
            let is_other = |address: &SocketAddr| Some(address.ip()) != self.literal;
            addresses.extend(localhost(self.port).into_iter().filter(is_other));
        }
        addresses
    }

    /// `HOST:PORT`, with the host as it was judged.
    pub(super) fn authority(&self) -> String {
        format!("{}:{}", self.site.host(), self.port)
    }
}

pub(super) fn localhost(port: u16) -> Vec<SocketAddr> {
    LOCALHOST.iter().map(|address| SocketAddr::new(*address, port)).collect()
}

fn address_of(host: &Host) -> Option<IpAddr> {
    match host {
        Host::Domain(_) => None,
        Host::Ipv4(address) => Some(IpAddr::V4(*address)),
        Host::Ipv6(address) => Some(address.to_canonical()),
    }
}

fn invalid(why: &str) -> Refusal {
    Reason::MessageInvalid.because(why)
}
