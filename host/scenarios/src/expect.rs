//! Comparing what came of a call with what its step expects. `-` is expected, and `+` was found.

use std::collections::BTreeSet;

use countersign_consent::Reason;
use countersign_consent::effect::Category;
use countersign_consent::expected_effects::same_effects;
use countersign_consent::facts::UNKNOWN;
use countersign_consent::grant::ScopeKind;
use countersign_consent::presentation::{Line, LineKind, Mark, Span, legible};
use countersign_consent::text::{listed, quoted};

use crate::format::{Action, Expect, Step};
use crate::observed::{Observed, Prompt, block};

/// The refusals that policy or the person decides. Any other may mean that the scenario or a plugin is
/// broken, so a step has to ask for it.
const DECIDED: [Reason; 7] = [
    Reason::PolicyForbids,
    Reason::PolicyNoPermit,
    Reason::ManifestForbids,
    Reason::StateDirectory,
    Reason::HumanOnly,
    Reason::Paused,
    Reason::ScopeNotOffered,
];

pub(crate) fn differences(step: &Step, observed: &Observed) -> Vec<String> {
    // Everything else follows from a wrong outcome, so it is shown alone, with its cause.
    if let Some(wanted) = step.expected().filter(|wanted| *wanted != observed.outcome) {
        let cause = observed.lines().into_iter().skip(1).take_while(|line| line != "prompt:");
        return contrast("the outcome", [wanted], [observed.outcome])
            .into_iter()
            .chain(cause)
            .collect();
    }
    let mut lines = reason(step, observed);
    if let Some(wanted) = step.effects.as_ref().filter(|it| !same_effects(it, &observed.effects)) {
        lines.extend(contrast("the effects", wanted, &observed.effects));
    }
    lines.extend(not_understood(step, observed));
    lines.extend(facts(step, observed));
    lines.extend(rule(step, observed));
    let (has, lacks) = (&step.result.0, &step.result_lacks.0);
    lines.extend(text("result", &observed.told, has, lacks, str::to_owned));
    let forwarded = observed.forwarded.as_ref().map(|it| it.text()).unwrap_or_default();
    lines.extend(text("forwarded call", &forwarded, &step.forwarded.0, &[], str::to_owned));
    if step.reply.is_some() && !observed.used_reply {
        lines.push("`reply` was not used, because no stand-in got a call in this step".to_owned());
    }
    lines.extend(observed.prompt.iter().flat_map(|shown| prompt(step, shown)));
    lines
}

fn reason(step: &Step, observed: &Observed) -> Vec<String> {
    let says_why = !step.result.0.is_empty() || observed.outcome != Expect::Refused;
    match (step.reason, observed.reason) {
        (Some(wanted), found) if found != Some(wanted) => {
            contrast("the reason", [wanted], [&observed.told])
        }
        (None, Some(found)) if !DECIDED.contains(&found) && !says_why => {
            // A step that names a rule cannot have meant any other kind of refusal.
            let heading = match step.rule {
                Some(_) => "it was refused, but not by policy:".to_owned(),
                None => format!(
                    "policy did not refuse it. If this is meant, add `reason = \"{found}\"`:"
                ),
            };
            vec![heading, format!("  + {}", observed.told)]
        }
        _ => Vec::new(),
    }
}

/// A misspelt argument or command makes a call ask under any policy, so the step has to say that it is meant.
fn not_understood(step: &Step, observed: &Observed) -> Vec<String> {
    let is_unknown = observed.effects.iter().any(|effect| effect.category == Category::Unknown);
    let is_first_try = matches!(step.action(), Ok(Action::Call { .. }));
    if !(is_first_try && is_unknown && observed.outcome == Expect::Asks && step.effects.is_none()) {
        return Vec::new();
    }
    let effects: Vec<_> = observed.effects.iter().map(ToString::to_string).collect();
    vec![
        format!(
            "it asks because it was not understood. If this is meant, add `effects = {effects:?}`:"
        ),
        format!("  + {}", observed.told),
    ]
}

fn facts(step: &Step, observed: &Observed) -> Vec<String> {
    let mut lines = Vec::new();
    for (name, wanted) in &step.facts {
        let wanted: BTreeSet<_> = wanted.0.iter().map(String::as_str).collect();
        let found: BTreeSet<_> =
            observed.effects.iter().filter_map(|it| it.facts.get(name)).collect();
        if wanted != found {
            lines.extend(contrast(&format!("the fact {}", quoted(name)), &wanted, &found));
        } else if let Some(prompt) = &observed.prompt {
            let shown =
                |value: &str| if value == UNKNOWN { "not known".into() } else { legible(value) };
            let shown: Vec<_> = wanted.into_iter().map(shown).collect();
            lines.extend(text("prompt", &prompt.text, &shown, &[], one_line));
        }
    }
    lines
}

fn rule(step: &Step, observed: &Observed) -> Vec<String> {
    let Some(wanted) = &step.rule else { return Vec::new() };
    // A rule's name is its `@id` and then its place.
    let is_named = |rule: &String| rule == wanted || rule.starts_with(&format!("{wanted} ("));
    // The ledger applies a limit after policy has ruled, so only the prompt names that rule.
    let mut reasons = observed.prompt.iter().flat_map(|prompt| &prompt.presentation.reasons);
    let is_reason = |reason: &String| reason.contains(&format!("the rule `{wanted} ("));
    if observed.rules.iter().any(is_named) || reasons.any(is_reason) {
        return Vec::new();
    }
    contrast("the rule", [wanted], &observed.rules)
}

fn prompt(step: &Step, Prompt { presentation, text: shown }: &Prompt) -> Vec<String> {
    let mut lines = text("prompt", shown, &step.prompt.0, &step.prompt_lacks.0, one_line);
    let scopes = presentation.choices.iter().map(|choice| choice.kind);
    let is_grantable = scopes.clone().any(|kind| kind != ScopeKind::Once);
    if let Some(wanted) = step.grantable.filter(|wanted| *wanted != is_grantable) {
        let wanted = if wanted { "more than once" } else { "only once" };
        lines.extend(contrast("the scopes that are offered", [wanted], [listed(scopes)]));
        lines.extend(presentation.reasons.iter().map(|reason| format!("why: {reason}")));
    }
    if let Some(wanted) = &step.diff {
        let changed = presentation.diffs.iter().flat_map(|diff| &diff.lines);
        let found: Vec<_> = changed.filter_map(|it| changed_line(it.kind, &it.text)).collect();
        let as_shown = |line: &String| {
            let (sign, rest) = line.split_at_checked(1).unwrap_or_default();
            format!("{sign}{}", legible(rest))
        };
        let wanted: Vec<_> = wanted.iter().map(as_shown).collect();
        if wanted != found {
            let quote = |line: &String| format!("{line:?}");
            lines.extend(contrast("the diff", wanted.iter().map(quote), found.iter().map(quote)));
        }
    }
    lines
}

fn changed_line(kind: LineKind, line: &Line) -> Option<String> {
    let sign = match kind {
        LineKind::Removed => "-",
        LineKind::Added => "+",
        LineKind::Context | LineKind::Note => return None,
    };
    let is_text = |span: &&Span| !matches!(span, Span::Mark { mark: Mark::NoNewline, .. });
    Some([sign].into_iter().chain(line.spans.iter().filter(is_text).map(Span::text)).collect())
}

/// Checks a text for parts that it must have and must lack. `plain` is applied to all of them first.
fn text(
    what: &str,
    found: &str,
    has: &[String],
    lacks: &[String],
    plain: fn(&str) -> String,
) -> Vec<String> {
    let whole = plain(found);
    let is_there = |part: &&String| whole.contains(&plain(part));
    let missing =
        has.iter().filter(|it| !is_there(it)).map(|it| format!("the {what} lacks {it:?}"));
    let extra = lacks.iter().filter(is_there).map(|it| format!("the {what} must not have {it:?}"));
    let mut lines: Vec<_> = missing.chain(extra).collect();
    if !lines.is_empty() {
        lines.extend(block("it is:", if found.is_empty() { "(nothing)" } else { found }));
    }
    lines
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn contrast(
    what: &str,
    wanted: impl IntoIterator<Item = impl ToString>,
    found: impl IntoIterator<Item = impl ToString>,
) -> Vec<String> {
    let side = |sign: char, mut items: Vec<String>| {
        if items.is_empty() {
            items.push("(none)".to_owned());
        }
        items.into_iter().map(move |item| format!("  {sign} {item}"))
    };
    let wanted = side('-', wanted.into_iter().map(|it| it.to_string()).collect());
    let found = side('+', found.into_iter().map(|it| it.to_string()).collect());
    [format!("{what}:")].into_iter().chain(wanted).chain(found).collect()
}
