//! The `wrap` command line: making one, reading one, and putting it into an entry and taking it out.

use countersign_consent::snapshot::Snapshot;
use countersign_gate::server::Spec;
use serde_json::json;

use crate::document::{Edited, Keys, literal, under};
use crate::entry::Entry;
use crate::file::File;
use crate::machine::STATE_VARIABLE;
use crate::{Client, Machine, secrets};

/// What a command line that starts with `countersign wrap` says.
#[derive(Clone, Debug, Default)]
pub(crate) struct Wrapping {
    pub(crate) spec: Spec,
    pub(crate) actor: String,
}

impl Wrapping {
    pub(crate) fn read(machine: &Machine, command: &[String]) -> Option<Self> {
        let [program, verb, rest @ ..] = command else { return None };
        if !machine.is_countersign(program) || verb != "wrap" {
            return None;
        }
        let (mut wrapping, mut words) = (Self::default(), rest.iter());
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
                _ => {}
            }
        }
        wrapping.spec.command = words.cloned().collect();
        Some(wrapping)
    }

    pub(crate) fn of(machine: &Machine, entry: &Entry) -> Option<Self> {
        Self::read(machine, entry.command.as_ref().ok()?)
    }

    /// `install` names the client as the actor, and knows its own work by that.
    pub(crate) fn is_installed(&self) -> bool {
        self.actor.parse::<Client>().is_ok() && !self.spec.command.is_empty()
    }

    /// What the host will be told, as far as that can be known outside the client.
    pub(crate) fn as_started(&self, machine: &Machine, entry: &Entry) -> Option<Spec> {
        let root =
            |word: &String| crate::file::real_path(entry.located(machine, word)?.as_ref()).ok();
        let words = self.spec.command.iter().map(|word| entry.expanded(machine, word));
        Some(Spec {
            command: words.collect::<Option<_>>()?,
            roots: self.spec.roots.iter().map(root).collect::<Option<_>>()?,
            ..self.spec.clone()
        })
    }

    /// Whether the snapshot has this very server, and so has the say on its roots and plugins.
    pub(crate) fn is_trusted(&self, snapshot: &Snapshot) -> bool {
        snapshot.servers.get(&self.spec.name).is_some_and(|t| t.command == self.spec.command)
    }

    /// Everything between the program and the server's own command line.
    fn flags(&self) -> Vec<&str> {
        let mut words = vec!["wrap", "--name", &self.spec.name];
        words.extend(self.spec.plugins.iter().flat_map(|plugin| ["--plugin", plugin]));
        words.extend(self.spec.roots.iter().flat_map(|root| ["--root", root]));
        words.extend(["--actor", &self.actor, "--"]);
        words
    }
}

/// Where an entry has its program, and the list that its arguments are in.
fn places(entry: &Entry) -> (Keys, Keys) {
    let (program, list): (&[&str], _) = match entry.client {
        Client::OpenCode => (&["command", "0"], "command"),
        _ => (&["command"], "args"),
    };
    (under(&entry.path, program), under(&entry.path, &[list]))
}

/// Makes an edit to an entry, and shows its command line and our variable before and after. Nothing
/// else in the file is ever shown.
fn shown(file: &mut File, entry: &Entry, edit: impl FnOnce(&mut File) -> Edited) -> Edited {
    let lines = |file: &File| -> Vec<String> {
        let ((program, list), document) = (places(entry), &file.document);
        let apart = document.text_at(&program).filter(|_| !program.starts_with(&list));
        let listed = document.get(&list).and_then(|list| list.words()).unwrap_or_default();
        let command: Vec<_> = apart.map(str::to_owned).into_iter().chain(listed).collect();
        let state = document.text_at(&entry.variable(STATE_VARIABLE));
        let key = entry.client.environment_key();
        let state = state.map(|state| format!("{key}.{STATE_VARIABLE} = {state}"));
        [secrets::masked(&command)].into_iter().chain(state).collect()
    };
    let before = lines(file);
    edit(file)?;
    let after = lines(file);
    file.show(&format!("server {}", entry.title()), &before, &after);
    Ok(())
}

pub(crate) fn wrap(machine: &Machine, file: &mut File, entry: &Entry, how: &Wrapping) -> Edited {
    let (program, list) = places(entry);
    let mut words: Vec<_> = how.flags().into_iter().map(literal).collect();
    shown(file, entry, |file| {
        if program.starts_with(&list) {
            words.insert(0, literal(&machine.program));
        } else {
            // The server's program moves as it is spelled.
            words.extend(file.document.source(&program).map(str::to_owned));
            file.document.replace(&program, &literal(&machine.program))?;
            file.provide(&list, json!([]))?;
        }
        file.document.prepend(&list, &words)?;
        let state = machine.unusual_state();
        state.map_or(Ok(()), |state| file.provide(&entry.variable(STATE_VARIABLE), json!(state)))
    })
}

/// Has an entry start this binary in place of one that has moved or been replaced.
pub(crate) fn repoint(machine: &Machine, file: &mut File, entry: &Entry) -> Edited {
    shown(file, entry, |file| file.document.replace(&places(entry).0, &literal(&machine.program)))
}

pub(crate) fn unwrap(file: &mut File, entry: &Entry, how: &Wrapping) -> Edited {
    let (program, list) = places(entry);
    let ours = entry.command.as_ref().map_or(0, Vec::len).saturating_sub(how.spec.command.len());
    shown(file, entry, |file| {
        file.withdraw(&entry.variable(STATE_VARIABLE))?;
        if !program.starts_with(&list) {
            let theirs = under(&list, &[&ours.saturating_sub(1).to_string()]);
            let theirs = file.document.source(&theirs).unwrap_or_default().to_owned();
            file.document.replace(&program, &theirs)?;
        }
        file.document.remove_first(&list, ours)?;
        file.withdraw(&list)
    })
}
