//! What each session has read, and which sessions share that.

use countersign_consent::Result;
use countersign_consent::ids::SessionId;
use countersign_consent::session_history::SessionHistory;
use rusqlite::Row;
use rusqlite::types::ValueRef;

use crate::audit::{Event, Kind};
use crate::calls::CallRecord;
use crate::sqlite::tx::{Tx, json, text};

/// A column that holds `histories.read`, which is null for a session that has read nothing.
pub(crate) fn stored_history(row: &Row, column: usize) -> rusqlite::Result<SessionHistory> {
    match row.get_ref(column)? {
        ValueRef::Null => Ok(SessionHistory::default()),
        _ => json(row, column),
    }
}

impl Tx<'_> {
    pub(crate) fn history_of(&self, session: &SessionId) -> Result<SessionHistory> {
        let sql = "SELECT read FROM histories JOIN sessions ON histories.id = history
                   WHERE sessions.id = ?";
        Ok(self.one(sql, [session.as_str()], |row| json(row, 0))?.unwrap_or_default())
    }

    /// `history` is the session's as this transaction found it. Most calls add nothing, and then cost
    /// no statement.
    pub(crate) fn add_to_history(
        &self,
        mut history: SessionHistory,
        call: &CallRecord,
    ) -> Result<()> {
        let effects = call.effects.iter().map(|it| (it.category, it.resource.as_ref(), &it.facts));
        if history.add(call.server, effects, call.history.reads) {
            self.set_history(&call.session.id, &history)?;
        }
        Ok(())
    }

    fn set_history(&self, session: &SessionId, history: &SessionHistory) -> Result<()> {
        // A run closes the open connections that a rule no longer allows.
        self.wake_waiters();
        let sql =
            "INSERT OR REPLACE INTO histories SELECT history, ?, ? FROM sessions WHERE id = ?";
        self.run(sql, (text(history), self.now().0, session.as_str())).map(drop)
    }

    /// The sessions that have ended count too, since the client still holds what it read in them.
    pub(crate) fn share_history(&self, session: &SessionId, client: &str) -> Result<()> {
        let sql = "SELECT id FROM sessions WHERE client = ? LIMIT 1";
        if let Some(other) = self.ids(sql, [client])?.pop() {
            self.link_sessions(session, &other)?;
        }
        let sql = "UPDATE sessions SET client = ?1 WHERE id = ?2 AND client IS NOT ?1";
        self.run(sql, (client, session.as_str())).map(drop)
    }

    /// Gives two sessions, and all that share with either, one history with all that any has read.
    pub(crate) fn link_sessions(&self, session: &SessionId, other: &SessionId) -> Result<()> {
        let sql = "SELECT own.actor, own.history, other.history FROM sessions own, sessions other
                   WHERE own.id = ? AND other.id = ? AND own.history != other.history";
        let apart =
            |row: &Row| Ok((row.get(0)?, row.get::<_, String>(1)?, row.get::<_, String>(2)?));
        let Some((actor, from, to)) = self.one(sql, (session.as_str(), other.as_str()), apart)?
        else {
            return Ok(());
        };
        let mut history = self.history_of(session)?;
        if !history.is_empty() {
            history.merge(&self.history_of(other)?);
            self.set_history(other, &history)?;
            self.run("DELETE FROM histories WHERE id = ?", [&from])?;
        }
        self.run("UPDATE sessions SET history = ? WHERE history = ?", (&to, &from))?;
        let event = Event::new(Kind::SessionLinked).subject(other);
        self.record(Event { actor: Some(actor), session: Some(session.clone()), ..event }).map(drop)
    }

    /// Forgets the histories whose sessions have all ended, and were last used before this time.
    pub(crate) fn sweep_histories(&self, before: u64) -> Result<()> {
        let sql = "DELETE FROM histories WHERE changed < ?1 AND NOT EXISTS (
                       SELECT 1 FROM sessions
                       WHERE history = histories.id AND (ended IS NULL OR used >= ?1))";
        self.run(sql, [before]).map(drop)
    }
}
