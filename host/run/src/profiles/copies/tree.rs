//! Copying the values of a JSON or TOML file.

use countersign_consent::credentials::{Masked, masked_command};
use countersign_disk::paths::is_within;
use serde_json::{Map, Value};

use crate::profiles::format::CopyRule;
use crate::profiles::locations::Locations;
use crate::profiles::pattern::{any_matches, nested_key};
use crate::profiles::scrub;

type Table = Map<String, Value>;

pub(super) fn copy(
    locations: &Locations,
    rule: &CopyRule,
    mut table: Table,
    named_files: &mut Vec<String>,
) -> Table {
    table.retain(|key, _| rule.keep.is_empty() || any_matches(&rule.keep, key));
    Scrubber { project: locations.request.project, rule, named_files }.table("", &mut table);
    merge(locations, &mut table, &rule.default, Existing::Stays);
    merge(locations, &mut table, &rule.set, Existing::IsReplaced);
    table
}

struct Scrubber<'a> {
    project: &'a str,
    rule: &'a CopyRule,
    named_files: &'a mut Vec<String>,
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
                true
            } else if table_name.ends_with("headers") && !value.is_object() {
                !scrub::hides(Masked::secret(&text_of(value)))
            } else if is_environment {
                !scrub::hides(Masked::variable(name, &text_of(value.get("value").unwrap_or(value))))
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
                    self.named_files.push(clean.clone());
                }
                *text = clean;
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
        true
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
