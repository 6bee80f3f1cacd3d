//! Where a remote server is, and the headers that only it may see.

use std::fmt;
use std::time::Duration;

use countersign_consent::snapshot::Remote;
use countersign_consent::{Json, Reason, Result};
use countersign_providers::network;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

use crate::Address;

/// How long an idle connection is reused. Common servers close one after 5 s, and a call that is
/// sent just then would have an unknown outcome.
const IDLE_TIMEOUT: Duration = Duration::from_secs(3);
/// Shorter secrets are not redacted, because they would match unrelated text.
const MIN_SECRET_BYTES: usize = 8;

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Endpoint {
    pub(crate) remote: Remote,
    /// The address, if the endpoint is Countersign's own `serve`.
    pub(crate) serve: Option<Address>,
}

impl Endpoint {
    pub(crate) fn of(remote: Remote) -> Self {
        Self { remote, serve: None }
    }

    pub(super) fn client(&self) -> Result<reqwest::Client> {
        let Remote { url, headers, plain_headers } = &self.remote;
        let url = network::address(url).map_err(|why| Reason::ConfigInvalid.because(why))?;
        let header = |(name, value): (&String, &String)| {
            let mut value = HeaderValue::try_from(value).ok()?;
            value.set_sensitive(true);
            Some((HeaderName::try_from(name).ok()?, value))
        };
        let headers: Option<HeaderMap> = headers.iter().chain(plain_headers).map(header).collect();
        let headers = headers.ok_or(Reason::ConfigInvalid.because("a header cannot be sent"))?;
        let mut builder =
            network::client(&url).default_headers(headers).pool_idle_timeout(IDLE_TIMEOUT);
        if url.scheme() == "http" {
            // The system's certificates take time to load, and a bare container has none.
            builder = builder.tls_certs_only([]);
        }
        if let Some(Address::Socket(path)) = &self.serve {
            builder = builder.unix_socket(path.clone());
        }
        builder.build().map_err(|error| {
            Reason::UpstreamUnavailable
                .because(format!("{self} cannot be reached ({})", cause(error)))
        })
    }

    /// Redacts the secret headers from a server's message. A server may echo a credential, with or
    /// without its scheme, for example in an error.
    pub(super) fn without_secrets(&self, mut json: String) -> String {
        let values = self.remote.headers.values();
        let secrets = values.flat_map(|value| [value, value.rsplit(' ').next().unwrap_or(value)]);
        for secret in secrets.filter(|secret| secret.len() >= MIN_SECRET_BYTES) {
            let quoted = Json::from(secret).text();
            let written = &quoted[1..quoted.len() - 1];
            for spelling in [written, &written.replace('/', "\\/")] {
                if json.contains(spelling) {
                    json = json.replace(spelling, "[hidden]");
                }
            }
        }
        json
    }
}

/// The agent sees this text, so it omits the URL's path and query, which may hold a secret.
impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.serve {
            Some(address) => write!(f, "`countersign serve` at {address}"),
            None => {
                let url = Url::parse(&self.remote.url);
                let origin = url.map(|url| url.origin().ascii_serialization()).unwrap_or_default();
                write!(f, "the server at {origin}")
            }
        }
    }
}

/// The innermost cause of an error, which is the informative one: "connection refused", for
/// example.
pub(super) fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |e| e.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}
