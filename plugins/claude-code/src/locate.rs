//! Which path the client would open. It opens the path itself, after the hook has answered, so a
//! spelling that it may read in two ways is refused.

use countersign_plugin::path::{self, Matching};
use countersign_plugin::{Call, Failure, Result};

/// The absolute path. A relative one starts at the agent's working directory.
pub(crate) fn locate(call: &Call, typed: &str) -> Result<String> {
    let unclear = |why| Err(Failure::invalid(format!("`{typed}` {why}")));
    if typed.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}') != typed {
        return unclear("begins or ends with a space, which the client may drop");
    }
    if typed.split('/').any(|name| name == "..") {
        return unclear("has `..`, which can mean two places; give the full path without it");
    }
    let absolute = path::join(&call.working_directory, &path::expand_home(call, typed)?);
    let real = |matching| path::look_up(&absolute, matching).map(|facts| facts.real);
    if !absolute.is_ascii() && real(Matching::Exact) != real(Matching::UnicodeEquivalent) {
        return unclear("matches a name in another Unicode form; use the exact name");
    }
    Ok(absolute)
}

/// The folder that an absolute pattern searches, whatever `path` says.
pub(crate) fn pattern_base(pattern: &str) -> Result<Option<&str>> {
    let pattern = pattern.trim_start();
    if pattern.split(['/', '{', ',', '}']).any(|name| name == "..") {
        return Err(Failure::invalid("a pattern may not have `..`; name the folder in `path`"));
    }
    let fixed = pattern.split(['*', '?', '[', '{']).next().unwrap_or_default();
    let folder = fixed.rfind('/').map(|slash| &fixed[..=slash]);
    Ok(folder.filter(|folder| folder.starts_with('/') || folder.starts_with("~/")))
}
