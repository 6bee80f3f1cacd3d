//! What differs between two snapshots, as diffs for a person to read. Credentials are masked.

use std::collections::{BTreeMap, BTreeSet};

use countersign_consent::credentials::{MASK, Masked};
use countersign_consent::presentation::ShownDiff;
use countersign_consent::remote::Remote;
use countersign_consent::snapshot::{ServerConfig, Snapshot};
use countersign_consent::{Digest, Json};
use countersign_disk::diff;
use countersign_ledger::StateDir;

use super::tables::is_bundled;

pub(super) fn between(old: &Snapshot, new: &Snapshot) -> Vec<ShownDiff> {
    let (old, new) = (parts(old, old), parts(new, old));
    let names: BTreeSet<&String> = old.keys().chain(new.keys()).collect();
    let text =
        |parts: &BTreeMap<String, String>, name| parts.get(name).cloned().unwrap_or_default();
    let changed = names.into_iter().filter(|name| old.get(*name) != new.get(*name));
    changed
        .map(|name| diff::whole(name, &text(&old, name), &text(&new, name)).shown(None))
        .collect()
}

/// Every part of a snapshot, as text. It is taken apart by name so that a new field cannot go unshown.
fn parts(snapshot: &Snapshot, before: &Snapshot) -> BTreeMap<String, String> {
    let Snapshot { version: _, settings, policies, manifests, links, plugins, tables, servers } =
        snapshot;
    let mut parts = BTreeMap::from([
        (
            "settings".to_owned(),
            settings.shown().map(|(key, value)| format!("{key} = {value}\n")).concat(),
        ),
        (
            "plugins".to_owned(),
            plugins.iter().map(|(name, digest)| format!("{name} {digest}\n")).collect(),
        ),
        (
            "links in rules".to_owned(),
            links.iter().map(|(path, real)| format!("{path} -> {real}\n")).collect(),
        ),
    ]);
    parts.extend(policies.iter().map(|(name, text)| (format!("policies/{name}"), text.clone())));
    parts.extend(
        manifests.iter().map(|(project, text)| (format!("manifest of {project}"), text.clone())),
    );
    for (name, table) in tables {
        // A table that comes with the binary is announced as a bundled plugin is, by its digest.
        if !before.tables.contains_key(name) && is_bundled(name, table) {
            let line = format!("{name} {} (table)\n", Digest::of(&table.text));
            parts.entry("plugins".to_owned()).or_default().push_str(&line);
        } else {
            parts.insert(format!("{}/{name}.toml", StateDir::TABLES), table.text.clone());
        }
    }
    for (name, server) in servers {
        let old_lines = before.servers.get(name).map(lines).unwrap_or_default();
        let text = lines(server).iter().map(|line| line.render(&old_lines)).collect();
        parts.insert(format!("server {name}"), text);
    }
    parts
}

/// One `key = value` line of a server's description.
struct Line {
    key: String,
    /// The value as it is shown.
    value: String,
    /// The parts of the value that may hide a credential.
    masked: Vec<Masked>,
}

impl Line {
    fn plain(key: impl Into<String>, value: String) -> Self {
        Self { key: key.into(), value, masked: Vec::new() }
    }

    fn masked(key: impl Into<String>, value: Masked) -> Self {
        Self { key: key.into(), value: Json::of(&value.shown).text(), masked: vec![value] }
    }

    /// A changed credential is marked, so that its line differs from the old one.
    fn render(&self, old_lines: &[Self]) -> String {
        let Self { key, value, masked } = self;
        let old = old_lines.iter().find(|old| old.key == *key);
        let has_changed = old.is_some_and(|old| {
            Masked::hide_different_values(&old.masked, masked)
                || (old.value == *value
                    && Masked::hides_any(&old.masked) != Masked::hides_any(masked))
        });
        let is_all_hidden = Masked::hides_any(masked) && *value == Json::of(&MASK).text();
        match (is_all_hidden, has_changed) {
            (true, true) => format!("{key} = (hidden, changed)\n"),
            (true, false) => format!("{key} = (hidden)\n"),
            (false, true) => format!("{key} = {value} (a hidden part has changed)\n"),
            (false, false) => format!("{key} = {value}\n"),
        }
    }
}

fn lines(server: &ServerConfig) -> Vec<Line> {
    let ServerConfig { command, remote, env, roots, plugins, categorizers, settings, sets_only } =
        server;
    let mut lines = remote.as_ref().map(remote_lines).unwrap_or_default();
    let mut plugins = plugins.as_slice();
    if let Some((provider, others)) = plugins.split_first().filter(|_| server.is_provider()) {
        lines.push(Line::plain("provider", Json::of(provider).text()));
        plugins = others;
    }
    if !command.is_empty() {
        let masked = Masked::command(command);
        let words: Vec<_> = masked.iter().map(|word| &word.shown).collect();
        lines.push(Line { key: "command".into(), value: Json::of(&words).text(), masked });
    }
    for (key, list) in
        [("roots", roots.as_slice()), ("plugins", plugins), ("categorizers", categorizers)]
    {
        if !list.is_empty() {
            lines.push(Line::plain(key, Json::of(&list).text()));
        }
    }
    for (name, value) in env {
        lines.push(Line::masked(format!("env.{name}"), Masked::variable(name, value)));
    }
    if *sets_only {
        lines.push(Line::plain("sets-only", "true".into()));
    }
    for (plugin, json) in settings {
        let key = format!("settings.{plugin}");
        match Json::parse(json) {
            Ok(value) => push_settings(&mut lines, key, &value, 2),
            Err(_) => lines.push(Line::plain(key, json.clone())),
        }
    }
    lines
}

fn remote_lines(remote: &Remote) -> Vec<Line> {
    let Remote { url, headers, plain_headers, transport, oauth, from, .. } = remote;
    let mut lines =
        Vec::from_iter((!url.is_empty()).then(|| Line::masked("url", Masked::url(url))));
    let settings = [
        ("url-from", from.url.clone()),
        ("bearer-from", from.bearer.clone()),
        ("transport", transport.map(|transport| transport.to_string())),
        ("oauth-client-id", oauth.client_id.clone()),
        ("oauth-secret-from", from.oauth_secret.clone()),
        ("oauth-scope", (!oauth.scopes.is_empty()).then(|| oauth.scopes.join(" "))),
    ];
    for (key, value) in settings {
        lines.extend(value.map(|value| Line::plain(key, Json::of(&value).text())));
    }
    lines.extend(oauth.callback_port.map(|it| Line::plain("oauth-callback-port", it.to_string())));
    lines.extend(oauth.secret.as_ref().map(|it| Line::masked("oauth-secret", Masked::secret(it))));
    for (name, variable) in &from.headers {
        lines.push(Line::plain(format!("header-from.{name}"), Json::of(variable).text()));
    }
    for (name, value) in headers {
        lines.push(Line::masked(format!("headers.{name}"), Masked::secret(value)));
    }
    for (name, value) in plain_headers {
        lines.push(Line::masked(format!("plain-headers.{name}"), Masked::setting(name, value)));
    }
    lines
}

/// Adds a line for each member, down to a depth, so that a change to one tool's row is one line.
fn push_settings(lines: &mut Vec<Line>, key: String, value: &Json, depth: u8) {
    if let Some(text) = value.as_str() {
        let name = key.rsplit('.').next().unwrap_or(&key);
        let masked = Masked::setting(name, text);
        lines.push(Line::masked(key, masked));
    } else if depth == 0 || value.members().is_empty() {
        lines.push(Line::plain(key, value.text()));
    } else {
        for (name, member) in value.members() {
            push_settings(lines, format!("{key}.{name}"), member, depth - 1);
        }
    }
}
