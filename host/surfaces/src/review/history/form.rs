//! The fields of a search of the history.

use countersign_consent::text::visible;
use countersign_control::history::Query;
use ratatui::style::Stylize;

use crate::review::text::{LABEL, Lines, beside, field};
use crate::terminal::shorten;

/// Each field's label, and a hint for when it has the focus and is empty.
const FIELDS: [(&str, &str); 7] = [
    ("text", "words from a path, a tool's name or an id"),
    ("file", "such as old.rs, src/ui or ~/app/old.rs"),
    ("agent", "its exact name"),
    ("server", "its exact name"),
    ("outcome", "such as allowed, asked, approved, denied or refused"),
    ("since", "such as 2h, 7d, or 2026-12-24 09:30 in UTC"),
    ("until", "such as 2h, 7d, or 2026-12-24 09:30 in UTC"),
];

#[derive(Default)]
pub(super) struct Form {
    pub(super) query: Query,
    focus: usize,
}

impl Form {
    fn values(&self) -> [&String; FIELDS.len()] {
        let Query { text, file, actor, server, outcome, since, until } = &self.query;
        [text, file, actor, server, outcome, since, until]
    }

    pub(super) fn focused(&mut self) -> &mut String {
        let Query { text, file, actor, server, outcome, since, until } = &mut self.query;
        let mut values = [text, file, actor, server, outcome, since, until];
        values.rotate_left(self.focus);
        let [focused, ..] = values;
        focused
    }

    pub(super) fn step(&mut self, by: isize) {
        self.focus = (self.focus + FIELDS.len()).saturating_add_signed(by) % FIELDS.len();
    }

    pub(super) fn is_blank(&self) -> bool {
        self.values().iter().all(|value| value.trim().is_empty())
    }

    /// "file: old.rs · agent: claude", escaped.
    pub(super) fn summary(&self) -> String {
        let given = FIELDS.iter().zip(self.values()).filter(|(_, value)| !value.trim().is_empty());
        let parts = given.map(|((label, _), value)| format!("{label}: {}", visible(value.trim())));
        parts.collect::<Vec<_>>().join(" · ")
    }

    pub(super) fn lines(&self, width: usize) -> Lines {
        let (mut lines, room) = (Lines::new(), width.saturating_sub(LABEL + 1));
        for (index, ((label, hint), value)) in FIELDS.into_iter().zip(self.values()).enumerate() {
            if index != self.focus {
                lines.extend(beside(label.dim(), LABEL, [shorten(&visible(value), room).as_str()]));
                continue;
            }
            lines.extend(field(label, value, width));
            if let Some(line) = lines.last_mut().filter(|_| value.is_empty()) {
                line.push_span(shorten(hint, room).dim());
            }
        }
        lines
    }
}
