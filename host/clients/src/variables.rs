//! The variables that `install` adds to an entry, and how much of each may be shown.

use countersign_consent::credentials::{MASK, Masked};
use serde_json::{Map, Value};

use crate::document::leaves;
use crate::references::{Piece, has_reference, pieces};

pub(crate) const URL: &str = "COUNTERSIGN_SERVER_URL";
pub(crate) const OAUTH_SECRET: &str = "COUNTERSIGN_OAUTH_SECRET";
pub(crate) const HEADERS_COMMAND: &str = "COUNTERSIGN_HEADERS_COMMAND";
/// The keys that `install` replaced, as JSON, from which `uninstall` brings them back.
pub(crate) const ORIGINAL: &str = "COUNTERSIGN_ORIGINAL";
/// The key in [`ORIGINAL`] that holds what `install` wrote, and is no key of the entry.
pub(crate) const WRITTEN: &str = "<written>";
const HEADER_PREFIX: &str = "COUNTERSIGN_HEADER_";

pub(crate) fn for_header(name: &str) -> String {
    let name = name.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    format!("{HEADER_PREFIX}{name}")
}

/// What stands for a variable's value in [`ORIGINAL`].
pub(crate) fn placeholder(name: &str) -> String {
    format!("<{name}>")
}

pub(crate) fn is_header_placeholder(text: &str) -> bool {
    text.strip_prefix('<').is_some_and(|name| name.starts_with(HEADER_PREFIX))
}

/// Whether `install` adds a variable of this name to hold a server's URL or secret.
pub(crate) fn holds_setting(name: &str) -> bool {
    [URL, OAUTH_SECRET, HEADERS_COMMAND].contains(&name) || name.starts_with(HEADER_PREFIX)
}

/// Whether a variable that `install` adds has a credential written out in it. None for any other.
pub fn holds_credential(name: &str, value: &str) -> Option<bool> {
    if name == ORIGINAL {
        return Some(record_holds_credential(value));
    }
    holds_setting(name).then(|| shown(name, value) != value)
}

fn record_holds_credential(text: &str) -> bool {
    let Ok(mut record) = serde_json::from_str::<Map<String, Value>>(text) else {
        return Masked::hides_any(&[Masked::text(text)]);
    };
    record.shift_remove(WRITTEN);
    let record = Value::Object(record);
    let is_credential = |(name, value): (String, &Value)| {
        let is_literal = |text: &&str| !text.contains('<') && !has_reference(text);
        let Some(text) = value.as_str().filter(is_literal) else { return false };
        let (table, name) = name.rsplit_once('.').unwrap_or_default();
        let is_variable = [".env", ".environment"].contains(&table);
        Masked::hides_any(&[if is_variable {
            Masked::variable(name, text)
        } else {
            Masked::setting(name, text)
        }])
    };
    let as_references = record.to_string().replace('<', "${").replace('>', "}");
    Masked::hides_any(&[Masked::text(&as_references)])
        || leaves("", &record).into_iter().any(is_credential)
}

pub(crate) fn shown(name: &str, value: &str) -> String {
    match name {
        URL => Masked::url(value).shown,
        HEADERS_COMMAND => Masked::text(value).shown,
        _ => shown_secret(value),
    }
}

/// Shows only the scheme and the references, which say whose credential is sent.
pub(crate) fn shown_secret(value: &str) -> String {
    let shown = |piece| match piece {
        Piece::Reference(reference) => match reference.split_once(":-") {
            Some((name, default)) if default != "}" => format!("{name}:-{MASK}}}"),
            _ => reference.to_owned(),
        },
        Piece::Text(text) => {
            let scheme =
                ["Bearer ", "Basic ", "token "].into_iter().find(|it| text.starts_with(it));
            let scheme = scheme.unwrap_or_default();
            if text == scheme { text.to_owned() } else { format!("{scheme}{MASK}") }
        }
    };
    pieces(value).into_iter().map(shown).collect()
}
