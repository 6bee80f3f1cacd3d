//! An effect's facts as a person reads them.

use std::collections::BTreeSet;

use super::line::{backticked, legible};
use crate::effect::Effect;
use crate::facts::{Facts, UNKNOWN, spelled};
use crate::text::listed;

/// `to=ana@example.com`, or `to not known`. A value always follows an `=`, so none can pass for that.
pub(super) fn shown(facts: &Facts) -> Vec<String> {
    let one = |(name, value)| match value {
        UNKNOWN => format!("{} not known", spelled(name)),
        _ => format!("{}={}", spelled(name), spelled(value)),
    };
    facts.iter().map(one).map(|text| legible(&text)).collect()
}

/// ", whatever the `branch`". A grant names resources and no facts, and a person who has just read a
/// call's facts would take it to be limited to those.
pub(super) fn not_bound_by_a_grant(effects: &[Effect]) -> String {
    let names: BTreeSet<_> = effects.iter().flat_map(|effect| effect.facts.names()).collect();
    if names.is_empty() {
        return String::new();
    }
    format!(", whatever the {}", listed(names.into_iter().map(backticked)))
}
