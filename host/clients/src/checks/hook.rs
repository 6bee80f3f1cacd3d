//! The check of a client's hook: which of the client's own tools are guarded, and which are not.

use std::path::Path;

use countersign_consent::snapshot::Snapshot;
use countersign_consent::text::{listed, quoted};
use serde_json::Value;

use super::binary;
use crate::document::Document;
use crate::file::read_document;
use crate::hooks::codex_trust::{self, Trust};
use crate::hooks::format::{self, Format, SHORTEST_TIMEOUT};
use crate::hooks::invocation::Invocation;
use crate::hooks::settings::{self, Hook};
use crate::hooks::{self, opencode, switches};
use crate::machine::STATE_VARIABLE;
use crate::report::Report;
use crate::{Client, Machine};

const TOOLS: &str = "shell, file tools and web tools";

/// What stays unguarded even with a sound hook.
fn limits(client: Client) -> &'static str {
    match client {
        Client::ClaudeCode => {
            "never shows a hook `@` mentions, or the files that it loads by itself"
        }
        Client::Codex => {
            "never shows a hook its web search, or input to a running command. A call runs if the \
             hook crashes or times out"
        }
        Client::Gemini => {
            "never shows a hook `@` mentions, and runs no hook in a folder that it does not trust, or \
             in an editor (`--acp`). A call runs if the hook is killed or times out"
        }
        Client::OpenCode => {
            "never shows a hook `@` mentions, or what its formatters do, and runs no hook with `--pure`"
        }
        Client::Cursor => "never shows a hook attached files, its index or Tab completions",
        Client::Copilot => "never shows a hook `@` mentions. A call runs if the hook times out",
        Client::VsCode => {
            "never shows a hook attached files, its index or completions. A call runs if the hook \
             crashes or times out"
        }
        Client::ClaudeDesktop => "has no hooks",
    }
}

pub(super) fn examine(
    machine: &Machine,
    snapshot: Option<&Snapshot>,
    client: Client,
    report: &mut Report,
) {
    let Some(path) = format::file(machine, client) else { return };
    report.check = "hooks";
    let mut check = HookCheck { machine, client, path: &path, report, is_guarded: true };
    match read_document(&path, hooks::syntax(client)) {
        Ok(file) => check.file(&file, snapshot),
        Err(refusal) => {
            check.report.fault(refusal.detail, "Mend the file. Until then it cannot be checked.");
            check.is_guarded = false;
        }
    }
    if check.is_guarded {
        // Codex's web search runs at its model's service.
        let tools = if client == Client::Codex { "shell and file tools" } else { TOOLS };
        report.fine(format!("{client}: its {tools} are guarded, by {}", path.display()));
        report.fine(format!("{client} {}", limits(client)));
    }
}

struct HookCheck<'a> {
    machine: &'a Machine,
    client: Client,
    path: &'a Path,
    report: &'a mut Report,
    /// Whether nothing found so far keeps the hook from judging every tool call.
    is_guarded: bool,
}

impl HookCheck<'_> {
    fn install(&self) -> String {
        format!("Run `countersign install {} --hooks`.", self.client)
    }

    fn title(&self) -> String {
        format!("{}'s hook in {}", self.client, self.path.display())
    }

    /// The text of a finding that the hook does not run, which this also records.
    fn unguarded(&mut self, why: &str) -> String {
        self.is_guarded = false;
        format!("{}: its {TOOLS} are not guarded, because {why}", self.client)
    }

    fn file(&mut self, file: &Document, snapshot: Option<&Snapshot>) {
        let format = Format::of(self.client);
        let hooks = format.map(|f| settings::ours(self.machine, f, file)).unwrap_or_default();
        let mut invocations: Vec<_> = hooks.iter().map(|hook| hook.invocation.clone()).collect();
        invocations.extend(opencode::invocation(file.text()));
        invocations.dedup();
        if invocations.is_empty() {
            let detail = self.unguarded("it has no hook");
            return self.report.warn(detail, self.install());
        }
        invocations.iter().for_each(|invocation| self.invocation(invocation, snapshot));
        self.switches(&hooks);
        match format {
            Some(format) => self.handlers(format, &hooks),
            None if opencode::is_current(file.text()) => {}
            None => {
                self.is_guarded = false;
                let detail = format!("{} has been edited, or is out of date", self.title());
                self.report.fault(detail, self.install());
            }
        }
        if let Some(remedy) = hooks::syntax_remedy(self.client, self.path, file) {
            let detail = self.unguarded(&format!("it cannot read {}", self.path.display()));
            self.report.fault(detail, remedy);
        } else if self.client == Client::Codex {
            self.codex(file, &hooks);
        }
    }

    fn invocation(&mut self, hook: &Invocation, snapshot: Option<&Snapshot>) {
        let (machine, client, title) = (self.machine, self.client, self.title());
        self.is_guarded &=
            binary::check(machine, &title, &hook.program, &self.install(), self.report);
        let expected = Format::of(client).map_or(client, |format| format.client);
        let told = hook.values("--client").pop().unwrap_or_else(|| Client::ClaudeCode.to_string());
        if told != expected.word() && told != client.word() {
            self.is_guarded = false;
            let detail = format!("{title} expects the calls of {}", quoted(&told));
            self.report.fault(detail, format!("Give it `--client {expected}`."));
        }
        if let Some(state) = hook.other_state(machine) {
            let detail = format!("{title} may use another state directory, {}", state.display());
            let mend = format!(
                "Set {STATE_VARIABLE} in its command, or run `countersign uninstall {client}` and \
                 install again."
            );
            return self.report.warn(detail, mend);
        }
        let Some(snapshot) = snapshot else { return };
        let mut missing = hooks::untrusted_plugins(client, snapshot);
        let stacked = hook.values("--plugin");
        let stacked = stacked.iter().map(String::as_str);
        missing.extend(stacked.filter(|plugin| snapshot.pin(plugin).is_none()));
        if !missing.is_empty() {
            self.is_guarded = false;
            let missing = listed(missing.into_iter().map(quoted));
            let detail =
                format!("{title} refuses calls until these plugins are trusted: {missing}");
            self.report.fault(detail, "Run `countersign trust`.");
        }
    }

    fn switches(&mut self, hooks: &[Hook]) {
        for switch in switches::turned_off(self.machine, self.client, hooks) {
            let (what, remove) = match switch.names_ours {
                true => ("Countersign's hook", "Remove it from"),
                false => ("all hooks", "Remove"),
            };
            let detail = self.unguarded(&format!("{} turns {what} off", switch.file.display()));
            self.report.fault(detail, format!("{remove} `{}`.", switch.setting));
        }
    }

    fn handlers(&mut self, format: &Format, hooks: &[Hook]) {
        let is_missing = |event: &&str| hooks.iter().all(|hook| hook.event != *event);
        let missing: Vec<_> = format.events().filter(is_missing).collect();
        if !missing.is_empty() {
            let why = format!("{} has no hook at {}", self.path.display(), listed(&missing));
            let detail = if is_missing(&format.tool_event) { self.unguarded(&why) } else { why };
            self.report.fault(detail, self.install());
        }
        let at_tools: Vec<_> =
            hooks.iter().filter(|hook| hook.event == format.tool_event).collect();
        let matchers = at_tools.iter().map(|hook| hook.narrow_matcher.as_deref().map(quoted));
        // VS Code ignores matchers.
        if let Some(matchers) = matchers.collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())
            && self.client != Client::VsCode
        {
            self.is_guarded = false;
            let (title, matchers) = (self.title(), listed(matchers));
            let detail = format!("{title} matches only {matchers}, so other tools are not guarded");
            self.report.warn(detail, self.install());
        }
        let at_calls = hooks.iter().filter(|hook| format.is_about_a_call(&hook.event));
        at_calls.for_each(|hook| self.options(format, hook));
    }

    /// The settings of a handler that judges calls.
    fn options(&mut self, format: &Format, Hook { event, handler, .. }: &Hook) {
        let title = format!("{}, at {event},", self.title());
        let (key, unit) = (format.timeout_key, format.units_per_second);
        let given = handler.get(key).or(handler.get("timeout")).and_then(Value::as_f64);
        let seconds = given.map(|given| given / f64::from(unit));
        let seconds = seconds.or(format.short_default_timeout.map(f64::from));
        if seconds.is_some_and(|seconds| seconds < SHORTEST_TIMEOUT.into()) {
            let detail =
                format!("{title} can time out before it denies, and the call may then run");
            let mend = format!("Raise its `{key}` to {} or more.", SHORTEST_TIMEOUT * unit);
            self.report.fault(detail, mend);
        }
        if let Some((key, value)) = format.fail_closed().filter(|(key, on)| handler[*key] != *on) {
            let detail = format!("{title} lets a call run if the hook crashes");
            self.report.warn(detail, format!("Set its `{key}` to {value}."));
        }
        for key in ["async", "asyncRewake", "if"] {
            if handler.get(key).is_some_and(|value| *value != false) {
                let detail =
                    self.unguarded(&format!("with `{key}` calls run without the hook's answer"));
                self.report.fault(detail, format!("Remove `{key}` from {}.", self.title()));
            }
        }
    }

    fn codex(&mut self, file: &Document, hooks: &[Hook]) {
        let trusts = codex_trust::of(self.path, file, hooks);
        for (trust, state) in [
            (Trust::NotYet, "is not trusted yet"),
            (Trust::ChangedSince, "has changed since it was trusted"),
            (Trust::SwitchedOff, "is switched off"),
        ] {
            let skipped = hooks.iter().zip(&trusts).filter(|(_, found)| **found == trust);
            let events: Vec<_> = skipped.map(|(hook, _)| hook.event.as_str()).collect();
            let why = format!("Codex skips the hook at {}, which {state}", listed(&events));
            let detail = match events.contains(&"PreToolUse") {
                true => self.unguarded(&why),
                false if events.is_empty() => continue,
                false => why,
            };
            // Like having no hook, this is where every installation starts.
            if trust == Trust::NotYet {
                self.report.warn(detail, codex_trust::REMEDY);
            } else {
                self.report.fault(detail, codex_trust::REMEDY);
            }
        }
    }
}
