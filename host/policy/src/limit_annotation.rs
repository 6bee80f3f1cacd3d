//! Reading a rule's `@limit`.

use cedar_policy::{Effect, Policy};
use countersign_consent::Digest;
use countersign_consent::limit::{Limit, Rate};
use countersign_consent::text::quoted;

/// The limit that the rule with this name sets. `project` is given for a manifest's rule.
pub(crate) fn limit_of(
    policy: &Policy,
    name: &str,
    project: Option<&str>,
) -> Result<Option<Limit>, String> {
    // Passed over, a misspelt `@limit` would leave a permit with no bound.
    let is_misspelt = |(key, value): &(&str, &str)| {
        !["limit", "id", "comment"].contains(key) && value.parse::<Rate>().is_ok()
    };
    if let Some((key, _)) = policy.annotations().find(is_misspelt) {
        return Err(format!("unknown annotation `@{key}`; did you mean `@limit`?"));
    }
    let Some(text) = policy.annotation("limit") else { return Ok(None) };
    if policy.effect() == Effect::Forbid {
        return Err("`@limit` goes on a `permit`, not a `forbid`".to_owned());
    }
    if policy.annotation("consent") == Some("each-time") {
        return Err("`@limit` can add nothing to a rule that asks each time".to_owned());
    }
    let rate = text.parse().map_err(|why| format!("`@limit` has {}: {why}", quoted(text)))?;
    let tree = policy.to_json().map_err(|error| error.to_string())?;
    let matches = ["principal", "action", "resource", "conditions"].map(|part| &tree[part]);
    let key = Digest::of_value(&(project, matches));
    Ok(Some(Limit { rule: name.to_owned(), key, rate }))
}
