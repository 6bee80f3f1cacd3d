//! What every HTTP client of the host's has in common.

use std::time::Duration;

use countersign_consent::text::quoted;
use url::{Host, Url};

/// A client that follows no redirect and repeats no request by itself. `origin` is where it will go:
/// the environment's proxy is not used for this machine.
pub fn client(origin: &Url) -> reqwest::ClientBuilder {
    let builder = reqwest::Client::builder()
        .user_agent(concat!("countersign/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .connect_timeout(Duration::from_secs(10));
    if is_loopback(origin) { builder.no_proxy() } else { builder }
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// An address that a credential may be sent to: HTTPS, or HTTP on this machine.
pub fn address(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).map_err(|error| format!("{} is no URL: {error}", quoted(text)))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("a URL may not hold a user name or a password".to_owned());
    }
    if url.scheme() == "https" || (url.scheme() == "http" && is_loopback(&url)) {
        return Ok(url);
    }
    Err(format!("{} is neither HTTPS nor HTTP on this machine", quoted(text)))
}
