//! Finding the waiting requests that grants cover: to list them before a signature, and to release
//! them after it.

use countersign_consent::admit::Status;
use countersign_consent::decide::{CallContext, would_cover};
use countersign_consent::grant::Terms;
use countersign_consent::request::is_protocol_method;
use countersign_consent::{Digest, Result};

use super::tx::Tx;
use crate::approvals::Approval;

/// Takes each pending request that the grants now cover out of the queue, and counts them. This only
/// spares the person a question: the call is still judged and committed when it comes to run.
pub(super) fn release_covered(tx: &Tx) -> Result<usize> {
    let covered = covered_requests(tx, &[])?;
    covered.iter().try_for_each(|approval| tx.end_approval(approval, Status::Released))?;
    Ok(covered.len())
}

/// The pending requests that the grants in force would cover, together with these that are not signed.
pub(super) fn covered_requests(tx: &Tx, proposed: &[Terms]) -> Result<Vec<Approval>> {
    let mut covered = Vec::new();
    for approval in tx.open_approvals()? {
        if approval.status == Status::Pending && is_covered(tx, &approval, proposed)? {
            covered.push(approval);
        }
    }
    Ok(covered)
}

fn is_covered(
    tx: &Tx,
    Approval { request, session, .. }: &Approval,
    proposed: &[Terms],
) -> Result<bool> {
    if request.repeats_unknown {
        return Ok(false);
    }
    let Ok(session) = tx.session(session) else { return Ok(false) };
    let unwaived = request.needs.iter().filter(|need| !need.waived);
    let grants =
        tx.grants_near(&session, &unwaived.map(|need| &need.effect).collect::<Vec<_>>())?;
    let same_tool_in = |toolset: &Digest| {
        is_protocol_method(&request.tool, &request.tool_definition)
            || tx.toolset_has(toolset, &request.tool, &request.tool_definition)
    };
    let context = CallContext {
        now: tx.now(),
        generation: tx.lineage().generation,
        mode: tx.snapshot()?.settings.mode,
        session: &session,
        server: &request.server,
        server_identity: request.server_identity,
        same_tool_in: &same_tool_in,
        is_confined: request.is_confined,
    };
    Ok(would_cover(&request.needs, &grants, proposed, &context))
}
