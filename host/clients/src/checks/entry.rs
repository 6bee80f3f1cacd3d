//! The checks of one server's entry.

use std::path::PathBuf;

use countersign_components::names_a_component;
use countersign_consent::credentials::Masked;
use countersign_consent::snapshot::Snapshot;
use countersign_consent::text::quoted;
use countersign_consent::{Reason, Refusal};

use super::binary;
use crate::Machine;
use crate::conversion::Conversion;
use crate::entry::Entry;
use crate::file::real_path;
use crate::known::{Known, PluginMatch};
use crate::machine::{STATE_VARIABLE, same};
use crate::obstacle::Obstacle;
use crate::report::Report;
use crate::wrapping::{Wrapping, is_pinned};

pub(super) struct EntryChecks<'a> {
    pub(super) machine: &'a Machine,
    pub(super) snapshot: Option<&'a Snapshot>,
    pub(super) known: &'a Known,
    pub(super) entry: &'a Entry,
    /// Its name and its file.
    pub(super) title: String,
}

impl EntryChecks<'_> {
    /// Returns whether it is guarded, with nothing amiss.
    pub(super) fn examine(&self, report: &mut Report) -> bool {
        let Self { machine, entry, title, .. } = self;
        let Some(program) = entry.our_program(machine) else {
            match Conversion::of(machine, entry) {
                Ok(_) => report.fault(format!("{title} is not guarded"), self.install()),
                Err(Obstacle::NoCommand) if entry.is_switched_off() => {}
                Err(obstacle) => {
                    let (why, remedy) = obstacle.explained();
                    report.warn(format!("{title} is not guarded: {why}"), remedy);
                }
            }
            return false;
        };
        let (before, wrapping) = (report.findings.len(), Wrapping::of(machine, entry));
        self.host(program, wrapping.as_ref(), report);
        let has_server = |wrapping: &Wrapping| {
            wrapping.spec.remote.is_some() || !wrapping.spec.command.is_empty()
        };
        let Some(wrapping) = wrapping.filter(has_server) else {
            return report.findings.len() == before;
        };
        match wrapping.spec.command.first() {
            Some(program) => self.server_program(program, report),
            None => self.remote(&wrapping, report),
        }
        let matched =
            self.known.for_server(&wrapping.spec.command, wrapping.written_url(entry).as_deref());
        self.wrapping(&wrapping, &matched, report);
        let is_sound = report.findings.len() == before;
        self.without_plugin(&wrapping, &matched, report);
        is_sound
    }

    fn install(&self) -> String {
        format!("Run `countersign install {}`.", self.entry.client)
    }

    fn reinstall(&self) -> String {
        format!("Edit it, or run `countersign uninstall {}` and install again.", self.entry.client)
    }

    fn variable(&self, name: &str) -> Option<&str> {
        self.entry.environment.get(name)?.as_str()
    }

    fn host(&self, program: &str, wrapping: Option<&Wrapping>, report: &mut Report) {
        let Self { machine, entry, title, .. } = self;
        let mend = match wrapping {
            Some(wrapping) if wrapping.is_installed() => self.install(),
            _ => format!("Change its command to {}.", machine.program),
        };
        if let Some(program) = entry.expanded(machine, program) {
            binary::check(machine, title, &program, &mend, report);
        }
        // A bridge has no state of its own.
        let is_bridge = entry.command().and_then(|it| it.get(1)).is_some_and(|it| it == "bridge");
        let state = self.variable(STATE_VARIABLE).map_or(Some(machine.usual_state()), |word| {
            entry.located(machine, word).map(PathBuf::from)
        });
        if let Some(state) = state.filter(|state| !is_bridge && !same(state, &machine.state)) {
            let detail = format!("{title} may use another state directory, {}", state.display());
            report.warn(
                detail,
                format!("Set {STATE_VARIABLE} in its environment to {}.", machine.state),
            );
        }
    }

    fn server_program(&self, program: &str, report: &mut Report) {
        let Self { machine, entry, title, .. } = self;
        let search = match self.variable("PATH") {
            Some(own) => entry.expanded(machine, own),
            None => std::env::var("PATH").ok(),
        };
        let folder = entry.folder(machine).unwrap_or_else(|| "/".to_owned());
        if let Some((program, search)) = entry.expanded(machine, program).zip(search)
            && which::which_in(&program, Some(search), folder).is_err()
        {
            // A whole command line, with its credentials, may have been given as the program.
            let program = quoted(&Masked::text(&program).shown);
            let detail = format!("{title} needs the program {program}, which is not there");
            report.fault(detail, "Install it, or give its full path after the `--`.");
        }
    }

    fn remote(&self, wrapping: &Wrapping, report: &mut Report) {
        let Some(Err(refusal)) = wrapping.remote_as_started(self.machine, self.entry) else {
            return;
        };
        // The client may have variables that this shell lacks.
        if refusal.reason == Reason::VariableUnset {
            let detail = format!("{} would not connect from here: {}", self.title, cause(&refusal));
            report.warn(detail, "Set that variable where your agent starts.");
        } else {
            self.refuses_all(&refusal, report);
        }
    }

    fn refuses_all(&self, refusal: &Refusal, report: &mut Report) {
        report.fault(
            format!("{} refuses every call: {}", self.title, cause(refusal)),
            self.reinstall(),
        );
    }

    fn wrapping(&self, wrapping: &Wrapping, matched: &PluginMatch, report: &mut Report) {
        let (Self { machine, entry, title, .. }, spec) = (self, &wrapping.spec);
        let places = |words: &[String]| -> Vec<_> {
            let real = |word| real_path(entry.located(machine, word)?.as_ref()).ok();
            words.iter().map(|word| real(word).unwrap_or_else(|| word.clone())).collect()
        };
        if matched.roots_are_complete
            && spec.plugins.first() == matched.plugins.first()
            && !self.snapshot.is_some_and(|snapshot| snapshot.servers.contains_key(&spec.name))
            && places(&matched.roots) != places(&spec.roots)
        {
            let detail = format!("{title} has other `--root` folders than its server is given");
            report.fault(detail, self.reinstall());
        }
        let Some(snapshot) = self.snapshot else { return };
        if let Some(Err(refusal)) =
            wrapping.as_started(machine, entry).map(|it| it.configuration(snapshot))
            && refusal.reason != Reason::VariableUnset
        {
            self.refuses_all(&refusal, report);
        }
        let named = spec.plugins.iter().filter(|plugin| !names_a_component(plugin));
        for plugin in named.filter(|plugin| !is_pinned(snapshot, plugin)) {
            let detail =
                format!("{title} needs the plugin {}, which is not trusted", quoted(plugin));
            report.fault(detail, "Run `countersign plugin add FILE`, or `countersign trust`.");
        }
    }

    fn without_plugin(&self, wrapping: &Wrapping, matched: &PluginMatch, report: &mut Report) {
        let (Some(snapshot), title) = (self.snapshot, &self.title) else { return };
        let trusted = snapshot.servers.get(&wrapping.spec.name);
        if !wrapping.spec.plugins.is_empty() || trusted.is_some_and(|it| !it.plugins.is_empty()) {
            return;
        }
        let Some(plugin) =
            matched.plugins.first().filter(|_| wrapping.is_installed() && trusted.is_none())
        else {
            // It is guarded all the same, so this is advice and not a warning.
            return report.fine(format!(
                "{title} has no plugin, so a tool asks each time until `countersign classify {}` covers it",
                wrapping.spec.name
            ));
        };
        let detail = format!("{title} has no plugin, though {} fits it", quoted(plugin));
        if matched.plugins.iter().all(|plugin| is_pinned(snapshot, plugin)) {
            report.warn(detail, self.install());
        } else {
            report.warn(detail, "Run `countersign trust`, and install again.");
        }
    }
}

/// A refusal's first sentence, without the advice that follows it.
fn cause(refusal: &Refusal) -> &str {
    refusal.detail.split(". ").next().unwrap_or_default()
}
