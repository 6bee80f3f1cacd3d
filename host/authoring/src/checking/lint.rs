//! Checking policies without any call: mistakes, rules that cannot match, and the reach of a `forbid`.

mod dead;
mod reach;

use std::collections::BTreeMap;

use countersign_consent::text::{count, listed};
use countersign_consent::{Reason, Result, ensure};
use countersign_disk::paths::Disk;
use countersign_gate::explain::Workbench;
use countersign_policy as policy;
use countersign_policy::RuleKind;
use serde::Serialize;

use super::{PolicySource, Report};

#[derive(Default, Serialize)]
pub struct Findings {
    rules: usize,
    /// The first mistake in each file, with its line.
    errors: Vec<String>,
    warnings: Vec<Warning>,
    blocked: Vec<Blocked>,
}

#[derive(Serialize)]
struct Warning {
    rule: String,
    detail: String,
}

/// The recursive tools that a `forbid` refuses when they start above the place that it names.
#[derive(Serialize)]
struct Blocked {
    rule: String,
    resource: String,
    /// By server.
    tools: BTreeMap<String, Vec<String>>,
}

pub fn check(bench: &Workbench, source: &PolicySource) -> Result<Findings> {
    let (mut findings, mut rules) = (Findings::default(), Vec::new());
    for file in source.files(bench)? {
        match policy::parse(&BTreeMap::from([file]), None) {
            Ok(parsed) => rules.extend(parsed),
            Err(refusal) => findings.errors.push(refusal.detail),
        }
    }
    findings.rules = rules.len();
    if !findings.errors.is_empty() {
        return Ok(findings);
    }
    let (policy, servers) = (source.load(bench, &Disk)?, reach::servers(&bench.snapshot)?);
    for rule in &rules {
        let warning = |detail| Warning { rule: rule.name.clone(), detail };
        findings.warnings.extend(dead::doubts(rule, &rules, &servers).into_iter().map(warning));
        if rule.kind == RuleKind::Forbid {
            findings.blocked.extend(reach::blocked(rule, &policy, &servers));
        }
    }
    Ok(findings)
}

impl Report for Findings {
    fn lines(&self) -> Vec<String> {
        let mut lines: Vec<_> = self.errors.iter().map(|error| format!("error: {error}")).collect();
        for Blocked { rule, resource, tools } in &self.blocked {
            lines.push(format!("note: {rule} also blocks these when they start above {resource}:"));
            lines.extend(
                tools.iter().map(|(server, tools)| format!("  {server}: {}", listed(tools))),
            );
        }
        let warning = |Warning { rule, detail }: &Warning| format!("warning: {rule} {detail}");
        lines.extend(self.warnings.iter().map(warning));
        if self.errors.is_empty() {
            let warnings = count(self.warnings.len(), "warning");
            lines.push(format!("{}, no errors, {warnings}.", count(self.rules, "rule")));
        }
        lines
    }

    fn outcome(&self) -> Result<()> {
        let detail = format!("{} cannot be trusted as written", count(self.errors.len(), "file"));
        ensure!(self.errors.is_empty(), Reason::PolicyInvalid, detail);
        Ok(())
    }
}
