//! One HTTP exchange, bounded in time and size.

use std::collections::HashMap;
use std::error::Error;
use std::io::Read;
use std::sync::LazyLock;
use std::time::Instant;

use countersign_components::wit::Response;
use countersign_consent::route::Request;
use parking_lot::Mutex;
use reqwest::blocking::{Client, ClientBuilder};
use reqwest::header::HeaderMap;
use url::Url;

use crate::network;
use crate::transport::{self, Purpose, TransportError};

const MAX_REPLY_BYTES: u64 = 32 << 20;

/// The shared clients, keyed by whether they go to this machine and whether they pool connections.
static CLIENTS: LazyLock<Mutex<HashMap<(bool, bool), Client>>> = LazyLock::new(Mutex::default);

pub(crate) fn exchange(
    request: &Request,
    credential: HeaderMap,
    body: Vec<u8>,
    purpose: Purpose,
    deadline: Instant,
) -> Result<Response, TransportError> {
    if let Some(replacement) = transport::replacement() {
        return replacement.exchange(request, &body, purpose);
    }
    let not_sent = |error: &dyn Error| TransportError::NotSent(cause(error));
    let mut url = network::address(&request.url).map_err(TransportError::NotSent)?;
    if !request.query.is_empty() {
        url.query_pairs_mut().extend_pairs(&request.query);
    }
    let method = request.method.word().parse().map_err(|error| not_sent(&error))?;
    let mut builder = client(&url, purpose).map_err(|e| not_sent(&e))?.request(method, url);
    for (name, value) in &request.headers {
        builder = builder.header(name, value);
    }
    if request.method != countersign_consent::route::Method::Get {
        // Some services refuse an empty POST that does not say so.
        builder = builder.header("content-length", body.len()).body(body);
    }
    let left = deadline.checked_duration_since(Instant::now());
    let left = left.ok_or_else(|| TransportError::NotSent("the call's time is up".to_owned()))?;
    let response = builder.headers(credential).timeout(left).send().map_err(|error| {
        let was_sent = !error.is_connect() && !error.is_builder();
        let why = cause(&error.without_url());
        if was_sent { TransportError::Lost(why) } else { TransportError::NotSent(why) }
    })?;

    let status = response.status().as_u16();
    let headers = response.headers().iter();
    let headers = headers
        .map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into()))
        .collect();
    let mut body = Vec::new();
    let length = response.take(MAX_REPLY_BYTES + 1).read_to_end(&mut body);
    if length.map_err(|error| TransportError::Lost(cause(&error)))? as u64 > MAX_REPLY_BYTES {
        return Err(TransportError::TooLarge);
    }
    Ok(Response { status, headers, body })
}

fn client(url: &Url, purpose: Purpose) -> reqwest::Result<Client> {
    // A pooled connection may be closing, which would lose the reply to what is sent only once.
    let (mut clients, keeps) = (CLIENTS.lock(), purpose != Purpose::Write);
    let key = (network::is_loopback(url), keeps);
    if let Some(client) = clients.get(&key) {
        return Ok(client.clone());
    }
    let builder = network::client(url).pool_max_idle_per_host(if keeps { 4 } else { 0 });
    let client = ClientBuilder::from(builder).build()?;
    Ok(clients.entry(key).or_insert(client).clone())
}

/// The innermost error, which says what happened and does not quote the request.
pub(crate) fn cause(mut error: &dyn Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
