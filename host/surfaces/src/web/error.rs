//! The refusal for a failure of the web server itself.

use countersign_consent::{Reason, Refusal};

pub(super) fn failed(error: impl std::fmt::Display) -> Refusal {
    Reason::IoFailed.because(format!("cannot serve the page: {error}"))
}
