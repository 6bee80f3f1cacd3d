//! Paths as a person reads them: relative to the project.

use std::borrow::Cow;
use std::path::Path;

use super::line::{backticked, legible};

/// A path in the project without the project's folder. Any other path stays absolute. Not yet escaped.
pub fn relative<'a>(path: &'a str, project: Option<&str>) -> Cow<'a, str> {
    let inside = project.and_then(|project| Path::new(path).strip_prefix(project).ok()?.to_str());
    match inside {
        None => path.into(),
        Some("") => ".".into(),
        // These would read as a home folder, or as an item, a site or a command.
        Some(rest) if rest.starts_with('~') || rest.split('/').next().is_some_and(has_colon) => {
            format!("./{rest}").into()
        }
        Some(rest) => rest.into(),
    }
}

fn has_colon(name: &str) -> bool {
    name.contains(':')
}

pub(super) fn is_outside(path: &str, project: Option<&str>) -> bool {
    project.is_some_and(|project| !Path::new(path).starts_with(project))
}

/// A name that the host's words may follow. One with a space could imitate them, so it is delimited.
pub(super) fn delimited(name: &str) -> String {
    if name.contains([' ', '`']) { backticked(name) } else { legible(name) }
}

/// A path in one of the host's sentences.
pub(crate) fn in_sentence(path: &str, project: Option<&str>) -> String {
    if project == Some(path) { "the project".into() } else { delimited(&relative(path, project)) }
}
