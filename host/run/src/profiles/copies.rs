//! Copies of the person's settings files, without their credentials.

mod found;
mod git;
mod lines;
mod tree;
mod xml;

use std::path::Path;

use countersign_consent::text::visible;
use countersign_consent::{Reason, Refusal, Result};
use countersign_disk::text_file;
use serde_json::{Map, Value};

pub(super) use self::found::Found;
use super::format::{CopyRule, Format};
use super::locations::Locations;

/// `~/.claude.json` grows with every project, and has been seen at tens of megabytes.
const MAX_BYTES: usize = 256 << 20;

pub(super) struct SettingsCopy {
    pub(super) bytes: Vec<u8>,
    /// What the person's file says, if it is JSON or TOML.
    pub(super) values: Option<Value>,
    pub(super) found: Found,
}

/// A client's settings, without the credentials of its MCP servers.
pub(crate) struct Redacted {
    pub(crate) text: String,
    /// Whether there were any.
    pub(crate) lacks_any: bool,
}

/// None if the file cannot be parsed. Its name says which format it is in.
pub(crate) fn redact_servers(name: &str, bytes: &[u8]) -> Option<Redacted> {
    let format = Format::of_settings(name);
    let Value::Object(original) = parse(name, &as_text(bytes), format).ok()? else { return None };
    let table = tree::without_servers_credentials(original.clone());
    Some(Redacted { lacks_any: table != original, text: write_values(table, format).ok()? })
}

/// None if the person has no such file, and the rule has no settings of its own to write.
pub(super) fn make(
    locations: &Locations,
    rule: &CopyRule,
    path: &str,
) -> Result<Option<SettingsCopy>> {
    let real = locations.resolve(path).filter(|real| Path::new(real).is_file());
    let mut found = Found::default();
    let mut values = None;
    let text = match (rule.format, real) {
        (Format::Git, _) => git::copy(locations, rule, &mut found.named_files)?,
        (Format::Lines, Some(real)) => lines::copy(rule, &read(&real)?, &mut found),
        (Format::Xml, Some(real)) => {
            xml::copy(rule, &read(&real)?).map_err(|why| invalid(path, &why))?
        }
        (Format::Lines | Format::Xml, None) => return Ok(None),
        (_, None) if rule.set.is_empty() && rule.default.is_empty() => return Ok(None),
        (Format::Json | Format::Toml, real) => {
            values = real.map(|real| read_values(&real, rule.format)).transpose()?;
            let table = values.as_ref().and_then(Value::as_object).cloned().unwrap_or_default();
            let table = tree::copy(locations, rule, table, &mut found);
            write_values(table, rule.format).map_err(|why| invalid(path, &why))?
        }
    };
    Ok(Some(SettingsCopy { bytes: text.into_bytes(), values, found }))
}

fn read(path: &str) -> Result<String> {
    Ok(as_text(&text_file::read_bytes(path.as_ref(), MAX_BYTES, Reason::ConfigInvalid)?))
}

/// Other programs read these files whatever their encoding, so a stray byte is no reason to refuse.
fn as_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').to_owned()
}

pub(super) fn read_values(path: &str, format: Format) -> Result<Value> {
    if !Path::new(path).is_file() {
        return Err(invalid(path, "it is not a file"));
    }
    parse(path, &read(path)?, format)
}

/// JSON may have comments. An error gives a line's number and never its text.
fn parse(path: &str, text: &str, format: Format) -> Result<Value> {
    if format == Format::Toml {
        return text_file::parse_private_toml(path, text);
    }
    match jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default()) {
        Ok(parsed) => Ok(parsed.value.map_or(Value::Object(Map::new()), Value::from)),
        Err(error) => {
            let line = text_file::line_of(text, error.range().start);
            Err(invalid(&format!("{path}:{line}"), "it is not valid JSON"))
        }
    }
}

fn write_values(table: Map<String, Value>, format: Format) -> Result<String, String> {
    if format == Format::Toml {
        toml::to_string(&table).map_err(|error| error.to_string())
    } else {
        Ok(format!("{:#}\n", Value::Object(table)))
    }
}

fn invalid(path: &str, why: &str) -> Refusal {
    Reason::ConfigInvalid
        .because(visible(&format!("{path}: {why}. Mend it, and start the run again.")))
}
