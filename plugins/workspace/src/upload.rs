//! Where the content of an upload or attachment comes from.

use countersign_plugin::{Call, Effect, Failure, Operand, Result, Value, path};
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
        let path = plain_file_url(text).ok_or_else(|| {
            Failure::invalid(format!(
                "`{name}` must be an http or https URL, or file:///PATH with no query, fragment, \
                 backslash, doubled slash or encoded slash"
            ))
        })?;
        Ok(Self::Local(path))
    }
}

/// The path of a `file:` URL, unless parsers could disagree on it. Python, for one, takes
/// `file:////localhost/P` to mean `/P`.
fn plain_file_url(text: &str) -> Option<String> {
    let rest = strip_scheme(text, "file://")?;
    let encoded = rest.strip_prefix("localhost").unwrap_or(rest);
    let path = percent_decode_str(encoded).decode_utf8().ok()?;
    let is_ambiguous = !encoded.starts_with('/')
        || encoded.contains("//")
        || encoded.contains(['?', '#'])
        || encoded.ends_with(char::is_whitespace)
        || encoded.to_ascii_lowercase().contains("%2f")
        || path.contains(|c: char| c.is_control() || c == '\\');
    (!is_ambiguous).then(|| path.into_owned())
}

/// Whether some parser would take the text for a `file:` URL.
pub(crate) fn is_file_url(text: &str) -> bool {
    let squeezed: String = text.chars().filter(|c| *c > ' ').take("file:".len()).collect();
    squeezed.eq_ignore_ascii_case("file:")
}

/// Has each effect on a local file name the arguments that hold its path, so that the server is sent
/// the path that was judged. A path that came from a URL is in no argument, and stays as it is.
pub(crate) fn name_arguments(call: &Call, effects: Vec<Effect>) -> Vec<Effect> {
    let mut holders = vec![("/file_path".to_owned(), call.arguments().get("file_path"))];
    let attachments = call.arguments().get("attachments").and_then(Value::as_array);
    for (index, attachment) in attachments.into_iter().flatten().enumerate() {
        holders.push((format!("/attachments/{index}/path"), attachment.get("path")));
    }
    let mut named = Vec::new();
    for effect in effects {
        let holds_path =
            |value: &Value| matches!(&effect.operand, Operand::Path(path) if value == path);
        let pointers: Vec<_> =
            holders.iter().filter(|(_, value)| value.is_some_and(holds_path)).collect();
        named.extend(pointers.iter().map(|(pointer, _)| effect.clone().argument(pointer)));
        if pointers.is_empty() {
            named.push(effect);
        }
    }
    named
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
    fn every_argument_that_holds_a_path_is_named() {
        let arguments = r#"{"attachments": [{"path": "a"}, {"url": "u"}, {"path": "a"}]}"#;
        let call = Call::new("draft_gmail_message", arguments, "{}").unwrap();
        let read = |path| Effect::read(Operand::path(path));
        assert_eq!(
            name_arguments(&call, vec![read("a"), read("/b")]),
            [
                read("a").argument("/attachments/0/path"),
                read("a").argument("/attachments/2/path"),
                read("/b")
            ]
        );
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
            "file:/w/a",
            "file:////localhost/w/a",
            "file://localhost//localhost/w/a",
            "file://///w/a",
            "file:///%2Flocalhost/w/a",
            "file:///w\\a",
            "file:///w/a%0a",
            "file:///w/a ",
        ];
        for text in texts {
            assert!(matches!(Origin::of_path("p", text), Err(Failure::Invalid(_))), "{text:?}");
        }
    }
}
