//! A patch that turns a file, as `install` wrote it, back into the very bytes that it had before.
//!
//! The editors lay out afresh what is near an edit, so removing our settings does not always restore a
//! file's white space. A patch is kept, and not a copy, because the file may hold credentials.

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
}

impl Undo {
    pub(crate) fn new(installed: &str, original: &str) -> Self {
        let (from, to) = (installed.as_bytes(), original.as_bytes());
        // Past the deadline the patch is still right, only larger.
        let deadline = Some(Instant::now() + Duration::from_secs(5));
        let (mut changes, mut position) = (Vec::new(), 0);
        for step in similar::capture_diff_slices_deadline(Algorithm::Myers, from, to, deadline) {
            let end = position + step.old_range().len();
            if step.tag() != DiffTag::Equal {
                changes.push(Change {
                    start: position,
                    end,
                    original: to[step.new_range()].into(),
                });
            }
            position = end;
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
            position = change.end;
        }
        original.extend(text.as_bytes().get(position..)?);
        String::from_utf8(original).ok()
    }
}
