//! `deny`, which needs neither a terminal nor a passphrase.

use countersign_consent::Result;
use countersign_control::Control;

use super::outcomes::Outcomes;

/// Denies the requests that these prefixes name.
pub fn deny(control: &Control, prefixes: &[String], reason: Option<&str>) -> Result<()> {
    let mut outcomes = Outcomes::new();
    let ids = outcomes.resolve(control, prefixes);
    let ended = outcomes.deny(control, &ids, reason);
    outcomes.finish(ended)
}

/// Denies every request that is waiting now.
pub fn deny_all(control: &Control, reason: Option<&str>) -> Result<()> {
    let mut outcomes = Outcomes::new();
    let ids: Vec<_> = control.approvals.pending()?.into_iter().map(|request| request.id).collect();
    if ids.is_empty() {
        outcomes.tell("Nothing is waiting.");
    }
    let ended = outcomes.deny(control, &ids, reason);
    outcomes.finish(ended)
}
