//! Starting and ending turns at the terminal.

use countersign_consent::ids::{SessionId, SetId, TurnId};
use countersign_consent::readset::Status;
use countersign_consent::time::Seconds;
use countersign_consent::{Result, ensure};
use countersign_ledger::Tx;
use countersign_ledger::turns::{Origin, Turn};
use serde::Serialize;

use super::session_meant;
use crate::Control;

#[derive(Clone, Debug, Serialize)]
pub struct TurnListing {
    pub id: TurnId,
    pub session: SessionId,
    pub actor: String,
    pub origin: Origin,
    /// The session's approved set.
    pub set: Option<SetId>,
    pub seconds_left: Seconds,
}

impl TurnListing {
    fn of(tx: &Tx, Turn { id, session, origin, deadline, .. }: Turn) -> Result<Self> {
        let (actor, set) = (tx.session(&session)?.actor, tx.approved_set(&session)?);
        let (set, seconds_left) = (set.map(|set| set.id), tx.now().until(deadline));
        Ok(Self { id, session, actor, origin, set, seconds_left })
    }
}

impl Control {
    pub fn turns(&self) -> Result<Vec<TurnListing>> {
        self.look(|tx| tx.turns()?.into_iter().map(|turn| TurnListing::of(tx, turn)).collect())
    }

    /// With no session named: in the only one that has an approved set, or else the only one there is.
    pub fn start_turn(&self, session: Option<SessionId>) -> Result<TurnListing> {
        self.decide(|tx| {
            ensure!(
                !tx.lineage().paused,
                countersign_consent::Reason::Paused,
                "every call is paused. See `countersign resume`."
            );
            let approved = tx.open_sets()?.into_iter().filter(|set| set.status == Status::Approved);
            let session = session_meant(tx, session, approved.map(|set| set.session).collect())?;
            TurnListing::of(tx, tx.start_turn(&session, Origin::Terminal)?)
        })
    }

    /// Ends one session's turn, or every turn. Returns how many were running.
    pub fn end_turns(&self, session: Option<SessionId>) -> Result<usize> {
        self.decide(|tx| {
            let only =
                session.map(|named| session_meant(tx, Some(named), Vec::new())).transpose()?;
            let mut turns = tx.turns()?;
            turns.retain(|turn| only.as_ref().is_none_or(|only| turn.session == *only));
            turns.iter().try_for_each(|turn| tx.end_turn(&turn.session).map(drop))?;
            Ok(turns.len())
        })
    }
}
