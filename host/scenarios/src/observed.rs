//! What came of a call, in the terms that a step's expectations use.

use countersign_consent::effect::Effect;
use countersign_consent::ids::ApprovalId;
use countersign_consent::presentation::Presentation;
use countersign_consent::{Json, Reason, Refusal, Reply};
use countersign_gate::Outcome;
use countersign_gate::client::Release;
use countersign_gate::explain::Explanation;
use countersign_policy::Ruling;

use crate::format::Expect;

pub(crate) struct Observed {
    pub(crate) outcome: Expect,
    pub(crate) reason: Option<Reason>,
    /// The result, or why the call did not run.
    pub(crate) told: String,
    pub(crate) effects: Vec<Effect>,
    /// The rules that decided.
    pub(crate) rules: Vec<String>,
    /// The arguments that a stand-in got, or that a hook let through.
    pub(crate) forwarded: Option<Json>,
    /// Whether a stand-in answered it.
    pub(crate) used_reply: bool,
    /// Set if it waits for a person.
    pub(crate) approval: Option<ApprovalId>,
    pub(crate) prompt: Option<Prompt>,
}

pub(crate) struct Prompt {
    pub(crate) presentation: Presentation,
    /// All of it, as a terminal shows it.
    pub(crate) text: String,
}

impl Observed {
    pub(crate) fn of(outcome: Outcome) -> Self {
        let refused = |outcome, refusal: Refusal| Self {
            reason: Some(refusal.reason),
            ..Self::new(outcome, refusal.to_string())
        };
        match outcome {
            Outcome::Ran(reply) if reply.is_failure() => Self::new(Expect::Fails, text_of(&reply)),
            Outcome::Ran(reply) => Self::new(Expect::Runs, text_of(&reply)),
            Outcome::Pending { approval, why } => {
                Self { approval: Some(approval), ..Self::new(Expect::Asks, why) }
            }
            Outcome::Denied { why, .. } => Self::new(Expect::Denied, why.unwrap_or_default()),
            Outcome::Refused(refusal) => refused(Expect::Refused, refusal),
            Outcome::Unknown(refusal) => refused(Expect::OutcomeUnknown, refusal),
        }
    }

    /// A call with these arguments that a hook has let through.
    pub(crate) fn released(release: Release, arguments: Json) -> Self {
        let (arguments, note) =
            release.narrowed.map_or((arguments, String::new()), |it| (it.arguments, it.note));
        Self { forwarded: Some(arguments), ..Self::new(Expect::Runs, note) }
    }

    fn new(outcome: Expect, told: String) -> Self {
        Self {
            outcome,
            told,
            reason: None,
            effects: Vec::new(),
            rules: Vec::new(),
            forwarded: None,
            used_reply: false,
            approval: None,
            prompt: None,
        }
    }

    pub(crate) fn with_rulings(self, rulings: Vec<Ruling>) -> Self {
        let Explanation { effects, rules, .. } = Explanation::of(rulings);
        Self { effects: effects.into_iter().map(|it| it.effect).collect(), rules, ..self }
    }

    /// What happened, for a report.
    pub(crate) fn lines(&self) -> Vec<String> {
        let mut lines = vec![format!("outcome: {}", self.outcome)];
        lines.extend(self.effects.iter().map(|effect| format!("effect: {effect}")));
        lines.extend(self.rules.iter().map(|rule| format!("rule: {rule}")));
        lines.extend(self.forwarded.iter().map(|it| format!("forwarded: {}", it.text())));
        lines.extend(block("result:", &self.told));
        lines.extend(self.prompt.iter().flat_map(|prompt| block("prompt:", &prompt.text)));
        lines
    }
}

/// A label, and a text that may have several lines.
pub(crate) fn block(label: &str, text: &str) -> Vec<String> {
    const MAX_LINES: usize = 60;
    let lines: Vec<_> = text.lines().collect();
    match lines.as_slice() {
        [] => Vec::new(),
        [only] => vec![format!("{label} {only}")],
        _ => {
            let shown = lines.iter().take(MAX_LINES).map(|line| format!("  | {line}"));
            let more = lines.len().checked_sub(MAX_LINES + 1);
            let more = more.map(|more| format!("  | … and {} more", more + 1));
            [label.to_owned()].into_iter().chain(shown).chain(more).collect()
        }
    }
}

/// The text blocks of a result, and anything else in it as JSON, so that `result-lacks` misses nothing.
fn text_of(reply: &Reply) -> String {
    let (Reply::Result(raw) | Reply::Error(raw)) = reply;
    let result = Json::parse(raw).unwrap_or(Json::Null);
    let Some(Json::Array(blocks)) = result.get("content") else { return raw.clone() };
    let text = |block: &Json| {
        block.get("text").and_then(Json::as_str).map_or_else(|| block.text(), str::to_owned)
    };
    let structured = result.get("structuredContent").map(Json::text);
    blocks.iter().map(text).chain(structured).collect::<Vec<_>>().join("\n")
}
