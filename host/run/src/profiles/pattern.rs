//! Names and keys in which `*` stands for any text.

use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(transparent)]
pub(super) struct Pattern(pub(super) String);

impl Pattern {
    /// In any case, as most settings files take their keys.
    pub(super) fn matches(&self, text: &str) -> bool {
        fits(&self.0.to_lowercase(), &text.to_lowercase())
    }

    pub(super) fn matches_exact_case(&self, text: &str) -> bool {
        fits(&self.0, text)
    }
}

pub(super) fn any_matches(patterns: &[Pattern], text: &str) -> bool {
    patterns.iter().any(|pattern| pattern.matches(text))
}

pub(super) fn fits(pattern: &str, text: &str) -> bool {
    let mut parts = pattern.split('*');
    let Some(mut rest) = text.strip_prefix(parts.next().unwrap_or_default()) else { return false };
    let Some(last) = parts.next_back() else { return rest.is_empty() };
    for part in parts {
        let Some((_, after)) = rest.split_once(part) else { return false };
        rest = after;
    }
    rest.ends_with(last)
}

/// A nested key as patterns see it, such as `registries.mine.token`.
pub(super) fn nested_key(parent: &str, key: &str) -> String {
    if parent.is_empty() { key.to_owned() } else { format!("{parent}.{key}") }
}
