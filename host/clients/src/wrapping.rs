//! The `wrap` command line: making one, reading one, and putting it into an entry and taking it out.

use std::collections::BTreeMap;

use countersign_consent::Result;
use countersign_consent::remote::Remote;
use countersign_consent::snapshot::Snapshot;
use countersign_gate::server::Spec;
use serde_json::json;

use crate::document::{Edited, Keys, text_of, under};
use crate::entry::Entry;
use crate::file::File;
use crate::machine::{STATE_VARIABLE, own_environment};
use crate::references::References;
use crate::shown::with_diff;
use crate::variables::{self, ORIGINAL};
use crate::{Client, Machine};

/// What a command line that starts with `countersign wrap` says.
#[derive(Clone, Debug, Default)]
pub(crate) struct Wrapping {
    pub(crate) spec: Spec,
    pub(crate) actor: String,
    /// Whether its entry records the keys that `install` replaced.
    pub(crate) is_rewritten: bool,
}

impl Wrapping {
    pub(crate) fn read(machine: &Machine, command: &[String]) -> Option<Self> {
        let [program, verb, rest @ ..] = command else { return None };
        if !machine.is_countersign(program) || verb != "wrap" {
            return None;
        }
        Self::from_flags(rest)
    }

    /// Reads the words after `wrap`, or after `mcp`, which takes some of the same flags.
    pub(crate) fn from_flags(flags: &[String]) -> Option<Self> {
        let (mut wrapping, mut words) = (Self::default(), flags.iter());
        let mut others = Vec::new();
        // Each of its flags takes a value.
        while let Some(word) = words.next().filter(|word| *word != "--") {
            let (flag, value) = match word.split_once('=') {
                Some(both) => both,
                None => (word.as_str(), words.next()?.as_str()),
            };
            match flag {
                "--name" => wrapping.spec.name = value.to_owned(),
                "--plugin" => wrapping.spec.plugins.push(value.to_owned()),
                "--root" => wrapping.spec.roots.push(value.to_owned()),
                "--actor" => wrapping.actor = value.to_owned(),
                _ => others.push((flag, value)),
            }
        }
        wrapping.spec.remote = Remote::from_flags(others).ok()?;
        wrapping.spec.command = words.cloned().collect();
        Some(wrapping)
    }

    pub(crate) fn of(machine: &Machine, entry: &Entry) -> Option<Self> {
        let is_rewritten = entry.environment.contains_key(ORIGINAL);
        Some(Self { is_rewritten, ..Self::read(machine, entry.command()?)? })
    }

    /// `install` names the client as the actor, which is how it recognises the entries that it wrote.
    pub(crate) fn is_installed(&self) -> bool {
        self.actor.parse::<Client>().is_ok() && (self.is_rewritten || !self.spec.command.is_empty())
    }

    /// What the host will be told, as far as that can be known outside the client.
    pub(crate) fn as_started(&self, machine: &Machine, entry: &Entry) -> Option<Spec> {
        let root =
            |word: &String| crate::file::real_path(entry.located(machine, word)?.as_ref()).ok();
        let words = self.spec.command.iter().map(|word| entry.expanded(machine, word));
        let remote = match self.remote_as_started(machine, entry) {
            Some(resolved) => Some(resolved.ok()?),
            None if self.spec.remote.is_some() => return None,
            None => None,
        };
        Some(Spec {
            remote,
            command: words.collect::<Option<_>>()?,
            roots: self.spec.roots.iter().map(root).collect::<Option<_>>()?,
            ..self.spec.clone()
        })
    }

    /// A remote server's settings, if its client were started with this process's variables. None for a
    /// program, and where only the client can fill in a reference.
    pub(crate) fn remote_as_started(
        &self,
        machine: &Machine,
        entry: &Entry,
    ) -> Option<Result<Remote>> {
        let (mut remote, environment) = (self.spec.remote.clone()?, own_environment());
        let mut references = entry.references(machine, &environment);
        let values = fill_in(&mut remote, entry, &mut references);
        let lookup = |name: &str| values.get(name).cloned();
        references.unknown.is_none().then(|| remote.resolved(&self.spec.name, &lookup))
    }

    /// A remote server's URL as its entry has it, with any references.
    pub(crate) fn written_url(&self, entry: &Entry) -> Option<String> {
        let remote = self.spec.remote.as_ref()?;
        let Some(variable) = &remote.from.url else { return Some(remote.url.clone()) };
        let own = entry.environment.get(variable).and_then(text_of);
        own.or_else(|| Some(variables::placeholder(variable)))
    }

    /// Everything between the program and the server's own command line.
    pub(crate) fn flags(&self) -> Vec<String> {
        let mut words = vec!["wrap", "--name", &self.spec.name];
        words.extend(self.spec.plugins.iter().flat_map(|plugin| ["--plugin", plugin]));
        words.extend(self.spec.roots.iter().flat_map(|root| ["--root", root]));
        words.extend(["--actor", &self.actor]);
        let last = self.spec.remote.as_ref().map_or(vec!["--".to_owned()], Remote::to_flags);
        words.into_iter().map(str::to_owned).chain(last).collect()
    }
}

/// Expands the references in a remote server's flags, and returns the values of the variables that those
/// name. One that the entry does not set is inherited from the person.
pub(crate) fn fill_in(
    remote: &mut Remote,
    entry: &Entry,
    references: &mut References,
) -> BTreeMap<String, String> {
    let Remote { url, plain_headers, oauth, .. } = remote;
    let words = plain_headers.values_mut().chain(&mut oauth.client_id).chain(&mut oauth.scopes);
    for word in words.chain([url]) {
        *word = references.expand(word);
    }
    let value = |name: &str| {
        let value = match entry.environment.get(name) {
            Some(own) => references.expand(&text_of(own)?),
            None => references.variable(name)?,
        };
        Some((name.to_owned(), value))
    };
    remote.variables().filter_map(value).collect()
}

/// Whether a host could use the plugin or table of this name.
pub(crate) fn is_pinned(snapshot: &Snapshot, plugin: &str) -> bool {
    snapshot.pin(plugin).is_some()
}

/// Where an entry has its program, and the list that its arguments are in.
fn places(entry: &Entry) -> (Keys, Keys) {
    let (program, list): (&[&str], _) = match entry.client {
        Client::OpenCode => (&["command", "0"], "command"),
        _ => (&["command"], "args"),
    };
    (under(&entry.path, program), under(&entry.path, &[list]))
}

pub(crate) fn wrap(
    machine: &Machine,
    file: &mut File,
    entry: &Entry,
    wrapping: &Wrapping,
) -> Edited {
    let (program, list) = places(entry);
    let flags = wrapping.flags();
    let mut words: Vec<_> = flags.iter().map(String::as_str).collect();
    with_diff(file, entry, |file| {
        if program.starts_with(&list) {
            words.insert(0, &machine.program);
        } else {
            words.extend(wrapping.spec.command.first().map(String::as_str));
            file.document.replace(&program, &machine.program)?;
            file.add_if_missing(&list, &json!([]))?;
        }
        file.document.prepend(&list, &words)?;
        if let Some(state) = machine.unusual_state() {
            file.add_if_missing(&entry.variable(STATE_VARIABLE), &json!(state))?;
        }
        Ok(())
    })?;
    file.mark_installed(&entry.path);
    Ok(())
}

/// Makes an entry start this binary in place of one that has moved or been replaced.
pub(crate) fn repoint(machine: &Machine, file: &mut File, entry: &Entry) -> Edited {
    with_diff(file, entry, |file| file.document.replace(&places(entry).0, &machine.program))?;
    file.mark_installed(&entry.path);
    Ok(())
}

/// Gives plugins and roots to a wrapped entry that has none.
pub(crate) fn add_plugins(
    file: &mut File,
    entry: &Entry,
    plugins: &[String],
    roots: &[String],
) -> Edited {
    let (program, list) = places(entry);
    let command = entry.command().unwrap_or_default();
    let start = usize::from(!program.starts_with(&list));
    let actor = command.iter().position(|word| word.starts_with("--actor")).unwrap_or(start);
    let mut words: Vec<_> = command[start..actor].iter().map(String::as_str).collect();
    words.extend(plugins.iter().flat_map(|plugin| ["--plugin", plugin]));
    words.extend(roots.iter().flat_map(|root| ["--root", root]));
    with_diff(file, entry, |file| {
        file.document.remove_first(&list, actor - start)?;
        file.document.prepend(&list, &words)
    })?;
    file.mark_installed(&entry.path);
    Ok(())
}

pub(crate) fn unwrap(file: &mut File, entry: &Entry, wrapping: &Wrapping) -> Edited {
    let (program, list) = places(entry);
    let ours = entry.command().map_or(0, <[_]>::len).saturating_sub(wrapping.spec.command.len());
    with_diff(file, entry, |file| {
        file.remove_if_ours(&entry.variable(STATE_VARIABLE))?;
        file.remove_if_ours(&entry.variable(ORIGINAL))?;
        if !program.starts_with(&list)
            && let Some(server) = wrapping.spec.command.first()
        {
            file.document.replace(&program, server)?;
        }
        file.document.remove_first(&list, ours)?;
        file.remove_if_ours(&list)
    })
}
