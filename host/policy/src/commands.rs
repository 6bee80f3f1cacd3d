//! Holding a rule about a command to a call that is described by its effects.
//!
//! `git push` is a `share` and `rm` is a `delete`, with no `execute` beside them. A person who forbids
//! `Command::"git push"` still means those calls.

use countersign_consent::effect::Effect;

use crate::evaluator::EffectEvaluator;
use crate::ruling::Ruling;

/// A rule that holds for this command too is about programs that cannot be seen into.
const ANY_COMMAND: &str = "any-command";

pub(crate) fn check(evaluator: &EffectEvaluator, names: &[String], ruling: &mut Ruling) {
    if names.is_empty() {
        return;
    }
    let facts = ruling.need.effect.facts.clone();
    let on = |name: &str| {
        let effect = Effect { facts: facts.clone(), ..Effect::execute(name.to_owned()) };
        evaluator.by_rules(&effect, false).0
    };
    let general = on(ANY_COMMAND);
    for found in names.iter().map(|name| on(name)) {
        let is_singled_out =
            found.is_forbidden() && !(general.is_forbidden() && found.rules == general.rules);
        if let Some(refusal) = found.refusal.filter(|_| is_singled_out) {
            return ruling.refuse(refusal, found.rules);
        }
        for charge in found.limits.into_iter().filter(|charge| !general.limits.contains(charge)) {
            ruling.charge_at_least(charge);
        }
        ruling.history_reasons.extend(found.history_reasons);
        for why in found.insists.into_iter().filter(|why| !general.insists.contains(why)) {
            if ruling.refusal.is_none() && ruling.insists.is_empty() {
                ruling.rules.clone_from(&found.rules);
            }
            ruling.require_signature(why);
        }
    }
}
