//! Where a provider's requests may go, and what they may carry.
//!
//! A URL is compared as the text that will be sent. Whatever a server or a proxy might read as
//! another path is refused, never tidied.

use std::fmt::{self, Write};

use serde::{Deserialize, Serialize};

use crate::effect::{Category, Effect};
use crate::text::{listed, quoted};

const MAX_HEAD_BYTES: usize = 64 << 10;

/// An allowlist, since every service has its own headers for acting as someone else.
const HEADERS: [&str; 10] = [
    "accept",
    "accept-language",
    "content-type",
    "idempotency-key",
    "if-match",
    "if-modified-since",
    "if-none-match",
    "if-unmodified-since",
    "prefer",
    "range",
];

/// Parameters that change the method or the identity, by their letters alone.
const OVERRIDES: [&str; 15] = [
    "accesstoken",
    "apikey",
    "authorization",
    "authtoken",
    "authuser",
    "bearertoken",
    "httpmethod",
    "key",
    "method",
    "oauthtoken",
    "privatetoken",
    "sudo",
    "token",
    "xhttpmethod",
    "xhttpmethodoverride",
];

crate::words! {
    Method {
        Get = "GET",
        Post = "POST",
        Put = "PUT",
        Patch = "PATCH",
        Delete = "DELETE",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Route {
    /// Scheme, host and port, in the one spelling that a URL parser gives them.
    pub origin: String,
    pub prefix: String,
    /// Whole paths where a POST only reads.
    pub read_posts: Vec<String>,
}

/// How the host gets the credential that it adds to a provider's requests.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum SignIn {
    Token { header: String, prefix: String },
    Oauth(Oauth),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Oauth {
    pub authorization_url: String,
    pub token_url: String,
    pub scopes: Vec<String>,
    pub parameters: Vec<(String, String)>,
}

/// A request without its body or its credential.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    pub method: Method,
    /// An origin and a percent-encoded path.
    pub url: String,
    /// Not yet encoded.
    pub query: Vec<(String, String)>,
    pub headers: Vec<(String, String)>,
}

impl Route {
    /// Whether its paths are plain ones, and its reads by POST lie under its prefix.
    pub fn check_paths(&self) -> Result<(), String> {
        let mut paths = std::iter::once(&self.prefix).chain(&self.read_posts);
        paths.try_for_each(|path| match check_path(path) {
            Err(why) => Err(format!("the path {} {why}", quoted(path))),
            Ok(()) if self.holds(path) => Ok(()),
            Ok(()) => Err(format!("{} is not under {}", quoted(path), quoted(&self.prefix))),
        })
    }

    fn holds(&self, path: &str) -> bool {
        let rest = path.strip_prefix(self.prefix.trim_end_matches('/'));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// The URL's path, if the URL lies on this route.
    fn path_of<'a>(&self, url: &'a str) -> Option<&'a str> {
        url.strip_prefix(&self.origin).filter(|path| path.starts_with('/') && self.holds(path))
    }
}

impl Request {
    /// The request as a reader may send it, or why it may not.
    pub fn for_reading(self, routes: &[Route]) -> Result<Self, String> {
        let only_reads = |route: &Route| {
            route.path_of(&self.url).is_some_and(|path| route.read_posts.iter().any(|p| p == path))
        };
        let is_read = match self.method {
            Method::Get => true,
            Method::Post => routes.iter().any(only_reads),
            Method::Put | Method::Patch | Method::Delete => false,
        };
        let request = self.confined(routes)?;
        if !is_read {
            return Err(format!("{} {} is not a read", request.method, quoted(&request.url)));
        }
        Ok(request)
    }

    /// The request as a plan may hold it for a call with these effects, or why it may not.
    pub fn for_writing(self, routes: &[Route], effects: &[Effect]) -> Result<Self, String> {
        use Category::{Create, Delete, Share, Update};
        let (needed, in_words): (&[_], _) = match self.method {
            Method::Delete => (&[Delete, Share], "a delete or share"),
            _ => (&[Create, Update, Delete, Share], "a write"),
        };
        let owns_up =
            |effect: &Effect| needed.contains(&effect.category) && effect.path().is_none();
        if !effects.iter().any(owns_up) {
            return Err(format!("{} needs {in_words} effect on the service", self.method));
        }
        self.confined(routes)
    }

    fn confined(mut self, routes: &[Route]) -> Result<Self, String> {
        let pairs = self.query.iter().chain(&self.headers);
        if self.url.len() + pairs.map(|(a, b)| a.len() + b.len()).sum::<usize>() > MAX_HEAD_BYTES {
            return Err("its URL and headers are past the limit of 64 KiB".to_owned());
        }
        let url = quoted(&self.url);
        let path = routes.iter().find_map(|route| route.path_of(&self.url));
        let path = path.ok_or_else(|| format!("{url} is on none of its trusted routes"))?;
        check_path(path).map_err(|why| format!("the path of {url} {why}"))?;

        self.query.retain(|(name, _)| !overrides(name));
        self.headers.iter_mut().for_each(|(name, _)| name.make_ascii_lowercase());
        self.headers.retain(|(name, _)| HEADERS.contains(&name.as_str()) || is_version(name));
        let is_plain = |value: &str| value.bytes().all(|byte| matches!(byte, b' '..=b'~'));
        if let Some((name, _)) = self.headers.iter().find(|(_, value)| !is_plain(value)) {
            return Err(format!("its header {} is not printable ASCII", quoted(name)));
        }
        // A batch is more requests, and a form's fields are parameters again.
        let hiding = ["multipart/mixed", "application/http", "multipart/form-data"];
        match hiding.into_iter().find(|kind| self.is_of_type(kind)) {
            Some(kind) => Err(format!("a body of type {kind} could hide another request")),
            None => Ok(self),
        }
    }

    fn is_of_type(&self, kind: &str) -> bool {
        let mut types = self.headers.iter().filter(|(name, _)| name == "content-type");
        types.any(|(_, value)| value.to_ascii_lowercase().contains(kind))
    }

    /// Servers read parameters from a form too, and many take a body of no type for one.
    pub fn check_body(&self, body: &[u8]) -> Result<(), String> {
        let is_typed =
            self.headers.iter().any(|(name, v)| name == "content-type" && v.contains('/'));
        if is_typed && !self.is_of_type("x-www-form-urlencoded") {
            return Ok(());
        }
        let text = String::from_utf8_lossy(body);
        let mut names = text.split(['&', ';']).filter_map(|field| Some(field.split_once('=')?.0));
        match names.find(|name| decoded(name).is_some_and(|name| overrides(&name))) {
            Some(name) => Err(format!("its form has {}, which changes the request", quoted(name))),
            None => Ok(()),
        }
    }
}

/// `POST https://api.example/v1/search?q=a%26b`. Only what would be ambiguous is escaped.
impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.url)?;
        for (position, (name, value)) in self.query.iter().enumerate() {
            for (mark, text) in [(if position == 0 { '?' } else { '&' }, name), ('=', value)] {
                f.write_char(mark)?;
                text.chars().try_for_each(|c| match c {
                    '%' | '&' | '=' | ' ' => write!(f, "%{:02X}", u32::from(c)),
                    _ => f.write_char(c),
                })?;
            }
        }
        Ok(())
    }
}

/// `https://api.example/v1 (reading by POST at /v1/search)`
impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.origin, self.prefix)?;
        if !self.read_posts.is_empty() {
            write!(f, " (reading by POST at {})", listed(&self.read_posts))?;
        }
        Ok(())
    }
}

/// Such as `x-github-api-version`.
fn is_version(header: &str) -> bool {
    header.ends_with("-version") && header.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-')
}

/// `_method`, `$httpMethod`, `access_token[]` and the like.
fn overrides(name: &str) -> bool {
    let letters = name.chars().take_while(|c| *c != '[').filter(char::is_ascii_alphanumeric);
    OVERRIDES.contains(&letters.collect::<String>().to_ascii_lowercase().as_str())
}

/// Says what is wrong, to follow "the path".
fn check_path(path: &str) -> Result<(), &'static str> {
    let rest = path.strip_prefix('/').ok_or("does not start with `/`")?;
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~!$&'()*+,=:@%/".contains(&byte);
    if !rest.bytes().all(is_plain) {
        return Err("has a character that must be percent-encoded, or a query");
    }
    for segment in rest.split_terminator('/') {
        let name = decoded(segment).ok_or("is not percent-encoded UTF-8")?;
        if name.contains(['/', '\\', '%', ';']) || name.contains(char::is_control) {
            return Err("has an encoded separator or control character");
        }
        if name.trim_matches(['.', ' ']).is_empty() {
            return Err("has an empty, `.` or `..` segment");
        }
        if name.trim_start_matches(['$', '_']).eq_ignore_ascii_case("batch") {
            return Err("is that of a batch, which could hide another request");
        }
    }
    Ok(())
}

/// Strict, where a URL library would let a stray `%` through.
fn decoded(text: &str) -> Option<String> {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2)?;
        bytes.extend(hex::decode(digits).ok()?.into_iter().chain(rest.bytes()));
    }
    String::from_utf8(bytes).ok()
}
