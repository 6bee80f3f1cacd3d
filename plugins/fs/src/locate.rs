//! Which path the server would open for the one that the agent typed.

use countersign_plugin::path::{self, Kind, Matching};
use countersign_plugin::{Call, Failure, Result};

/// The absolute path that the server would open.
pub(crate) fn locate(call: &Call, typed: &str) -> Result<String> {
    let absolute = place(call, typed, |root| path::kind(root) != Some(Kind::Missing))?;
    let Some(exact) = path::look_up(&absolute, Matching::Exact) else { return Ok(absolute) };
    if exact.kind != Kind::Missing {
        return Ok(absolute);
    }
    // For a missing name, the server opens an entry that differs only in its Unicode form.
    match path::look_up(&absolute, Matching::UnicodeEquivalent) {
        Some(equivalent) if equivalent.real == exact.real => Ok(absolute),
        Some(equivalent) => Ok(equivalent.real),
        None => Err(Failure::invalid(format!(
            "`{typed}` matches several names, or a link out of the server's folders, in another \
             Unicode form; list the folder and use the exact name"
        ))),
    }
}

/// The server drops a root that does not exist, and removes `..` before it follows links.
fn place(call: &Call, typed: &str, exists: impl Fn(&str) -> bool) -> Result<String> {
    let expanded = path::expand_home(call, typed)?;
    if is_drive_path(&expanded) {
        return Err(Failure::invalid(format!(
            "`{typed}` is a Windows path, which the server refuses here"
        )));
    }
    // A relative path starts at the first root from which it lands inside any root, whether or not
    // something is there.
    let roots = call.roots.iter().filter(|root| expanded.starts_with('/') || exists(root));
    let mut candidates = roots.map(|root| path::join(root, &expanded));
    candidates.find(|found| is_allowed(call, found)).map_or_else(|| path::absolute(call, typed), Ok)
}

/// The server drops trailing space and one trailing quote for this check only. It opens the name
/// with them, so they stay in the resource.
fn is_allowed(call: &Call, absolute: &str) -> bool {
    let is_javascript_space = |c: char| c == '\u{feff}' || (c.is_whitespace() && c != '\u{85}');
    let trimmed = absolute.trim_end_matches(is_javascript_space);
    let checked = path::join("/", trimmed.strip_suffix(['"', '\'']).unwrap_or(trimmed));
    call.roots.iter().any(|root| path::is_within(&checked, root))
}

fn is_drive_path(path: &str) -> bool {
    matches!(path.as_bytes(), [drive, b':'] | [drive, b':', b'/' | b'\\', ..] if drive.is_ascii_alphabetic())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn placed(typed: &str) -> Result<String> {
        let mut call = Call::new("read_file", "{}", "{}").unwrap();
        call.roots = vec!["/gone".into(), "/a/one".into(), "/b/two".into()];
        place(&call, typed, |root| root != "/gone")
    }

    #[test]
    fn a_relative_path_starts_at_the_first_root_that_keeps_it_inside() {
        assert_eq!(placed("x").unwrap(), "/a/one/x");
        assert_eq!(placed("../two/x").unwrap(), "/b/two/x");
        assert_eq!(placed("../three/x").unwrap(), "/three/x");
    }

    #[test]
    fn quotes_and_spaces_choose_the_root_and_stay_in_the_name() {
        assert_eq!(placed("../two' ").unwrap(), "/b/two' ");
        assert_eq!(placed("\"/b/two/x\"").unwrap(), "/a/one/\"/b/two/x\"");
    }

    #[test]
    fn only_a_drive_letter_makes_a_windows_path() {
        assert!(matches!(placed("C:\\x"), Err(Failure::Invalid(why)) if why.contains("Windows")));
        assert_eq!(placed("c:x").unwrap(), "/a/one/c:x");
    }
}
