//! Where a provider's requests may go, and what they may carry.
//!
//! A URL is compared as the text that will be sent. Whatever a server or a proxy might read as
//! another path is refused, never tidied. A request is sent whole or refused: nothing is dropped.

use std::fmt::{self, Write};

use serde::{Deserialize, Serialize};

use crate::effect::{Category, Effect};
use crate::text::{listed, quoted};

const MAX_HEAD_BYTES: usize = 64 << 10;

/// An allowlist, since every service has its own headers for acting as someone else.
const HEADERS: [&str; 14] = [
    "accept",
    "accept-language",
    "cache-control",
    "content-language",
    "content-type",
    "idempotency-key",
    "if-match",
    "if-modified-since",
    "if-none-match",
    "if-range",
    "if-unmodified-since",
    "prefer",
    "range",
    "user-agent",
];

/// Marks a planned request as the start of a resumable upload, and gives the type of its content.
const UPLOAD_TYPE: &str = "x-upload-content-type";

/// Parameters that change the method, in lower case and without punctuation. No route can allow them.
const METHOD_PARAMETERS: [&str; 4] = ["httpmethod", "method", "xhttpmethod", "xhttpmethodoverride"];

/// Parameters that change the identity on some services, in lower case and without punctuation.
const IDENTITY_PARAMETERS: [&str; 11] = [
    "accesstoken",
    "apikey",
    "authorization",
    "authtoken",
    "authuser",
    "bearertoken",
    "key",
    "oauthtoken",
    "privatetoken",
    "sudo",
    "token",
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
    pub options: RouteOptions,
}

/// One entry of a declaration's `route-options`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all(deserialize = "kebab-case"))]
pub struct RouteOptions {
    /// Allows `%2F` inside a segment of the path.
    pub encoded_slashes: bool,
    /// Allows a `multipart/form-data` body.
    pub forms: bool,
    /// Allows these parameters, which on other services would change the identity.
    pub parameters: Vec<String>,
    /// Allows plans that [start a resumable upload](Request::upload_type).
    pub resumable_uploads: bool,
    /// The OAuth scopes that open this route. An account needs any one of them.
    pub scopes: Vec<String>,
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
        paths.try_for_each(|path| match check_path(path, &self.options) {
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

impl RouteOptions {
    /// Whether a parameter of this name could change a request's method or identity on this route.
    /// Servers take many spellings alike: `_method`, `$httpMethod`, `access_token[]`.
    fn refuses_parameter(&self, name: &str) -> bool {
        let letters = name.chars().take_while(|c| *c != '[').filter(char::is_ascii_alphanumeric);
        let plain = letters.collect::<String>().to_ascii_lowercase();
        let is_allowed = self.parameters.iter().any(|allowed| allowed == name);
        METHOD_PARAMETERS.contains(&plain.as_str())
            || (IDENTITY_PARAMETERS.contains(&plain.as_str()) && !is_allowed)
    }

    fn allows_header(&self, name: &str) -> bool {
        HEADERS.contains(&name)
            || is_version(name)
            || (self.resumable_uploads && name == UPLOAD_TYPE)
    }
}

impl Request {
    /// The route that it lies on. Of several, the one with the longest prefix counts.
    pub fn route<'a>(&self, routes: &'a [Route]) -> Result<&'a Route, String> {
        let holding = routes.iter().filter(|route| route.path_of(&self.url).is_some());
        let route = holding.max_by_key(|route| route.prefix.len());
        route.ok_or_else(|| format!("{} is on none of its trusted routes", quoted(&self.url)))
    }

    /// If this request starts a resumable upload, the type of what is uploaded. The last part of such
    /// a plan's body is then sent apart, by PUT, to the address that the service answers with.
    pub fn upload_type(&self) -> Option<&str> {
        self.headers.iter().find(|(name, _)| name == UPLOAD_TYPE).map(|(_, kind)| kind.as_str())
    }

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
        let is_enough =
            |effect: &Effect| needed.contains(&effect.category) && effect.path().is_none();
        if !effects.iter().any(is_enough) {
            return Err(format!("{} needs {in_words} effect on the service", self.method));
        }
        self.confined(routes)
    }

    fn confined(mut self, routes: &[Route]) -> Result<Self, String> {
        let pairs = self.query.iter().chain(&self.headers);
        if self.url.len() + pairs.map(|(a, b)| a.len() + b.len()).sum::<usize>() > MAX_HEAD_BYTES {
            return Err("its URL and headers are past the limit of 64 KiB".to_owned());
        }
        let Route { origin, options, .. } = self.route(routes)?;
        check_path(&self.url[origin.len()..], options)
            .map_err(|why| format!("the path of {} {why}", quoted(&self.url)))?;

        if let Some((name, _)) = self.query.iter().find(|(name, _)| options.refuses_parameter(name))
        {
            let name = quoted(name);
            return Err(format!("its parameter {name} could change the method or the identity"));
        }
        self.headers.iter_mut().for_each(|(name, _)| name.make_ascii_lowercase());
        if let Some((name, _)) = self.headers.iter().find(|(name, _)| !options.allows_header(name))
        {
            return Err(format!("its header {} is not one that a provider may set", quoted(name)));
        }
        let is_plain = |value: &str| value.bytes().all(|byte| matches!(byte, b' '..=b'~'));
        if let Some((name, _)) = self.headers.iter().find(|(_, value)| !is_plain(value)) {
            return Err(format!("its header {} is not printable ASCII", quoted(name)));
        }
        // The body of a batch holds further requests, which would not be checked.
        let mut refused_types = vec!["multipart/mixed", "application/http"];
        if !options.forms {
            refused_types.push("multipart/form-data");
        }
        match refused_types.into_iter().find(|kind| self.is_of_type(kind)) {
            Some(kind) => Err(format!("a body of type {kind} could hide another request")),
            None => Ok(self),
        }
    }

    fn is_of_type(&self, kind: &str) -> bool {
        let mut types = self.headers.iter().filter(|(name, _)| name == "content-type");
        types.any(|(_, value)| value.to_ascii_lowercase().contains(kind))
    }

    /// Servers read parameters from a form too, so its fields are held to the rules for the query.
    pub fn check_body(&self, routes: &[Route], body: &[u8]) -> Result<(), String> {
        if self.method == Method::Get && !body.is_empty() {
            return Err("a GET cannot have a body".to_owned());
        }
        let options = &self.route(routes)?.options;
        match self.form_fields(body).iter().find(|name| options.refuses_parameter(name)) {
            Some(name) => Err(format!("its form has {}, which changes the request", quoted(name))),
            None => Ok(()),
        }
    }

    /// The names of the body's fields, if it is a form. Many servers take a body of no type for one.
    fn form_fields(&self, body: &[u8]) -> Vec<String> {
        let is_typed =
            self.headers.iter().any(|(name, v)| name == "content-type" && v.contains('/'));
        let mut names = Vec::new();
        if !is_typed || self.is_of_type("x-www-form-urlencoded") {
            let text = String::from_utf8_lossy(body);
            let fields = text.split(['&', ';']);
            names.extend(fields.filter_map(|field| decoded(field.split_once('=')?.0)));
        }
        if self.is_of_type("multipart/form-data") {
            names.extend(String::from_utf8_lossy(body).lines().flat_map(multipart_field_names));
        }
        names
    }
}

/// The names in a line such as `Content-Disposition: form-data; name="title"`.
fn multipart_field_names(line: &str) -> Vec<String> {
    if !line.get(..19).is_some_and(|start| start.eq_ignore_ascii_case("content-disposition")) {
        return Vec::new();
    }
    let pairs = line.split(';').filter_map(|pair| pair.split_once('='));
    let names = pairs.filter(|(key, _)| key.trim().eq_ignore_ascii_case("name"));
    names.map(|(_, name)| name.trim().trim_matches('"').to_owned()).collect()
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
        let RouteOptions { encoded_slashes, forms, parameters, resumable_uploads, .. } =
            &self.options;
        let switches = [
            (encoded_slashes, "encoded slashes"),
            (forms, "multipart forms"),
            (resumable_uploads, "resumable uploads"),
        ];
        let mut allowed: Vec<_> = switches
            .iter()
            .filter(|(is_on, _)| **is_on)
            .map(|(_, name)| name.to_string())
            .collect();
        allowed.extend(parameters.iter().map(|name| format!("the parameter {}", quoted(name))));
        if !allowed.is_empty() {
            write!(f, " (with {})", listed(allowed))?;
        }
        Ok(())
    }
}

/// Such as `x-github-api-version`.
fn is_version(header: &str) -> bool {
    header.ends_with("-version") && header.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-')
}

/// The error finishes a sentence that starts with "the path".
fn check_path(path: &str, options: &RouteOptions) -> Result<(), &'static str> {
    let rest = path.strip_prefix('/').ok_or("does not start with `/`")?;
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~!$&'()*+,=:@%/".contains(&byte);
    if !rest.bytes().all(is_plain) {
        return Err("has a character that must be percent-encoded, or a query");
    }
    // The server may decode the slash first, so each name between them is checked by itself.
    let rest =
        if options.encoded_slashes { &rest.replace("%2F", "/").replace("%2f", "/") } else { rest };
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
