//! The line that each call leaves in the log. A refusal's detail and a call's resources can quote its
//! arguments, so it has neither.

use std::time::Instant;

use countersign_consent::text::{excerpt, visible};

use super::{Call, Outcome, Progress};
use crate::server::Server;

pub(super) fn call(server: &Server, call: &Call, progress: &Progress, began: Instant) {
    let (outcome, approval, refusal) = match progress {
        Progress::Sendable(_) | Progress::Over(Outcome::Ran(_)) => ("allowed", None, None),
        Progress::Over(Outcome::Pending { approval, .. }) => ("pending", Some(approval), None),
        Progress::Over(Outcome::Denied { approval, .. }) => ("denied", Some(approval), None),
        Progress::Over(Outcome::Refused(refusal)) => ("refused", None, Some(refusal)),
        Progress::Over(Outcome::Unknown(refusal)) => ("outcome-unknown", None, Some(refusal)),
    };
    tracing::info!(
        server = server.spec.name,
        tool = visible(&excerpt(&call.tool, 128)),
        outcome,
        approval = approval.map(|id| id.as_str()),
        reason = refusal.map(|refusal| refusal.reason.word()),
        micros = u64::try_from(began.elapsed().as_micros()).ok(),
        "call"
    );
}
