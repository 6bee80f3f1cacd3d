//! Where a remote server is, and the headers that only it may see.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use countersign_consent::remote::Remote;
use countersign_consent::{Reason, Result};
use countersign_providers::network;
use countersign_providers::server_credential::ServerCredential;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use crate::Address;

/// How long an idle connection is reused. Common servers close one after 5 s, and a call that is
/// sent just then would have an unknown outcome.
const IDLE_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Endpoint {
    pub(crate) remote: Remote,
    /// The address, if the endpoint is Countersign's own `serve`.
    pub(crate) serve: Option<Address>,
    pub(crate) account: Option<AccountLocation>,
}

/// Where a server's sign-in is stored, if it has one.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct AccountLocation {
    pub(crate) home: PathBuf,
    pub(crate) server: String,
}

impl Endpoint {
    pub(crate) fn of(remote: Remote) -> Self {
        Self { remote, serve: None, account: None }
    }

    pub(super) fn credential(&self) -> Result<Option<ServerCredential>> {
        let may_sign_in = !self.remote.has_authorization() && !self.remote.withholds_sign_in;
        let open =
            |it: &AccountLocation| ServerCredential::open(&it.home, &it.server, &self.remote);
        self.account.as_ref().filter(|_| may_sign_in).map(open).transpose()
    }

    pub(super) fn client(&self) -> Result<reqwest::Client> {
        let Remote { url, headers, plain_headers, .. } = &self.remote;
        let url = network::address(url).map_err(|why| Reason::ConfigInvalid.because(why))?;
        let headers = secret_headers(headers.iter().chain(plain_headers))?;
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
}

/// Marked so that no log shows their values.
pub(super) fn secret_headers<'a>(
    headers: impl IntoIterator<Item = (&'a String, &'a String)>,
) -> Result<HeaderMap> {
    let header = |(name, value): (&String, &String)| {
        let mut value = HeaderValue::try_from(value).ok()?;
        value.set_sensitive(true);
        Some((HeaderName::try_from(name).ok()?, value))
    };
    let headers: Option<HeaderMap> = headers.into_iter().map(header).collect();
    headers.ok_or(Reason::ConfigInvalid.because("a header cannot be sent"))
}

/// The agent sees this text, so it omits the URL's path and query, which may hold a secret.
impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.serve {
            Some(address) => write!(f, "`countersign serve` at {address}"),
            None => write!(f, "the server at {}", self.remote.origin()),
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
