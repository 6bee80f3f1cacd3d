//! The ways in which the demo fails.

use countersign_consent::{Reason, Refusal, Result, ensure};
use countersign_disk::io_refusal;

pub(super) fn failed(error: std::io::Error) -> Refusal {
    io_refusal("the demo could not go on", &error)
}

/// Fails the demo unless something that it is about to claim is true.
pub(super) fn check(holds: bool, claim: &str) -> Result<()> {
    ensure!(holds, Reason::CallInvalid, format!("the demo went wrong: it expected that {claim}"));
    Ok(())
}
