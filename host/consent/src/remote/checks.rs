//! What a remote server's settings must be like before anything is sent.

use std::collections::BTreeSet;

use url::{Host, Url};

use super::Remote;
use crate::text::quoted;

/// The transport sets these, and every header that starts with `mcp-`.
const RESERVED: [&str; 7] = [
    "accept",
    "connection",
    "content-length",
    "content-type",
    "host",
    "last-event-id",
    "transfer-encoding",
];
const ALWAYS_SECRET: [&str; 3] = ["authorization", "cookie", "proxy-authorization"];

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

/// As [`address`], with an error that does not repeat the text.
pub(super) fn private_address(text: &str) -> Result<String, String> {
    let text = text.trim();
    address(text).map(String::from).map_err(|why| why.replace(&quoted(text), "it"))
}

impl Remote {
    /// The same settings with the URL in its normal form, if they are fit for use. An error is the end
    /// of a sentence that starts with "server NAME".
    pub fn checked(mut self) -> Result<Self, String> {
        match (self.url.is_empty(), &self.from.url) {
            (false, None) => {
                self.url = private_address(&self.url)
                    .map_err(|why| format!("has an unfit `url`: {why}"))?;
            }
            (true, Some(_)) if self.headers.is_empty() && self.oauth.secret.is_none() => {}
            // Whoever sets the variable would choose where the stored secret goes.
            (true, Some(_)) => {
                return Err("has `url-from`, so its secrets must come from variables too".into());
            }
            _ => return Err("needs either a `url` or a `url-from`".into()),
        }
        if !self.variables().all(is_variable_name) {
            return Err("has something other than a variable's name in a `-from` setting".into());
        }
        self.check_headers()?;
        self.check_oauth()?;
        Ok(self)
    }

    fn check_headers(&self) -> Result<(), String> {
        let with_values = self.headers.iter().chain(&self.plain_headers);
        let names = with_values.clone().chain(&self.from.headers).map(|(name, _)| name.as_str());
        let mut seen = BTreeSet::new();
        for name in names.chain(self.from.bearer.as_ref().map(|_| "Authorization")) {
            let is_token = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
            // A name that is not one may be a whole header, secret and all.
            if name.is_empty() || !name.chars().all(is_token) {
                return Err("has a header whose name is not one word".into());
            }
            let folded = name.to_ascii_lowercase();
            if RESERVED.contains(&folded.as_str()) || folded.starts_with("mcp-") {
                return Err(format!("has the header `{name}`, which Countersign sets itself"));
            }
            if ALWAYS_SECRET.contains(&folded.as_str()) && self.plain_headers.contains_key(name) {
                return Err(format!(
                    "has `{name}` as a plain header; a secret belongs in `headers` or `header-from`"
                ));
            }
            if !seen.insert(folded) {
                return Err(format!("has the header `{name}` twice"));
            }
        }
        for (name, value) in with_values {
            if !value.chars().all(|c| c.is_ascii_graphic() || c == ' ') {
                return Err(format!(
                    "has a value for `{name}` that is not one line of plain ASCII"
                ));
            }
        }
        Ok(())
    }

    fn check_oauth(&self) -> Result<(), String> {
        let is_word =
            |text: &String| !text.is_empty() && text.chars().all(|c| c.is_ascii_graphic());
        if !self.oauth.scopes.iter().chain(&self.oauth.client_id).all(is_word) {
            return Err("has an OAuth client id or scope that is not one word of ASCII".into());
        }
        match (&self.oauth.secret, &self.from.oauth_secret, &self.oauth.client_id) {
            (Some(_), Some(_), _) => Err("has both `oauth-secret` and `oauth-secret-from`".into()),
            (Some(_), _, None) | (_, Some(_), None) => {
                Err("has an OAuth secret and no `oauth-client-id`".into())
            }
            _ => Ok(()),
        }
    }
}

fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
