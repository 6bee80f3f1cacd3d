//! The UI's modes, each with the data that it needs.

use countersign_consent::ids::SetId;
use countersign_consent::presentation::Choice;
use countersign_control::Shown;

use super::passphrase::PassphraseInput;
use super::set_review::SetReview;

/// The current mode, which decides what each key does.
pub(super) enum Panel {
    Browsing,
    Help,
    /// The person is choosing a category for the tool of the open request.
    Classifying,
    Signing(Box<Signing>),
    /// A read set is about to be loaded. That contacts its providers and can be slow, so a frame is
    /// drawn first.
    LoadingSet {
        id: SetId,
        prepare_again: bool,
    },
    SetReview(Box<SetReview>),
    /// The person is typing the reason for a denial.
    Denying(String),
    /// Asking before the selected grant is revoked, or the selected session closed.
    ConfirmingEnd,
    /// The request ended while the person was typing. Further keys are discarded until Enter, so
    /// that the rest of a passphrase is not run as commands.
    Interrupted,
}

/// A presentation with its ticket, and the scope that the person picked for it.
pub(super) struct Signing {
    pub(super) shown: Shown,
    pub(super) choice: Choice,
    /// Why the scope is not the one that was asked for.
    pub(super) note: Option<String>,
    pub(super) input: PassphraseInput,
    /// Enter was pressed. One more frame is drawn first, since unsealing the key takes a moment.
    pub(super) submitted: bool,
}
