//! Text that must have been read to its end before the passphrase is taken.

use crossterm::event::KeyCode;

use super::scroll::Scroll;
use super::stack::Next;
use super::text::Lines;
use super::view::{Body, Context, Footer, Hint, Mode};

#[derive(Default)]
pub(super) struct ReadToSign(Scroll);

impl ReadToSign {
    pub(super) fn body(&mut self, lines: &Lines, height: usize) -> Body {
        self.0.window(lines, height)
    }

    /// `action` is the hint for Enter, once the end has been in view.
    pub(super) fn footer(&self, title: String, action: Hint) -> Footer {
        if self.0.has_reached_end() {
            return Footer {
                title, ..Footer::hints(&[action, ("↑↓", "scroll"), ("Esc", "back")])
            };
        }
        let hints =
            vec![("Enter", "read on"), ("↑↓", "scroll"), ("End", "to the end"), ("Esc", "back")];
        Footer {
            title,
            lines: vec!["Read to the end, and then give your passphrase.".into()],
            hints,
        }
    }

    pub(super) fn mode(&self) -> Mode {
        if self.0.has_reached_end() { Mode::Signing } else { Mode::Asking }
    }

    pub(super) fn press(&mut self, key: KeyCode, context: &mut Context) -> Next {
        match key {
            KeyCode::Esc => return Next::Back,
            // An Enter that is held down must stop at the end, and not go on to sign.
            KeyCode::Enter => {
                self.0.press(KeyCode::PageDown);
                context.feedback.ignore_keys();
            }
            _ => self.0.press(key),
        }
        Next::Stay
    }
}
