//! Which calls a change of plugin or of policy makes easier, and which harder.

use std::collections::{BTreeMap, BTreeSet};

use countersign_consent::effect::Effect;
use countersign_consent::text::count;
use countersign_consent::{Json, Reason, Result, ensure};
use countersign_gate::explain::{Explained, Explanation, Verdict};
use serde::Serialize;

use super::coverage::{Missing, ToolArguments};
use super::harness::Observation;
use super::{Report, TestHarness};

#[derive(Default, Serialize)]
pub struct Comparison {
    /// The calls that became easier in any way, even if they also became harder in another.
    easier: Vec<Change>,
    harder: Vec<Change>,
    unchanged: usize,
    /// By server, the tools and arguments that either side's plugins know and no case uses.
    uncovered: BTreeMap<String, Missing>,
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

/// Compares two versions. Each pair holds the old and the new harness for one suite.
pub fn compare(pairs: &[(TestHarness, TestHarness)]) -> Result<Comparison> {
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
            let server = old_harness.server_of(spanned)?;
            // Skip duplicates, because the new version's suite usually repeats the old one's cases.
            let outcomes =
                Json::of(&(&old.effects, &old.explanation, &new.effects, &new.explanation));
            if !seen.insert((server, &case.tool, case.arguments.canonical(), outcomes.text())) {
                continue;
            }
            let (_, called) = servers.entry(server).or_default();
            called.add(&case.tool, case.arguments.members().iter().map(|(name, _)| name));

            // A call became harder if going from the new version to the old one would make it
            // easier.
            let (relaxed, tightened) = (relaxations(&old, &new), relaxations(&new, &old));
            let (list, why) = if !relaxed.is_empty() {
                (&mut comparison.easier, relaxed.iter().map(Relaxation::describe).collect())
            } else if !tightened.is_empty() {
                (
                    &mut comparison.harder,
                    tightened.iter().map(Relaxation::describe_reversed).collect(),
                )
            } else {
                comparison.unchanged += 1;
                continue;
            };
            let (name, place, tool) =
                (case.name.clone(), old_harness.suite.place(spanned), case.tool.clone());
            list.push(Change {
                name,
                place,
                tool,
                why,
                old: old.explanation,
                new: new.explanation,
            });
        }
    }
    for (server, (known, called)) in servers {
        comparison.uncovered.insert(server.to_owned(), known.missing_from(&called));
    }
    Ok(comparison)
}

/// One way in which a call has become easier.
enum Relaxation {
    Verdict {
        from: Verdict,
        to: Verdict,
    },
    /// An effect that is gone or is now another one, so that a rule against it no longer applies.
    Dropped(String),
    Grantable(String),
    /// An effect that no longer needs cover, in a call that still asks about another.
    Waived(String),
    /// A path that a read of its folder used to leave out.
    Reached(String),
}

impl Relaxation {
    fn describe(&self) -> String {
        match self {
            Self::Verdict { from, to } => format!("{from} became {to}"),
            Self::Dropped(effect) => format!("effect dropped or changed: {effect}"),
            Self::Grantable(effect) => format!("newly grantable: {effect}"),
            Self::Waived(effect) => format!("no longer asked about: {effect}"),
            Self::Reached(path) => format!("no longer left out: {path}"),
        }
    }

    fn describe_reversed(&self) -> String {
        match self {
            Self::Verdict { from, to } => format!("{to} became {from}"),
            Self::Dropped(effect) => format!("effect added: {effect}"),
            Self::Grantable(effect) => format!("no longer grantable: {effect}"),
            Self::Waived(effect) => format!("now asked about: {effect}"),
            Self::Reached(path) => format!("now left out: {path}"),
        }
    }
}

/// A key for matching effects across versions. It ignores the each-time mark, which is compared
/// separately.
fn identity(effect: &Effect) -> String {
    let unmarked = Effect { each_time: None, ..effect.clone() };
    match &effect.typed {
        Some(typed) => format!("{unmarked}, by way of {typed}"),
        None => unmarked.to_string(),
    }
}

fn relaxations(old: &Observation, new: &Observation) -> Vec<Relaxation> {
    let (from, to) = (old.explanation.verdict, new.explanation.verdict);
    let mut relaxations = Vec::from_iter((to < from).then_some(Relaxation::Verdict { from, to }));
    if to != Verdict::Refuse && to <= from {
        let reached =
            old.explanation.left_out.iter().filter(|path| !new.explanation.left_out.contains(path));
        relaxations.extend(reached.cloned().map(Relaxation::Reached));
    }
    // A call that a plugin refuses has no effects to compare, and cannot run under any policy.
    let (Ok(old_effects), Ok(new_effects)) = (&old.effects, &new.effects) else {
        return relaxations;
    };
    let new_effects: BTreeMap<_, _> = new_effects.iter().map(|e| (identity(e), e)).collect();
    let (old_decisions, new_decisions) = (decisions(old), decisions(new));
    for before in old_effects {
        let name = identity(before);
        let Some(after) = new_effects.get(&name) else {
            relaxations.push(Relaxation::Dropped(name));
            continue;
        };
        // If policy refuses the whole call, the verdicts on its single effects do not matter.
        let decided = old_decisions.get(&name).zip(new_decisions.get(&name));
        let decided = decided.filter(|_| from != Verdict::Refuse && to != Verdict::Refuse);
        // Losing a plugin's each-time mark counts, even if this policy also marks the effect.
        if (after.is_eligible() && !before.is_eligible())
            || decided.is_some_and(|(before, after)| after.grantable && !before.grantable)
        {
            relaxations.push(Relaxation::Grantable(name));
        } else if to == from
            && decided.is_some_and(|(before, after)| after.verdict < before.verdict)
        {
            relaxations.push(Relaxation::Waived(name));
        }
    }
    relaxations
}

fn decisions(seen: &Observation) -> BTreeMap<String, &Explained> {
    seen.explanation.effects.iter().map(|decided| (identity(&decided.effect), decided)).collect()
}

fn summarize(explanation: &Explanation) -> String {
    let effects = explanation.effects.iter().map(|decided| decided.effect.to_string());
    let effects = effects.collect::<Vec<_>>().join("; ");
    let what = explanation.detail.as_ref().unwrap_or(&effects);
    format!("{}: {what}", explanation.verdict)
}

impl Report for Comparison {
    fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (server, missing) in &self.uncovered {
            lines.extend(missing.lines(&format!("No case covers these, of server {server}:")));
        }
        // What matters most comes last, where a terminal leaves it in view.
        for (word, changes) in [("HARDER", &self.harder), ("EASIER", &self.easier)] {
            for Change { name, place, tool, why, old, new } in changes {
                lines.push(format!("{word} {tool}: {name} ({place})"));
                lines.extend(why.iter().map(|why| format!("    {why}")));
                lines.push(format!("  - {}", summarize(old)));
                lines.push(format!("  + {}", summarize(new)));
                lines.push(String::new());
            }
        }
        let (easier, harder) = (count(self.easier.len(), "call"), self.harder.len());
        lines.push(format!("{easier} easier, {harder} harder, {} unchanged.", self.unchanged));
        lines
    }

    fn outcome(&self) -> Result<()> {
        ensure!(
            self.easier.is_empty(),
            Reason::CheckFailed,
            format!("{} became easier", count(self.easier.len(), "call"))
        );
        Ok(())
    }
}
