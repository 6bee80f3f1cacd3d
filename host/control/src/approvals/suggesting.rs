//! Gathering what a suggested grant is worked out from.

use countersign_consent::Result;
use countersign_consent::admit::Status;
use countersign_consent::grant::{Scope, ScopeKind};
use countersign_consent::presentation::Held;
use countersign_consent::suggestion::{Decided, Suggestion, WITHIN, Waiting, suggest};
use countersign_disk::paths::{ancestors, is_within};
use countersign_disk::project::is_project;
use countersign_ledger::ControlLedger;
use countersign_ledger::approvals::Approval;

/// Finds the grant to suggest for a request. This is done when the request is shown, so that approvals
/// since it was made count too.
pub(super) fn for_request(
    ledger: &dyn ControlLedger,
    approval: &Approval,
    held: &Held,
) -> Result<Option<Suggestion>> {
    if approval.status != Status::Pending || approval.request.is_each_time() {
        return Ok(None);
    }
    let Some(wider) = held.offers.scope(ScopeKind::Wider).and_then(Scope::terms) else {
        return Ok(None);
    };
    let mut earlier = ledger.decided_like(&approval.id, WITHIN)?;
    if let Some(project) = wider.reach.iter().find_map(|it| it.target.resource()?.as_path()) {
        earlier.retain(|it| it.status == Status::Denied || !is_in_inner_project(it, project));
    }
    let earlier: Vec<_> = earlier.iter().filter_map(decided).collect();
    // Effects name real paths, and the home folder may be reached through a link.
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    let call = Waiting {
        session: &approval.session,
        needs: &approval.request.needs,
        offers: &held.offers,
        home: home.as_deref().and_then(|home| home.to_str()),
    };
    Ok(suggest(&call, &earlier))
}

/// Returns `None` for a call that is signed each time, since no grant would have covered it.
fn decided(Approval { session, request, status, .. }: &Approval) -> Option<Decided<'_>> {
    let is_approved = *status != Status::Denied;
    (!request.is_each_time()).then_some(Decided { session, needs: &request.needs, is_approved })
}

/// A server's root may hold several projects. Approvals in those must not add up to a grant of the root.
fn is_in_inner_project(approval: &Approval, project: &str) -> bool {
    let paths = approval.request.needs.iter().filter_map(|need| need.effect.path());
    let is_inner = |folder: &&str| is_within(folder, project) && *folder != project;
    paths.flat_map(|path| ancestors(path).take_while(is_inner)).any(is_project)
}
