//! A remote server's settings, gathered one by one, and where each value goes.

use std::collections::BTreeMap;

use countersign_consent::credentials::Masked;
use countersign_consent::remote::{Remote, address, split_login};
use serde_json::{Map, Value};
use url::Url;

use crate::entry::Entry;
use crate::machine::own_environment;
use crate::obstacle::Obstacle;
use crate::references::{Piece, has_reference, pieces};
use crate::variables::{self, placeholder};
use crate::{Client, Machine};

/// What stands for the value of `--url` in an entry's original keys.
pub(crate) const URL_PLACEHOLDER: &str = "<url>";
/// Stands before the placeholder of a URL whose host was `0.0.0.0`.
const ANY_HOST_MARK: &str = "<0.0.0.0>";
const HEADERS_SET_BY_WRAP: [&str; 4] =
    ["accept", "content-type", "connection", "mcp-protocol-version"];
/// Codex passes on only the variables that an entry names, and its own connections used these.
const NETWORK_VARIABLES: [&str; 6] =
    ["HTTPS_PROXY", "https_proxy", "ALL_PROXY", "NO_PROXY", "no_proxy", "SSL_CERT_FILE"];

#[derive(Default)]
pub(crate) struct Conversion {
    pub(crate) remote: Remote,
    /// As the entry has it, with any references.
    pub(crate) url: String,
    /// Whether the URL holds a user name or a password, which `wrap` sends as Basic authentication.
    pub(super) has_login: bool,
    /// The variables that the entry gains.
    pub(crate) variables: BTreeMap<String, String>,
    /// The person's variables that Codex has to pass on.
    pub(crate) forwarded: Vec<String>,
    /// The keys that the entry loses, with a placeholder for each value that has moved.
    pub(crate) original: Map<String, Value>,
    /// Whether the entry says that the client signs in, or that it does not.
    pub(crate) signs_in: Option<bool>,
    /// The settings that `wrap` has no use for, and that may have mattered.
    pub(crate) dropped: Vec<String>,
    /// The variables and other settings for a process that stood beside a URL.
    pub(crate) set_aside: Vec<String>,
}

impl Conversion {
    pub(super) fn finished(mut self, entry: &Entry) -> Result<Self, Obstacle> {
        if self.has_login && self.remote.has_authorization() {
            return Err(Obstacle::TwoLogins);
        }
        self.remote.clone().checked().map_err(Obstacle::InvalidRemote)?;
        // `wrap` would refuse a value that cannot be sent, such as one pasted with a no-break space.
        let value = |(name, variable): (&String, &String)| {
            Some((name.clone(), self.variables.get(variable)?.trim().to_owned()))
        };
        let headers = self.remote.from.headers.iter().filter_map(value).collect();
        Remote { headers, ..Remote::at("http://localhost") }
            .checked()
            .map_err(Obstacle::InvalidRemote)?;
        if entry.client == Client::Codex {
            let is_set = |name: &&str| std::env::var_os(name).is_some();
            self.forwarded.extend(NETWORK_VARIABLES.into_iter().filter(is_set).map(str::to_owned));
        }
        Ok(self)
    }

    /// Whether the client, or `mcp-remote`, may have signed in to the server.
    pub(crate) fn may_sign_in(&self) -> bool {
        let is_local = Url::parse(&self.url).is_ok_and(|url| url.scheme() == "http");
        let has_key =
            self.remote.from.headers_command.is_some() || !self.remote.from.headers.is_empty();
        !self.has_login
            && !self.remote.has_authorization()
            && self.signs_in.unwrap_or(!is_local && !has_key)
    }

    /// Returns the placeholder to record in COUNTERSIGN_ORIGINAL.
    pub(super) fn set_url(
        &mut self,
        machine: &Machine,
        entry: &Entry,
        url: &str,
    ) -> Result<String, Obstacle> {
        // Servers print this address when they listen on every interface, and people copy it.
        let local = url.strip_prefix("http://0.0.0.0").filter(|rest| rest.starts_with([':', '/']));
        self.url = local.map_or(url.to_owned(), |rest| format!("http://127.0.0.1{rest}"));
        self.has_login = check_url(machine, entry, &self.url)?;
        let stand_in = if self.has_login
            || self.url.contains(['$', '{'])
            || Masked::hides_any(&[Masked::url(&self.url)])
        {
            self.remote.from.url = Some(variables::URL.to_owned());
            self.variables.insert(variables::URL.to_owned(), self.url.clone());
            placeholder(variables::URL)
        } else {
            self.remote.url = self.url.clone();
            URL_PLACEHOLDER.to_owned()
        };
        Ok(if local.is_some() { format!("{ANY_HOST_MARK}{stand_in}") } else { stand_in })
    }

    /// Returns the placeholder to record in COUNTERSIGN_ORIGINAL, or the value if that does not move.
    pub(super) fn add_header(&mut self, name: &str, value: &str) -> String {
        let folded = name.to_ascii_lowercase();
        if HEADERS_SET_BY_WRAP.contains(&folded.as_str()) {
            return value.to_owned();
        }
        // The host hides a secret header's value in every reply, which would spoil an ordinary word.
        let is_setting = !Masked::hides_any(&[Masked::variable(name, value)])
            && !value.contains(['$', '{', '/'])
            && !value.is_empty();
        if is_setting {
            self.remote.plain_headers.insert(name.to_owned(), value.to_owned());
            return value.to_owned();
        }
        let mut variable = variables::for_header(name);
        while self.variables.contains_key(&variable) {
            variable.push('_');
        }
        self.remote.from.headers.insert(name.to_owned(), variable.clone());
        self.variables.insert(variable.clone(), value.to_owned());
        placeholder(&variable)
    }

    /// Returns the placeholder to record in COUNTERSIGN_ORIGINAL.
    pub(super) fn set_oauth_secret(&mut self, secret: &str) -> String {
        self.remote.from.oauth_secret = Some(variables::OAUTH_SECRET.to_owned());
        self.variables.insert(variables::OAUTH_SECRET.to_owned(), secret.to_owned());
        placeholder(variables::OAUTH_SECRET)
    }
}

/// Takes a recorded text whose placeholders have been filled in.
pub(crate) fn with_original_host(text: &str) -> String {
    text.replace(&format!("{ANY_HOST_MARK}http://127.0.0.1"), "http://0.0.0.0")
        .replace(ANY_HOST_MARK, "")
}

/// Judges a URL with references by what they stand for here. One that only the client can know passes,
/// and `wrap` checks it when it starts. Returns whether it holds a user name or a password.
fn check_url(machine: &Machine, entry: &Entry, written: &str) -> Result<bool, Obstacle> {
    let expanded = entry.references(machine, &own_environment()).expand(written);
    let is_all_unknown = matches!(pieces(written).first(), Some(Piece::Reference(_)))
        && (!expanded.contains("://")
            || matches!(pieces(&expanded).first(), Some(Piece::Reference(_))));
    // A digit fits a port, a part of a host's name and a path alike.
    let filled = pieces(&expanded).into_iter().map(|piece| match piece {
        Piece::Text(text) => text,
        Piece::Reference(_) => "1",
    });
    let filled: String = filled.collect();
    let is_https_with_unknown_parts =
        has_reference(written) && filled.starts_with("https://") && Url::parse(&filled).is_err();
    let login = split_login(&filled);
    let bare = login.as_ref().map_or(&filled, |(bare, _)| bare);
    if is_all_unknown || is_https_with_unknown_parts || address(bare).is_ok() {
        return Ok(login.is_some());
    }
    Err(match Url::parse(bare).as_ref().map(Url::scheme) {
        Ok("http") => Obstacle::PlainHttp,
        Ok("ws" | "wss") => Obstacle::WebSocket,
        _ => Obstacle::NoUrl,
    })
}
