//! Steps that could never pass or never fail, or that have a key which would be ignored.

use std::collections::BTreeMap;

use countersign_consent::Result;
use countersign_consent::text::{check_name, quoted};
use countersign_control::places;

use super::parts::{check_files, check_policies, check_recordings, first_of};
use crate::format::{Action, Expect, StandInReply, Step};
use crate::plugins;
use crate::scenario::{Scenario, suggestion};

pub(super) fn check(scenario: &Scenario) -> Result<()> {
    let mut earlier = Earlier::default();
    for spanned in &scenario.file.steps {
        let step = spanned.get_ref();
        let wrong = |why: String| scenario.mistake(spanned, format!("this step {why}"));
        let action = step.action().map_err(wrong)?;
        check_keys(step, &action).map_err(wrong)?;
        earlier.check(step, &action).map_err(wrong)?;
        check_recordings(scenario, &step.http)?;
        for name in step.files.keys() {
            scenario.folders.whole(name).map_err(|why| scenario.mistake(spanned, why))?;
        }
        match action {
            Action::Call { .. } => {
                let name = scenario.server_of(step).ok_or_else(|| wrong("needs a `server`".into()));
                check_server(scenario, name?).map_err(wrong)?;
            }
            Action::Trust(policy) => check_policies(scenario, Some(policy))?,
            Action::Write(files) => check_files(scenario, files)?,
            Action::CheckOut(_) if scenario.file.branch.is_none() => {
                return Err(wrong(
                    "needs a repository. Add `branch = \"main\"` at the top.".into(),
                ));
            }
            Action::Grant(grant) => {
                for name in &grant.servers.0 {
                    check_server(scenario, name).map_err(wrong)?;
                }
                for place in &grant.places.0 {
                    places::target(place).map_err(|why| scenario.mistake(spanned, why))?;
                }
            }
            _ => {}
        }
    }
    Ok(())
}

fn check_keys(step: &Step, action: &Action) -> Result<(), String> {
    let is_call = matches!(action, Action::Call { .. });
    let is_decision =
        matches!(action, Action::Approve { .. } | Action::Deny { .. } | Action::Resume);
    let has_outcome =
        is_call || (is_decision && !matches!(action, Action::Approve { resumes: false, .. }));
    let of_call = first_of([
        (step.server.is_some(), "server"),
        (step.arguments.is_some(), "arguments"),
        (step.actor.is_some(), "actor"),
        (step.session.is_some(), "session"),
        (step.parent.is_some(), "parent"),
    ]);
    let of_prompt = first_of([
        (!step.prompt.0.is_empty(), "prompt"),
        (!step.prompt_lacks.0.is_empty(), "prompt-lacks"),
        (step.diff.is_some(), "diff"),
        (step.grantable.is_some(), "grantable"),
    ]);
    let of_outcome = of_prompt.or(first_of([
        (step.expected().is_some(), "expect"),
        (step.effects.is_some(), "effects"),
        (!step.facts.is_empty(), "facts"),
        (step.rule.is_some(), "rule"),
        (step.reason.is_some(), "reason"),
        (!step.result.0.is_empty(), "result"),
        (!step.result_lacks.0.is_empty(), "result-lacks"),
        (!step.forwarded.0.is_empty(), "forwarded"),
        (step.reply.is_some(), "reply"),
        (!step.http.is_empty(), "http"),
    ]));
    if let Some(key) = of_call.filter(|_| !is_call) {
        return Err(format!("has `{key}`, which belongs with a call's `tool`"));
    }
    if let Some(key) = of_outcome.filter(|_| !has_outcome) {
        return Err(format!("makes no call, so it cannot have `{key}`"));
    }
    if has_outcome && step.expected().is_none() {
        return Err("expects nothing. Give it `expect`, such as \"runs\" or \"asks\".".into());
    }
    if let Some(key) = of_prompt.filter(|_| step.expected() != Some(Expect::Asks)) {
        return Err(format!("has `{key}`, which needs `expect = \"asks\"`"));
    }
    let has_reason = matches!(step.expected(), Some(Expect::Refused | Expect::OutcomeUnknown));
    let mistakes = [
        (step.request.is_some() && !is_decision, "has `request`, and decides nothing"),
        (step.reason.is_some() && !has_reason, "has `reason`, which needs `expect = \"refused\"`"),
        (!step.arguments().is_object(), "needs `arguments` that are a table or a JSON object"),
        (
            step.effects.as_ref().is_some_and(Vec::is_empty),
            "has no effects, and every call has one. A call that is not understood has \"unknown\".",
        ),
        (
            step.diff.iter().flatten().any(|line| !line.starts_with(['-', '+'])),
            "has a line in `diff` that starts with neither `-` nor `+`",
        ),
        (
            matches!(step.reply, Some(StandInReply::Lost { lost: false })),
            "has `lost = false`. Give the reply's text.",
        ),
    ];
    first_of(mistakes).map_or(Ok(()), |why| Err(why.to_owned()))
}

fn check_server(scenario: &Scenario, name: &str) -> Result<(), String> {
    let known = || scenario.file.servers.keys().map(String::as_str).chain(plugins::built_in());
    if known().all(|known| known != name) {
        let near = suggestion(name, known());
        return Err(format!("names the server {}, which has no entry{near}", quoted(name)));
    }
    Ok(())
}

/// What the steps so far have set up.
#[derive(Default)]
struct Earlier<'a> {
    /// The actor of each named session.
    sessions: BTreeMap<&'a str, &'a str>,
    has_asked: bool,
    /// The names of the steps that ask.
    requests: Vec<&'a str>,
}

impl<'a> Earlier<'a> {
    fn check(&mut self, step: &'a Step, action: &Action) -> Result<(), String> {
        match action {
            Action::Call { .. } => self.check_session(step)?,
            Action::Approve { .. } | Action::Deny { .. } | Action::Resume if !self.has_asked => {
                return Err("has no call to decide: no earlier step expects \"asks\"".into());
            }
            _ => {}
        }
        if let Some(name) = step.request.as_deref().filter(|it| !self.requests.contains(it)) {
            let near = suggestion(name, self.requests.iter().copied());
            return Err(format!(
                "names {}, and no earlier step that asks does{near}",
                quoted(name)
            ));
        }
        if step.expected() == Some(Expect::Asks) {
            self.has_asked = true;
            self.requests.extend(step.name.as_deref());
        }
        Ok(())
    }

    fn check_session(&mut self, step: &'a Step) -> Result<(), String> {
        check_name("an actor", step.actor())
            .map_err(|why| format!("has a wrong `actor`: {why}"))?;
        let (parent, Some(session)) = (step.parent.as_deref(), step.session.as_deref()) else {
            return step
                .parent
                .as_ref()
                .map_or(Ok(()), |_| Err("has `parent` and no `session`".into()));
        };
        let inherited = match (self.sessions.get(session), parent) {
            (Some(_), Some(_)) => {
                return Err("has `parent`, which belongs on the session's first call".into());
            }
            (known, None) => known.copied(),
            (None, Some(parent)) => Some(*self.sessions.get(parent).ok_or_else(|| {
                let near = suggestion(parent, self.sessions.keys().copied());
                format!(
                    "has the `parent` {}, which is no earlier call's `session`{near}",
                    quoted(parent)
                )
            })?),
        };
        let actor = inherited.unwrap_or(step.actor());
        if step.actor.as_deref().is_some_and(|given| given != actor) {
            return Err(format!("names another actor than its session's, {}", quoted(actor)));
        }
        self.sessions.insert(session, actor);
        Ok(())
    }
}
