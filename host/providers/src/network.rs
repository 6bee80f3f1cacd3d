//! What every HTTP client of the host's has in common.

use std::time::Duration;

pub use countersign_consent::remote::{address, is_loopback};
use url::Url;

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
