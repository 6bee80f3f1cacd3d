//! Taking back grants, and approvals that have not been used yet. Neither needs a signature.

use countersign_consent::admit::{Decision, Status};
use countersign_consent::grant::{GrantState, Scope, ScopeKind};
use countersign_consent::ids::{ApprovalId, GrantId, Id};
use countersign_consent::text::quoted;
use countersign_consent::time::Seconds;
use countersign_consent::{Reason, Result, ensure};
use countersign_ledger::Revocation;
use countersign_ledger::approvals::Approval;
use serde::Serialize;

use super::Grants;
use crate::approvals::listing::Listed;
use crate::approvals::prefix::{ambiguous, start_of};

/// An approval that has been signed, and whose call the agent has not made again yet.
#[derive(Clone, Debug, Serialize)]
pub struct UnusedApproval {
    #[serde(flatten)]
    pub listed: Listed,
    pub scope: ScopeKind,
    /// The grant that its scope made, if that is in force. Revoking the approval leaves the grant.
    pub grant: Option<GrantId>,
    /// How long it has left, in words.
    pub ends: String,
    pub seconds_left: Seconds,
}

impl Grants {
    /// Oldest first.
    pub fn unused_approvals(&self) -> Result<Vec<UnusedApproval>> {
        let mut unused = self.ledger.open_requests()?;
        unused.retain(|approval| approval.status == Status::Granted);
        if unused.is_empty() {
            return Ok(Vec::new());
        }
        let (grants, summary) = (self.ledger.grants()?, self.ledger.summary()?);
        let describe = |approval: &Approval| {
            let scope = signed_scope(approval);
            let made = |state: &&GrantState| scope.terms() == Some(state.grant.terms());
            let deadline = approval.changed.plus(summary.snapshot.settings.approval_ttl);
            let seconds_left = summary.now.until(deadline);
            UnusedApproval {
                listed: Listed::of(approval, summary.now),
                scope: scope.kind(),
                grant: grants.iter().find(made).map(|state| state.grant.id().clone()),
                ends: format!("in {}", seconds_left.roughly()),
                seconds_left,
            }
        };
        Ok(unused.iter().map(describe).collect())
    }

    /// The whole id of the one grant or unused approval that starts like this. Text that matches none
    /// is returned as it is, for [`Self::revoke`] to refuse.
    pub fn resolve(&self, prefix: &str) -> Result<String> {
        // Revoking by a whole id has to work even if damage keeps the others from being listed.
        if is_whole::<GrantId>(prefix) || is_whole::<ApprovalId>(prefix) {
            return Ok(prefix.to_owned());
        }
        let (grants, unused) = (self.ledger.grants()?, self.unused_approvals()?);
        let grants = grants.iter().map(|state| state.grant.id().as_str());
        let starts = [start_of::<GrantId>(prefix), start_of::<ApprovalId>(prefix)];
        let found: Vec<_> = grants
            .chain(unused.iter().map(|approval| approval.listed.id.as_str()))
            .filter(|id| starts.iter().flatten().any(|start| id.starts_with(start)))
            .collect();
        match found[..] {
            [] => Ok(prefix.to_owned()),
            [id] => Ok(id.to_owned()),
            _ => Err(ambiguous(prefix, found.into_iter())),
        }
    }

    /// Ends the grant or the unused approval that has this whole id.
    pub fn revoke(&self, id: &str) -> Result<()> {
        let (ended, kind) = if id.starts_with(ApprovalId::PREFIX) {
            (self.ledger.revoke(Revocation::Approval(&id.to_owned().into()))?, "unused approval")
        } else {
            (self.ledger.revoke(Revocation::Grant(&id.to_owned().into()))?, "grant")
        };
        let detail = format!("no {kind} {} is in force. See `countersign grants`.", quoted(id));
        ensure!(ended > 0, Reason::GrantNotFound, detail);
        Ok(())
    }
}

fn is_whole<T: Id>(text: &str) -> bool {
    let digits = text.strip_prefix(T::PREFIX).and_then(|rest| rest.strip_prefix('_'));
    digits.is_some_and(|digits| digits.len() == 2 * T::BYTES)
}

/// The scope to list an approval with. It is `once` if the signature cannot be read, so that the approval
/// is still listed and can be revoked.
fn signed_scope(approval: &Approval) -> Scope {
    let claim = approval.signed.as_ref().and_then(|signed| signed.claim.parse::<Decision>().ok());
    claim.map_or(Scope::Once, |claim| claim.subject.scope)
}
