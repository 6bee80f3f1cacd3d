//! Keeping `Grep` and `Glob` away from restricted files. The client runs both with ripgrep.

use countersign_plugin::path::{self, Kind};
use countersign_plugin::{Call, Narrowing, Result};
use path_effects::{as_glob, relative_to};

use crate::locate::locate;

fn searched(call: &Call) -> Result<String> {
    locate(call, call.arguments().optional("path")?.unwrap_or("."))
}

/// Adds an exclusion to `glob` for each restricted path that the search could still reach.
pub(crate) fn narrow_grep(call: &Call, restricted: &[String]) -> Result<Narrowing> {
    let (top, glob) = (searched(call)?, call.arguments().optional("glob")?.unwrap_or_default());
    let globs = split(glob);
    let mut added = Vec::new();
    // Git's objects are compressed, so a search for text finds nothing in them.
    for real in restricted.iter().filter(|real| !real.ends_with("/.git/objects")) {
        let Some(relative) = relative_to(&top, real) else {
            return Ok(Narrowing::Impossible(None));
        };
        let exclusion = format!("!**/{}", as_glob(relative));
        let is_file = path::kind(real) == Some(Kind::File);
        if !(is_excluded(&globs, &exclusion) || (is_file && cannot_match(&globs, relative))) {
            added.push(exclusion);
        }
    }
    if added.is_empty() {
        return Ok(Narrowing::Unaffected);
    }
    Ok(Narrowing::with_argument(call, "glob", format!("{glob} {}", added.join(" ")).trim()))
}

/// The client splits at spaces, and at commas unless the word has braces.
fn split(glob: &str) -> Vec<&str> {
    let has_braces = |word: &str| word.contains('{') && word.contains('}');
    let words = glob.split_whitespace();
    words.flat_map(|word| word.split(move |c| c == ',' && !has_braces(word))).collect()
}

/// A later glob overrides an earlier one, so an exclusion counts only if no inclusion follows it.
fn is_excluded(globs: &[&str], exclusion: &str) -> bool {
    globs.iter().rev().take_while(|glob| glob.starts_with('!')).any(|glob| *glob == exclusion)
}

/// Whether the globs pick files by their extension alone, and this file has none of those.
fn cannot_match(globs: &[&str], file: &str) -> bool {
    let is_other = |ending: &str| {
        !ending.is_empty()
            && ending.chars().all(char::is_alphanumeric)
            && !file.to_lowercase().ends_with(&format!(".{}", ending.to_lowercase()))
    };
    let picks_others = |glob: &&str| {
        glob.trim_start_matches("**/").strip_prefix("*.").is_some_and(|endings| {
            match endings.strip_prefix('{').and_then(|list| list.strip_suffix('}')) {
                Some(list) => list.split(',').all(is_other),
                None => is_other(endings),
            }
        })
    };
    let mut inclusions = globs.iter().filter(|glob| !glob.starts_with('!')).peekable();
    inclusions.peek().is_some() && inclusions.all(picks_others)
}

/// `Glob` has no exclusions, but a pattern that starts with a folder stays in that folder.
pub(crate) fn narrow_glob(call: &Call, restricted: &[String]) -> Result<Narrowing> {
    let pattern: &str = call.arguments().required("pattern")?;
    let fixed = pattern.trim_start().split(['*', '?', '[', '{', '!', '\\']).next().unwrap_or("");
    let folder = fixed.rsplit_once('/').map_or("", |(folder, _)| folder);
    let start = match folder {
        "" if fixed.starts_with('/') => "/".to_owned(),
        _ => path::join(&searched(call)?, &path::expand_home(call, folder)?),
    };
    let real = path::look_up(&start, path::Matching::Exact).map(|facts| facts.real);
    let is_apart = |start: &str| {
        restricted.iter().all(|real| !path::is_within(real, start) && !path::is_within(start, real))
    };
    Ok(if real.is_some_and(|start| is_apart(&start)) {
        Narrowing::Unaffected
    } else {
        Narrowing::Impossible(None)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exclusion_counts_only_after_the_last_inclusion() {
        assert!(is_excluded(&split("*.rs !**/.env,!x"), "!**/.env"));
        assert!(!is_excluded(&split("!**/.env *"), "!**/.env"));
    }

    #[test]
    fn only_a_plain_choice_of_extensions_rules_a_file_out() {
        for glob in ["*.rs", "**/*.{rs,toml} !x", "*.md,*.txt"] {
            assert!(cannot_match(&split(glob), "a/.env"), "{glob}");
        }
        for glob in ["", "!x", "*.ENV", "*.{rs,env}", "*.rs *", "*.e*", "*.{rs,}", "a/**"] {
            assert!(!cannot_match(&split(glob), "a/.env"), "{glob}");
        }
    }
}
