//! The facts `branch`, `base` and `review`.

use countersign_plugin::{Call, NOT_KNOWN, Result};
use tool_table::Facts;

use crate::branches;

/// The branch that a call commits to or creates.
pub(crate) const NAMED_BRANCH: Facts = Facts::one(&["branch"], |call| {
    Ok(vec![known_name(call.arguments().optional("branch")?.unwrap_or_default())])
});

/// A call on a pull request gives its number, and only GitHub knows its branches.
pub(crate) const BRANCH_OF_PULL: Facts = Facts::one(&["branch"], |_| Ok(vec![NOT_KNOWN.into()]));

/// The branch that a pull request is to be merged into, if the call sets it.
pub(crate) const BASE: Facts = Facts::one(&["base"], |call| {
    Ok(Vec::from_iter(call.arguments().optional("base")?.map(known_name)))
});

/// The verdict of a review that is being submitted.
pub(crate) const REVIEW: Facts = Facts::one(&["review"], verdict);

/// Only GitHub knows what a repository's default branch is called.
fn known_name(branch: &str) -> String {
    let name = branches::canonical(branch);
    if name == branches::DEFAULT { NOT_KNOWN.into() } else { name }
}

fn verdict(call: &Call) -> Result<Vec<String>> {
    let event: &str = call.arguments().optional("event")?.unwrap_or_default();
    let verdict = event.trim().to_ascii_lowercase().replace('_', "-");
    let is_known = matches!(verdict.as_str(), "approve" | "request-changes" | "comment");
    Ok(vec![if is_known { verdict } else { NOT_KNOWN.into() }])
}
