//! A bound on how much of a text is laid out as lines and marks.
//!
//! A line or a mark costs a surface hundreds of times the byte that it stands for, and surfaces open a
//! request unasked. Without a bound, one call could keep a person from the whole queue.

use super::line::{ESCAPE_START, Line};
use crate::Json;

const MAX_LINES_AND_MARKS: usize = 200_000;
/// A longer line is not laid out just to count its marks.
const MAX_COUNTED_BYTES: usize = 4096;

/// How many more lines and marks may be laid out.
#[derive(Clone, Copy, Debug)]
pub struct Room(usize);

impl Default for Room {
    fn default() -> Self {
        Self(MAX_LINES_AND_MARKS)
    }
}

impl Room {
    /// Whether the text fits. It uses up room only if it does.
    pub fn takes(&mut self, text: &str) -> bool {
        self.after_text(text).map(|left| *self = left).is_some()
    }

    /// The same, for all the keys and values in this.
    pub fn takes_json(&mut self, value: &Json) -> bool {
        self.after_json(value).map(|left| *self = left).is_some()
    }

    fn after_text(self, text: &str) -> Option<Self> {
        text.split('\n').try_fold(self.0, |left, line| left.checked_sub(1 + marks(line))).map(Self)
    }

    fn after_json(self, value: &Json) -> Option<Self> {
        match value {
            Json::String(text) => self.after_text(text),
            Json::Array(items) if !items.is_empty() => {
                items.iter().try_fold(self, Self::after_json)
            }
            Json::Object(members) if !members.is_empty() => members
                .iter()
                .try_fold(self, |room, (key, member)| room.after_text(key)?.after_json(member)),
            _ => self.0.checked_sub(1).map(Self),
        }
    }
}

/// How many marks a line has. For a long line, it is the most that it could have.
fn marks(line: &str) -> usize {
    if line.len() <= MAX_COUNTED_BYTES {
        return Line::of(line).spans.iter().filter(|span| span.is_mark()).count();
    }
    line.chars().filter(|c| !matches!(c, ' '..='~')).count() + line.matches(ESCAPE_START).count()
}
