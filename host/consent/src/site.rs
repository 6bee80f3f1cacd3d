//! A site: a host on the network, and a port where that is not the web's own.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use url::Host;

use crate::text::quoted;

const WEB_PORTS: [u16; 2] = [80, 443];
const MAX_NAME_BYTES: usize = 253;

/// Its text is `docs.rs`, `localhost:5432` or `[fd00::1]:5432`. Each host has one spelling: names are in
/// lower case and ASCII with no final dot, and addresses are in their usual form. The addresses that
/// mean `localhost` are spelled so, which makes a grant or a rule about one hold for them all.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Site {
    host: Host,
    port: Option<u16>,
}

impl Site {
    /// `host` is a name or an address, as it stands in a URL.
    pub fn new(host: &str, port: u16) -> Result<Self, String> {
        let invalid = || format!("{} is not a host's name or address", quoted(host));
        let host = match host.parse::<IpAddr>() {
            Ok(IpAddr::V6(address)) => Host::Ipv6(address),
            _ => Host::parse(host).map_err(|_| invalid())?,
        };
        let host = match host {
            Host::Ipv6(address) => address.to_ipv4_mapped().map_or(Host::Ipv6(address), Host::Ipv4),
            Host::Ipv4(address) => Host::Ipv4(address),
            Host::Domain(name) => {
                let name = name.strip_suffix('.').unwrap_or(&name);
                if name.len() > MAX_NAME_BYTES || !name.split('.').all(is_label) {
                    return Err(invalid());
                }
                Host::Domain(name.to_owned())
            }
        };
        let host = match host {
            Host::Ipv4(Ipv4Addr::LOCALHOST | Ipv4Addr::UNSPECIFIED)
            | Host::Ipv6(Ipv6Addr::LOCALHOST | Ipv6Addr::UNSPECIFIED) => {
                Host::Domain("localhost".to_owned())
            }
            other => other,
        };
        if port == 0 {
            return Err("a port is a number from 1 to 65535".to_owned());
        }
        Ok(Self { host, port: Some(port).filter(|port| !WEB_PORTS.contains(port)) })
    }

    pub fn host(&self) -> &Host {
        &self.host
    }

    /// None stands for both 80 and 443.
    pub fn port(&self) -> Option<u16> {
        self.port
    }

    /// The same host without its port, or else the domain above it. An address has no domain.
    pub fn parent(&self) -> Option<Self> {
        let host = match (&self.host, self.port) {
            (host, Some(_)) => host.clone(),
            (Host::Domain(name), None) => Host::Domain(name.split_once('.')?.1.to_owned()),
            (Host::Ipv4(_) | Host::Ipv6(_), None) => return None,
        };
        Some(Self { host, port: None })
    }

    /// Whether its name or address says that it is on this machine.
    pub fn is_loopback(&self) -> bool {
        match &self.host {
            Host::Domain(name) => name == "localhost" || name.ends_with(".localhost"),
            Host::Ipv4(address) => address.is_loopback(),
            Host::Ipv6(address) => address.is_loopback(),
        }
    }
}

fn is_label(label: &str) -> bool {
    !label.is_empty()
        && label.bytes().all(|c| c.is_ascii_alphanumeric() || matches!(c, b'-' | b'_'))
}

impl FromStr for Site {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.contains('/') {
            return Err(format!("{} is not HOST or HOST:PORT, such as docs.rs", quoted(text)));
        }
        let has_port = !text.ends_with(']') && text.parse::<IpAddr>().is_err();
        match text.rsplit_once(':').filter(|_| has_port) {
            Some((host, port)) => Self::new(host, port.parse().unwrap_or(0)),
            None => Self::new(text, 443),
        }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port {
            Some(port) => write!(f, "{}:{port}", self.host),
            None => write!(f, "{}", self.host),
        }
    }
}

impl From<Site> for String {
    fn from(site: Site) -> Self {
        site.to_string()
    }
}

impl TryFrom<String> for Site {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
