//! A position in text that is longer than the screen.

use crossterm::event::KeyCode;
use ratatui::text::Line;

use super::keys::distance;
use super::view::Body;

#[derive(Default)]
pub(super) struct Scroll {
    top: usize,
    height: usize,
    has_reached_end: bool,
}

impl Scroll {
    /// Moves if this is a key that scrolls.
    pub(super) fn press(&mut self, key: KeyCode) {
        let page = self.height.saturating_sub(1).max(1).cast_signed();
        self.top = self.top.saturating_add_signed(distance(key, page).unwrap_or(0));
    }

    /// The lines that are in view.
    pub(super) fn window(&mut self, lines: &[Line<'static>], height: usize) -> Body {
        self.height = height;
        self.top = self.top.min(lines.len().saturating_sub(height));
        let below = lines.len().saturating_sub(self.top + height);
        self.has_reached_end |= below == 0;
        Body { lines: lines.iter().skip(self.top).take(height).cloned().collect(), below }
    }

    /// Whether the last line has been in view.
    pub(super) fn has_reached_end(&self) -> bool {
        self.has_reached_end
    }
}
