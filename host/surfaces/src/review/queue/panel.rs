//! What the person is doing in the queue, with the data that each step needs.

use countersign_consent::grant::ScopeKind;
use countersign_consent::presentation::Choice;
use countersign_control::Shown;

#[derive(Default)]
pub(super) enum Panel {
    #[default]
    Browsing,
    /// The person is choosing a category for the tool of the open request.
    Classifying,
    Signing(Box<Signing>),
    /// The person is typing the reason for a denial.
    Denying(String),
}

/// A presentation with its ticket, and the scope that the person picked for it.
pub(super) struct Signing {
    pub(super) shown: Shown,
    pub(super) choice: Choice,
    /// Why the scope is not the one that was asked for.
    pub(super) note: Option<String>,
}

impl Signing {
    /// Whether the person asked to sign just the call that was already on the screen.
    pub(super) fn is_only_this_call(&self) -> bool {
        self.choice.kind == ScopeKind::Once
            && self.note.is_none()
            && self.shown.presentation.classification.is_none()
    }
}
