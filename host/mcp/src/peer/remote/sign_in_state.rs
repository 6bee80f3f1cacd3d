//! What a session knows about the sign-in that its server wants.

use std::collections::HashSet;
use std::time::Instant;

use countersign_consent::{Reason, Refusal};

#[derive(Default)]
pub(super) struct SignInState {
    /// Why the server would not take the handshake, if the connection has answered it instead.
    pub(super) handshake_refusal: Option<Refusal>,
    pub(super) handshake_refused_at: Option<Instant>,
    pub(super) is_polling_for_sign_in: bool,
    /// Whether the client may have been given `sign_in_needed` in place of the server's tools.
    pub(super) was_list_refused: bool,
    /// Whether a person has signed in or out since the session began, or its handshake is tried again.
    pub(super) is_retired: bool,
    /// A retired session stays open until it has said which lists have changed.
    pub(super) is_sending_notices: bool,
    /// The ids of the requests that a retired session still has to see through.
    pub(super) unanswered: HashSet<String>,
}

/// Whether `countersign account add` would put this right.
pub(crate) fn wants_sign_in(refusal: &Refusal) -> bool {
    matches!(refusal.reason, Reason::SignInNeeded | Reason::ScopeMissing)
}
