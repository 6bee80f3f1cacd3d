//! The HTTP requests of a sign-in. The server chooses their addresses, so each one is checked.

use std::time::Duration;

use countersign_consent::remote::{address, is_loopback};
use countersign_consent::text::quoted;
use countersign_ledger::accounts::Challenge;
use oauth2::{HttpRequest, HttpResponse};
use parking_lot::Mutex;
use reqwest::header::{ACCEPT, CONTENT_TYPE, WWW_AUTHENTICATE};
use reqwest::{Client, Response};
use rmcp::transport::auth::{
    OAuthAddressPolicy, OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest,
};
use serde_json::Value;
use url::Url;

use crate::exchange::cause;
use crate::network;
use crate::server_credential::Demand;

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_REPLY_BYTES: usize = 1 << 20;

/// It follows no redirect, and sends none of the server's headers.
pub(super) struct Http {
    server: Url,
    /// The status and body of the latest reply, or why there was none.
    latest: Mutex<Result<(u16, Value), String>>,
}

impl Http {
    pub(super) fn new(server: Url) -> Self {
        Self { server, latest: Mutex::new(Ok((0, Value::Null))) }
    }

    pub(super) fn last_reply(&self) -> (u16, Value) {
        self.latest.lock().clone().unwrap_or_default()
    }

    pub(super) fn last_failure(&self) -> Option<String> {
        self.latest.lock().clone().err()
    }

    /// An address must be HTTPS, and only a server on this machine may name one on this machine. A
    /// company's private addresses are allowed, since only a host with a valid certificate can answer.
    pub(super) fn check_address(&self, text: &str) -> Result<Url, String> {
        let policy = OAuthAddressPolicy::new(&self.server).allowing_private_addresses();
        let is_allowed =
            |url: &Url| policy.allows_url(url) && (!is_loopback(url) || is_loopback(&self.server));
        address(text).ok().filter(is_allowed).ok_or_else(|| {
            let origin = Url::parse(text)
                .map(|url| format!("{}://{}", url.scheme(), url.host_str().unwrap_or_default()));
            format!(
                "the sign-in names an address at {}, which is not HTTPS, or is on this machine or \
                 link-local, which a remote server may not name",
                quoted(&origin.unwrap_or_default())
            )
        })
    }

    /// What the server says to a request that has no token, if it turns that away.
    pub(super) async fn challenge(&self) -> Result<Option<Challenge>, String> {
        let ping = client(&self.server)?
            .post(self.server.clone())
            .header(ACCEPT, "application/json, text/event-stream")
            .header(CONTENT_TYPE, "application/json")
            .body(r#"{"jsonrpc":"2.0","id":0,"method":"ping"}"#);
        let reply = ping.send().await.map_err(|error| unreachable(&self.server, error))?;
        let headers = reply.headers().get_all(WWW_AUTHENTICATE).iter();
        let header = headers.filter_map(|it| it.to_str().ok()).collect::<Vec<_>>().join(", ");
        let demand = Demand::of(reply.status().as_u16(), &header, self.server.as_str());
        Ok(demand.map(|(Demand::SignIn(challenge) | Demand::MoreScope(challenge))| challenge))
    }

    async fn send(&self, request: HttpRequest) -> Result<HttpResponse, String> {
        let url = self.check_address(&request.uri().to_string())?;
        let (head, body) = request.into_parts();
        let request = client(&url)?.request(head.method, url.clone()).headers(head.headers);
        let request = if body.is_empty() { request } else { request.body(body) };
        let reply = request.send().await.map_err(|error| unreachable(&url, error))?;
        let mut whole = HttpResponse::default();
        (*whole.status_mut(), *whole.headers_mut()) = (reply.status(), reply.headers().clone());
        // Discovery asks the server's own URL for its challenge, and may be given an endless stream.
        if url != self.server {
            *whole.body_mut() = body_of(reply).await?;
        }
        Ok(whole)
    }
}

impl OAuthHttpClient for Http {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move {
            let reply = self.send(request.request).await;
            *self.latest.lock() = reply.as_ref().map_err(Clone::clone).map(|reply| {
                (reply.status().as_u16(), serde_json::from_slice(reply.body()).unwrap_or_default())
            });
            Ok(reply?)
        })
    }
}

fn client(url: &Url) -> Result<Client, String> {
    let builder = network::client(url).timeout(TIMEOUT);
    // The system's certificates take time to load, and a bare container has none.
    let builder = if url.scheme() == "http" { builder.tls_certs_only([]) } else { builder };
    builder.build().map_err(|error| unreachable(url, error))
}

async fn body_of(mut reply: Response) -> Result<Vec<u8>, String> {
    let (url, mut body) = (reply.url().clone(), Vec::new());
    while let Some(piece) = reply.chunk().await.map_err(|error| unreachable(&url, error))? {
        body.extend_from_slice(&piece);
        if body.len() > MAX_REPLY_BYTES {
            return Err("the service's answer is past the limit of 1 MiB".to_owned());
        }
    }
    Ok(body)
}

fn unreachable(url: &Url, error: reqwest::Error) -> String {
    let origin = url.origin().ascii_serialization();
    format!("{origin} could not be reached ({})", cause(&error.without_url()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// This only judges the text of each address, and contacts none of them.
    #[test]
    fn a_server_may_name_https_addresses_and_none_on_this_machine_unless_it_is_there() {
        for (server, named, is_allowed) in [
            ("https://mcp.example/", "https://auth.example/token", true),
            ("https://mcp.example/", "https://10.0.0.9/token", true),
            ("https://mcp.example/", "http://auth.example/token", false),
            ("https://mcp.example/", "http://localhost:1/token", false),
            ("https://mcp.example/", "https://127.0.0.1:1/token", false),
            ("https://mcp.example/", "https://[fe80::1]/token", false),
            ("https://mcp.example/", "javascript:alert(1)", false),
            ("http://127.0.0.1:1/", "http://localhost:2/token", true),
            ("http://127.0.0.1:1/", "http://auth.example/token", false),
        ] {
            let http = Http::new(Url::parse(server).unwrap());
            assert_eq!(http.check_address(named).is_ok(), is_allowed, "{server} names {named}");
        }
    }
}
