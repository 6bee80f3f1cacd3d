//! A server, as a client's file describes it.

use std::collections::BTreeMap;
use std::path::Path;

use countersign_consent::text::quoted;
use countersign_disk::paths;
use serde_json::{Map, Value};

use crate::client::Site;
use crate::document::{Document, Keys, text_of, texts, under};
use crate::obstacle::Obstacle;
use crate::references::References;
use crate::{Client, Machine, command_line};

/// Where an entry may have its URL, as JSON pointers. The first counts.
pub(crate) const URL_KEYS: [&str; 4] = ["/httpUrl", "/url", "/serverUrl", "/transport/url"];

pub(crate) struct Entry {
    pub(crate) client: Client,
    pub(crate) path: Keys,
    pub(crate) name: String,
    pub(crate) project: Option<String>,
    pub(crate) start: Start,
    pub(crate) environment: Map<String, Value>,
    /// Its `cwd`.
    pub(crate) starts_in: Option<String>,
    /// Codex's `env_vars`: the variables that it passes on from its own environment.
    pub(crate) forwarded_variables: Vec<String>,
    /// All of it.
    pub(crate) node: Value,
}

/// How the client reaches the server. Any references to variables are as they are written.
pub(crate) enum Start {
    Command(Vec<String>),
    /// The words of a whole command line that stands in `command`.
    UnsplitCommand(Vec<String>),
    Url,
    Unusable(Obstacle),
}

/// Every server in a file that its client is known to read.
pub(crate) fn entries(machine: &Machine, site: &Site, document: &Document) -> Vec<Entry> {
    entries_in(machine, site, document, site.tables(document))
}

/// The other servers. They are wrapped too, in case some version of the client does read them. Nothing
/// else counts on them, since the hook would take their names for guarded ones.
pub(crate) fn stray_entries(machine: &Machine, site: &Site, document: &Document) -> Vec<Entry> {
    let mut found = entries_in(machine, site, document, site.stray_tables(document));
    found.retain(|entry| !matches!(entry.start, Start::Unusable(Obstacle::NoCommand)));
    found
}

fn entries_in(
    machine: &Machine,
    site: &Site,
    document: &Document,
    tables: Vec<(Keys, Option<String>)>,
) -> Vec<Entry> {
    let mut entries = Vec::new();
    for (table, project) in &tables {
        for name in document.keys_at(table) {
            let path = under(table, &[name]);
            let is_server = |node: &&Value| node.is_object() && tables.iter().all(|t| t.0 != path);
            let Some(node) = document.get(&path).filter(is_server) else { continue };
            let environment = node[site.client.environment_key()].as_object();
            let forwarded = node["env_vars"].as_array().into_iter().flatten();
            let mut entry = Entry {
                client: site.client,
                name: name.to_owned(),
                project: project.clone(),
                start: Start::Url,
                environment: environment.cloned().unwrap_or_default(),
                starts_in: node.get("cwd").and_then(Value::as_str).map(str::to_owned),
                forwarded_variables: forwarded
                    .filter_map(|it| text_of(it.get("name").unwrap_or(it)))
                    .collect(),
                node: node.clone(),
                path,
            };
            entry.start = start_of(machine, &entry).unwrap_or_else(Start::Unusable);
            entries.push(entry);
        }
    }
    entries
}

fn start_of(machine: &Machine, entry: &Entry) -> Result<Start, Obstacle> {
    let Entry { client, node, .. } = entry;
    if !node.get(client.environment_key()).is_none_or(Value::is_object) {
        return Err(Obstacle::Malformed);
    }
    let is_remote = node["type"].as_str().is_some_and(|kind| !["stdio", "local"].contains(&kind));
    let has_command = !node["command"].is_null() && node["command"] != "";
    // Gemini takes the URL of an entry that has both, whatever its type.
    if entry.has_url() && (is_remote || !has_command || *client == Client::Gemini) {
        return Ok(Start::Url);
    }
    if node.get("command").is_none() {
        return Err(Obstacle::NoCommand);
    }
    let words = words_of(*client, node).ok_or(Obstacle::Malformed)?;
    let (program, arguments) = words.split_first().ok_or(Obstacle::Malformed)?;
    let is_file =
        |word: &str| entry.located(machine, word).is_some_and(|it| Path::new(&it).is_file());
    if machine.is_countersign(program) {
        Ok(Start::Command(words))
    } else if node["sandboxEnabled"] == true {
        Err(Obstacle::Sandboxed)
    } else if *client != Client::OpenCode && command_line::is_whole_line(program, is_file) {
        let words = command_line::split(*client, program, arguments)?;
        let is_ours = words.first().is_some_and(|first| machine.is_countersign(first));
        if is_ours { Err(Obstacle::Malformed) } else { Ok(Start::UnsplitCommand(words)) }
    } else {
        Ok(Start::Command(words))
    }
}

fn words_of(client: Client, node: &Value) -> Option<Vec<String>> {
    let (program, words) = if client == Client::OpenCode {
        (&node["command"][0], texts(&node["command"])?)
    } else {
        let arguments = node.get("args").map_or(Some(Vec::new()), texts)?;
        (&node["command"], [vec![text_of(&node["command"])?], arguments].concat())
    };
    program.as_str().is_some_and(|it| !it.trim().is_empty()).then_some(words)
}

impl Entry {
    /// Its command line, if it starts a program with the words that it lists.
    pub(crate) fn command(&self) -> Option<&[String]> {
        match &self.start {
            Start::Command(words) => Some(words),
            _ => None,
        }
    }

    pub(crate) fn has_url(&self) -> bool {
        URL_KEYS.iter().any(|key| self.node.pointer(key).is_some_and(Value::is_string))
    }

    pub(crate) fn is_switched_off(&self) -> bool {
        self.node["enabled"] == false || self.node["disabled"] == true
    }

    /// The program, if that is Countersign.
    pub(crate) fn our_program(&self, machine: &Machine) -> Option<&str> {
        self.command()?.first().map(String::as_str).filter(|it| machine.is_countersign(it))
    }

    /// How messages name it.
    pub(crate) fn title(&self) -> String {
        match &self.project {
            Some(project) if self.path.first().is_some_and(|key| key == "projects") => {
                format!("{} of {project}", quoted(&self.name))
            }
            _ => quoted(&self.name),
        }
    }

    pub(crate) fn variable(&self, name: &str) -> Keys {
        under(&self.path, &[self.client.environment_key(), name])
    }

    /// Fills in its references from this environment.
    pub(crate) fn references<'a>(
        &'a self,
        machine: &'a Machine,
        environment: &'a BTreeMap<String, String>,
    ) -> References<'a> {
        let project = self.project.as_ref().unwrap_or(&machine.folder);
        References::new(self.client, &machine.home, project, environment)
    }

    /// A word as the client will pass it on. None if only the client can know that.
    pub(crate) fn expanded(&self, machine: &Machine, word: &str) -> Option<String> {
        let project = self.project.as_ref().unwrap_or(&machine.folder);
        let homes = ["${userHome}", "${HOME}", "${env:HOME}", "{env:HOME}"];
        let word = word.replace("${workspaceFolder}", project);
        let word = homes.iter().fold(word, |word, name| word.replace(name, &machine.home));
        (!["${", "{env:", "{file:"].iter().any(|mark| word.contains(mark))).then_some(word)
    }

    /// The folder that it is started in, if the client is started in its project or in this folder.
    pub(crate) fn folder(&self, machine: &Machine) -> Option<String> {
        let project = self.project.as_ref().unwrap_or(&machine.folder);
        let base = (self.client != Client::ClaudeDesktop).then_some(project);
        match &self.starts_in {
            None => base.cloned(),
            Some(folder) => {
                paths::absolute(&self.expanded(machine, folder)?, base.map(String::as_str), None)
            }
        }
    }

    /// The path that a word on its command line stands for.
    pub(crate) fn located(&self, machine: &Machine, word: &str) -> Option<String> {
        let (word, folder) = (self.expanded(machine, word)?, self.folder(machine));
        paths::absolute(&word, folder.as_deref(), Some(&machine.home))
    }
}
