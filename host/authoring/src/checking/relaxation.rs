//! Whether one call has become easier or harder, and why.

use std::collections::BTreeMap;

use countersign_consent::effect::Effect;
use countersign_gate::explain::{Explained, Explanation, Verdict};

use super::harness::Observation;

/// Each way has its reasons.
pub(super) enum Direction {
    Easier(Vec<String>),
    Harder(Vec<String>),
    Unchanged,
}

pub(super) fn direction(old: &Observation, new: &Observation) -> Direction {
    // A call became harder if going from the new version to the old one would make it easier.
    let (relaxed, tightened) = (relaxations(old, new), relaxations(new, old));
    let strictness = |it: &Explanation| (it.verdict, !it.is_grantable());
    // An effect that changed may escape some rule, but not if the whole call is now treated more strictly.
    let is_stricter = strictness(&new.explanation) > strictness(&old.explanation);
    let counts = |it: &Relaxation| !is_stricter || matches!(it, Relaxation::Reached(_));
    if relaxed.iter().any(counts) {
        Direction::Easier(relaxed.iter().map(Relaxation::describe).collect())
    } else if is_stricter || !tightened.is_empty() {
        let also = relaxed.iter().map(Relaxation::describe);
        Direction::Harder(tightened.iter().map(Relaxation::describe_reversed).chain(also).collect())
    } else {
        Direction::Unchanged
    }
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

/// A plugin that starts to give a fact has not dropped the effect. One that stops has, for any rule on it.
fn only_adds_facts(before: &Effect, after: &Effect) -> bool {
    identity(&before.without_facts()) == identity(&after.without_facts())
        && before.facts.iter().all(|(name, value)| after.facts.get(name) == Some(value))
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
        let extended = || new_effects.values().find(|after| only_adds_facts(before, after));
        let Some(after) = new_effects.get(&name).or_else(extended) else {
            relaxations.push(Relaxation::Dropped(name));
            continue;
        };
        // If policy refuses the whole call, the verdicts on its single effects do not matter.
        let decided = old_decisions.get(&name).zip(new_decisions.get(&identity(after)));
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
