//! How a call's outcome differs between two policies.

use std::collections::BTreeSet;

use countersign_consent::text::listed;
use serde::Serialize;

use crate::outcome::{Outcome, Strictness};

countersign_consent::words! {
    Direction {
        Harder = "harder",
        Easier = "easier",
    }
}

/// The calls that change in one way, because of the same rules, are reported together.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct Change {
    pub(crate) direction: Direction,
    /// "refuse became ask"
    pub(crate) change: String,
    pub(crate) old_rules: BTreeSet<String>,
    pub(crate) new_rules: BTreeSet<String>,
}

impl Change {
    /// A call that is easier in one way counts as easier, even if it is harder in another.
    pub(crate) fn between(old: &Outcome, new: &Outcome) -> Option<Self> {
        use Direction::{Easier, Harder};
        let (from, to) = (old.strictness, new.strictness);
        let by_rules = |direction, change: String| {
            let (old_rules, new_rules) = (old.rules.clone(), new.rules.clone());
            Some(Self { direction, change, old_rules, new_rules })
        };
        let by_places = |direction, words: &str, more: &Outcome, fewer: &Outcome| {
            let change = format!("{words}: {}", listed(more.left_out.difference(&fewer.left_out)));
            let (old_rules, new_rules) = (old.left_out_by.clone(), new.left_out_by.clone());
            Some(Self { direction, change, old_rules, new_rules })
        };
        let waives_more = |one: &Outcome, other: &Outcome| {
            (from, to) == (Strictness::Ask, Strictness::Ask)
                && one.waived.iter().zip(&other.waived).any(|(one, other)| one > other)
        };
        if to < from {
            by_rules(Easier, format!("{from} became {to}"))
        } else if to != Strictness::Refuse && !old.left_out.is_subset(&new.left_out) {
            by_places(Easier, "no longer left out", old, new)
        } else if waives_more(new, old) {
            by_rules(Easier, "an effect is no longer asked about".to_owned())
        } else if to > from {
            by_rules(Harder, format!("{from} became {to}"))
        } else if to != Strictness::Refuse && !new.left_out.is_subset(&old.left_out) {
            by_places(Harder, "now left out", new, old)
        } else if waives_more(old, new) {
            by_rules(Harder, "an effect is now asked about".to_owned())
        } else {
            None
        }
    }
}
