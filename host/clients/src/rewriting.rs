//! Replacing the keys of an entry that `wrap` cannot simply be put in front of, and bringing them back.
//!
//! The entry itself records the keys that it had, so `uninstall` needs nothing else. A value that has
//! moved is recorded as a placeholder, so a token that the person changes meanwhile comes back changed.

use std::collections::BTreeSet;

use countersign_consent::remote::{ESCAPED_REFERENCE, Remote};
use countersign_consent::text::{listed, quoted};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::command_line;
use crate::conversion::{Conversion, URL_PLACEHOLDER, with_original_host};
use crate::document::{Edited, strings, texts, under};
use crate::entry::{Entry, Start, URL_KEYS};
use crate::file::File;
use crate::machine::STATE_VARIABLE;
use crate::shown::with_diff;
use crate::variables::{ORIGINAL, WRITTEN, holds_setting, is_header_placeholder, placeholder};
use crate::wrapping::Wrapping;
use crate::{Client, Machine};

/// The keys that say how a program is started. `install` sets them all, and `uninstall` sets them back.
const STARTING_KEYS: [&str; 4] = ["type", "command", "args", "env_vars"];

/// What `install` wrote into an entry, so that `uninstall` can tell what the person has changed.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Written {
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    flags: BTreeSet<(String, String)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    env_vars: Vec<Value>,
}

/// Each remote flag with its value, but for the URL, whose changes `uninstall` takes over.
fn remote_flags(wrapping: &Wrapping) -> BTreeSet<(String, String)> {
    let words = wrapping.spec.remote.as_ref().map(Remote::to_flags).unwrap_or_default();
    // Reading a flag drops the spaces round a header's value.
    let pairs = words.chunks_exact(2).map(|pair| (pair[0].clone(), pair[1].replace(' ', "")));
    pairs.filter(|(flag, _)| flag != "--url").collect()
}

/// For a program, the conversion is an empty one.
pub(crate) fn rewrite(
    machine: &Machine,
    file: &mut File,
    entry: &Entry,
    wrapping: &Wrapping,
    conversion: Conversion,
) -> Edited {
    let Conversion { variables, forwarded, original: moved, .. } = conversion;
    let mut original = Map::new();
    for (key, value) in entry.node.as_object().into_iter().flatten() {
        let is_empty_environment = key == entry.client.environment_key() && *value == json!({});
        // A URL that stayed beside the command could let the client go round the host.
        let is_url = URL_KEYS.contains(&format!("/{key}").as_str());
        let own = (STARTING_KEYS.contains(&key.as_str()) || is_url || is_empty_environment)
            .then_some(value);
        original.extend(moved.get(key).or(own).map(|value| (key.clone(), value.clone())));
    }
    let mut old: Vec<_> = original.keys().cloned().collect();
    old.retain(|key| key != entry.client.environment_key());
    let new = starting_keys(machine, entry, wrapping, forwarded);
    let env_vars = new.get("env_vars").and_then(Value::as_array).cloned().unwrap_or_default();
    original.insert(WRITTEN.into(), json!(Written { flags: remote_flags(wrapping), env_vars }));
    let is_url_entry = matches!(entry.start, Start::Url);
    // The client must not take a reference in the record for one that it should fill in.
    let record = Value::Object(original).to_string().replace('$', "\\u0024");
    let record = record.replace("{env:", "\\u007benv:").replace("{file:", "\\u007bfile:");
    let state = machine.unusual_state().map(|state| (STATE_VARIABLE.to_owned(), state.to_owned()));
    with_diff(file, entry, |file| {
        new.iter().try_for_each(|(key, value)| set(file, entry, key, value))?;
        // No process had these variables, and the host, which holds the sign-ins, must not get them.
        if is_url_entry && !entry.environment.is_empty() {
            remove(file, entry, entry.client.environment_key())?;
        }
        for (name, value) in variables.into_iter().chain(state).chain([(ORIGINAL.into(), record)]) {
            if !is_url_entry && name != STATE_VARIABLE && entry.environment.contains_key(&name) {
                return Err(format!("{} already has the variable {name}", entry.title()));
            }
            file.add_if_missing(&entry.variable(&name), &json!(value))?;
        }
        old.iter()
            .filter(|key| !new.contains_key(*key))
            .try_for_each(|key| remove(file, entry, key))
    })?;
    file.mark_installed(&entry.path);
    Ok(())
}

fn starting_keys(
    machine: &Machine,
    entry: &Entry,
    wrapping: &Wrapping,
    more: Vec<String>,
) -> Map<String, Value> {
    let (mut keys, arguments) =
        (Map::new(), [wrapping.flags(), wrapping.spec.command.clone()].concat());
    if entry.client == Client::OpenCode {
        keys.insert("type".into(), "local".into());
        keys.insert("command".into(), [vec![machine.program.clone()], arguments].concat().into());
        return keys;
    }
    if let Some(kind) = entry.node.get("type") {
        keys.insert("type".into(), if kind == "local" { "local" } else { "stdio" }.into());
    }
    keys.insert("command".into(), machine.program.clone().into());
    keys.insert("args".into(), arguments.into());
    let own = entry.node["env_vars"].as_array().filter(|_| !matches!(entry.start, Start::Url));
    let mut forwarded = own.cloned().unwrap_or_default();
    for name in more.into_iter().map(Value::from) {
        if !forwarded.contains(&name) {
            forwarded.push(name);
        }
    }
    keys.extend((!forwarded.is_empty()).then(|| ("env_vars".into(), forwarded.into())));
    keys
}

/// The keys that an entry had, with its present values. An error says why they cannot be brought back.
pub(crate) fn original_keys(
    entry: &Entry,
    wrapping: &Wrapping,
) -> Result<Map<String, Value>, String> {
    let unfit = || format!("its {ORIGINAL} no longer fits it");
    let mut original: Map<String, Value> =
        serde_json::from_str(record_of(entry)).map_err(|_| unfit())?;
    let written = original.shift_remove(WRITTEN).and_then(|it| serde_json::from_value(it).ok());
    let written: Written = written.ok_or_else(unfit)?;
    check_flags(entry, wrapping, &written)?;
    // An entry with a URL starts no process, so it has no use for names that were added for `wrap`.
    if original.contains_key("command") {
        let names = entry.node["env_vars"].as_array().into_iter().flatten();
        for name in names.filter(|name| !written.env_vars.contains(name)) {
            let list = original.entry("env_vars").or_insert_with(|| json!([]));
            list.as_array_mut().ok_or_else(unfit)?.push(name.clone());
        }
    }
    with_present_values(entry, wrapping, original).ok_or_else(unfit)
}

fn record_of(entry: &Entry) -> &str {
    entry.environment.get(ORIGINAL).and_then(Value::as_str).unwrap_or_default()
}

/// The record has no place for a flag that the person has added or changed, which would be lost.
fn check_flags(entry: &Entry, wrapping: &Wrapping, written: &Written) -> Result<(), String> {
    let present = remote_flags(wrapping);
    let is_removed_header = |pair: &(String, String)| {
        let variable = pair.1.rsplit('=').next().unwrap_or_default();
        pair.0 == "--header-from"
            && !present.contains(pair)
            && holds_setting(variable)
            && !entry.environment.contains_key(variable)
    };
    let changed = present.symmetric_difference(&written.flags).filter(|it| !is_removed_header(it));
    let changed: BTreeSet<_> = changed.map(|(flag, _)| quoted(flag)).collect();
    if changed.is_empty() {
        return Ok(());
    }
    Err(format!(
        "your changes to {} would be lost. Undo them and uninstall again, or edit the entry by hand",
        listed(changed)
    ))
}

fn with_present_values(
    entry: &Entry,
    wrapping: &Wrapping,
    mut original: Map<String, Value>,
) -> Option<Map<String, Value>> {
    let Some(remote) = &wrapping.spec.remote else {
        let arguments = original.get("args").map_or(Some(Vec::new()), texts)?;
        let first = original.get("command")?.as_str()?;
        let is_same = wrapping.spec.command == [&[first.to_owned()], &arguments[..]].concat()
            || command_line::split(entry.client, first, &arguments)
                .is_ok_and(|words| words == wrapping.spec.command);
        return is_same.then_some(original);
    };
    let moved = entry.environment.iter().filter(|(name, _)| holds_setting(name));
    let moved = moved.filter_map(|(name, value)| {
        Some((placeholder(name), value.as_str()?.replace(ESCAPED_REFERENCE, "${")))
    });
    let url = (!remote.url.is_empty()).then(|| (URL_PLACEHOLDER.to_owned(), remote.url.clone()));
    let values: Vec<_> = moved.chain(url).collect();
    // Variables that were set aside are recorded as they were, with no placeholders.
    let mut keys = original.iter_mut().filter(|(key, _)| *key != entry.client.environment_key());
    keys.try_for_each(|(_, value)| fill(value, &values))?;
    Some(original)
}

/// None if a variable that the record needs has been taken out of the entry.
fn fill(node: &mut Value, values: &[(String, String)]) -> Option<()> {
    match node {
        Value::Object(members) => {
            // A header whose variable the person has taken out is not brought back.
            let is_gone = |text: &str| {
                is_header_placeholder(text) && values.iter().all(|(name, _)| name != text)
            };
            members.retain(|_, value| !value.as_str().is_some_and(is_gone));
            members.values_mut().try_for_each(|it| fill(it, values))?;
        }
        Value::Array(items) => items.iter_mut().try_for_each(|it| fill(it, values))?,
        Value::String(text) => {
            *text =
                values.iter().fold(text.clone(), |text, (name, value)| text.replace(name, value));
            *text = with_original_host(text);
            (!text.contains("<COUNTERSIGN_") && !text.contains(URL_PLACEHOLDER)).then_some(())?;
        }
        _ => {}
    }
    Some(())
}

pub(crate) fn restore(file: &mut File, entry: &Entry, original: &Map<String, Value>) -> Edited {
    with_diff(file, entry, |file| {
        let environment_key = entry.client.environment_key();
        for (key, value) in original.iter().filter(|(key, _)| *key != environment_key) {
            set(file, entry, key, value)?;
        }
        let is_ours = |name: &&String| {
            // The record names a variable in a placeholder, or at the end of a flag's value.
            let is_recorded = [placeholder(name), format!("={name}\"")]
                .iter()
                .any(|it| record_of(entry).contains(it));
            (holds_setting(name) && is_recorded)
                || [ORIGINAL, STATE_VARIABLE].contains(&name.as_str())
        };
        for name in entry.environment.keys().filter(is_ours) {
            file.remove_if_ours(&entry.variable(name))?;
        }
        if let Some(variables) = original.get(environment_key).and_then(Value::as_object) {
            file.add_if_missing(&under(&entry.path, &[environment_key]), &json!({}))?;
            for (name, value) in variables {
                file.add_if_missing(&entry.variable(name), value)?;
            }
            file.keep(&under(&entry.path, &[environment_key]));
        }
        let mut added = STARTING_KEYS.iter().filter(|key| !original.contains_key(**key));
        added.try_for_each(|key| remove(file, entry, key))
    })
}

/// A text keeps its place among the keys, and a list of words goes on one line.
fn set(file: &mut File, entry: &Entry, key: &str, value: &Value) -> Edited {
    let path = under(&entry.path, &[key]);
    match (file.document.get(&path), value) {
        (Some(old), _) if old == value => return Ok(()),
        (Some(Value::String(_)), Value::String(text)) => return file.document.replace(&path, text),
        _ => remove(file, entry, key)?,
    }
    let Some(words) = strings(value).filter(|words| !words.is_empty()) else {
        return file.document.add(&path, value);
    };
    file.document.add(&path, &json!([]))?;
    file.document.prepend(&path, &words.iter().map(String::as_str).collect::<Vec<_>>())
}

fn remove(file: &mut File, entry: &Entry, key: &str) -> Edited {
    let path = under(&entry.path, &[key]);
    match file.document.get(&path) {
        Some(_) => file.document.remove_keeping_comments(&path),
        None => Ok(()),
    }
}
