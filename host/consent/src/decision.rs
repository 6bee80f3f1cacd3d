//! A person's decision on one request.

use serde::{Deserialize, Serialize};

use crate::Digest;
use crate::claim::{Domain, Subject};
use crate::classification::Classification;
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
    /// Set if the person also classifies the tool. The request's hash is then that of the classified call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub classification: Option<Classification>,
}

impl Subject for Decision {
    const DOMAIN: Domain = Domain::Approval;
}
