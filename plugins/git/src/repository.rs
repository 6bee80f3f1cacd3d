//! Which folder the server would open for `repo_path`.

use countersign_plugin::path::{self, Matching};
use countersign_plugin::{Call, Failure, Result};

pub(crate) fn typed_repository(call: &Call) -> Result<&str> {
    call.arguments().required("repo_path")
}

/// The working tree that the call acts on, as an absolute path.
pub(crate) fn repository(call: &Call) -> Result<String> {
    let absolute = locate(call, typed_repository(call)?)?;
    let real = path::look_up(&absolute, Matching::Exact).map(|facts| facts.real);
    let in_git_folder = |path: &str| path.split('/').any(|name| name.eq_ignore_ascii_case(".git"));
    // Git would work on the tree around that folder, which effects on the folder would not cover.
    if in_git_folder(&absolute) || real.as_deref().is_some_and(in_git_folder) {
        return Err(Failure::invalid(
            "`repo_path` must be the working tree, not its `.git` folder",
        ));
    }
    Ok(absolute)
}

/// The server drops a leading `./`, then expands `~`, `~user` and `$VARIABLE`, and starts a
/// relative path at its working directory. A plugin cannot see users or variables.
pub(crate) fn locate(call: &Call, typed: &str) -> Result<String> {
    let mut bare = typed;
    while let Some(rest) = bare.strip_prefix("./") {
        bare = rest.trim_start_matches('/');
    }
    let expanded = path::expand_home(call, bare)?;
    // Only `repo_path` is expanded: a file inside the repository may have `$` in its name.
    if expanded.starts_with('~') || (typed.contains('$') && typed_repository(call) == Ok(typed)) {
        return Err(Failure::invalid(format!(
            "the server would expand `{typed}` to a path that cannot be checked; write it out \
             in full"
        )));
    }
    Ok(path::join(&call.working_directory, &expanded))
}
