//! Where the page is served: the one place where a device's passkey counts.

use std::fmt;
use std::str::FromStr;

use url::Url;

/// `http://localhost:PORT` or `https://NAME`, spelled as a browser spells it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    text: String,
    name: String,
    local_port: Option<u16>,
}

impl Origin {
    pub fn local(port: u16) -> Self {
        let text = match port {
            80 => "http://localhost".to_owned(),
            _ => format!("http://localhost:{port}"),
        };
        Self { text, name: "localhost".to_owned(), local_port: Some(port) }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The host name, which is the relying party of its passkeys.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What a browser sends as `Host`.
    pub fn authority(&self) -> &str {
        self.text.split_once("://").map_or(&self.text, |(_, authority)| authority)
    }

    /// None for an origin behind a proxy.
    pub fn local_port(&self) -> Option<u16> {
        self.local_port
    }
}

impl FromStr for Origin {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected https://NAME, such as https://laptop.example.ts.net";
        let url = Url::parse(text).map_err(|_| EXPECTED)?;
        let text = url.origin().ascii_serialization();
        match (url.scheme(), url.domain(), url.port_or_known_default()) {
            ("http" | "https", None, _) => Err("a passkey needs a host name, not an address"),
            ("http" | "https", ..) if url.as_str() != format!("{text}/") => {
                Err("an origin has no path, query or user name")
            }
            ("http", Some("localhost"), Some(port)) => Ok(Self::local(port)),
            ("https", Some(name), _) => Ok(Self { text, name: name.to_owned(), local_port: None }),
            _ => Err(EXPECTED),
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_is_spelled_as_a_browser_spells_it() {
        for (typed, origin, authority) in [
            ("https://Laptop.Example:443/", "https://laptop.example", "laptop.example"),
            ("https://a.example:8443", "https://a.example:8443", "a.example:8443"),
            ("http://localhost:7461", "http://localhost:7461", "localhost:7461"),
        ] {
            let parsed: Origin = typed.parse().unwrap();
            assert_eq!((parsed.as_str(), parsed.authority()), (origin, authority));
        }
    }

    #[test]
    fn what_a_passkey_cannot_use_is_refused() {
        let unfit = [
            "a.example",
            "http://a.example",
            "https://127.0.0.1",
            "https://a.example/x",
            "https://u@a",
        ];
        for typed in unfit {
            assert!(typed.parse::<Origin>().is_err(), "{typed}");
        }
    }
}
