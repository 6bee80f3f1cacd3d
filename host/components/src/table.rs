//! Named tables. A table is loaded as the plugin that reads it, with the table for its settings.

use std::path::{Path, PathBuf};

use countersign_consent::snapshot::Table;
use countersign_consent::text::{quoted, visible};
use countersign_consent::{Reason, Result, ensure};
use countersign_disk::text_file;
use serde_json::{Map, Value};

use crate::Runtime;
use crate::plugin::{Plugin, Role};

/// The plugin that reads a table which names none.
pub const RULES: &str = "rules";

/// Whether a `--plugin` value is the path of a table's file.
pub fn names_a_file(given: &str) -> bool {
    Path::new(given).extension().is_some_and(|ending| ending.eq_ignore_ascii_case("toml"))
}

/// Where the cases of the table in this file are.
pub fn cases_beside(file: &Path) -> PathBuf {
    file.with_extension("cases.toml")
}

pub fn read(file: &Path) -> Result<Table> {
    parse(&file.to_string_lossy(), &text_file::read(file)?)
}

/// Checks only what the host reads. The rest is for the table's plugin to check.
pub fn parse(file: &str, text: &str) -> Result<Table> {
    let plugin = match members(file, text)?.remove("plugin") {
        None => RULES.to_owned(),
        Some(Value::String(plugin)) => plugin,
        Some(_) => {
            let detail = format!("{file}: `plugin` must be a plugin's name, such as \"sql\"");
            return Err(Reason::ConfigInvalid.because(visible(&detail)));
        }
    };
    Ok(Table { plugin, text: text.to_owned() })
}

/// The names of the tools that a table's text describes.
pub fn tools_in(text: &str) -> Vec<String> {
    match members("", text).unwrap_or_default().remove("tools") {
        Some(Value::Object(tools)) => tools.into_iter().map(|(name, _)| name).collect(),
        _ => Vec::new(),
    }
}

fn members(file: &str, text: &str) -> Result<Map<String, Value>> {
    text_file::parse_toml(file, text)
}

impl Runtime {
    /// `reader` is the component of the table's plugin. The result has the table's name and pin.
    pub fn load_table(&self, name: &str, table: &Table, reader: &[u8]) -> Result<Plugin> {
        let plugin = self.load(&table.plugin, reader)?;
        ensure!(
            plugin.has(Role::Categorizer) && !plugin.has(Role::Provider),
            Reason::PluginInvalid,
            format!("table {} names {}, which reads no tables", quoted(name), quoted(&plugin.name))
        );
        Ok(Plugin {
            name: name.to_owned(),
            digest: table.pin(&plugin.digest),
            table: Some(members(name, &table.text)?),
            table_text: table.text.clone(),
            ..plugin
        })
    }
}
