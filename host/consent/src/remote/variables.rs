//! Filling in the settings that come from variables.

use std::mem::take;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use url::Url;

use super::{Remote, Variables};
use crate::credentials::Masked;
use crate::text::quoted;
use crate::{Reason, Refusal, Result};

/// How the agent clients begin a reference to a variable, a file or a prompt.
const REFERENCE_MARKS: [&str; 3] = ["${", "{env:", "{file:"];
/// Stands for `${` in a command that comes from a variable. A client would expand that, and so put a
/// variable's value into the command as code.
pub const ESCAPED_REFERENCE: &str = "$\\{";

impl Remote {
    /// The names of the variables that it has yet to be given.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        let Variables { url, headers, bearer, oauth_secret, headers_command, .. } = &self.from;
        let single = [bearer, oauth_secret, headers_command].into_iter().flatten();
        url.iter().chain(headers.values()).chain(single).map(String::as_str)
    }

    /// The checked settings of the server with this name, with each variable replaced by its value.
    /// The result names no variable, so resolving it again changes nothing.
    pub fn resolved(&self, server: &str, lookup: &dyn Fn(&str) -> Option<String>) -> Result<Self> {
        let invalid =
            |why| Reason::ConfigInvalid.because(format!("server {} {why}", quoted(server)));
        if let Some(reference) = self.unexpanded_reference() {
            return Err(Reason::VariableUnset.because(format!(
                "the settings of {} hold {reference}, which nothing has filled in. Set that variable \
                 where your agent starts, or name it in a setting such as `url-from`.",
                quoted(server)
            )));
        }
        let mut remote = self.clone().checked().map_err(invalid)?;
        let Variables { url, headers, bearer, oauth_secret, optional_headers, headers_command } =
            take(&mut remote.from);
        let optional = |variable: &str| value_of(server, variable, lookup);
        let required = |variable: String| match optional(&variable)? {
            value if value.is_empty() => Err(unusable(server, &variable, "is empty")),
            value => Ok(value),
        };
        if let Some(variable) = url {
            (remote.url, remote.is_url_secret) = (required(variable)?, true);
        }
        for (name, variable) in headers {
            if optional_headers.contains(&name) && lookup(&variable).is_none() {
                continue;
            }
            // People write `${KEY:-}` for a key that the server can do without.
            let value = Some(optional(&variable)?).filter(|value| !value.is_empty());
            remote.headers.extend(value.map(|value| (name, value)));
        }
        if let Some(token) = bearer.map(required).transpose()? {
            let token = token.strip_prefix("Bearer ").unwrap_or(&token);
            remote.headers.insert("Authorization".to_owned(), format!("Bearer {token}"));
        }
        // With a header of its own, the login stays in the URL, and the check below refuses it.
        if let Some((url, login)) = split_login(&remote.url).filter(|_| !remote.has_authorization())
        {
            remote.url = url;
            remote.headers.insert("Authorization".to_owned(), login);
        }
        if let Some(variable) = headers_command {
            let command =
                lookup(&variable).ok_or_else(|| unusable(server, &variable, "is not set"))?;
            remote.headers_command = Some(command.replace(ESCAPED_REFERENCE, "${"));
        }
        remote.oauth.secret = oauth_secret.map(required).transpose()?.or(remote.oauth.secret);
        remote.checked().map_err(invalid)
    }

    /// As [`Self::resolved`], but the headers' variables need not be set, since a sign-in sends no headers.
    /// A server that has its own `Authorization` cannot sign in, and is returned as it is.
    pub fn resolved_for_sign_in(
        &self,
        server: &str,
        lookup: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self> {
        if self.has_authorization() {
            return Ok(self.clone());
        }
        let from = Variables { headers: Default::default(), ..self.from.clone() };
        Self { from, ..self.clone() }.resolved(server, lookup)
    }

    /// A reference that a client has left in a setting that is given directly.
    pub fn unexpanded_reference(&self) -> Option<String> {
        let direct = [&self.url].into_iter().chain(self.plain_headers.values());
        direct.chain(&self.oauth.client_id).find_map(|text| reference_in(text))
    }
}

/// A URL without its user name and password, and those as the value of an `Authorization` header. None if
/// it has neither.
pub fn split_login(url: &str) -> Option<(String, String)> {
    let mut url =
        Url::parse(url).ok().filter(|it| !it.username().is_empty() || it.password().is_some())?;
    let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    let login = BASE64_STANDARD.encode(percent_decode_str(&login).collect::<Vec<_>>());
    url.set_password(None).and(url.set_username("")).ok()?;
    Some((url.into(), format!("Basic {login}")))
}

fn value_of(
    server: &str,
    variable: &str,
    lookup: &dyn Fn(&str) -> Option<String>,
) -> Result<String> {
    let value = lookup(variable).ok_or_else(|| unusable(server, variable, "is not set"))?;
    let value = value.trim();
    if let Some(reference) = reference_in(value) {
        let what = format!("still holds {reference}, which the client did not fill in");
        return Err(unusable(server, variable, &what));
    }
    // Some clients put nothing in the place of a variable that is not set.
    if ["bearer", "basic", "token"].iter().any(|scheme| value.eq_ignore_ascii_case(scheme)) {
        return Err(unusable(server, variable, &format!("has no credential after `{value}`")));
    }
    Ok(value.to_owned())
}

/// The first reference in a text, without its default, which may be a secret.
fn reference_in(text: &str) -> Option<String> {
    let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    if let Some((mark, rest)) =
        REFERENCE_MARKS.iter().find_map(|mark| Some((mark, text.split_once(mark)?.1)))
    {
        let inside = rest.split_once('}')?.0;
        let name = inside.split_once(":-").map_or(inside, |(name, _)| name);
        return Some(quoted(&format!("{mark}{name}}}")));
    }
    let word = text.rsplit(' ').next()?;
    let name = word.strip_prefix('$').filter(|name| name.starts_with(char::is_alphabetic))?;
    name.chars().all(|c| is_name(c) && !c.is_ascii_lowercase()).then(|| quoted(word))
}

fn unusable(server: &str, variable: &str, what: &str) -> Refusal {
    // A person may have given the secret itself, as in `--bearer-from $TOKEN`.
    let is_usual = variable.contains('_') && !variable.contains(char::is_lowercase);
    let shown = if is_usual { variable.to_owned() } else { Masked::text(variable).shown };
    Reason::VariableUnset.because(format!(
        "{} needs the variable {}, which {what}. A person must set it where the agent starts, and \
         start the agent again.",
        quoted(server),
        quoted(&shown)
    ))
}
