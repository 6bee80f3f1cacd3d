//! The changes between two sets of rules that may make some call easier, found without any call.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use countersign_consent::effect::{Category, Resource};
use countersign_consent::text::quoted;
use countersign_consent::{Digest, Json, Reason, Result};
use serde::Serialize;

use crate::formula::Formula;
use crate::rules::{Rule, RuleKind};
use crate::syntax::tree;

countersign_consent::words! {
    Loosening {
        ForbidRemoved = "forbid-removed",
        EachTimeRemoved = "each-time-removed",
        LimitRemoved = "limit-removed",
        PermitAdded = "permit-added",
        WaiverAdded = "waiver-added",
        LiftAdded = "lift-added",
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct LoosenedRule {
    /// Its name in the new rules if it was added, and in the old ones otherwise.
    pub rule: String,
    pub change: Loosening,
}

impl Loosening {
    pub fn is_addition(self) -> bool {
        matches!(self, Self::PermitAdded | Self::WaiverAdded | Self::LiftAdded)
    }
}

impl fmt::Display for LoosenedRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rule = quoted(&self.rule);
        match self.change {
            Loosening::ForbidRemoved => write!(f, "the forbid {rule} is gone or narrower"),
            Loosening::EachTimeRemoved => {
                write!(f, "the each-time rule {rule} is gone or narrower")
            }
            Loosening::LimitRemoved => write!(f, "the limit {rule} is gone, narrower or higher"),
            Loosening::PermitAdded => write!(f, "the permit {rule} is new or wider"),
            Loosening::WaiverAdded => write!(f, "the waiver {rule} is new or wider"),
            Loosening::LiftAdded => write!(f, "the lifting rule {rule} is new or wider"),
        }
    }
}

/// The old restrictions that no new rule plainly keeps, and the new permits that no old rule plainly
/// gave. `links` says where the paths in the rules lead.
pub fn loosened_rules(
    old: &[Rule],
    new: &[Rule],
    links: &BTreeMap<String, String>,
) -> Result<Vec<LoosenedRule>> {
    let (old, new) = (Compared::all(old, links)?, Compared::all(new, links)?);
    let removed = changed(&old, &new).filter_map(|it| it.found(it.lost_restriction(&new)));
    let added = changed(&new, &old).filter_map(|it| it.found(it.gained_permission(&old, &new)));
    Ok(removed.chain(added).collect())
}

/// A digest of what the rules say. Their names, order, comments and layout do not change it.
pub fn digest_of_rules(rules: &[Rule]) -> Digest {
    Digest::of_value(&rules.iter().map(meaning).collect::<BTreeSet<_>>())
}

fn meaning(rule: &Rule) -> String {
    let mut tree = tree(rule);
    let annotations = ["consent", "lift", "limit"].map(|name| rule.policy.annotation(name));
    tree["annotations"] = annotations.to_vec().into();
    Json::of(&tree).canonical()
}

/// The rules that `others` does not have word for word.
fn changed<'a>(
    rules: &'a [Compared],
    others: &'a [Compared],
) -> impl Iterator<Item = &'a Compared> {
    let kept: BTreeSet<_> = others.iter().map(|other| &other.meaning).collect();
    rules.iter().filter(move |it| !it.rule.impossible && !kept.contains(&it.meaning))
}

struct Compared {
    rule: Rule,
    meaning: String,
    formula: Formula,
}

impl Compared {
    fn all(rules: &[Rule], links: &BTreeMap<String, String>) -> Result<Vec<Self>> {
        let real = |path: &str| links.get(path).map_or(path, String::as_str).to_owned();
        let one = |rule: &Rule| {
            let rule = rule.with_paths(real).map_err(|why| Reason::PolicyInvalid.because(why))?;
            Ok(Self { meaning: meaning(&rule), formula: Formula::of(&rule), rule })
        };
        rules.iter().map(one).collect()
    }

    fn found(&self, change: Option<Loosening>) -> Option<LoosenedRule> {
        change.map(|change| LoosenedRule { rule: self.rule.name.clone(), change })
    }

    fn lost_restriction(&self, new: &[Self]) -> Option<Loosening> {
        let rate = self.rule.limit.as_ref().map(|limit| limit.rate);
        let change = match self.rule.kind {
            RuleKind::Forbid => Loosening::ForbidRemoved,
            RuleKind::Insist => Loosening::EachTimeRemoved,
            RuleKind::Permit | RuleKind::Waive if rate.is_some() => Loosening::LimitRemoved,
            RuleKind::Permit | RuleKind::Waive => return None,
        };
        let is_as_strict = |other: &Rule| match other.kind {
            RuleKind::Forbid => true,
            RuleKind::Insist => self.rule.kind != RuleKind::Forbid,
            RuleKind::Permit | RuleKind::Waive => false,
        };
        // A rule on one command also holds for a call that is described by its effects. A rule on every
        // command does not.
        let names_command =
            |rule: &Rule| rule.resources().any(|it| matches!(it, Resource::Command(_)));
        let keeps = |other: &Rule| {
            is_as_strict(other) && (names_command(other) || !names_command(&self.rule))
        };
        let is_kept = self.actions().all(|action| self.is_covered(action, new, keeps));
        // One limit has to cover it all, since two would each allow the whole count.
        let keeps_limit = |other: &Self| {
            let rates = other.rule.limit.as_ref().map(|limit| limit.rate).zip(rate);
            let alone = std::slice::from_ref(other);
            rates.is_some_and(|(new, old)| new.is_as_strict_as(old))
                && self.actions().all(|action| self.is_covered(action, alone, |_| true))
        };
        (!is_kept && !new.iter().any(keeps_limit)).then_some(change)
    }

    fn gained_permission(&self, old: &[Self], new: &[Self]) -> Option<Loosening> {
        let rule = &self.rule;
        if rule.restricts() {
            return None;
        }
        let is_forbid = |other: &Rule| other.kind == RuleKind::Forbid;
        let change = |action: Category| {
            let is_new = |gives: &dyn Fn(&Rule) -> bool| !self.is_covered(action, old, gives);
            if rule.lifts.is_some() && is_new(&|other| other.lifts == rule.lifts) {
                Some(Loosening::LiftAdded)
            } else if rule.waives(action) && action.is_eligible() {
                is_new(&|other| other.waives(action)).then_some(Loosening::WaiverAdded)
            } else {
                is_new(&|other| !other.restricts()).then_some(Loosening::PermitAdded)
            }
        };
        self.actions().filter(|action| !self.is_covered(*action, new, is_forbid)).find_map(change)
    }

    /// The actions that its scope can match.
    fn actions(&self) -> impl Iterator<Item = Category> {
        let anchor = self.rule.anchor();
        Category::ALL.iter().copied().filter(move |action| {
            self.rule.is_about(*action) && anchor.as_ref().is_none_or(|it| action.applies_to(it))
        })
    }

    /// Whether the chosen rules among `others` match each effect of this action that this rule matches.
    fn is_covered(
        &self,
        action: Category,
        others: &[Self],
        is_chosen: impl Fn(&Rule) -> bool,
    ) -> bool {
        let chosen = others.iter().filter(|it| it.rule.is_about(action) && is_chosen(&it.rule));
        let any = Formula::Any(chosen.map(|other| other.formula.clone()).collect());
        self.formula.for_action(action).implies(&any)
    }
}
