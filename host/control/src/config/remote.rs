//! A remote server's settings in config.toml. No message here quotes a value, which may be a credential.

use std::collections::BTreeMap;

use countersign_consent::remote::{OauthSettings, Remote, Variables};
use toml::Value;

/// The values are checked by hand, since serde would quote one of the wrong type.
#[derive(Default, PartialEq)]
pub(super) struct RemoteKeys {
    pub(super) url: Option<Value>,
    pub(super) url_from: Option<Value>,
    pub(super) headers: Option<Value>,
    pub(super) header_from: Option<Value>,
    pub(super) bearer_from: Option<Value>,
    pub(super) plain_headers: Option<Value>,
    pub(super) transport: Option<Value>,
    pub(super) oauth_client_id: Option<Value>,
    pub(super) oauth_secret: Option<Value>,
    pub(super) oauth_secret_from: Option<Value>,
    pub(super) oauth_scope: Option<Value>,
    pub(super) oauth_callback_port: Option<Value>,
}

impl RemoteKeys {
    pub(super) fn has_address(&self) -> bool {
        self.url.is_some() || self.url_from.is_some()
    }

    /// An error is the end of a sentence that starts with "server NAME".
    pub(super) fn read(self) -> Result<Option<Remote>, String> {
        if self == Self::default() {
            return Ok(None);
        }
        if !self.has_address() {
            return Err("has headers or other settings of a remote server, and no `url`".into());
        }
        let transport = text("transport", self.transport)?.map(|word| word.parse()).transpose();
        let mut oauth = OauthSettings {
            client_id: text("oauth-client-id", self.oauth_client_id)?,
            secret: text("oauth-secret", self.oauth_secret)?,
            scopes: Vec::new(),
            callback_port: self.oauth_callback_port.map(port).transpose()?,
        };
        let lists = match self.oauth_scope {
            Some(Value::Array(lists)) => lists,
            one => Vec::from_iter(one),
        };
        for list in lists {
            oauth.add_scopes(&text("oauth-scope", Some(list))?.unwrap_or_default());
        }
        let remote = Remote {
            url: text("url", self.url)?.unwrap_or_default(),
            headers: table("headers", self.headers)?,
            plain_headers: table("plain-headers", self.plain_headers)?,
            transport: transport.map_err(|why| format!("has an unfit `transport`: {why}"))?,
            oauth,
            from: Variables {
                url: text("url-from", self.url_from)?,
                headers: table("header-from", self.header_from)?,
                bearer: text("bearer-from", self.bearer_from)?,
                oauth_secret: text("oauth-secret-from", self.oauth_secret_from)?,
                ..Variables::default()
            },
            ..Remote::default()
        };
        if remote.unexpanded_reference().is_some() {
            return Err("has a `${…}`, which config.toml does not expand. Name the variable in \
                        `url-from` or `header-from`"
                .into());
        }
        remote.checked().map(Some)
    }
}

fn text(key: &str, given: Option<Value>) -> Result<Option<String>, String> {
    match given {
        None => Ok(None),
        Some(Value::String(text)) => Ok(Some(text.trim().to_owned())),
        Some(_) => Err(format!("needs its `{key}` as text in quotes")),
    }
}

fn port(given: Value) -> Result<u16, String> {
    let port = given.as_integer().and_then(|number| number.try_into().ok());
    port.ok_or_else(|| "needs a port number as its `oauth-callback-port`".into())
}

fn table(key: &str, given: Option<Value>) -> Result<BTreeMap<String, String>, String> {
    let shape = || format!("needs its `{key}` in the form {{ Name = \"value\" }}");
    let header = |(name, value): (String, Value)| {
        Ok((name, value.as_str().ok_or_else(shape)?.trim().to_owned()))
    };
    match given {
        None => Ok(BTreeMap::new()),
        Some(Value::Table(table)) => table.into_iter().map(header).collect(),
        Some(_) => Err(shape()),
    }
}
