//! A case's `used`, which says how much of each limit has gone before its call.

use countersign_consent::limit::Limit;
use countersign_consent::text::{listed, quoted};
use countersign_disk::text_file::nearest;
use countersign_gate::explain::Explanation;
use countersign_policy::Policy;

use super::cases::Case;

pub(super) fn apply(case: &Case, policy: &Policy, explanation: Explanation) -> Explanation {
    if case.used.is_empty() {
        return explanation;
    }
    // Rules that match alike share one count, so naming one of them is enough.
    explanation.with_used(&|limit| {
        let sharing = policy.limits().filter(|other| other.key == limit.key);
        sharing.filter_map(|other| case.used.get(short_name(other))).copied().max().unwrap_or(0)
    })
}

/// Why the case cannot be run, if it names a limit that the policy does not have.
pub(super) fn mistake(case: &Case, policy: &Policy) -> Option<String> {
    let mut known: Vec<_> = policy.limits().map(short_name).collect();
    known.sort_unstable();
    let unknown = case.used.keys().find(|name| !known.contains(&name.as_str()))?;
    let advice = match nearest(unknown, known.iter().copied()) {
        Some(near) => format!("; did you mean {}?", quoted(near)),
        None if known.is_empty() => ". No rule has one.".to_owned(),
        None => format!(". These have one: {}.", listed(known.into_iter().map(quoted))),
    };
    Some(format!("has `used` for {}, which is no rule with a `@limit`{advice}", quoted(unknown)))
}

/// The rule's `@id`, or else its `FILE:LINE`.
fn short_name(limit: &Limit) -> &str {
    let with_id = limit.rule.strip_suffix(')').and_then(|name| name.rsplit_once(" ("));
    with_id.map_or(&limit.rule, |(id, _)| id)
}
