//! Arguments that several tools share. Each is checked so that it stays text wherever it is put.

use countersign_plugin::{Failure, Object, Outline, Result};

/// A string that is not empty, if it is given.
pub(crate) fn filled<'a>(given: Object<'a>, name: &str) -> Result<Option<&'a str>> {
    match given.optional(name)? {
        Some("") => Err(Failure::invalid(format!("`{name}` is empty"))),
        text => Ok(text),
    }
}

pub(crate) fn required<'a>(given: Object<'a>, name: &str) -> Result<&'a str> {
    filled(given, name)?.map_or_else(|| given.required(name), Ok)
}

/// A list of strings, or one string with commas between them, as Google's own parameters have it.
pub(crate) fn list<'a>(given: Object<'a>, name: &str) -> Result<Vec<&'a str>> {
    match given.get(name).and_then(|value| value.as_str()) {
        Some("") => Ok(Vec::new()),
        Some(text) => Ok(text.split(',').map(|entry| entry.trim_matches(' ')).collect()),
        None => Ok(given.optional(name)?.unwrap_or_default()),
    }
}

/// Whether the text is not empty, and has only ASCII letters, digits and these marks.
pub(crate) fn is_made_of(text: &str, marks: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
}

/// One bare address. A name, a comment or a group could make a header say more than it seems to.
pub(crate) fn address<'a>(name: &str, text: &'a str) -> Result<&'a str> {
    let is_plain =
        |(local, domain)| is_made_of(local, ".!#$%&'*+/=^_`{|}~-") && is_made_of(domain, ".-");
    if text.len() <= 254 && text.split_once('@').is_some_and(is_plain) {
        return Ok(text);
    }
    Err(Failure::invalid(format!(
        "`{name}` holds {text:?}, which is not one plain address such as ann@example.com"
    )))
}

/// `mime_type`, which may go into a header.
pub(crate) fn mime_type(given: Object<'_>) -> Result<Option<&str>> {
    let is_plain = |(kind, subtype)| is_made_of(kind, "-") && is_made_of(subtype, ".+-_");
    match given.optional::<&str>("mime_type")? {
        Some(text) if !text.split_once('/').is_some_and(is_plain) => {
            Err(Failure::invalid("`mime_type` must be a type and subtype alone, such as text/csv"))
        }
        text => Ok(text),
    }
}

/// Adds the fields that have a value.
pub(crate) fn with_fields(outline: Outline, fields: &[(&str, Option<&str>)]) -> Outline {
    let present = fields.iter().filter_map(|&(label, value)| Some((label, value?)));
    present
        .filter(|(_, value)| !value.is_empty())
        .fold(outline, |outline, (label, value)| outline.field(label, value))
}
