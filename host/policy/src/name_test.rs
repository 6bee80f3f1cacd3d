//! A string or a `like` pattern that a rule compares with a resource's path or name.

use serde_json::Value;

/// The literal pieces between a pattern's wildcards. A plain string is one piece.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct NameTest(Vec<String>);

impl NameTest {
    /// Reads one node of a rule's JSON form, if it is a pattern or a string.
    pub(crate) fn of(node: &Value) -> Option<Self> {
        let Some(parts) = node["like"]["pattern"].as_array() else {
            return node["Value"].as_str().map(Self::exact);
        };
        let (mut pieces, mut piece) = (Vec::new(), String::new());
        for part in parts {
            match part["Literal"].as_str() {
                Some(text) => piece += text,
                None => pieces.push(std::mem::take(&mut piece)),
            }
        }
        pieces.push(piece);
        Some(Self(pieces))
    }

    pub(crate) fn exact(text: &str) -> Self {
        Self(vec![text.to_owned()])
    }

    /// The one text that passes, if it has no wildcard.
    pub(crate) fn as_exact(&self) -> Option<&str> {
        if let [text] = self.0.as_slice() { Some(text) } else { None }
    }

    /// A text that passes.
    pub(crate) fn example(&self) -> String {
        self.0.join("x")
    }

    /// Whether every text that passes `other` passes this too. No piece of a pattern is taken to hold a
    /// NUL, so only a wildcard here can match a wildcard there.
    pub(crate) fn includes(&self, other: &Self) -> bool {
        self.passes(&other.0.join("\0"))
    }

    pub(crate) fn passes(&self, text: &str) -> bool {
        let [first, middle @ .., last] = self.0.as_slice() else { return self.0 == [text] };
        let between = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
        let after = |rest: &'_ str, piece: &String| Some(rest.find(piece)? + piece.len());
        let Some(mut rest) = between else { return false };
        for piece in middle {
            let Some(end) = after(rest, piece) else { return false };
            rest = &rest[end..];
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_stands_for_any_text_and_pieces_do_not_overlap() {
        let passes = |pattern: &str, text| {
            NameTest(pattern.split('*').map(str::to_owned).collect()).passes(text)
        };
        assert!(passes("*.pem", "a/b.pem") && passes("*/keys/*", "/w/keys/") && passes("a", "a"));
        assert!(!passes("ab*ba", "aba") && !passes("*a*a*", "a") && !passes("a", "ab"));
    }
}
