//! A person's decision on one request.

use serde::{Deserialize, Serialize};

use crate::Digest;
use crate::claim::{Domain, Subject};
use crate::ids::{ApprovalId, RequestId};
use crate::terms::Scope;

pub const APPROVE: &str = "approve";
pub const DENY: &str = "deny";

/// What a surface signs, together with a stamp, to approve or deny a request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Decision {
    pub approval_id: ApprovalId,
    pub request_id: RequestId,
    pub request_hash: Digest,
    pub presentation_digest: Digest,
    pub decision: String,
    pub scope: Scope,
}

impl Subject for Decision {
    const DOMAIN: Domain = Domain::Approval;
}
