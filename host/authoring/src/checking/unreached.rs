//! `policy test`: a policy's cases, and the rules that none of them reaches.

use std::collections::BTreeSet;

use countersign_consent::text::{count, listed, quoted};
use countersign_consent::{Reason, Result, ensure};
use countersign_gate::explain::Workbench;
use serde::Serialize;

use super::expect::test_each;
use super::{PolicySource, Report, Suite, TestHarness, TestReport};

#[derive(Serialize)]
pub struct PolicyReport {
    #[serde(flatten)]
    cases: TestReport,
    /// The names of the rules that match no effect of any case, in the order of their files.
    unreached: Vec<String>,
    #[serde(skip)]
    requires_all_rules: bool,
}

pub fn test_policy(
    bench: &Workbench,
    suite: &Suite,
    source: &PolicySource,
    requires_all_rules: bool,
) -> Result<PolicyReport> {
    let harness = TestHarness::for_policy(bench, suite, source)?;
    harness.policy.matched_rules().record();
    let mut reached = BTreeSet::new();
    let cases = test_each(&harness, None, |explanation| {
        let effects: Vec<_> = explanation.effects.iter().map(|it| &it.effect).collect();
        let deciding: Vec<_> = explanation.effects.iter().flat_map(|it| &it.rules).collect();
        reached.extend(harness.policy.matched_rules().take_reached(&effects, &deciding));
    })?;
    let names = source.rules(bench)?.into_iter().map(|rule| rule.name);
    let unreached = names.filter(|name| !reached.contains(name)).collect();
    Ok(PolicyReport { cases, unreached, requires_all_rules })
}

impl Report for PolicyReport {
    fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if !self.unreached.is_empty() {
            lines.push(format!("No case reaches {}:", count(self.unreached.len(), "rule")));
            lines.extend(self.unreached.iter().map(|rule| format!("  {rule}")));
            lines.push(String::new());
        }
        lines.extend(self.cases.lines());
        lines
    }

    fn outcome(&self) -> Result<()> {
        self.cases.outcome()?;
        ensure!(
            !self.requires_all_rules || self.unreached.is_empty(),
            Reason::CheckFailed,
            format!("no case reaches {}", listed(self.unreached.iter().map(|rule| quoted(rule))))
        );
        Ok(())
    }
}
