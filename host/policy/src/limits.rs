//! `@limit`: reading the annotation, and working out what an effect adds to each limit that it matches.

mod folders;

use countersign_consent::Digest;
use countersign_consent::limit::{Limit, Rate};
use countersign_consent::text::quoted;

use crate::rules::{Rule, RuleKind};

pub(crate) use folders::count_contents;

/// The limit that a rule sets. `project` is given for a manifest's rule.
pub(crate) fn of_rule(rule: &Rule, project: Option<&str>) -> Result<Option<Limit>, String> {
    // Passed over, a misspelt `@limit` would leave a permit with no bound.
    let is_misspelt = |(key, value): &(&str, &str)| {
        !["limit", "id", "comment"].contains(key) && value.parse::<Rate>().is_ok()
    };
    if let Some((key, _)) = rule.policy.annotations().find(is_misspelt) {
        return Err(format!("unknown annotation `@{key}`; did you mean `@limit`?"));
    }
    let Some(text) = rule.policy.annotation("limit") else { return Ok(None) };
    match rule.kind {
        RuleKind::Forbid => return Err("`@limit` goes on a `permit`, not a `forbid`".to_owned()),
        RuleKind::Insist => {
            return Err("`@limit` can add nothing to a rule that asks each time".to_owned());
        }
        RuleKind::Permit | RuleKind::Waive => {}
    }
    let rate = text.parse().map_err(|why| format!("`@limit` has {}: {why}", quoted(text)))?;
    let tree = rule.policy.to_json().map_err(|error| error.to_string())?;
    let matches = ["principal", "action", "resource", "conditions"].map(|part| &tree[part]);
    let key = Digest::of_value(&(project, matches));
    Ok(Some(Limit { rule: rule.name.clone(), key, rate }))
}
