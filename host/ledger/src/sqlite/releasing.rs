//! Finding the waiting requests that grants cover: to list them before a signature, and to release
//! them after it.

use std::collections::HashMap;

use countersign_consent::admit::Status;
use countersign_consent::decide::{CallContext, would_cover};
use countersign_consent::grant::{GrantState, Terms};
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
/// The oldest come first, for as long as limits and grants' uses have room for them.
pub(super) fn covered_requests(tx: &Tx, proposed: &[Terms]) -> Result<Vec<Approval>> {
    let mut pending = tx.open_approvals()?;
    pending.retain(|approval| approval.status == Status::Pending);
    let charges: Vec<_> = pending.iter().flat_map(|it| it.request.charges.clone()).collect();
    let (mut tallies, mut promised) = (tx.tallies(&charges)?, Promised::default());
    let mut covered = Vec::new();
    for approval in pending {
        let charges = &approval.request.charges;
        if tallies.exceeded(charges, tx.now()).is_empty()
            && is_covered(tx, &approval, proposed, &mut promised)?
        {
            tallies.count(charges, tx.now());
            covered.push(approval);
        }
    }
    Ok(covered)
}

/// The uses that released calls will spend, by the digest of their grant's terms.
#[derive(Default)]
struct Promised(HashMap<Digest, u64>);

impl Promised {
    /// Whether `covers` holds for the grants that have a use to spare. If so, this sets aside a use of
    /// each one that has a budget and that the call cannot do without.
    fn take(
        &mut self,
        mut grants: Vec<GrantState>,
        mut proposed: Vec<Terms>,
        covers: impl Fn(&[GrantState], &[Terms]) -> bool,
    ) -> bool {
        let has_use = |terms: &Terms, used: u64| {
            let promised = || self.0.get(&Digest::of_value(terms)).copied().unwrap_or_default();
            terms.budget.is_none_or(|budget| used + promised() < budget)
        };
        grants.retain(|state| has_use(state.grant.terms(), state.uses));
        proposed.retain(|terms| has_use(terms, 0));
        if !covers(&grants, &proposed) {
            return false;
        }
        let all = grants.iter().map(|state| state.grant.terms()).chain(&proposed);
        for spared in Vec::from_iter(all.filter(|terms| terms.budget.is_some()).cloned()) {
            let (mut other_grants, mut other_terms) = (grants.clone(), proposed.clone());
            other_grants.retain(|state| *state.grant.terms() != spared);
            other_terms.retain(|terms| *terms != spared);
            if covers(&other_grants, &other_terms) {
                (grants, proposed) = (other_grants, other_terms);
            } else {
                *self.0.entry(Digest::of_value(&spared)).or_default() += 1;
            }
        }
        true
    }
}

fn is_covered(
    tx: &Tx,
    Approval { request, session, .. }: &Approval,
    proposed: &[Terms],
    promised: &mut Promised,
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
    Ok(promised.take(grants, proposed.to_vec(), |grants, proposed| {
        would_cover(&request.needs, grants, proposed, &context)
    }))
}
