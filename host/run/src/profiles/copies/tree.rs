//! Copying the values of a JSON or TOML file.

use countersign_consent::credentials::{Masked, masked_command};
use countersign_disk::paths::is_within;
use serde_json::{Map, Value};

use super::found::Found;
use crate::profiles::format::CopyRule;
use crate::profiles::locations::Locations;
use crate::profiles::pattern::{any_matches, nested_key};
use crate::profiles::scrub;

type Table = Map<String, Value>;

/// Where the clients list their MCP servers.
const SERVER_TABLES: [&str; 4] = ["mcp", "mcpServers", "mcp_servers", "servers"];

pub(super) fn copy(
    locations: &Locations,
    rule: &CopyRule,
    mut table: Table,
    found: &mut Found,
) -> Table {
    table.retain(|key, _| rule.keep.is_empty() || any_matches(&rule.keep, key));
    Scrubber { project: locations.request.project, rule, found }.table("", &mut table);
    merge(locations, &mut table, &rule.default, Existing::Stays);
    merge(locations, &mut table, &rule.set, Existing::IsReplaced);
    table
}

pub(super) fn without_servers_credentials(mut table: Table) -> Table {
    let (rule, found) = (&CopyRule::default(), &mut Found::default());
    for name in SERVER_TABLES {
        if let Some(Value::Object(servers)) = table.get_mut(name) {
            Scrubber { project: "/", rule, found }.table(name, servers);
        }
    }
    table
}

struct Scrubber<'a> {
    project: &'a str,
    rule: &'a CopyRule,
    found: &'a mut Found,
}

impl Scrubber<'_> {
    /// `path` is the table's dotted key.
    fn table(&mut self, path: &str, table: &mut Table) {
        if any_matches(&self.rule.by_project, path) {
            table.retain(|folder, _| is_within(folder, self.project));
        }
        let table_name = path.rsplit('.').next().unwrap_or_default().to_lowercase();
        let is_environment = ["env", "environment"].contains(&table_name.as_str())
            || path.ends_with("environment_policy.set");

        table.retain(|name, value| {
            let path = nested_key(path, name);
            if any_matches(&self.rule.remove, &path) {
                false
            } else if any_matches(&self.rule.verbatim, &path) {
                self.found.has_credential |= holds_credential(name, value);
                true
            } else if table_name.ends_with("headers") && !value.is_object() {
                !scrub::hides(Masked::secret(&text_of(value)))
            } else if is_environment {
                let text = text_of(value.get("value").unwrap_or(value));
                let is_credential = countersign_clients::holds_credential(name, &text);
                !is_credential.unwrap_or_else(|| scrub::hides(Masked::variable(name, &text)))
            } else {
                self.value(&path, name, value)
            }
        });
    }

    /// Returns whether the value stays.
    fn value(&mut self, path: &str, name: &str, value: &mut Value) -> bool {
        match value {
            Value::Object(table) => self.table(path, table),
            Value::Array(words) if ["args", "command"].contains(&name) => mask_command(words),
            Value::Array(items) => items.retain_mut(|item| self.value(path, name, item)),
            Value::String(text) => {
                let Some(clean) = scrub::value_or_masked(name, text) else { return false };
                if any_matches(&self.rule.names_files, path) {
                    self.found.named_files.push(clean.clone());
                }
                *text = clean;
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
        true
    }
}

fn holds_credential(name: &str, value: &Value) -> bool {
    match value {
        Value::Object(table) => table.iter().any(|(name, value)| holds_credential(name, value)),
        Value::String(text) => scrub::hides(Masked::setting(name, text)),
        _ => false,
    }
}

fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn mask_command(words: &mut [Value]) {
    let command: Vec<_> = words.iter().map(text_of).collect();
    for ((word, old), new) in words.iter_mut().zip(&command).zip(masked_command(&command)) {
        if *old != new {
            *word = Value::String(new);
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Existing {
    Stays,
    IsReplaced,
}

fn merge(locations: &Locations, table: &mut Table, additions: &Table, existing: Existing) {
    for (key, addition) in additions {
        let value = table.entry(locations.with_placeholders_filled(key)).or_insert(Value::Null);
        if value.is_null()
            || (existing == Existing::IsReplaced && !(value.is_object() && addition.is_object()))
        {
            *value =
                if addition.is_object() { Value::Object(Table::new()) } else { addition.clone() };
        }
        if let (Value::Object(table), Value::Object(additions)) = (value, addition) {
            merge(locations, table, additions, existing);
        }
    }
}
