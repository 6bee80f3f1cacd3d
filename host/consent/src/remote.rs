//! The settings of a remote server, whether they come from config.toml or from the flags of `wrap`.
//!
//! A secret may be named by a variable in place of its value. [`Remote::resolved`] fills those in.
//! No message in this module quotes a URL or a value, since either may hold a credential.

mod checks;
mod flags;
mod variables;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use url::Url;

use crate::credentials::{MASK, Masked, is_ordinary_header};
pub use checks::{address, is_loopback};
pub use flags::{FLAGS, Flag};
pub use variables::{ESCAPED_REFERENCE, split_login};

crate::words! {
    Transport {
        /// Streamable HTTP.
        Http = "http",
        /// The HTTP+SSE transport of 2024.
        Sse = "sse",
    }
}

/// Settings that are not given are left out of the stored form, so that they do not change its digest.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Remote {
    /// Empty until it is resolved, if it comes from a variable.
    pub url: String,
    /// Headers whose values are secret. They are sent to the server and never shown.
    pub headers: BTreeMap<String, String>,
    /// Headers that are not secret. They are shown to the person and not redacted from replies.
    pub plain_headers: BTreeMap<String, String>,
    /// A shell's command that prints more secret headers, as a JSON object.
    #[serde(default, skip_serializing_if = "is_default")]
    pub headers_command: Option<String>,
    /// None to try streamable HTTP, and then the transport of 2024.
    #[serde(default, skip_serializing_if = "is_default")]
    pub transport: Option<Transport>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub oauth: OauthSettings,
    #[serde(default, skip_serializing_if = "is_default")]
    pub from: Variables,
    /// Whether the URL came from a variable, so that only its origin may be shown.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_url_secret: bool,
    /// Set for an entry that the person has not vouched for, which gets none of their sign-ins.
    #[serde(skip)]
    pub withholds_sign_in: bool,
}

/// What a sign-in needs where the server's own metadata is not enough.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OauthSettings {
    /// A client that is already registered with the service.
    pub client_id: Option<String>,
    pub secret: Option<String>,
    /// These are asked for in place of the scopes that the server suggests.
    pub scopes: Vec<String>,
    pub callback_port: Option<u16>,
}

/// The names of the variables that hold a server's secrets.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Variables {
    pub url: Option<String>,
    /// By the header's name.
    pub headers: BTreeMap<String, String>,
    /// A token, for the header `Authorization: Bearer TOKEN`.
    pub bearer: Option<String>,
    pub oauth_secret: Option<String>,
    /// The headers that are left out if their variables are not set.
    #[serde(default, skip_serializing_if = "is_default")]
    pub optional_headers: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub headers_command: Option<String>,
}

impl Remote {
    pub fn at(url: impl Into<String>) -> Self {
        Self { url: url.into(), ..Self::default() }
    }

    /// Its address, and none of its other settings.
    pub fn address_only(&self) -> Self {
        let from = Variables { url: self.from.url.clone(), ..Variables::default() };
        Self { from, is_url_secret: self.is_url_secret, ..Self::at(&self.url) }
    }

    pub fn origin(&self) -> String {
        Url::parse(&self.url).map(|url| url.origin().ascii_serialization()).unwrap_or_default()
    }

    /// The URL as it may be stored with the server's identity. It may still need masking.
    pub fn public_url(&self) -> String {
        match &self.from.url {
            Some(variable) => format!("${{{variable}}}"),
            None if self.is_url_secret => format!("{}/{MASK}", self.origin()),
            None => self.url.clone(),
        }
    }

    /// Whether a server whose identity has this command could be at this URL.
    pub fn may_be(&self, command: &[String]) -> bool {
        matches!(command, [url] if *url == self.url || *url == format!("{}/{MASK}", self.origin()))
    }

    /// The URL as a person may see it. It is not yet escaped for a terminal.
    pub fn shown_url(&self) -> String {
        if self.is_url_secret { self.public_url() } else { Masked::url(&self.public_url()).shown }
    }

    /// Whether it has a credential of its own in the header that a sign-in would use.
    pub fn has_authorization(&self) -> bool {
        let mut names = self.headers.keys().chain(self.from.headers.keys());
        self.from.bearer.is_some() || names.any(|name| name.eq_ignore_ascii_case("authorization"))
    }

    /// The texts that must not reach an agent if the server repeats them.
    pub fn secrets(&self) -> Vec<String> {
        let mut secrets = Vec::from_iter(self.oauth.secret.clone());
        // Replies need a word such as `production`, and an agent might write its replacement back.
        for (_, value) in self.headers.iter().filter(|(name, it)| !is_ordinary_header(name, it)) {
            // A server may repeat a credential with or without its scheme.
            secrets.extend([value, value.rsplit(' ').next().unwrap_or(value)].map(str::to_owned));
        }
        if let Some(url) = Url::parse(&self.url).ok().filter(|_| self.is_url_secret) {
            // A query such as `features=database` holds ordinary words, which replies need.
            let is_key =
                |(name, value): &(&str, &str)| Masked::hides_any(&[Masked::setting(name, value)]);
            let pairs = url.query().unwrap_or_default().split('&');
            let keys = pairs.map(|pair| pair.split_once('=').unwrap_or(("", pair))).filter(is_key);
            secrets.extend(keys.map(|(_, value)| value.to_owned()));
            secrets.extend(Masked::url(&format!("{}{}", self.origin(), url.path())).into_hidden());
            if url.path() != "/" || url.query().is_some() {
                secrets.push(self.url.clone());
            }
        }
        secrets
    }
}

impl OauthSettings {
    /// Takes a list with spaces or commas between its scopes.
    pub fn add_scopes(&mut self, list: &str) {
        let scopes = list.split([' ', ',']).filter(|scope| !scope.is_empty());
        self.scopes.extend(scopes.map(str::to_owned));
    }
}

impl std::fmt::Debug for Remote {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Remote").field("url", &self.shown_url()).finish_non_exhaustive()
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
