//! Recording which rules calls match, so that an author can be told which rules none of them did.

use std::collections::BTreeSet;
use std::sync::{Mutex, OnceLock, PoisonError};

use countersign_consent::effect::{Category, Effect};

/// Each rule's name, with the action that it matched. It is unset in a running host.
#[derive(Default)]
pub struct MatchedRules(OnceLock<Mutex<BTreeSet<(String, Category)>>>);

impl MatchedRules {
    pub(crate) fn note(&self, rule: &str, action: Category) {
        if let Some(matched) = self.0.get() {
            matched.lock().unwrap_or_else(PoisonError::into_inner).insert((rule.into(), action));
        }
    }

    /// Starts to record what [`Self::take_reached`] gives.
    pub fn record(&self) {
        self.0.get_or_init(Mutex::default);
    }

    /// The names of the rules that the call which was just judged has reached. `effects` are as they
    /// were ruled on, and `deciding` are the rules that decided them.
    ///
    /// Judging also tries actions that the call does not take, such as `execute` for each command that is
    /// described by its effects. A match there counts only if the ruling names the rule.
    pub fn take_reached(&self, effects: &[&Effect], deciding: &[&String]) -> Vec<String> {
        let Some(matched) = self.0.get() else { return Vec::new() };
        let matched = std::mem::take(&mut *matched.lock().unwrap_or_else(PoisonError::into_inner));
        let is_reached = |(rule, action): &(String, Category)| {
            let quoted = format!("`{rule}`");
            let insists = |why: &String| why.contains(&quoted);
            deciding.contains(&rule)
                || effects.iter().any(|effect| {
                    effect.category == *action || effect.each_time.as_ref().is_some_and(insists)
                })
        };
        matched.into_iter().filter(is_reached).map(|(rule, _)| rule).collect()
    }
}
