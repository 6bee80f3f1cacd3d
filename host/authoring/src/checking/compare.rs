//! Which calls a change of plugin or of policy makes easier, and which harder.

use std::collections::{BTreeMap, BTreeSet};

use countersign_consent::effect::Effect;
use countersign_consent::text::count;
use countersign_consent::{Json, Reason, Result, ensure};
use countersign_gate::explain::{Explained, Explanation, Verdict};
use serde::Serialize;

use super::coverage::{Gaps, Vocabulary};
use super::rig::Observation;
use super::{Report, TestHarness};

#[derive(Default, Serialize)]
pub struct Comparison {
    /// A call that is easier in one way and harder in another is easier.
    easier: Vec<Change>,
    harder: Vec<Change>,
    unchanged: usize,
    /// What either side's plugins know and no case calls, by server.
    uncovered: BTreeMap<String, Gaps>,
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

/// Each pair is the old and the new rig for one suite.
pub fn compare(pairs: &[(TestHarness, TestHarness)]) -> Result<Comparison> {
    let mut comparison = Comparison::default();
    let mut servers = BTreeMap::<&str, (Vocabulary, Vocabulary)>::new();
    let mut seen = BTreeSet::new();
    for (old_rig, new_rig) in pairs {
        for (server, known) in old_rig.known_tools()?.into_iter().chain(new_rig.known_tools()?) {
            servers.entry(server).or_default().0.add_known(&known);
        }
        for spanned in &old_rig.suite.file.cases {
            let (case, old, new) =
                (spanned.get_ref(), old_rig.observe(spanned)?, new_rig.observe(spanned)?);
            let server = old_rig.server_of(spanned)?;
            // The new side's cases are usually the old side's with a few more.
            let outcomes =
                Json::of(&(&old.effects, &old.explanation, &new.effects, &new.explanation));
            if !seen.insert((server, &case.tool, case.arguments.canonical(), outcomes.text())) {
                continue;
            }
            let (_, called) = servers.entry(server).or_default();
            called.add(&case.tool, case.arguments.members().iter().map(|(name, _)| name));

            // Harder is easier the other way round.
            let (eased, hardened) = (easings(&old, &new), easings(&new, &old));
            let (list, why) = if !eased.is_empty() {
                (&mut comparison.easier, eased.iter().map(Easing::forwards).collect())
            } else if !hardened.is_empty() {
                (&mut comparison.harder, hardened.iter().map(Easing::backwards).collect())
            } else {
                comparison.unchanged += 1;
                continue;
            };
            let (name, place, tool) =
                (case.name.clone(), old_rig.suite.place(spanned), case.tool.clone());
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
        comparison.uncovered.insert(server.to_owned(), known.beyond(&called));
    }
    Ok(comparison)
}

/// One way in which a call has become easier.
enum Easing {
    Verdict {
        from: Verdict,
        to: Verdict,
    },
    /// An effect that is gone or is now another one, so that a rule against it no longer applies.
    Dropped(String),
    Grantable(String),
    /// An effect that no longer needs cover, in a call that still asks about another.
    Waived(String),
}

impl Easing {
    fn forwards(&self) -> String {
        match self {
            Self::Verdict { from, to } => format!("{from} became {to}"),
            Self::Dropped(effect) => format!("effect dropped or changed: {effect}"),
            Self::Grantable(effect) => format!("newly grantable: {effect}"),
            Self::Waived(effect) => format!("no longer asked about: {effect}"),
        }
    }

    fn backwards(&self) -> String {
        match self {
            Self::Verdict { from, to } => format!("{to} became {from}"),
            Self::Dropped(effect) => format!("effect added: {effect}"),
            Self::Grantable(effect) => format!("no longer grantable: {effect}"),
            Self::Waived(effect) => format!("now asked about: {effect}"),
        }
    }
}

/// What an effect acts on and how. Whether it asks each time is compared apart from that.
fn identity(effect: &Effect) -> String {
    let unmarked = Effect { each_time: None, ..effect.clone() };
    match &effect.typed {
        Some(typed) => format!("{unmarked}, by way of {typed}"),
        None => unmarked.to_string(),
    }
}

fn easings(old: &Observation, new: &Observation) -> Vec<Easing> {
    let (from, to) = (old.explanation.verdict, new.explanation.verdict);
    let mut easings = Vec::from_iter((to < from).then_some(Easing::Verdict { from, to }));
    // A call that a plugin refuses has no effects to compare, and cannot run under any policy.
    let (Ok(old_effects), Ok(new_effects)) = (&old.effects, &new.effects) else { return easings };
    let new_effects: BTreeMap<_, _> = new_effects.iter().map(|e| (identity(e), e)).collect();
    let (old_rulings, new_rulings) = (rulings(old), rulings(new));
    for before in old_effects {
        let name = identity(before);
        let Some(after) = new_effects.get(&name) else {
            easings.push(Easing::Dropped(name));
            continue;
        };
        // While policy refuses the call, what it says of each effect changes nothing.
        let ruled = old_rulings.get(&name).zip(new_rulings.get(&name));
        let ruled = ruled.filter(|_| from != Verdict::Refuse && to != Verdict::Refuse);
        // The plugins' own mark counts even where this policy happens to insist as well.
        if (after.is_eligible() && !before.is_eligible())
            || ruled.is_some_and(|(before, after)| after.grantable && !before.grantable)
        {
            easings.push(Easing::Grantable(name));
        } else if to == from && ruled.is_some_and(|(before, after)| after.verdict < before.verdict)
        {
            easings.push(Easing::Waived(name));
        }
    }
    easings
}

fn rulings(seen: &Observation) -> BTreeMap<String, &Explained> {
    seen.explanation.effects.iter().map(|ruled| (identity(&ruled.effect), ruled)).collect()
}

fn in_brief(explanation: &Explanation) -> String {
    let effects = explanation.effects.iter().map(|ruled| ruled.effect.to_string());
    let effects = effects.collect::<Vec<_>>().join("; ");
    let what = explanation.detail.as_ref().unwrap_or(&effects);
    format!("{}: {what}", explanation.verdict)
}

impl Report for Comparison {
    fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (server, gaps) in &self.uncovered {
            lines.extend(gaps.lines(&format!("No case covers these, of server {server}:")));
        }
        // What matters most comes last, where a terminal leaves it in view.
        for (word, changes) in [("HARDER", &self.harder), ("EASIER", &self.easier)] {
            for Change { name, place, tool, why, old, new } in changes {
                lines.push(format!("{word} {tool}: {name} ({place})"));
                lines.extend(why.iter().map(|why| format!("    {why}")));
                lines.push(format!("  - {}", in_brief(old)));
                lines.push(format!("  + {}", in_brief(new)));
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
