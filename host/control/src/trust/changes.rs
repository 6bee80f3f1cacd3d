//! What differs between two snapshots, as diffs for a person to read.

use std::collections::{BTreeMap, BTreeSet};

use countersign_consent::Json;
use countersign_consent::presentation::Diff;
use countersign_consent::snapshot::{Remote, ServerConfig, Snapshot};
use countersign_disk::diff;

pub(super) fn between(old: &Snapshot, new: &Snapshot) -> Vec<Diff> {
    let (old, new) = (parts(old, old), parts(new, old));
    let names: BTreeSet<&String> = old.keys().chain(new.keys()).collect();
    let text =
        |parts: &BTreeMap<String, String>, name| parts.get(name).cloned().unwrap_or_default();
    let changed = names.into_iter().filter(|name| old.get(*name) != new.get(*name));
    changed.map(|name| diff::whole(name, &text(&old, name), &text(&new, name)).escaped()).collect()
}

/// Every part of a snapshot, as text. It is taken apart by name so that a new field cannot go unshown.
fn parts(snapshot: &Snapshot, before: &Snapshot) -> BTreeMap<String, String> {
    let Snapshot { version: _, settings, policies, manifests, links, plugins, servers } = snapshot;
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
    for (name, server) in servers {
        let before = before.servers.get(name).and_then(|server| server.remote.as_ref());
        parts.insert(format!("server {name}"), describe(server, before));
    }
    parts
}

fn describe(server: &ServerConfig, before: Option<&Remote>) -> String {
    let ServerConfig { command, remote, env, roots, plugins, categorizers, settings, sets_only } =
        server;
    let mut text =
        remote.as_ref().map(|remote| describe_remote(remote, before)).unwrap_or_default();
    let mut plugins = plugins.as_slice();
    if let Some((provider, others)) = plugins.split_first().filter(|_| server.is_provider()) {
        text += &format!("provider = {}\n", Json::of(provider).text());
        plugins = others;
    }
    for (key, list) in [
        ("command", command.as_slice()),
        ("roots", roots),
        ("plugins", plugins),
        ("categorizers", categorizers),
    ] {
        text.extend((!list.is_empty()).then(|| format!("{key} = {}\n", Json::of(&list).text())));
    }
    text.extend(
        env.iter().map(|(name, value)| format!("env.{name} = {}\n", Json::of(value).text())),
    );
    text.extend(sets_only.then_some("sets-only = true\n"));
    for (plugin, json) in settings {
        match Json::parse(json) {
            Ok(value) => flatten(&mut text, &format!("settings.{plugin}"), &value, 2),
            Err(_) => text += json,
        }
    }
    text
}

/// A secret shows only as changed or not: even a digest would let a weak one be guessed.
fn describe_remote(
    Remote { url, headers, plain_headers }: &Remote,
    before: Option<&Remote>,
) -> String {
    let mut text = format!("url = {}\n", Json::of(url).text());
    for (name, value) in headers {
        let old = before.and_then(|remote| remote.headers.get(name));
        let shown = if old.is_some_and(|old| old != value) { "hidden, changed" } else { "hidden" };
        text += &format!("headers.{name} = ({shown})\n");
    }
    for (name, value) in plain_headers {
        text += &format!("plain-headers.{name} = {}\n", Json::of(value).text());
    }
    text
}

/// A line for each member, down to a depth, so that a change to one tool's row is one line.
fn flatten(text: &mut String, key: &str, value: &Json, depth: u8) {
    if depth == 0 || value.members().is_empty() {
        *text += &format!("{key} = {}\n", value.text());
    } else {
        value
            .members()
            .iter()
            .for_each(|(name, member)| flatten(text, &format!("{key}.{name}"), member, depth - 1));
    }
}
