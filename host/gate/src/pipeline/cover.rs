//! Finding what covers a call without asking anyone: waivers, grants, or an approved read set.

use std::sync::Arc;

use countersign_consent::Result;
use countersign_consent::decide::{self, Verdict, decide};
use countersign_consent::grant::GrantState;
use countersign_consent::ids::{ApprovalId, Selector};
use countersign_consent::intent::Intent;
use countersign_consent::readset::confirm::Readable;
use countersign_consent::session::Session;
use countersign_ledger::Authorization;

use super::call_context::{check_not_sets_only, in_context};
use super::plan::Planned;
use crate::host::Host;

pub enum Cover {
    Found(Covered),
    /// Only a person can let the call run.
    Missing(Uncovered),
}

/// A call for which every effect has cover, as of the view that it was judged under.
pub struct Covered {
    planned: Planned,
    session: Arc<Session>,
    by: CoveredBy,
}

enum CoveredBy {
    WaiversAndGrants(Vec<decide::Cover>),
    Approval(ApprovalId, Box<Intent>),
    ReadSet(Selector),
}

/// A call that has to be put to a person.
pub struct Uncovered {
    pub(super) planned: Planned,
    pub(super) session: Arc<Session>,
    /// Whether it does have cover, which the ledger has set aside for a limit or an identical call.
    pub(super) is_covered: bool,
}

pub fn cover(planned: Planned, host: &Host) -> Result<Cover> {
    let _span = tracing::debug_span!("cover").entered();
    check_not_sets_only(planned.permitted())?;
    let session = host.session()?;
    Ok(match verdict(&planned, &session, host, Vec::new()) {
        Verdict::Covered(covers) => {
            Cover::Found(Covered { planned, session, by: CoveredBy::WaiversAndGrants(covers) })
        }
        Verdict::Ask(_) => Cover::Missing(Uncovered { planned, session, is_covered: false }),
    })
}

/// Whether waivers and grants cover the call. `grants` are any to consider besides those that
/// the view has for its resources.
pub(super) fn verdict(
    planned: &Planned,
    session: &Session,
    host: &Host,
    mut grants: Vec<GrantState>,
) -> Verdict {
    let needs = planned.permitted().needs();
    let not_waived: Vec<_> =
        needs.iter().filter(|need| !need.waived).map(|need| &need.effect).collect();
    grants.extend(planned.live().view.grants_near(session, &not_waived));
    in_context(planned.permitted(), session, host, |context| decide(needs, &grants, context))
}

/// Covers a read by one entry of the session's read set, if it is still the read that was signed.
pub(crate) fn cover_by_read_set(
    planned: Planned,
    session: Arc<Session>,
    set: &Readable,
    handle: &Selector,
) -> Result<Covered> {
    let _span = tracing::debug_span!("cover").entered();
    set.entry(handle)?.1.terms.check_described(&planned.as_read())?;
    Ok(Covered { planned, session, by: CoveredBy::ReadSet(handle.clone()) })
}

impl Uncovered {
    /// The ledger has found a person's signature on this very intent. It checks that again at the commit.
    pub(super) fn approved(self, id: ApprovalId, intent: Box<Intent>) -> Covered {
        Covered {
            planned: self.planned,
            session: self.session,
            by: CoveredBy::Approval(id, intent),
        }
    }
}

impl Covered {
    pub(super) fn planned(&self) -> &Planned {
        &self.planned
    }

    pub(super) fn session(&self) -> &Session {
        &self.session
    }

    pub(super) fn authorization(&self) -> Authorization<'_> {
        match &self.by {
            CoveredBy::WaiversAndGrants(covers) => Authorization::WaiversAndGrants(covers),
            CoveredBy::Approval(id, intent) => Authorization::Approval { id, intent },
            CoveredBy::ReadSet(handle) => Authorization::ReadSet { handle },
        }
    }

    /// Whether the agent's client may be told not to ask about the call as well.
    pub(super) fn replaces_client_prompt(&self, host: &Host) -> bool {
        let Self { planned, session, by } = self;
        if let CoveredBy::Approval(..) = by {
            return true;
        }
        let (live, client) = (planned.live(), &planned.described().target().client);
        let mut needs = planned.permitted().needs().to_vec();
        needs.retain(|need| !client.as_ref().is_some_and(|it| it.is_housekeeping(&need.effect)));
        let grants = live.view.grants_near(session, &Vec::from_iter(planned.effects()));
        in_context(planned.permitted(), session, host, |context| {
            decide::replaces_client_prompt(&needs, &grants, context, &live.binding.identity.roots)
        })
    }

    /// Sets the cover aside, so that the call goes to a person after all.
    pub(super) fn set_aside(self) -> Uncovered {
        Uncovered { planned: self.planned, session: self.session, is_covered: true }
    }
}
