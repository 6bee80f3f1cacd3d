//! What the browser opens when it is given a URL.

use countersign_plugin::path::{self, Matching};
use countersign_plugin::{Effect, Failure, Operand, Result};
use url_target::Destination;

/// The browser shows these as they are. It may take any other file, or a folder, for a page.
const INERT_ENDINGS: [&str; 9] =
    [".gif", ".jpeg", ".jpg", ".json", ".md", ".pdf", ".png", ".txt", ".webp"];

/// The server puts `http://` before a URL that starts with one of these, and `https://` before any other.
const LOCAL_STARTS: [&str; 4] = ["localhost", "127.0.0.1", "0.0.0.0", "[::1]"];

pub(crate) enum Page {
    Blank,
    /// A site or a local file.
    Elsewhere(Effect),
    /// The URL holds a page or a script, or opens one of the browser's own pages.
    Code,
}

pub(crate) fn destination(url: &str) -> Result<Page> {
    if matches!(url, "" | "about:blank") {
        return Ok(Page::Blank);
    }
    let (scheme, rest) = url.split_once(':').unwrap_or_default();
    let is_scheme = scheme.starts_with(|c: char| c.is_ascii_alphabetic())
        && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+.-".contains(c));
    let whole = match scheme.to_ascii_lowercase().as_str() {
        "about" | "blob" | "data" | "javascript" => return Ok(Page::Code),
        "view-source" | "filesystem" | "jar" => {
            return Err(Failure::invalid("open the page itself, and not a URL that wraps another"));
        }
        _ if is_scheme && rest.starts_with("//") => url.to_owned(),
        _ => with_scheme(url)?,
    };
    Ok(match url_target::destination(&whole)? {
        Destination::Site(host, port) => Page::Elsewhere(Effect::connect(&host, port)),
        Destination::File(path) => Page::Elsewhere(read(&path)),
        Destination::Other => Page::Code,
    })
}

/// Only `HOST` or `HOST:PORT` may come first. Programs differ on whether `file:/a` or `http:80` has a scheme.
fn with_scheme(url: &str) -> Result<String> {
    let authority = url.split(['/', '?', '#']).next().unwrap_or_default();
    let (host, port) = authority.rsplit_once(':').unwrap_or((authority, "0"));
    let is_name = host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    let is_host = (is_name && host.contains('.')) || LOCAL_STARTS.contains(&host);
    if !is_host || port.parse::<u16>().is_err() {
        let why = format!("the URL `{url}` must start with https://, http:// or file:///");
        return Err(Failure::invalid(why));
    }
    let is_local = LOCAL_STARTS.iter().any(|start| url.starts_with(start));
    Ok(format!("{}://{url}", if is_local { "http" } else { "https" }))
}

/// The browser goes by the name of the file that a link leads to.
fn read(typed: &str) -> Effect {
    let read = Effect::read(Operand::path(typed));
    let facts = path::look_up(&path::join("/", typed), Matching::Exact);
    let is_inert = |name: &str| INERT_ENDINGS.iter().any(|ending| name.ends_with(ending));
    match facts {
        Some(it) if it.kind == path::Kind::File && is_inert(&it.real) && is_inert(typed) => read,
        _ => read.each_time("a local page can show any other local file"),
    }
}
