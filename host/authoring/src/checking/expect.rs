//! Compares the result of each call with what its case expects.

use std::collections::BTreeSet;

use countersign_consent::effect::Effect;
use countersign_consent::expected_effects::describes;
use countersign_consent::text::{count, excerpt};
use countersign_consent::{Reason, Refusal, Result, ensure};
use countersign_gate::Catalog;
use countersign_gate::explain::Explanation;
use serde::Serialize;

use super::case_network::Answered;
use super::cases::Case;
use super::coverage::ServerComparison;
use super::harness::Observation;
use super::{Report, TestHarness, used};

/// How much of a result is shown when it is not what was expected.
const SHOWN_CHARS: usize = 400;

#[derive(Serialize)]
pub struct TestReport {
    passed: usize,
    failed: Vec<Failure>,
    /// How the plugin's tools compare with a live server's, if one was given.
    server: Option<ServerComparison>,
}

#[derive(Serialize)]
struct Failure {
    name: String,
    place: String,
    /// Diff lines: `-` marks what was expected, `+` what was found, and a space what matched.
    diff: Vec<String>,
}

pub fn test(harness: &TestHarness, live: Option<&Catalog>) -> Result<TestReport> {
    test_each(harness, live, |_| ())
}

/// `after_case` is given each case's verdict, before the next case is run.
pub(super) fn test_each(
    harness: &TestHarness,
    live: Option<&Catalog>,
    mut after_case: impl FnMut(&Explanation),
) -> Result<TestReport> {
    let known = harness.known_tools()?.into_values().next().unwrap_or_default();
    let server = live.map(|catalog| ServerComparison::new(catalog, &known));
    let mut report = TestReport { passed: 0, failed: Vec::new(), server };
    for case in &harness.suite.file.cases {
        if let Some(why) = used::mistake(case.get_ref(), &harness.policy) {
            return Err(harness.suite.invalid_case(case, &why));
        }
        let observed = harness.observe(case)?;
        after_case(&observed.explanation);
        let diff = differences(case.get_ref(), &observed);
        if diff.is_empty() {
            report.passed += 1;
        } else {
            let (name, place) = (case.get_ref().name.clone(), harness.suite.place(case));
            report.failed.push(Failure { name, place, diff });
        }
    }
    Ok(report)
}

fn differences(case: &Case, observed: &Observation) -> Vec<String> {
    let mut diff = plugin_differences(case, observed);
    if let Some((expected, reading)) = case.result.as_ref().zip(observed.reading.as_ref()) {
        diff.extend(result_differences(expected, reading));
    }
    if let Some(Answered { result, requests }) = &observed.plan {
        diff.extend(requests.iter().cloned());
        diff.extend(result.iter().flat_map(|write| write.differences(case)));
    }
    diff.extend(verdict_differences(case, &observed.explanation));
    diff
}

fn refused(refusal: &Refusal) -> String {
    match refusal.reason {
        Reason::PluginFailed
        | Reason::PluginInvalid
        | Reason::PlanRefused
        | Reason::RouteRefused => format!("+ {refusal}"),
        _ => format!("+ invalid: {}", refusal.detail),
    }
}

fn plugin_differences(case: &Case, observed: &Observation) -> Vec<String> {
    let expected: BTreeSet<_> = case.effects.iter().flatten().cloned().collect();
    let found: BTreeSet<_> = observed.effects.iter().flatten().map(ToString::to_string).collect();
    let fields = match (&observed.fields, &case.invalid) {
        (Ok(fields), None) => fields,
        (Ok(_), Some(part)) => {
            let found = found.iter().map(|effect| format!("+ {effect}"));
            return std::iter::once(format!("- invalid: {part}")).chain(found).collect();
        }
        // A plugin crash also refuses the call, but never counts as the expected refusal.
        (Err(refusal), Some(part))
            if refusal.reason != Reason::PluginFailed && refusal.detail.contains(part) =>
        {
            return Vec::new();
        }
        (Err(refusal), part) => {
            let expected = part.iter().map(|part| format!("invalid: {part}")).chain(expected);
            return expected.map(|line| format!("- {line}")).chain([refused(refusal)]).collect();
        }
    };
    let mut diff = Vec::new();
    let effects = || observed.effects.iter().flatten();
    let (met, missing): (Vec<_>, Vec<_>) =
        expected.iter().partition(|line| effects().any(|effect| describes(line, effect)));
    let is_unexpected = |effect: &&Effect| !met.iter().any(|line| describes(line, effect));
    let unexpected: Vec<_> = effects().filter(is_unexpected).collect();
    if case.effects.is_some() && !(missing.is_empty() && unexpected.is_empty()) {
        diff.extend(met.iter().map(|effect| format!("  {effect}")));
        diff.extend(missing.iter().map(|effect| format!("- {effect}")));
        diff.extend(unexpected.iter().map(|effect| match &effect.each_time {
            Some(why) => format!("+ {effect}  # {why}"),
            None => format!("+ {effect}"),
        }));
    }
    for (label, value) in &case.fields {
        if !fields.iter().any(|field| (&field.0, &field.1) == (label, value)) {
            // If no field has this label, show all the fields, in case the label is misspelt.
            let has_label = fields.iter().any(|(found, _)| found == label);
            let near = fields.iter().filter(|(found, _)| !has_label || found == label);
            diff.push(format!("- field {label}: {value}"));
            diff.extend(near.map(|(label, value)| format!("+ field {label}: {value}")));
        }
    }
    diff
}

fn result_differences(expected: &str, reading: &Answered<String>) -> Vec<String> {
    let mut diff = reading.requests.clone();
    let found = match &reading.result {
        Ok(text) if text.contains(expected) => return diff,
        Ok(text) => format!("+ result: {}", excerpt(text, SHOWN_CHARS)),
        Err(refusal) => refused(refusal),
    };
    diff.extend([format!("- result: {expected}"), found]);
    diff
}

fn verdict_differences(case: &Case, found: &Explanation) -> Vec<String> {
    let mut diff = Vec::new();
    if let Some(verdict) = case.verdict.filter(|verdict| *verdict != found.verdict) {
        diff.extend([format!("- verdict: {verdict}"), format!("+ verdict: {}", found.verdict)]);
    }
    if let Some(grantable) = case.grantable.filter(|wanted| *wanted != found.is_grantable()) {
        diff.extend([format!("- grantable: {grantable}"), format!("+ grantable: {}", !grantable)]);
    }
    // A rule's name is its `@id` if it has one, and then its place in brackets.
    let decided = |id: &&String| {
        found.rules.iter().any(|name| name == *id || name.starts_with(&format!("{id} (")))
    };
    if let Some(id) = case.rule.as_ref().filter(|id| !decided(id)) {
        diff.push(format!("- rule: {id}"));
        diff.extend(found.rules.iter().map(|name| format!("+ rule: {name}")));
    }
    if let Some(expected) = &case.left_out {
        let missing = expected.iter().filter(|path| !found.left_out.contains(path));
        diff.extend(missing.map(|path| format!("- left out: {path}")));
        let unexpected = found.left_out.iter().filter(|path| !expected.contains(path));
        diff.extend(unexpected.map(|path| format!("+ left out: {path}")));
    }
    if !diff.is_empty() {
        diff.extend(found.effects.iter().map(|explained| {
            let rules = explained.rules.join(", ");
            let why = if rules.is_empty() { "no rule permits it" } else { &rules };
            format!("  {}  # {}: {why}", explained.effect, explained.verdict)
        }));
        diff.extend(found.over_limits.iter().map(|why| format!("  # {why}")));
    }
    diff
}

impl Report for TestReport {
    fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for Failure { name, place, diff } in &self.failed {
            lines.push(format!("FAILED {name} ({place})"));
            lines.extend(diff.iter().map(|line| format!("  {line}")));
            lines.push(String::new());
        }
        lines.extend(self.server.iter().flat_map(ServerComparison::lines));
        lines.push(match (self.passed, self.failed.len()) {
            (0, 0) => "There are no cases.".to_owned(),
            (passed, 0) => format!("{} passed.", count(passed, "case")),
            (passed, failed) => {
                format!("{} passed, {failed} failed (- expected, + found).", count(passed, "case"))
            }
        });
        lines
    }

    fn outcome(&self) -> Result<()> {
        ensure!(
            self.failed.is_empty(),
            Reason::CheckFailed,
            format!("{} failed", count(self.failed.len(), "case"))
        );
        self.server.as_ref().map_or(Ok(()), ServerComparison::outcome)
    }
}
