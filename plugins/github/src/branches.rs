//! Gives each branch one name. The host has every change to a default branch signed, and goes by that name.

use countersign_plugin::{Call, Operand, Result};

/// Stands for a repository's default branch, whatever that is called.
pub(crate) const DEFAULT: &str = "default";

/// The names that the host takes for a default branch.
const USUAL_DEFAULTS: [&str; 7] =
    ["main", "master", "trunk", "develop", "development", DEFAULT, "production"];

/// A branch's name without `refs/heads/`, spare slashes or surrounding space.
pub(crate) fn canonical(branch: &str) -> String {
    let mut names: Vec<&str> =
        branch.split('/').map(str::trim).filter(|name| !name.is_empty()).collect();
    while let ["refs", "heads", _, ..] | ["heads", _, ..] = names.as_slice() {
        names.remove(0);
    }
    match names.as_slice() {
        [] | ["HEAD" | "@"] => DEFAULT.into(),
        _ => names.join("/"),
    }
}

/// The branch that a call commits to. Without one, GitHub commits to the default branch.
pub(crate) fn committed_to(call: &Call) -> Result<Vec<Operand>> {
    let (owner, repo) = (call.arguments().required("owner")?, call.arguments().required("repo")?);
    Ok(vec![Operand::item([owner, repo, "branches", &named(call)?])])
}

/// Whether the branch is a usual default one apart from its case. Its case is kept, since git tells
/// `Main` from `main`, so the host would not see it for one.
pub(crate) fn resembles_default(call: &Call) -> Result<bool> {
    let name = named(call)?;
    let folded = canonical(&name.to_lowercase());
    let is_default = USUAL_DEFAULTS.contains(&folded.as_str()) || folded == "head";
    Ok(is_default && !USUAL_DEFAULTS.contains(&name.as_str()))
}

fn named(call: &Call) -> Result<String> {
    Ok(canonical(call.arguments().optional("branch")?.unwrap_or_default()))
}
