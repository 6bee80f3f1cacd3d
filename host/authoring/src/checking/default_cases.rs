//! Comparing two sets of policies when nobody has written cases for them.

use std::collections::BTreeSet;

use countersign_consent::Result;
use countersign_gate::explain::Workbench;
use countersign_policy::{Preset, Rule, RuleKind};
use toml::Value;

use super::{PolicySource, Suite, bundled};

/// Stand-ins for a person's own cases.
pub struct DefaultCases {
    pub suites: Vec<Suite>,
    /// The restrictions that are gone and the permits that are new, by name. The cases may not reach
    /// these, so finding no easier call does not show that there is none.
    pub loosened_rules: Vec<String>,
}

impl DefaultCases {
    /// The `strict` preset's calls, and a read and a write in each path that a rule names.
    pub fn new(bench: &Workbench, old: &PolicySource, new: &PolicySource) -> Result<Self> {
        let (old, new) = (old.rules(bench)?, new.rules(bench)?);
        let mut suites = vec![bundled::preset(Preset::Strict)?];
        let paths: BTreeSet<_> = old.iter().chain(&new).flat_map(Rule::paths).collect();
        if !paths.is_empty() {
            suites.push(Suite::parse("the rules' paths".to_owned(), &cases_in(&paths))?);
        }
        let removed = old.iter().filter(|rule| rule.restricts() && !is_among(rule, &new));
        let added = new.iter().filter(|rule| !rule.restricts() && !is_among(rule, &old));
        let loosened_rules = removed.chain(added).map(|rule| rule.name.clone()).collect();
        Ok(Self { suites, loosened_rules })
    }
}

fn cases_in(paths: &BTreeSet<&str>) -> String {
    let mut text = "version = 1\nserver = 'fs'\nroots = ['/']\n".to_owned();
    for path in paths {
        let file = Value::from(format!("{}/file", path.trim_end_matches('/')));
        for (verb, tool, more) in
            [("a read", "read_text_file", ""), ("a write", "write_file", ", content = ''")]
        {
            let name = Value::from(format!("{verb} in {path}"));
            text += &format!(
                "[[case]]\nname = {name}\ntool = '{tool}'\narguments = {{ path = {file}{more} }}\n\
                 verdict = 'ask'\n"
            );
        }
    }
    text
}

/// Whether one of `others` already says what this rule says, whatever its name and layout.
fn is_among(rule: &Rule, others: &[Rule]) -> bool {
    let meaning = |rule: &Rule| {
        let mut tree = rule.policy.to_json().unwrap_or_default();
        tree["annotations"] = rule.policy.annotation("lift").into();
        tree
    };
    let is_waiver_made_stricter =
        |other: &Rule| other.kind == RuleKind::Waive && rule.kind == RuleKind::Permit;
    others.iter().any(|other| {
        (other.kind == rule.kind || is_waiver_made_stricter(other))
            && meaning(other) == meaning(rule)
    })
}
