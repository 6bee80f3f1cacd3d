//! A server, as a client's file describes it.

use std::path::Path;

use countersign_consent::text::quoted;
use countersign_disk::paths;
use serde_json::{Map, Value};

use crate::client::Site;
use crate::document::{Document, Keys, has_children, strings, under};
use crate::{Client, Machine};

pub(crate) struct Entry {
    pub(crate) client: Client,
    pub(crate) path: Keys,
    pub(crate) name: String,
    pub(crate) project: Option<String>,
    /// Its command line, with any variables as they are written, or else why it cannot be wrapped.
    pub(crate) command: Result<Vec<String>, Obstacle>,
    pub(crate) environment: Map<String, Value>,
    /// Its `cwd`.
    pub(crate) starts_in: Option<String>,
    /// Codex's `env_vars`: the variables that it passes on from its own environment.
    pub(crate) forwarded_variables: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Obstacle {
    Remote,
    RemoteWithHeaders,
    OldTransport,
    Sandboxed,
    Unsplit,
    NoCommand,
    Malformed,
}

impl Obstacle {
    /// Why it is not wrapped, and what the person can do.
    pub(crate) fn explained(self) -> (&'static str, &'static str) {
        match self {
            Self::Remote => (
                "it is remote, and the client may sign in to it, which Countersign cannot do",
                "If it needs no sign-in, make its command `countersign wrap --name NAME --url URL`.",
            ),
            Self::RemoteWithHeaders => (
                "it is remote, and the client holds its credentials",
                "Move its `url` and `headers` to [servers.NAME] in Countersign's config.toml, run \
                 `countersign trust`, and make its command `countersign wrap --name NAME --url URL`.",
            ),
            Self::OldTransport => (
                "it is remote, over a transport that Countersign does not speak",
                "Use its streamable HTTP address, with `countersign wrap --name NAME --url URL`.",
            ),
            Self::Sandboxed => (
                "it runs in the client's sandbox, from which a host cannot reach its state",
                "Turn off `sandboxEnabled` and install again, or use `countersign bridge`.",
            ),
            Self::Unsplit => (
                "its `command` is a whole command line, which each client splits in its own way",
                "Move all but the program to `args`, and install again.",
            ),
            Self::NoCommand => {
                ("this file gives it no command or address", "Guard it in the file that does.")
            }
            Self::Malformed => (
                "its command and arguments are not all strings, or its environment is not a table",
                "Mend the entry, and install again.",
            ),
        }
    }
}

/// Every server in a file.
pub(crate) fn entries(machine: &Machine, site: &Site, document: &Document) -> Vec<Entry> {
    let (tables, mut entries) = (site.tables(document), Vec::new());
    for (table, project) in &tables {
        for name in document.keys_at(table) {
            let path = under(table, &[name]);
            let is_server = |node: &&Value| node.is_object() && tables.iter().all(|t| t.0 != path);
            let Some(node) = document.get(&path).filter(is_server) else { continue };
            let sandboxed = node["sandboxEnabled"] == true;
            let environment = node[site.client.environment_key()].as_object();
            let mut entry = Entry {
                client: site.client,
                name: name.to_owned(),
                project: project.clone(),
                command: command_of(site.client, node),
                environment: environment.cloned().unwrap_or_default(),
                starts_in: node.get("cwd").and_then(Value::as_str).map(str::to_owned),
                forwarded_variables: node.get("env_vars").and_then(strings).unwrap_or_default(),
                path,
            };
            if let Ok([program, rest @ ..]) = entry.command.as_deref()
                && !machine.is_countersign(program)
            {
                if sandboxed {
                    entry.command = Err(Obstacle::Sandboxed);
                } else if entry.is_unsplit(machine, program, rest) {
                    entry.command = Err(Obstacle::Unsplit);
                }
            }
            entries.push(entry);
        }
    }
    entries
}

fn command_of(client: Client, entry: &Value) -> Result<Vec<String>, Obstacle> {
    let has = |key: &&str| entry.get(key).is_some_and(|v| has_children(v) || v.is_string());
    let kind = entry.get("type").and_then(Value::as_str);
    let is_remote = matches!(kind, Some("http" | "sse" | "ws" | "remote" | "streamable-http"));
    let Some(command) = entry.get("command").filter(|_| !is_remote) else {
        let credentials = ["headers", "http_headers", "env_http_headers", "bearer_token_env_var"];
        return Err(match kind {
            Some("sse" | "ws") => Obstacle::OldTransport,
            _ if !has(&"url") && !has(&"httpUrl") => Obstacle::NoCommand,
            _ if credentials.iter().any(has) => Obstacle::RemoteWithHeaders,
            _ => Obstacle::Remote,
        });
    };
    let words = if client == Client::OpenCode {
        strings(command)
    } else {
        let arguments = entry.get("args").map_or(Some(Vec::new()), strings);
        command.as_str().zip(arguments).map(|(program, rest)| [vec![program.into()], rest].concat())
    };
    let has_program = |words: &Vec<String>| words.first().is_some_and(|first| !first.is_empty());
    let environment_fits = entry.get(client.environment_key()).is_none_or(Value::is_object);
    words.filter(|words| has_program(words) && environment_fits).ok_or(Obstacle::Malformed)
}

impl Entry {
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

    /// Tells `npx -y server` from `/Applications/My App/server`.
    fn is_unsplit(&self, machine: &Machine, program: &str, arguments: &[String]) -> bool {
        let is_file = |word| self.located(machine, word).is_some_and(|p| Path::new(&p).is_file());
        program.split_once(char::is_whitespace).is_some_and(|(first, _)| {
            !is_file(program) && (arguments.is_empty() || !first.contains('/') || is_file(first))
        })
    }
}
