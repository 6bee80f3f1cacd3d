//! Comparing the effects that a case or a scenario expects with those that a call has.

use crate::effect::Effect;

/// Whether a line that an author wrote describes this effect. A line without brackets says nothing of
/// facts, and one that ends in `[]` says that there are none.
pub fn describes(line: &str, effect: &Effect) -> bool {
    let rest = line.strip_prefix(&effect.without_facts().to_string());
    rest.is_some_and(|rest| rest.is_empty() || rest == format!(" {}", effect.facts))
}

/// Whether each line describes an effect, and each effect is described by a line.
pub fn same_effects(expected: &[String], actual: &[Effect]) -> bool {
    expected.iter().all(|line| actual.iter().any(|effect| describes(line, effect)))
        && actual.iter().all(|effect| expected.iter().any(|line| describes(line, effect)))
}
