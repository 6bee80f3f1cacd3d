//! Where the content of an upload or attachment comes from.

use countersign_plugin::{Call, Failure, Operand, Result, path};
use percent_encoding::percent_decode_str;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// A path on the server's machine.
    Local(String),
    /// An address that the server fetches.
    Web,
}

impl Origin {
    /// Reads an argument that is a path or a `file:` URL.
    pub(crate) fn of_path(name: &str, text: &str) -> Result<Self> {
        // Python's URL parser drops leading space and inner tabs before it looks for the scheme.
        if text.starts_with(' ') || text.contains(char::is_control) {
            return Err(Failure::invalid(format!(
                "`{name}` may not start with a space or hold a control character"
            )));
        }
        match strip_scheme(text, "file:") {
            Some(_) => Self::of_url(name, text),
            None => Ok(Self::Local(text.into())),
        }
    }

    /// Reads an argument that is a URL. Only the plain forms, which every parser reads alike, pass.
    pub(crate) fn of_url(name: &str, text: &str) -> Result<Self> {
        if strip_scheme(text, "https://").or(strip_scheme(text, "http://")).is_some() {
            return Ok(Self::Web);
        }
        strip_scheme(text, "file://")
            .map(|rest| rest.strip_prefix("localhost").unwrap_or(rest))
            .filter(|path| path.starts_with('/'))
            .filter(|path| !path.contains(|c: char| c.is_control() || "?#".contains(c)))
            .and_then(|path| percent_decode_str(path).decode_utf8().ok())
            .map(|path| Self::Local(path.into()))
            .ok_or_else(|| {
                Failure::invalid(format!(
                    "`{name}` must be an http or https URL, or file:///PATH with no query or \
                     fragment"
                ))
            })
    }
}

pub(crate) fn local_files(origins: Vec<Origin>) -> Vec<Operand> {
    let local = |origin| match origin {
        Origin::Local(path) => Some(Operand::Path(path)),
        Origin::Web => None,
    };
    origins.into_iter().filter_map(local).collect()
}

/// The server starts at its working directory and does not expand `~`. It follows a link before it
/// applies `..`, so where such a path ends cannot be told from its text.
pub(crate) fn locate(call: &Call, typed: &str) -> Result<String> {
    if typed.contains('\0') || typed.split('/').any(|name| name == "..") {
        return Err(Failure::invalid(
            "a local path may not hold `..` or NUL; write it out in full",
        ));
    }
    Ok(path::join(&call.working_directory, typed))
}

fn strip_scheme<'a>(text: &'a str, scheme: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(scheme.len())?;
    start.eq_ignore_ascii_case(scheme).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_url_is_the_path_that_it_decodes_to() {
        for text in ["/w/a b", "file:///w/a%20b", "FILE://localhost/w/a b"] {
            assert_eq!(Origin::of_path("p", text), Ok(Origin::Local("/w/a b".into())), "{text}");
        }
    }

    #[test]
    fn a_form_that_parsers_read_differently_is_invalid() {
        let texts = [
            " file:///w/a",
            "fi\tle:///w/a",
            "file:w/a",
            "file://w/a",
            "file:///w/a#b",
            "file:///%ff",
        ];
        for text in texts {
            assert!(matches!(Origin::of_path("p", text), Err(Failure::Invalid(_))), "{text:?}");
        }
    }
}
