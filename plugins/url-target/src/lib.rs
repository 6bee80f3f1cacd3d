//! Where a URL leads: to a host, or for `file:` to a local file.

use countersign_plugin::{Failure, Result};
use percent_encoding::percent_decode_str;
use url::Url;

/// What a URL names.
#[derive(Debug, PartialEq, Eq)]
pub enum Destination {
    /// A host and a port, for the web's schemes.
    Site(String, u16),
    /// An absolute path, which may hold `..`.
    File(String),
    /// Any other scheme.
    Other,
}

fn unclear(url: &str, why: &str) -> Failure {
    Failure::invalid(format!("the URL `{url}` {why}"))
}

/// A browser drops tabs and line breaks and reads `\` as `/`. Other parsers do not, and so find
/// another host in the same text.
fn parse(text: &str) -> Result<Url> {
    if text.contains(|c: char| c == '\\' || c.is_control()) {
        return Err(unclear(text, "has a backslash or a control character"));
    }
    Url::parse(text).map_err(|error| {
        unclear(text, &format!("cannot be read ({error}); give it in full, with its host in ASCII"))
    })
}

/// Where the URL leads. One that programs would read in different ways, or that wraps another, is invalid.
pub fn destination(text: &str) -> Result<Destination> {
    let url = parse(text)?;
    Ok(match (url.scheme(), url.host_str(), url.port_or_known_default()) {
        ("http" | "https" | "ws" | "wss", Some(host), Some(port)) => {
            Destination::Site(host.to_owned(), port)
        }
        ("file", ..) => Destination::File(file_path(text)?),
        // No rule on the inner file or site would see these.
        ("view-source" | "filesystem" | "jar", ..) => {
            return Err(unclear(text, "wraps another; open the page itself"));
        }
        _ => Destination::Other,
    })
}

/// Whether any program would take this for a `file:` URL.
pub fn is_file(uri: &str) -> bool {
    let scheme = uri.split_once(':').map_or("", |(scheme, _)| scheme);
    scheme.replace(|c: char| c <= ' ', "").eq_ignore_ascii_case("file")
}

/// The path is taken from the text, since the parser removes `..` without regard to links.
pub fn file_path(text: &str) -> Result<String> {
    parse(text)?;
    let after_scheme = text.split_once(':').map_or("", |(_, rest)| rest);
    let path = match after_scheme.strip_prefix("//") {
        Some(rest) => rest.strip_prefix("localhost").unwrap_or(rest),
        None => after_scheme,
    };
    let decoded = percent_decode_str(path).decode_utf8().ok();
    // A browser drops spaces at the end.
    decoded
        .filter(|_| path.starts_with('/') && !path.contains(['?', '#']) && !path.ends_with(' '))
        .map(String::from)
        .ok_or_else(|| unclear(text, "may name two files; write it as file:///PATH"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_host_is_the_one_that_a_browser_would_contact() {
        for (url, host, port) in [
            ("https://Docs.RS/a?b#c", "docs.rs", 443),
            ("http://docs.rs@other.example:8080/", "other.example", 8080),
            ("https://other.example#@docs.rs", "other.example", 443),
            ("https:other.example", "other.example", 443),
            ("http://0x7f.1/", "127.0.0.1", 80),
            ("wss://[::1]:9/", "[::1]", 9),
            ("https://xn--bcher-kva.example/", "xn--bcher-kva.example", 443),
        ] {
            assert_eq!(destination(url), Ok(Destination::Site(host.into(), port)), "{url}");
        }
    }

    #[test]
    fn a_url_that_parsers_disagree_on_is_refused() {
        for url in [
            "https://docs.rs\\@other.example/",
            "https://docs.rs\t.other.example/",
            "docs.rs/a",
            "file://server/w/a",
            "file://localhost.example/w/a",
            "file:a",
            "file:///w/a#/../k",
            "file:///w/%ff",
            "file:///w/.env ",
        ] {
            assert!(destination(url).is_err(), "{url}");
        }
    }

    #[test]
    fn a_file_url_is_decoded_and_keeps_its_dots() {
        for url in ["file:///w/a%20b/../k", "FILE://localhost/w/a b/%2e%2e/k", "file:/w/a%20b/../k"]
        {
            assert_eq!(destination(url), Ok(Destination::File("/w/a b/../k".into())), "{url}");
        }
    }
}
