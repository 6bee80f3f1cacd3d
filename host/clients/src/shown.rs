//! What the diff shows of a server's entry: how the server is reached, without any secret.

use countersign_consent::credentials::{MASK, Masked, masked_command};
use serde_json::Value;

use crate::conversion::{CONNECTION_KEYS, HEADER_TABLES, PROCESS_KEYS};
use crate::document::{Edited, leaves, strings, text_of};
use crate::entry::{Entry, URL_KEYS};
use crate::file::File;
use crate::machine::STATE_VARIABLE;
use crate::variables::{self, ORIGINAL, holds_setting, shown_secret};

const OPEN_SETTINGS: [&str; 16] = [
    "headersHelper",
    "http_headers_helper",
    "bearer_token_env_var",
    "cwd",
    "envFile",
    "sandboxEnabled",
    "transport",
    "type",
    "enabled",
    "clientId",
    "client_id",
    "CLIENT_ID",
    "scope",
    "scopes",
    "callbackPort",
    "callback_port",
];

/// Makes an edit to an entry, and shows it before and after. Nothing else in the file is ever shown.
pub(crate) fn with_diff(
    file: &mut File,
    entry: &Entry,
    edit: impl FnOnce(&mut File) -> Edited,
) -> Edited {
    let lines_in = |file: &File| {
        lines(
            file.document.get(&entry.path).unwrap_or(&Value::Null),
            entry.client.environment_key(),
        )
    };
    let before = lines_in(file);
    edit(file)?;
    let after = lines_in(file);
    file.show(&format!("server {}", entry.title()), &before, &after);
    Ok(())
}

fn lines(node: &Value, environment_key: &str) -> Vec<String> {
    let parts = [&node["command"], &node["args"]].into_iter();
    let words =
        parts.flat_map(|part| part.as_array().map_or(std::slice::from_ref(part), Vec::as_slice));
    let command: Vec<_> = words.filter_map(text_of).collect();
    let mut lines = Vec::from_iter((!command.is_empty()).then(|| shown_command(&command)));
    for key in CONNECTION_KEYS.iter().chain(&PROCESS_KEYS).filter(|key| **key != "env_vars") {
        for (name, value) in leaves(key, &node[*key]) {
            let text = text_of(value).unwrap_or_else(|| value.to_string());
            lines.push(format!("{name} = {}", shown_setting(&name, &text)));
        }
    }
    for (name, value) in node[environment_key].as_object().into_iter().flatten() {
        let value = text_of(value).unwrap_or_default();
        let shown = match name.as_str() {
            STATE_VARIABLE => value,
            ORIGINAL => "(a record of the original entry, for `uninstall`)".to_owned(),
            _ if holds_setting(name) => variables::shown(name, &value),
            _ => MASK.to_owned(),
        };
        lines.push(format!("{environment_key}.{name} = {shown}"));
    }
    let forwarded = strings(&node["env_vars"]).map(|names| masked_command(&names).join(" "));
    lines.extend(forwarded.map(|names| format!("env_vars = {names}")));
    lines
}

/// A value is hidden unless its name, such as `oauth.clientId`, is known not to be a credential's.
fn shown_setting(name: &str, value: &str) -> String {
    let pointer = format!("/{}", name.replace('.', "/"));
    let is_header = HEADER_TABLES.iter().any(|table| pointer.starts_with(&format!("{table}/")));
    let is_open = name.starts_with("env_http_headers.")
        || OPEN_SETTINGS.contains(&name.rsplit('.').next().unwrap_or(name));
    if URL_KEYS.contains(&pointer.as_str()) {
        Masked::url(value).shown
    } else if is_open && !is_header {
        Masked::text(value).shown
    } else {
        shown_secret(value)
    }
}

/// One line, with credentials masked, and with quotes round any word that needs them to be read as one.
fn shown_command(command: &[String]) -> String {
    let quoted = |word: String| {
        let is_plain = !word.is_empty() && !word.contains([' ', '\t', '"', '\'']);
        if is_plain { word } else { shell_words::quote(&word).into_owned() }
    };
    let mut masked = masked_command(command);
    // A whole line in `command` is masked by its words, since `-k KEY` is not found in free text.
    if let Some(Ok(words)) = command.first().map(|line| shell_words::split(line))
        && words.len() > 1
        && Masked::hides_any(&Masked::command(&words))
    {
        masked[0] = masked_command(&words).join(" ");
    }
    masked.into_iter().map(quoted).collect::<Vec<_>>().join(" ")
}
