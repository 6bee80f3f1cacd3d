//! Starting and ending turns.

use countersign_consent::Result;
use countersign_consent::ids::SessionId;

use crate::audit::{Event, Kind};
use crate::random::fresh;
use crate::sessions::{Turn, TurnOrigin};
use crate::sqlite::tx::{Tx, json, text};

impl Tx<'_> {
    /// Starts a turn in an open session, in place of any that it had.
    pub(crate) fn start_turn(&self, session: &SessionId, origin: TurnOrigin) -> Result<Turn> {
        let actor = self.session(session)?.actor;
        self.end_turn(session)?;
        let turn = Turn {
            id: fresh(),
            session: session.clone(),
            origin,
            generation: self.lineage().generation,
            started: self.now(),
            deadline: self.now().plus(self.snapshot()?.settings.turn_ttl),
        };
        self.run("INSERT INTO turns VALUES (?, ?)", (session.as_str(), text(&turn)))?;
        let event = Event::new(Kind::Turn).outcome("started").subject(&turn.id);
        self.record(Event { actor: Some(actor), session: Some(session.clone()), ..event })?;
        Ok(turn)
    }

    /// Returns whether the session had a turn that was still running.
    pub(crate) fn end_turn(&self, session: &SessionId) -> Result<bool> {
        let sql = "DELETE FROM turns WHERE session = ? RETURNING turn";
        let Some(turn) = self.one(sql, [session.as_str()], |row| json::<Turn>(row, 0))? else {
            return Ok(false);
        };
        let ran = self.is_running(&turn);
        let outcome = if ran { "ended" } else { "expired" };
        let event = Event::new(Kind::Turn).outcome(outcome).subject(&turn.id);
        self.record(Event { session: Some(turn.session), ..event })?;
        Ok(ran)
    }

    /// The session's own turn, if one is running. A delegated session does not share its parent's.
    pub(crate) fn turn(&self, session: &SessionId) -> Result<Option<Turn>> {
        let sql = "SELECT turn FROM turns WHERE session = ?";
        let turn = self.one(sql, [session.as_str()], |row| json(row, 0))?;
        Ok(turn.filter(|turn| self.is_running(turn)))
    }

    /// Every running turn, oldest first.
    pub(crate) fn turns(&self) -> Result<Vec<Turn>> {
        let mut turns = self.stored_turns()?;
        turns.retain(|turn| self.is_running(turn));
        turns.sort_by_key(|turn| turn.started);
        Ok(turns)
    }

    pub(crate) fn sweep_turns(&self) -> Result<()> {
        let mut over = self.stored_turns()?.into_iter().filter(|turn| !self.is_running(turn));
        over.try_for_each(|turn| self.end_turn(&turn.session).map(drop))
    }

    fn stored_turns(&self) -> Result<Vec<Turn>> {
        self.all("SELECT turn FROM turns", [], |row| json(row, 0))
    }

    fn is_running(&self, turn: &Turn) -> bool {
        self.now() < turn.deadline
            && turn.generation == self.lineage().generation
            && self.session(&turn.session).is_ok()
    }
}
