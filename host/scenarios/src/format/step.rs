//! One step: what it does, and what it expects.

use std::collections::BTreeMap;

use countersign_consent::effect::Category;
use countersign_consent::grant::ScopeKind;
use countersign_consent::text::listed;
use countersign_consent::time::Seconds;
use countersign_consent::{Json, Reason};
use countersign_gate::client::SHELL;
use countersign_gate::explain::DEFAULT_ACTOR;
use serde::Deserialize;
use toml::Spanned;

use super::Files;
use super::http::Recording;
use super::values::{Duration, JsonValue, Parts, Texts};

/// The tool of a shell command that names none.
const SHELL_TOOL: &str = "Bash";

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default, rename_all = "kebab-case")]
pub(crate) struct Step {
    pub(crate) name: Option<String>,

    tool: Option<String>,
    approve: Option<ScopeKind>,
    deny: Option<String>,
    resume: Option<bool>,
    grant: Option<Grant>,
    revoke: Option<bool>,
    pause: Option<bool>,
    policy: Option<Spanned<String>>,
    wait: Option<Duration>,
    restart: Option<bool>,
    write: Option<Files>,
    branch: Option<String>,

    pub(crate) server: Option<String>,
    pub(crate) arguments: Option<JsonValue>,
    pub(crate) actor: Option<String>,
    pub(crate) session: Option<String>,
    pub(crate) parent: Option<String>,
    pub(crate) request: Option<String>,
    pub(crate) reply: Option<StandInReply>,
    pub(crate) http: Vec<Spanned<Recording>>,

    expect: Option<Expect>,
    pub(crate) effects: Option<Vec<String>>,
    pub(crate) facts: BTreeMap<String, Texts>,
    pub(crate) rule: Option<String>,
    pub(crate) reason: Option<Reason>,
    pub(crate) result: Parts,
    pub(crate) result_lacks: Parts,
    pub(crate) prompt: Parts,
    pub(crate) prompt_lacks: Parts,
    pub(crate) diff: Option<Vec<String>>,
    pub(crate) grantable: Option<bool>,
    pub(crate) forwarded: Parts,
    pub(crate) files: BTreeMap<String, FileCheck>,
}

countersign_consent::words! {
    Expect {
        Runs = "runs",
        Fails = "fails",
        Asks = "asks",
        Denied = "denied",
        Refused = "refused",
        OutcomeUnknown = "outcome-unknown",
    }
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Grant {
    pub(crate) places: Texts,
    pub(crate) allow: Vec<Category>,
    pub(crate) servers: Texts,
    #[serde(rename = "for")]
    pub(crate) lasts: Option<Duration>,
    pub(crate) uses: Option<u64>,
    pub(crate) actor: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
#[serde(expecting = "a reply is text, { error = \"TEXT\" } or { lost = true }")]
pub(crate) enum StandInReply {
    Text(String),
    Error { error: String },
    Lost { lost: bool },
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields)]
#[serde(expecting = "a file is checked by its whole text, { has = \"TEXT\" }, true or false")]
pub(crate) enum FileCheck {
    Is(String),
    Has { has: Parts },
    Exists(bool),
}

pub(crate) enum Action<'a> {
    Call { tool: &'a str },
    Approve { scope: ScopeKind, resumes: bool },
    Deny { why: &'a str },
    Resume,
    Grant(&'a Grant),
    Revoke,
    Pause,
    LiftPause,
    Trust(&'a Spanned<String>),
    Wait(Seconds),
    Restart,
    Write(&'a Files),
    CheckOut(&'a str),
    CheckFiles,
}

impl Step {
    /// The error says why the step does not do exactly one thing.
    pub(crate) fn action(&self) -> Result<Action<'_>, String> {
        let switches = [("revoke", self.revoke), ("restart", self.restart)];
        let resume = self.resume.filter(|_| self.approve.is_none());
        let mut switches = switches.into_iter().chain([("resume", resume)]);
        if let Some((key, _)) = switches.find(|(_, value)| *value == Some(false)) {
            return Err(format!("has `{key} = false`, which does nothing"));
        }
        let is_shell = self.server.as_deref() == Some(SHELL);
        let tool = self.tool.as_deref().or(is_shell.then_some(SHELL_TOOL));
        let resumes = self.resume.unwrap_or(true);
        let pause = |pauses| if pauses { Action::Pause } else { Action::LiftPause };
        let given = [
            ("tool", tool.map(|tool| Action::Call { tool })),
            ("approve", self.approve.map(|scope| Action::Approve { scope, resumes })),
            ("deny", self.deny.as_deref().map(|why| Action::Deny { why })),
            ("resume", resume.map(|_| Action::Resume)),
            ("grant", self.grant.as_ref().map(Action::Grant)),
            ("revoke", self.revoke.map(|_| Action::Revoke)),
            ("pause", self.pause.map(pause)),
            ("policy", self.policy.as_ref().map(Action::Trust)),
            ("wait", self.wait.map(|span| Action::Wait(span.0))),
            ("restart", self.restart.map(|_| Action::Restart)),
            ("write", self.write.as_ref().map(Action::Write)),
            ("branch", self.branch.as_deref().map(Action::CheckOut)),
        ];
        let all = listed(given.iter().map(|(key, _)| format!("`{key}`")));
        let (keys, mut actions): (Vec<_>, Vec<_>) =
            given.into_iter().filter_map(|(key, action)| Some((key, action?))).unzip();
        match (keys.as_slice(), actions.pop()) {
            ([first, second, ..], _) => {
                Err(format!("has both `{first}` and `{second}`. Give each its own `[[step]]`."))
            }
            (_, Some(action)) => Ok(action),
            _ if !self.files.is_empty() => Ok(Action::CheckFiles),
            _ => Err(format!("does nothing. Give it one of {all}.")),
        }
    }

    pub(crate) fn expected(&self) -> Option<Expect> {
        self.expect.or(self.deny.as_ref().map(|_| Expect::Denied))
    }

    pub(crate) fn arguments(&self) -> Json {
        self.arguments.as_ref().map_or(Json::EMPTY, |given| given.0.clone())
    }

    pub(crate) fn actor(&self) -> &str {
        self.actor.as_deref().unwrap_or(DEFAULT_ACTOR)
    }

    /// Its name, or else what it does.
    pub(crate) fn title(&self) -> String {
        self.name.clone().unwrap_or_else(|| match self.action() {
            Ok(Action::Call { tool }) => format!("call {tool}"),
            Ok(Action::Approve { scope, .. }) => format!("approve {scope}"),
            Ok(Action::Deny { .. }) => "deny".into(),
            Ok(Action::Resume) => "resume".into(),
            Ok(Action::Grant(_)) => "grant".into(),
            Ok(Action::Revoke) => "revoke".into(),
            Ok(Action::Pause) => "pause".into(),
            Ok(Action::LiftPause) => "lift the pause".into(),
            Ok(Action::Trust(_)) => "trust a policy".into(),
            Ok(Action::Wait(span)) => format!("wait {span}"),
            Ok(Action::Restart) => "restart".into(),
            Ok(Action::Write(_)) => "write files".into(),
            Ok(Action::CheckOut(branch)) => format!("check out {branch}"),
            Ok(Action::CheckFiles) | Err(_) => "check files".into(),
        })
    }
}
