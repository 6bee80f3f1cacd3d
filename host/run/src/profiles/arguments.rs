//! Changing a client's command line, so that it asks nothing of its own and starts no second sandbox.

use countersign_consent::text::quoted;
use countersign_consent::{Reason, Result};

use super::format::ArgumentRule;

/// Words after a `--` are the client's input, and are left alone.
pub(super) fn apply(rules: &[ArgumentRule], command: &[String]) -> Result<Vec<String>> {
    let Some((program, rest)) = command.split_first() else { return Ok(Vec::new()) };
    let (options, input) =
        rest.split_at(rest.iter().position(|word| word == "--").unwrap_or(rest.len()));
    let mut words = options.to_vec();

    for rule in rules {
        let is_given = |option: &&String| find(&words, option).is_some();
        let cause = rule.when.iter().find(is_given);
        if (cause.is_none() && !rule.when.is_empty()) || rule.unless.iter().any(|o| is_given(&o)) {
            continue;
        }
        if let Some(why) = &rule.refuse {
            let subject = quoted(cause.unwrap_or(program));
            return Err(Reason::SandboxUnavailable.because(format!("{subject} {why}")));
        }
        for option in &rule.remove {
            while let Some(found) = find(&words, option) {
                words.drain(found);
            }
        }
        words = [rule.add.as_slice(), &words, &rule.append].concat();
    }
    Ok([std::slice::from_ref(program), &words, input].concat())
}

/// The words that give an option, in any of the usual spellings. `option` is `--name`, or
/// `--name value` for only that value.
fn find(words: &[String], option: &str) -> Option<std::ops::Range<usize>> {
    let (name, wanted) = match option.split_once(' ') {
        Some((name, value)) => (name, Some(value)),
        None => (option, None),
    };
    let is_short = name.len() == 2 && name.starts_with('-');
    for (index, word) in words.iter().enumerate() {
        let Some(rest) = word.strip_prefix(name) else { continue };
        let (value, length) = match rest.strip_prefix('=') {
            Some(value) => (Some(value), 1),
            None if rest.is_empty() && wanted.is_none() => (None, 1),
            None if rest.is_empty() => (words.get(index + 1).map(String::as_str), 2),
            None if is_short => (Some(rest), 1),
            None => continue,
        };
        if wanted.is_none() || value == wanted {
            return Some(index..index + length);
        }
    }
    None
}
