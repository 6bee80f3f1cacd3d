//! Lists of requests: those that wait, and those that a grant would release.

use countersign_consent::Result;
use countersign_consent::admit::Status;
use countersign_consent::effect::{Effect, categories};
use countersign_consent::grant::{Scope, Terms};
use countersign_consent::ids::{ApprovalId, SessionId};
use countersign_consent::presentation::Headline;
use countersign_consent::time::{Moment, Seconds};
use countersign_ledger::ControlLedger;
use countersign_ledger::approvals::Approval;
use serde::Serialize;

use super::Approvals;

/// A request as lists show it: no arguments. Only its headline is already escaped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Listed {
    pub id: ApprovalId,
    pub status: Status,
    /// The categories and the tool: `create+delete:move_file`.
    pub capability: String,
    pub actor: String,
    /// That of the gravest effect.
    pub resource: Option<String>,
    pub placement: String,
    pub session: SessionId,
    pub asked: Moment,
    pub age: Seconds,
    pub headline: String,
    pub server: String,
    pub tool: String,
    /// Whether it needs a signature of its own every time. "Select all" must leave such a request out.
    pub each_time: bool,
}

impl Listed {
    pub(crate) fn of(
        Approval { id, session, status, request, .. }: &Approval,
        now: Moment,
    ) -> Self {
        let effects: Vec<Effect> = request.needs.iter().map(|need| need.effect.clone()).collect();
        let kinds: Vec<_> = categories(&effects).iter().map(|category| category.word()).collect();
        let gravest = effects.iter().filter(|e| e.resource.is_some()).max_by_key(|e| e.category);
        Self {
            id: id.clone(),
            status: *status,
            capability: format!("{}:{}", kinds.join("+"), request.tool),
            actor: request.actor.clone(),
            resource: gravest.and_then(|effect| effect.resource.clone()).map(String::from),
            placement: request.placement.clone(),
            session: session.clone(),
            asked: request.asked,
            age: request.asked.until(now),
            headline: request.headline(),
            server: request.server.clone(),
            tool: request.tool.clone(),
            each_time: request.is_each_time(),
        }
    }

    /// The headline without the agent's name, for lists that have a column for that. It is escaped.
    pub fn action(&self) -> &str {
        self.headline.strip_prefix(&Headline::opening(&self.actor)).unwrap_or(&self.headline)
    }
}

impl Approvals {
    /// The requests that wait for a person, oldest first.
    pub fn pending(&self) -> Result<Vec<Listed>> {
        let mut open = self.ledger.open_requests()?;
        open.retain(|approval| approval.status == Status::Pending);
        list(&*self.ledger, &open)
    }

    /// The other waiting calls that signing this request with this scope would release. The list is no
    /// part of what is signed: a grant also covers calls that arrive later.
    pub fn would_release(&self, id: &ApprovalId, scope: &Scope) -> Result<Vec<Listed>> {
        let mut released = released_by(&*self.ledger, scope.terms().cloned().as_slice())?;
        released.retain(|listed| listed.id != *id);
        Ok(released)
    }
}

pub(crate) fn released_by(ledger: &dyn ControlLedger, grants: &[Terms]) -> Result<Vec<Listed>> {
    if grants.is_empty() { Ok(Vec::new()) } else { list(ledger, &ledger.would_release(grants)?) }
}

fn list(ledger: &dyn ControlLedger, approvals: &[Approval]) -> Result<Vec<Listed>> {
    let now = ledger.summary()?.now;
    Ok(approvals.iter().map(|approval| Listed::of(approval, now)).collect())
}
