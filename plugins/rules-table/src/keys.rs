//! Reads a table's keys, and says exactly what is wrong with a bad one.

use countersign_plugin::{Failure, Object, Result, Value};

pub(crate) fn check_keys(table: Object, keys: &[&str]) -> Result<()> {
    match table.entries().find(|(key, _)| !keys.contains(key)) {
        Some((key, _)) => Err(misspelt("key", key, keys)),
        None => Ok(()),
    }
}

pub(crate) fn misspelt(what: &str, word: &str, choices: &[&str]) -> Failure {
    let distance = |choice: &&&str| strsim::osa_distance(&word.to_ascii_lowercase(), choice);
    let advice = match choices.iter().min_by_key(distance).filter(|choice| distance(choice) <= 2) {
        Some(choice) => format!("did you mean `{choice}`?"),
        None => format!("use one of `{}`", choices.join("`, `")),
    };
    Failure::invalid(format!("unknown {what} `{word}`; {advice}"))
}

/// Puts a place in the table in front of a failure's message.
pub(crate) fn within(place: &str) -> impl Fn(Failure) -> Failure {
    move |(Failure::Invalid(message) | Failure::Failed(message))| {
        Failure::invalid(format!("{place}: {message}"))
    }
}

pub(crate) fn require(holds: bool, otherwise: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Failure::invalid(otherwise)) }
}

/// A list's entries, or the one value that stands in place of a list.
pub(crate) fn entries(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

pub(crate) fn one_or_more<'a>(entry: Object<'a>, key: &str) -> Result<Vec<&'a str>> {
    match entry.get(key) {
        Some(Value::String(one)) => Ok(vec![one]),
        _ => Ok(entry.optional(key)?.unwrap_or_default()),
    }
}
