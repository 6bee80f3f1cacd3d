//! Saying how a request has ended.

use countersign_consent::admit::Status;
use countersign_consent::ids::ApprovalId;
use countersign_control::Control;

/// How a request that no longer waits has ended, in words that follow its id.
pub(super) fn ending(control: &Control, id: &ApprovalId) -> String {
    let detail = control.approvals.redacted_detail(id);
    detail.map_or_else(|_| "no longer waits.".into(), |it| describe_ending(it.listed.status))
}

pub(super) fn describe_ending(status: Status) -> String {
    match status {
        Status::Granted | Status::Spent => "was approved elsewhere.".into(),
        Status::Denied => "was denied elsewhere.".into(),
        Status::Released => {
            "no longer waits: a grant covers it, or its tool was classified.".into()
        }
        Status::Expired => "waited too long, and has expired.".into(),
        Status::Withdrawn => "was withdrawn: its call or its session ended.".into(),
        _ => format!("has changed: {}.", status.undecidable().detail),
    }
}
