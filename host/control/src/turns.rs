//! Starting and ending turns at the terminal.

use std::sync::Arc;

use countersign_consent::Result;
use countersign_consent::ids::{SessionId, SetId, TurnId};
use countersign_consent::readset::Status;
use countersign_consent::time::{Moment, Seconds};
use countersign_ledger::readsets::SetRow;
use countersign_ledger::sessions::{Turn, TurnOrigin};
use countersign_ledger::{ControlLedger, Revocation};
use serde::Serialize;

use crate::sessions::choose_session;

pub struct Turns {
    pub(crate) ledger: Arc<dyn ControlLedger>,
}

#[derive(Clone, Debug, Serialize)]
pub struct TurnListing {
    pub id: TurnId,
    pub session: SessionId,
    pub actor: String,
    pub origin: TurnOrigin,
    /// The session's approved set.
    pub set: Option<SetId>,
    pub seconds_left: Seconds,
}

impl TurnListing {
    fn of(turn: Turn, actor: String, approved: &[SetRow], now: Moment) -> Self {
        let Turn { id, session, origin, deadline, .. } = turn;
        let set = approved.iter().find(|set| set.session == session).map(|set| set.id.clone());
        Self { id, session, actor, origin, set, seconds_left: now.until(deadline) }
    }
}

impl Turns {
    pub fn list(&self) -> Result<Vec<TurnListing>> {
        let (turns, sessions) = (self.ledger.turns()?, self.ledger.sessions()?);
        let (approved, now) = (self.approved_sets()?, self.ledger.summary()?.now);
        let listing = |turn: Turn| {
            let actor = sessions.iter().find(|session| session.id == turn.session)?.actor.clone();
            Some(TurnListing::of(turn, actor, &approved, now))
        };
        Ok(turns.into_iter().filter_map(listing).collect())
    }

    /// With no session named: in the only one that has an approved set, or else the only one there is.
    pub fn start(&self, session: Option<SessionId>) -> Result<TurnListing> {
        self.ledger.summary()?.lineage.check_not_paused()?;
        let approved = self.approved_sets()?;
        let likely: Vec<_> = approved.iter().map(|set| set.session.clone()).collect();
        let session = choose_session(&*self.ledger, session, &likely)?;
        let turn = self.ledger.start_turn(&session.id)?;
        let now = turn.started;
        Ok(TurnListing::of(turn, session.actor, &approved, now))
    }

    /// Ends one session's turn, or every turn. Returns how many were running.
    pub fn end(&self, session: Option<SessionId>) -> Result<usize> {
        if session.is_none() {
            return self.ledger.revoke(Revocation::AllTurns);
        }
        self.ledger.revoke(Revocation::Turn(&choose_session(&*self.ledger, session, &[])?.id))
    }

    fn approved_sets(&self) -> Result<Vec<SetRow>> {
        let sets = self.ledger.open_sets()?.into_iter().map(|set| set.row);
        Ok(sets.filter(|set| set.status == Status::Approved).collect())
    }
}
