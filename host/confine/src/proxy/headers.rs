//! The headers that a proxy must not pass on as they are.

use countersign_consent::site::Site;
use hyper::header::{
    CONNECTION, CONTENT_LENGTH, HOST, HeaderMap, HeaderName, HeaderValue, TRANSFER_ENCODING,
    UPGRADE,
};

/// `Transfer-Encoding` is left for hyper, which decodes each body and encodes it again to match.
const HOP_BY_HOP: [&str; 7] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "upgrade",
];

/// Removes the headers that describe one connection, and any that `Connection` says are of that kind.
pub(super) fn remove_hop_by_hop(headers: &mut HeaderMap) {
    if headers.contains_key(TRANSFER_ENCODING) {
        headers.remove(CONTENT_LENGTH);
    }
    for name in words(headers, CONNECTION) {
        if name != TRANSFER_ENCODING.as_str() {
            headers.remove(name);
        }
    }
    for name in HOP_BY_HOP {
        headers.remove(name);
    }
}

/// No other upgrade is passed on. After one to HTTP/2, each request could name a site of its own.
pub(super) fn upgrades_to_websocket(headers: &HeaderMap) -> bool {
    words(headers, UPGRADE).iter().any(|protocol| protocol == "websocket")
}

pub(super) fn set_websocket_upgrade(headers: &mut HeaderMap) {
    headers.insert(CONNECTION, HeaderValue::from_static("Upgrade"));
    headers.insert(UPGRADE, HeaderValue::from_static("websocket"));
}

/// Leaves one `Host` header, which names this site. The client's own spelling is kept if it does,
/// because a request's signature may cover it.
pub(super) fn pin_host(headers: &mut HeaderMap, site: &Site, from_url: HeaderValue) {
    let names_site = |value: &&HeaderValue| {
        value.to_str().is_ok_and(|host| host.parse::<Site>().as_ref() == Ok(site))
    };
    let host = headers.get(HOST).filter(names_site).cloned().unwrap_or(from_url);
    headers.insert(HOST, host);
}

/// The items of a comma-separated header, in lower case.
fn words(headers: &HeaderMap, name: HeaderName) -> Vec<String> {
    let lines = headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
    lines.flat_map(|line| line.split(',')).map(|word| word.trim().to_ascii_lowercase()).collect()
}
