//! Looking up the grants near a call, and handing them to the core to decide.

use countersign_consent::decide::{CallContext, Need, Verdict, decide};
use countersign_consent::grant::GrantState;
use countersign_consent::session::Session;
use countersign_consent::{Digest, Result};
use countersign_ledger::Tx;
use countersign_ledger::approvals::Approval;

use super::derive::resource_read_definition;

/// The server and tool that a grant has to have pinned.
pub(super) struct Target<'a> {
    pub(super) server: &'a str,
    pub(super) server_identity: Digest,
    pub(super) tool: &'a str,
    pub(super) tool_definition: Digest,
    /// The digest of the tool list that the definition came from, which spares looking it up.
    pub(super) current_tools: Option<Digest>,
}

impl Target<'_> {
    /// `grants` are any to consider besides those that could cover the call.
    pub(super) fn verdict(
        &self,
        tx: &Tx,
        session: &Session,
        needs: &[Need],
        mut grants: Vec<GrantState>,
    ) -> Result<Verdict> {
        let uncovered: Vec<_> =
            needs.iter().filter(|need| !need.waived).map(|need| &need.effect).collect();
        grants.extend(tx.grants_near(session, &uncovered)?);
        let same_tool_in = |tools: &Digest| {
            self.current_tools == Some(*tools)
                || self.tool_definition == resource_read_definition()
                || tx.toolset_has(tools, self.tool, &self.tool_definition)
        };
        let at = CallContext {
            now: tx.now(),
            generation: tx.lineage().generation,
            mode: tx.snapshot()?.settings.mode,
            session,
            server: self.server,
            server_identity: self.server_identity,
            same_tool_in: &same_tool_in,
        };
        Ok(decide(needs, &grants, &at))
    }
}

/// Whether the grants now in force cover a request that is waiting. This only takes the question away
/// from the person: the call is still derived and settled when it comes to run.
pub fn covers_held(tx: &Tx, Approval { request, session, .. }: &Approval) -> Result<bool> {
    let Ok(session) = tx.session(session) else { return Ok(false) };
    let target = Target {
        server: &request.server,
        server_identity: request.server_identity,
        tool: &request.tool,
        tool_definition: request.tool_definition,
        current_tools: None,
    };
    let verdict = target.verdict(tx, &session, &request.needs, Vec::new())?;
    Ok(!request.repeats_unknown && matches!(verdict, Verdict::Covered(_)))
}
