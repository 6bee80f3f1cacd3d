//! The flags of `wrap` that describe a remote server: reading them, and writing them.

use std::collections::BTreeMap;

use super::checks::private_address;
use super::{Remote, Transport};

pub struct Flag {
    /// Without its dashes.
    pub name: &'static str,
    pub value_name: &'static str,
    pub help: &'static str,
    pub is_repeatable: bool,
}

const fn flag(name: &'static str, value_name: &'static str, help: &'static str) -> Flag {
    Flag { name, value_name, help, is_repeatable: false }
}

const fn repeatable(flag: Flag) -> Flag {
    Flag { is_repeatable: true, ..flag }
}

pub const FLAGS: [Flag; 12] = [
    flag("url", "URL", "A remote server's address, in place of a command line"),
    flag("url-from", "VARIABLE", "The variable that holds the address, if that is a secret"),
    repeatable(flag(
        "header-from",
        "NAME=VARIABLE",
        "A secret header, and the variable that holds it",
    )),
    repeatable(flag(
        "optional-header-from",
        "NAME=VARIABLE",
        "The same, if the variable may be unset",
    )),
    flag(
        "headers-command-from",
        "VARIABLE",
        "The variable that holds a command which prints headers as JSON",
    ),
    flag("bearer-from", "VARIABLE", "The variable that holds a token for `Authorization: Bearer`"),
    repeatable(flag("plain-header", "NAME=VALUE", "A header that is not secret")),
    flag("transport", "http|sse", "The one transport to use [default: http, and then sse]"),
    flag("oauth-client-id", "ID", "An OAuth client that is already registered with the service"),
    flag("oauth-secret-from", "VARIABLE", "The variable that holds that client's secret"),
    repeatable(flag(
        "oauth-scope",
        "SCOPES",
        "The scopes to ask for [default: the server's choice]",
    )),
    flag("oauth-callback-port", "PORT", "The port that the browser comes back to after a sign-in"),
];

impl Remote {
    /// Reads the remote flags among these, each of which is a name with its dashes and a value. None if
    /// there are none. Values are kept as they are written, with any references that a client would
    /// expand, so the result has yet to be [checked](Self::checked) or [resolved](Self::resolved).
    pub fn from_flags<'a>(
        flags: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<Option<Self>, String> {
        let mut remote = None::<Self>;
        for (flag, value) in flags {
            let name = flag.strip_prefix("--").unwrap_or_default();
            if FLAGS.iter().any(|known| known.name == name) {
                let set = remote.get_or_insert_default().set_flag(name, value);
                set.map_err(|why| format!("invalid `{flag}`: {why}"))?;
            }
        }
        Ok(remote)
    }

    fn set_flag(&mut self, name: &str, value: &str) -> Result<(), String> {
        let given = Some(value.to_owned());
        match name {
            "url" => self.url = value.to_owned(),
            "url-from" => self.from.url = given,
            "header-from" => add_header(&mut self.from.headers, value)?,
            "optional-header-from" => {
                add_header(&mut self.from.headers, value)?;
                self.from.optional_headers.extend(value.split('=').next().map(str::to_owned));
            }
            "headers-command-from" => self.from.headers_command = given,
            "bearer-from" => self.from.bearer = given,
            "plain-header" => add_header(&mut self.plain_headers, value)?,
            "transport" => self.transport = Some(value.parse::<Transport>()?),
            "oauth-client-id" => self.oauth.client_id = given,
            "oauth-secret-from" => self.from.oauth_secret = given,
            "oauth-scope" => self.oauth.add_scopes(value),
            "oauth-callback-port" => {
                self.oauth.callback_port = Some(value.parse().map_err(|_| "expected a port")?);
            }
            _ => return Err("there is no such flag".into()),
        }
        Ok(())
    }

    /// Checks what can be checked of the flags without their variables. An error is a usage message.
    pub fn check_flags(&self) -> Result<(), String> {
        // `resolved` names the variable that is missing, which helps more than a usage message.
        if self.unexpanded_reference().is_some() {
            return Ok(());
        }
        if !self.url.is_empty() {
            private_address(&self.url).map_err(|why| format!("invalid `--url`: {why}"))?;
        }
        self.clone().checked().map(drop).map_err(|why| format!("the server {why}"))
    }

    /// The words that [`Self::from_flags`] reads as these settings. No flag takes a secret, so the
    /// values in `headers`, a secret URL and the OAuth secret are left out.
    pub fn to_flags(&self) -> Vec<String> {
        let Self { url, plain_headers, transport, oauth, from, is_url_secret, .. } = self;
        let pairs = |headers: &BTreeMap<String, String>| {
            headers.iter().map(|(name, value)| format!("{name}={value}")).collect()
        };
        let is_optional = |(name, _): &(String, String)| from.optional_headers.contains(name);
        let (optional, required) = from.headers.clone().into_iter().partition(is_optional);
        let values: [Vec<String>; FLAGS.len()] = [
            Vec::from_iter((!url.is_empty() && !is_url_secret).then(|| url.clone())),
            Vec::from_iter(from.url.clone()),
            pairs(&required),
            pairs(&optional),
            Vec::from_iter(from.headers_command.clone()),
            Vec::from_iter(from.bearer.clone()),
            pairs(plain_headers),
            Vec::from_iter(transport.map(|transport| transport.to_string())),
            Vec::from_iter(oauth.client_id.clone()),
            Vec::from_iter(from.oauth_secret.clone()),
            Vec::from_iter((!oauth.scopes.is_empty()).then(|| oauth.scopes.join(" "))),
            Vec::from_iter(oauth.callback_port.map(|port| port.to_string())),
        ];
        let mut words = Vec::new();
        for (flag, values) in FLAGS.iter().zip(values) {
            words.extend(values.into_iter().flat_map(|value| [format!("--{}", flag.name), value]));
        }
        words
    }
}

fn add_header(headers: &mut BTreeMap<String, String>, pair: &str) -> Result<(), String> {
    let (name, value) = pair.split_once('=').ok_or("expected a header's name, `=` and the rest")?;
    match headers.insert(name.to_owned(), value.trim().to_owned()) {
        Some(_) => Err("one header is given twice".into()),
        None => Ok(()),
    }
}
