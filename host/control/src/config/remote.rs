//! A remote server's URL and headers. No message here quotes either, since both may hold credentials.

use std::collections::{BTreeMap, BTreeSet};

use countersign_consent::snapshot::Remote;
use countersign_consent::text::quoted;
use countersign_providers::network;
use toml::Value;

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

/// An error is the end of a sentence that starts with "server NAME".
pub(super) fn read(
    url: Option<String>,
    headers: Option<Value>,
    plain_headers: Option<Value>,
) -> Result<Option<Remote>, String> {
    let Some(url) = url else {
        let has_headers = headers.is_some() || plain_headers.is_some();
        return if has_headers { Err("has headers and no `url`".into()) } else { Ok(None) };
    };
    let url = network::address(url.trim())
        .map_err(|why| format!("has an unfit `url`: {}", why.replace(&quoted(url.trim()), "it")))?;
    let (headers, plain_headers) =
        (table("headers", headers)?, table("plain-headers", plain_headers)?);
    let mut seen = BTreeSet::new();
    for name in headers.keys().chain(plain_headers.keys()) {
        let folded = name.to_ascii_lowercase();
        if RESERVED.contains(&folded.as_str()) || folded.starts_with("mcp-") {
            return Err(format!("has the header `{name}`, which Countersign sets itself"));
        }
        if ALWAYS_SECRET.contains(&folded.as_str()) && plain_headers.contains_key(name) {
            return Err(format!("has `{name}` in `plain-headers`; a secret belongs in `headers`"));
        }
        if !seen.insert(folded) {
            return Err(format!("has the header `{name}` twice"));
        }
    }
    Ok(Some(Remote { url: url.into(), headers, plain_headers }))
}

fn table(key: &str, given: Option<Value>) -> Result<BTreeMap<String, String>, String> {
    let shape = || format!("needs its `{key}` in the form {{ Name = \"value\" }}");
    let header = |(name, value): (String, Value)| {
        let is_token = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
        // A name that is not one may be a whole header, secret and all.
        let value = value.as_str().filter(|_| !name.is_empty() && name.chars().all(is_token));
        let value = value.ok_or_else(shape)?.trim();
        if !value.chars().all(|c| c.is_ascii_graphic() || c == ' ') {
            return Err(format!("has a value for `{name}` that is not one line of plain ASCII"));
        }
        Ok((name, value.to_owned()))
    };
    match given {
        None => Ok(BTreeMap::new()),
        Some(Value::Table(table)) => table.into_iter().map(header).collect(),
        Some(_) => Err(shape()),
    }
}
