//! A patch that turns a file, as `install` wrote it, back into the very bytes that it had before.
//!
//! The editors lay out afresh what is near an edit, so removing our settings does not always restore a
//! file's white space. A patch is kept, and not a copy, because the file may hold credentials.
//! For the same reason, a word that has only moved is recorded by its new place.

use std::collections::HashMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use countersign_consent::Digest;
use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Undo {
    /// The digest of the only text that the patch applies to.
    installed: Digest,
    /// In the order of the text.
    changes: Vec<Change>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Change {
    start: usize,
    end: usize,
    #[serde(with = "hex")]
    original: Vec<u8>,
    /// The part of the installed text that follows `original`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    moved: Option<Range<usize>>,
}

impl Undo {
    pub(crate) fn new(installed: &str, original: &str) -> Self {
        let (from, to) = (words(installed), words(original));
        let (mut starts, mut places) = (vec![0], HashMap::new());
        for word in &from {
            let start = starts[starts.len() - 1];
            places.entry(*word).or_insert(start..start + word.len());
            starts.push(start + word.len());
        }
        // Past the deadline the patch is still right, only larger.
        let deadline = Some(Instant::now() + Duration::from_secs(5));
        let mut changes = Vec::new();
        let mut position = 0;
        for step in similar::capture_diff_slices_deadline(Algorithm::Myers, &from, &to, deadline) {
            let (start, end) = (starts[position], starts[position + step.old_range().len()]);
            position += step.old_range().len();
            if step.tag() == DiffTag::Equal {
                continue;
            }
            let mut change = Change { start, end, original: Vec::new(), moved: None };
            for word in &to[step.new_range()] {
                match places.get(word).filter(|_| word.starts_with(is_in_word)) {
                    Some(place) => {
                        changes.push(Change { moved: Some(place.clone()), ..change });
                        change = Change { start: end, end, original: Vec::new(), moved: None };
                    }
                    None => change.original.extend(word.as_bytes()),
                }
            }
            changes.push(change);
        }
        Self { installed: Digest::of(installed), changes }
    }

    /// The original text, unless the file has been edited since `install` wrote it.
    pub(crate) fn apply(&self, text: &str) -> Option<String> {
        if Digest::of(text) != self.installed {
            return None;
        }
        let (mut original, mut position) = (Vec::new(), 0);
        for change in &self.changes {
            original.extend(text.as_bytes().get(position..change.start)?);
            original.extend(&change.original);
            original.extend(text.as_bytes().get(change.moved.clone().unwrap_or_default())?);
            position = change.end;
        }
        original.extend(text.as_bytes().get(position..)?);
        String::from_utf8(original).ok()
    }
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric()
}

/// Each run of letters and digits, and each run of anything else.
fn words(mut text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    while let Some(first) = text.chars().next() {
        let end = text.find(|c| is_in_word(c) != is_in_word(first)).unwrap_or(text.len());
        words.push(&text[..end]);
        text = &text[end..];
    }
    words
}
