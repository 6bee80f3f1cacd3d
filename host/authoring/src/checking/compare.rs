//! Which calls a change of plugin or of policy makes easier, and which harder.

use std::collections::{BTreeMap, BTreeSet};

use countersign_consent::snapshot::Snapshot;
use countersign_consent::text::{count, listed};
use countersign_consent::{Digest, Json, Reason, Result, ensure};
use countersign_gate::explain::{Explanation, Workbench};
use countersign_policy::{self as policy, LoosenedRule};
use serde::Serialize;

use super::accepted::{Accepted, AcceptedCall, AcceptedRule};
use super::coverage::{Missing, ToolArguments};
use super::relaxation::{Direction, direction};
use super::{PolicySource, Report, TestHarness};

/// A server can have a hundred tools that no case uses, and listing them all would bury the changes.
const UNCOVERED_SHOWN: usize = 3;

#[derive(Default, Serialize)]
pub struct Comparison {
    /// The calls that became easier, other than those that were accepted.
    easier: Vec<Change>,
    harder: Vec<Change>,
    unchanged: usize,
    /// By server, the tools and arguments that either side's plugins know and no case uses.
    uncovered: BTreeMap<String, Missing>,
    /// The changes of rules that may make calls easier, whether or not a case shows it.
    loosened_rules: Vec<LoosenedRule>,
    accepted: Vec<Change>,
    accepted_rules: Vec<LoosenedRule>,
    /// The file that would accept every loosening that was found.
    #[serde(skip)]
    to_accept: Accepted,
}

#[derive(Serialize)]
struct Change {
    name: String,
    place: String,
    tool: String,
    why: Vec<String>,
    old: Explanation,
    new: Explanation,
}

/// What the rules of two policies show by themselves. Cases cannot reach every call.
pub struct RuleChanges {
    loosened: Vec<LoosenedRule>,
    new_rules: Digest,
}

impl RuleChanges {
    pub fn new(bench: &Workbench, old: &PolicySource, new: &PolicySource) -> Result<Self> {
        let mut links = BTreeMap::new();
        for source in [old, new] {
            let snapshot = Snapshot { policies: source.files(bench)?, ..Snapshot::default() };
            links.extend(policy::links(&snapshot)?);
        }
        let (old, new) = (old.rules(bench)?, new.rules(bench)?);
        let loosened = policy::loosened_rules(&old, &new, &links)?;
        Ok(Self { loosened, new_rules: policy::digest_of_rules(&new) })
    }
}

/// Compares two versions. Each pair holds the old and the new harness for one suite.
pub fn compare(
    pairs: &[(TestHarness, TestHarness)],
    rules: Option<RuleChanges>,
) -> Result<Comparison> {
    let mut comparison = Comparison::default();
    let mut servers = BTreeMap::<&str, (ToolArguments, ToolArguments)>::new();
    let mut seen = BTreeSet::new();
    for (old_harness, new_harness) in pairs {
        for (server, known) in
            old_harness.known_tools()?.into_iter().chain(new_harness.known_tools()?)
        {
            servers.entry(server).or_default().0.add_known(&known);
        }
        for spanned in &old_harness.suite.file.cases {
            let (case, old, new) =
                (spanned.get_ref(), old_harness.observe(spanned)?, new_harness.observe(spanned)?);
            let (server, arguments) = (old_harness.server_of(spanned)?, case.arguments.canonical());
            // Skip duplicates, because the new version's suite usually repeats the old one's cases.
            let outcomes =
                Json::of(&(&old.effects, &old.explanation, &new.effects, &new.explanation));
            if !seen.insert((server, &case.tool, arguments.clone(), outcomes.text())) {
                continue;
            }
            let (_, called) = servers.entry(server).or_default();
            called.add(&case.tool, case.arguments.members().iter().map(|(name, _)| name));

            let (name, tool) = (case.name.clone(), case.tool.clone());
            let (list, why) = match direction(&old, &new) {
                Direction::Easier(why) => {
                    comparison.to_accept.calls.push(AcceptedCall {
                        name: name.clone(),
                        server: server.to_owned(),
                        tool: tool.clone(),
                        arguments,
                        why: why.clone(),
                        now: format!("{}: {}", new.explanation.verdict, effects(&new.explanation)),
                    });
                    (&mut comparison.easier, why)
                }
                Direction::Harder(why) => (&mut comparison.harder, why),
                Direction::Unchanged => {
                    comparison.unchanged += 1;
                    continue;
                }
            };
            let (place, old, new) =
                (old_harness.suite.place(spanned), old.explanation, new.explanation);
            list.push(Change { name, place, tool, why, old, new });
        }
    }
    for (server, (known, called)) in servers {
        comparison.uncovered.insert(server.to_owned(), known.missing_from(&called));
    }
    if let Some(RuleChanges { loosened, new_rules }) = rules {
        let accepted = |found| AcceptedRule::new(found, new_rules);
        comparison.to_accept.rules = loosened.iter().map(accepted).collect();
        comparison.loosened_rules = loosened;
    }
    Ok(comparison)
}

impl Comparison {
    pub fn to_accept(&self) -> Accepted {
        self.to_accept.clone()
    }

    /// Sets aside the loosenings that have been reviewed, so that they no longer fail the comparison.
    #[must_use]
    pub fn apart_from(mut self, reviewed: &Accepted) -> Self {
        // The entries of `to_accept` are in the same order as what they stand for.
        let Accepted { calls, rules, .. } = std::mem::take(&mut self.to_accept);
        let mut calls = calls.iter().map(|call| reviewed.calls.contains(call));
        self.accepted = self.easier.extract_if(.., |_| calls.next() == Some(true)).collect();
        let mut rules = rules.iter().map(|rule| reviewed.rules.contains(rule));
        self.accepted_rules =
            self.loosened_rules.extract_if(.., |_| rules.next() == Some(true)).collect();
        self
    }
}

fn effects(explanation: &Explanation) -> String {
    let effects = explanation.effects.iter().map(|decided| decided.effect.to_string());
    effects.collect::<Vec<_>>().join("; ")
}

fn summarize(explanation: &Explanation) -> String {
    let what = explanation.detail.clone().unwrap_or_else(|| effects(explanation));
    format!("{}: {what}", explanation.verdict)
}

impl Report for Comparison {
    fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (server, missing) in &self.uncovered {
            let heading = format!("No case covers these, of server {server}:");
            lines.extend(missing.first_lines(&heading, UNCOVERED_SHOWN));
        }
        // What matters most comes last, where a terminal leaves it in view.
        for (word, changes, rules) in [
            ("HARDER", &self.harder, &Vec::new()),
            ("ACCEPTED", &self.accepted, &self.accepted_rules),
            ("EASIER", &self.easier, &self.loosened_rules),
        ] {
            for Change { name, place, tool, why, old, new } in changes {
                lines.push(format!("{word} {tool}: {name} ({place})"));
                lines.extend(why.iter().map(|why| format!("    {why}")));
                lines.push(format!("  - {}", summarize(old)));
                lines.push(format!("  + {}", summarize(new)));
                lines.push(String::new());
            }
            lines.extend(rules.iter().map(|rule| format!("{word} rule: {rule}")));
            lines.extend((!rules.is_empty()).then(String::new));
        }
        let (easier, harder) = (count(self.easier.len(), "call"), self.harder.len());
        let mut summary =
            format!("{easier} easier, {harder} harder, {} unchanged.", self.unchanged);
        for (number, noun, verb) in [
            (self.loosened_rules.len(), "rule", "loosened"),
            (self.accepted.len() + self.accepted_rules.len(), "change", "accepted"),
        ] {
            summary.extend((number > 0).then(|| format!(" {} {verb}.", count(number, noun))));
        }
        lines.push(summary);
        lines
    }

    fn outcome(&self) -> Result<()> {
        let advice = "Once you have reviewed that, record it with `--accept`.";
        ensure!(
            self.easier.is_empty(),
            Reason::CheckFailed,
            format!("{} became easier. {advice}", count(self.easier.len(), "call"))
        );
        let rules = listed(&self.loosened_rules);
        ensure!(
            self.loosened_rules.is_empty(),
            Reason::CheckFailed,
            format!("no case shows it, but calls may be easier, because {rules}. {advice}")
        );
        Ok(())
    }
}
