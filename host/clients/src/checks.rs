//! The checks of each client: its servers, its agent's shell, and its hooks.

use std::path::{Path, PathBuf};

use countersign_components::names_a_component;
use countersign_consent::credentials::Masked;
use countersign_consent::snapshot::Snapshot;
use countersign_consent::text::{count, listed, quoted};
use serde_json::Value;

use crate::client::Site;
use crate::document::{Document, under};
use crate::entry::{Entry, entries};
use crate::file::File;
use crate::machine::{STATE_VARIABLE, same};
use crate::project::unguarded_above;
use crate::report::Report;
use crate::wrapping::Wrapping;
use crate::{Client, Machine, hooks, known, shell};

pub fn examine(machine: &Machine, snapshot: Option<&Snapshot>, report: &mut Report) {
    let mut is_any_used = false;
    for &client in Client::ALL {
        for file in unguarded_above(machine, client) {
            report.check = client.word();
            report.warn(file.detail, file.remedy);
        }
        let (sites, mut settings) = (client.used_sites(machine), client.settings(machine));
        settings.retain(|path| path.exists());
        if sites.is_empty() && (client != Client::ClaudeCode || settings.is_empty()) {
            continue;
        }
        is_any_used = true;
        let checks = ClientChecks { machine, snapshot, client };
        sites.iter().for_each(|site| report.check(client.word(), |r| checks.site(site, r)));
        // A file that also holds servers has been reported on above.
        let is_site = |path: &PathBuf| sites.iter().any(|site| site.path == *path);
        let open = |path: &PathBuf| checks.open(path, (!is_site(path)).then_some(&mut *report));
        let settings: Vec<_> = settings.iter().filter_map(open).collect();
        if let Some(advice) = shell::advice(client)
            && !settings.iter().any(|file| shell::is_marked(client, &file.document))
        {
            report.check = client.word();
            report.warn(shell::unmarked(client), advice);
        }
        if client == Client::ClaudeCode {
            report.check("hooks", |report| checks.hooks(settings.first(), report));
        }
    }
    if !is_any_used {
        report.check = "clients";
        let mend = "Run this in a project that has one, or put `countersign wrap` there yourself.";
        report.warn("no known client has a configuration here", mend);
    }
}

struct ClientChecks<'a> {
    machine: &'a Machine,
    snapshot: Option<&'a Snapshot>,
    client: Client,
}

impl ClientChecks<'_> {
    fn install(&self) -> String {
        format!("Run `countersign install {}`.", self.client)
    }

    fn reinstall(&self) -> String {
        format!("Edit it, or run `countersign uninstall {}` and install again.", self.client)
    }

    fn open(&self, path: &Path, report: Option<&mut Report>) -> Option<File> {
        let opened = File::open(self.machine, path, self.client.syntax());
        if let (Err(refusal), Some(report)) = (&opened, report) {
            report.check = self.client.word();
            report.fault(&refusal.detail, "Mend the file. Until then it cannot be checked.");
        }
        opened.ok()
    }

    fn site(&self, site: &Site, report: &mut Report) -> String {
        let Some(file) = self.open(&site.path, Some(report)) else { return String::new() };
        let entries = entries(self.machine, site, &file.document);
        for entry in &entries {
            let title = format!("{} in {}", entry.title(), site.path.display());
            match entry.command.as_deref() {
                Ok([program, ..]) if self.machine.is_countersign(program) => {
                    self.host(&title, program, entry, &file.document, report);
                }
                Ok(_) => report.fault(format!("{title} is not guarded"), self.install()),
                Err(obstacle) => {
                    let (why, remedy) = obstacle.explained();
                    report.warn(format!("{title} is not guarded: {why}"), remedy);
                }
            }
        }
        let guarded = if entries.is_empty() { "" } else { ", guarded" };
        format!("{} has {}{guarded}", site.path.display(), count(entries.len(), "server"))
    }

    /// A program that should be this binary.
    fn binary(&self, title: &str, program: &str, mend: &str, report: &mut Report) {
        let this = &self.machine.program;
        if !program.starts_with('/') {
            let detail =
                format!("{title} finds Countersign only if the client's PATH or folder allows");
            report.warn(detail, format!("Give the full path, {this}."));
        } else if which::which(program).is_err() {
            report.fault(format!("{title} runs {program}, which is not there"), mend);
        } else if !same(program, this) {
            report.warn(format!("{title} runs {program}, and this is {this}"), mend);
        }
    }

    /// An entry that runs Countersign.
    fn host(
        &self,
        title: &str,
        program: &str,
        entry: &Entry,
        file: &Document,
        report: &mut Report,
    ) {
        let (machine, how) = (self.machine, Wrapping::of(self.machine, entry));
        let mend = match &how {
            Some(how) if how.is_installed() => self.install(),
            _ => format!("Change its command to {}.", machine.program),
        };
        if let Some(program) = entry.expanded(machine, program) {
            self.binary(title, &program, &mend, report);
        }
        // A bridge has no state of its own.
        let is_bridge =
            entry.command.as_ref().is_ok_and(|c| c.get(1).is_some_and(|v| v == "bridge"));
        let told = file.text_at(&entry.variable(STATE_VARIABLE));
        let state = told.map_or(Some(machine.usual_state()), |word| {
            entry.located(machine, word).map(PathBuf::from)
        });
        if let Some(state) = state.filter(|state| !is_bridge && !same(state, &machine.state)) {
            let detail = format!("{title} may use another state directory, {}", state.display());
            report.warn(
                detail,
                format!("Set {STATE_VARIABLE} in its environment to {}.", machine.state),
            );
        }
        let Some(how) = how.filter(|how| !how.spec.command.is_empty()) else { return };
        self.server_program(title, &how.spec.command[0], entry, file, report);
        self.wrapping(title, &how, entry, report);
    }

    fn server_program(
        &self,
        title: &str,
        program: &str,
        entry: &Entry,
        file: &Document,
        report: &mut Report,
    ) {
        let search = match file.text_at(&entry.variable("PATH")) {
            Some(own) => entry.expanded(self.machine, own),
            None => std::env::var("PATH").ok(),
        };
        let folder = entry.folder(self.machine).unwrap_or_else(|| "/".to_owned());
        if let Some((program, search)) = entry.expanded(self.machine, program).zip(search)
            && which::which_in(&program, Some(search), folder).is_err()
        {
            // A whole command line, with its credentials, may have been given as the program.
            let program = quoted(&Masked::text(&program).shown);
            let detail = format!("{title} needs the program {program}, which is not there");
            report.fault(detail, "Install it, or give its full path after the `--`.");
        }
    }

    fn wrapping(&self, title: &str, how: &Wrapping, entry: &Entry, report: &mut Report) {
        let (spec, fit) = (&how.spec, known::fit(&how.spec.command));
        let places = |words: &[String]| -> Vec<_> {
            let real =
                |word| crate::file::real_path(entry.located(self.machine, word)?.as_ref()).ok();
            words.iter().map(|word| real(word).unwrap_or_else(|| word.clone())).collect()
        };
        if fit.plugin == Some("fs")
            && spec.plugins.first().is_some_and(|plugin| plugin == "fs")
            && !self.snapshot.is_some_and(|snapshot| how.is_trusted(snapshot))
            && places(&fit.roots) != places(&spec.roots)
        {
            let detail = format!("{title} has other `--root` folders than its server is given");
            report.fault(detail, self.reinstall());
        }
        let Some(snapshot) = self.snapshot else { return };
        if let Some(Err(refusal)) =
            how.as_started(self.machine, entry).map(|s| s.configuration(snapshot))
        {
            let why = refusal.detail.split(". ").next().unwrap_or_default();
            report.fault(format!("{title} refuses every call: {why}"), self.reinstall());
        }
        let named = spec.plugins.iter().filter(|plugin| !names_a_component(plugin));
        for plugin in named.filter(|plugin| !snapshot.plugins.contains_key(*plugin)) {
            let detail =
                format!("{title} needs the plugin {}, which is not trusted", quoted(plugin));
            report.fault(detail, "Run `countersign plugin add FILE`, or `countersign trust`.");
        }
    }

    fn hooks(&self, settings: Option<&File>, report: &mut Report) -> String {
        const ADD: &str = "Run `countersign install claude-code --hooks`.";
        let ours =
            settings.map(|file| hooks::ours(self.machine, &file.document)).unwrap_or_default();
        let Some(File { document, path, .. }) = settings.filter(|_| !ours.is_empty()) else {
            return "none are installed; `countersign install --hooks` adds them".to_owned();
        };
        let title = format!("a hook in {}", path.display());
        let mut programs: Vec<_> = ours.iter().map(|hook| &hook.program).collect();
        programs.dedup();
        programs.into_iter().for_each(|program| self.binary(&title, program, ADD, report));
        let mut missing = hooks::EVENTS.to_vec();
        missing.retain(|event| ours.iter().all(|hook| hook.event != *event));
        if !missing.is_empty() {
            report.fault(format!("{} has no hook at {}", path.display(), listed(missing)), ADD);
        }
        if document.get(&["disableAllHooks"]) == Some(&Value::Bool(true)) {
            report.fault(
                format!("{} turns all hooks off", path.display()),
                "Remove `disableAllHooks`.",
            );
        }
        for hook in ours.iter().filter(|hook| hook.event == hooks::GATED) {
            let seconds = document.get(&under(&hook.path, &["timeout"])).and_then(Value::as_f64);
            if seconds.is_some_and(|seconds| seconds < hooks::SHORTEST_TIMEOUT.into()) {
                let detail =
                    format!("{title} can time out before it denies, and the call then runs");
                report.fault(
                    detail,
                    format!("Raise its `timeout` to {} or more.", hooks::SHORTEST_TIMEOUT),
                );
            }
        }
        format!("{} runs this binary at every event", path.display())
    }
}
