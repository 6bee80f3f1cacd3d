//! What a tab provides, and what it is given.

use countersign_consent::Result;
use countersign_control::{Control, Overview, Signer};
use crossterm::event::KeyCode;

use super::feedback::Feedback;
use super::text::Lines;

/// A tab with its own state. It is made once, and keeps that state while another tab is in view.
pub(super) trait View {
    /// Called when the person switches to the tab, before [`Self::reload`].
    fn entered(&mut self) {}

    /// Called several times a second while the tab is in view, so it must be cheap. An error means
    /// that the state cannot be read: the UI says so and tries again, and the tab keeps what it has.
    fn reload(&mut self, context: &mut Context) -> Result<()>;

    /// What is shown between the header and the footer. All text must be escaped already.
    fn body(&mut self, width: usize, height: usize) -> Body;

    /// Its number of lines must not depend on what [`Self::body`] does.
    fn footer(&self, width: usize) -> Footer;

    fn mode(&self) -> Mode {
        Mode::Browsing
    }

    /// Handles a key that the mode leaves to the tab.
    fn press(&mut self, key: KeyCode, context: &mut Context);

    /// Whether this key decides nothing, so that it can be taken while other keys are ignored.
    fn is_harmless(&self, _key: KeyCode) -> bool {
        false
    }

    /// The text that is being edited in [`Mode::Typing`].
    fn field(&mut self) -> Option<&mut String> {
        None
    }

    /// Does slow work that a key asked for, after a frame has announced it. Returns whether there
    /// was any.
    fn work(&mut self, _context: &mut Context) -> bool {
        false
    }

    /// Whether [`Mode::Signing`] shows terms that the person has not seen yet. If so, and the key is
    /// unlocked, Enter is ignored until the keyboard is still.
    fn shows_new_terms(&self) -> bool {
        true
    }

    /// Called when Enter is pressed in [`Mode::Signing`] and the key has been unsealed.
    fn sign(&mut self, _signer: &Signer, _context: &mut Context) {}
}

/// Which keys the UI handles before a tab sees them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    /// The UI takes `q`, `?`, Tab and the digits. It turns `j`, `k` and Space into ↓, ↑ and PgDn.
    Browsing,
    /// The tab gets every key, such as the answer to a question.
    Asking,
    /// Characters, Backspace, Ctrl-U and pasted text edit [`View::field`].
    Typing,
    /// The UI shows the passphrase field, and takes what is typed and Enter.
    Signing,
    /// Like `Signing`, but the tab gets Enter, because what would be signed is out of view.
    ReadingBeforeSigning,
}

impl Mode {
    pub(super) fn takes_passphrase(self) -> bool {
        matches!(self, Self::Signing | Self::ReadingBeforeSigning)
    }
}

pub(super) struct Context<'a> {
    pub(super) control: &'a Control,
    pub(super) overview: &'a Overview,
    pub(super) feedback: &'a mut Feedback,
    /// Whether the last frame had room for what a person must see to sign.
    pub(super) fits_signing: bool,
}

#[derive(Default)]
pub(super) struct Body {
    pub(super) lines: Lines,
    /// How many lines are scrolled out below.
    pub(super) below: usize,
}

impl From<Lines> for Body {
    fn from(lines: Lines) -> Self {
        Self { lines, below: 0 }
    }
}

/// A key, and what it does.
pub(super) type Hint = (&'static str, &'static str);

#[derive(Default)]
pub(super) struct Footer {
    /// Shown in the rule above the footer.
    pub(super) title: String,
    /// A question, the terms that are being signed, or a text field.
    pub(super) lines: Lines,
    /// The most useful first. While browsing, the UI adds those for its own keys.
    pub(super) hints: Vec<Hint>,
}

impl Footer {
    pub(super) fn hints(hints: &[Hint]) -> Self {
        Self { hints: hints.to_vec(), ..Self::default() }
    }
}
