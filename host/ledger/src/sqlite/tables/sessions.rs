//! Sessions: opening, delegating, keeping alive and ending.

use countersign_consent::admit::Status;
use countersign_consent::grant::Ending;
use countersign_consent::ids::{AgentTokenId, HostId, SessionId, SessionToken};
use countersign_consent::session::{Delegation, Session};
use countersign_consent::time::Moment;
use countersign_consent::{Digest, Reason, Refusal, Result, ensure, readset};
use rusqlite::{Params, Row};

use crate::audit::{Event, Kind};
use crate::random::fresh;
use crate::sessions::SessionRow;
use crate::sqlite::tx::{Tx, id};

const MAX_DELEGATIONS: usize = 16;

/// A session's last use is stored only this exactly, so that a burst of calls does not rewrite its row.
const USE_PRECISION_MS: u64 = 100;

/// Who can act in a session.
pub(crate) enum Holder<'a> {
    /// This host alone, and the session ends with it. Under `serve`, it acts for an agent's token.
    Host(&'a HostId, Option<&'a AgentTokenId>),
    /// Whoever has this token.
    Token(&'a SessionToken),
}

impl SessionRow {
    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: id(row, 0)?,
            actor: row.get(1)?,
            parent: row.get::<_, Option<String>>(2)?.map(Into::into),
            shared: row.get(3)?,
            opened: Moment(row.get(4)?),
            used: Moment(row.get(5)?),
            ended: row.get(6)?,
            agent_token: row.get::<_, Option<String>>(7)?.map(Into::into),
        })
    }
}

const COLUMNS: &str =
    "id, actor, parent, token NOT NULL, opened, used, ended NOT NULL, agent_token";

fn closed() -> Refusal {
    let advice = "this session has ended. Open another with `countersign session open`.";
    Reason::SessionClosed.because(advice)
}

impl Tx<'_> {
    pub(crate) fn open_session(
        &self,
        actor: &str,
        holder: Holder,
        parent: Option<&SessionId>,
    ) -> Result<SessionId> {
        if let Some(parent) = parent {
            let shallow = self.session(parent)?.delegations.len() < MAX_DELEGATIONS;
            let limit = format!("a session can be delegated {MAX_DELEGATIONS} levels deep at most");
            ensure!(shallow, Reason::CallInvalid, limit);
        }
        let (token, host, agent_token) = match holder {
            Holder::Host(host, agent) => {
                (None, Some(host.as_str()), agent.map(AgentTokenId::as_str))
            }
            Holder::Token(token) => (Some(Digest::of(token.as_str()).to_string()), None, None),
        };
        let (session, from): (SessionId, _) = (fresh(), parent.map(SessionId::as_str));
        let sql = "INSERT INTO sessions VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?6, NULL, ?7,
                       coalesce((SELECT history FROM sessions WHERE id = ?5), ?1), NULL)";
        self.run(sql, (session.as_str(), actor, token, host, from, self.now().0, agent_token))?;
        self.record(Event {
            actor: Some(actor.to_owned()),
            session: Some(session.clone()),
            subject: from.map(str::to_owned),
            ..Event::new(Kind::SessionOpened)
        })?;
        Ok(session)
    }

    pub(crate) fn session_of(&self, token: &SessionToken) -> Result<SessionId> {
        let digest = Digest::of(token.as_str()).to_string();
        let found = self.ids("SELECT id FROM sessions WHERE token = ?", [digest])?.pop();
        let advice = "no session has this token. Open one with `countersign session open`.";
        found.ok_or(Reason::SessionUnknown.because(advice))
    }

    /// Refuses unless the session, and each that it was delegated from, is open and not idle.
    pub(crate) fn session(&self, id: &SessionId) -> Result<Session> {
        let mut row = self.live_session(id)?;
        let actor = row.actor.clone();
        let mut delegations = Vec::new();
        while let Some(from) = row.parent.take() {
            if delegations.len() == MAX_DELEGATIONS {
                return Err(closed());
            }
            let at = row.opened;
            row = self.live_session(&from)?;
            delegations.push(Delegation { from, at });
        }
        // `row` is now the session at the top of the chain, whose token all the others inherit.
        Ok(Session { id: id.clone(), actor, agent_token: row.agent_token, delegations })
    }

    fn live_session(&self, id: &SessionId) -> Result<SessionRow> {
        match self.sessions("WHERE id = ?", [id.as_str()])?.pop() {
            Some(row) if !row.ended && !self.is_idle(id, row.used)? => Ok(row),
            _ => Err(closed()),
        }
    }

    /// A run's session is never idle, because most of a run's work makes no call.
    fn is_idle(&self, id: &SessionId, used: Moment) -> Result<bool> {
        let idle_limit = self.snapshot()?.settings.session_ttl;
        Ok(self.now() >= used.plus(idle_limit) && !self.has_run(id)?)
    }

    pub(crate) fn end_idle_sessions(&self) -> Result<()> {
        let idle_ms = self.snapshot()?.settings.session_ttl.0.saturating_mul(1000);
        let unused_since = [self.now().0.saturating_sub(idle_ms)];
        for row in self.sessions("WHERE ended IS NULL AND used <= ?", unused_since)? {
            if self.is_idle(&row.id, row.used)? {
                self.end_session(&row.id, "idle")?;
            }
        }
        Ok(())
    }

    /// A call in a session keeps it, and those that it was delegated from, from going idle.
    pub(crate) fn touch_session(&self, session: &Session) -> Result<()> {
        for id in session.delegations.iter().map(|d| &d.from).chain([&session.id]) {
            let sql = "UPDATE sessions SET used = ?1 WHERE id = ?2 AND used < ?1 - ?3";
            self.run(sql, (self.now().0, id.as_str(), USE_PRECISION_MS))?;
        }
        Ok(())
    }

    /// Touches an open session whose row says that it was last used at `used`. Returns false, and does
    /// nothing, if it has gone idle or one that it was delegated from is over.
    pub(crate) fn keep_session_alive(&self, session: &Session, used: Moment) -> Result<bool> {
        if self.is_idle(&session.id, used)? {
            return Ok(false);
        }
        for delegation in &session.delegations {
            match self.live_session(&delegation.from) {
                Ok(_) => {}
                Err(refusal) if refusal.reason == Reason::SessionClosed => return Ok(false),
                Err(refusal) => return Err(refusal),
            }
        }
        if used.0.saturating_add(USE_PRECISION_MS) < self.now().0 {
            self.touch_session(session)?;
        }
        Ok(true)
    }

    /// Oldest first.
    pub(crate) fn open_sessions(&self) -> Result<Vec<SessionRow>> {
        self.sessions("WHERE ended IS NULL ORDER BY opened", [])
    }

    fn sessions(&self, rest: &str, params: impl Params) -> Result<Vec<SessionRow>> {
        self.all(&format!("SELECT {COLUMNS} FROM sessions {rest}"), params, SessionRow::from_row)
    }

    /// Ends a session with its approvals, its grants and the sessions delegated from it. Returns
    /// whether it was open.
    pub(crate) fn end_session(&self, id: &SessionId, why: &str) -> Result<bool> {
        let sql = "UPDATE sessions SET ended = ? WHERE id = ? AND ended IS NULL RETURNING actor";
        let Some(actor) = self.ids(sql, (why, id.as_str()))?.pop() else { return Ok(false) };
        let this = [id.as_str()];
        self.end_approvals("session = ?", this, Status::Withdrawn)?;
        let grants = "SELECT id FROM grants WHERE session = ? AND ended IS NULL";
        self.end_grants(grants, this, Ending::SessionEnded)?;
        self.end_sets("session = ?", this, readset::Status::SessionEnded)?;
        self.run("DELETE FROM made_files WHERE session = ?", this)?;
        self.end_sessions("parent = ?", this, "parent-ended")?;
        let event = Event::new(Kind::SessionEnded).outcome(why);
        self.record(Event { actor: Some(actor), session: Some(id.clone()), ..event })?;
        Ok(true)
    }

    pub(crate) fn close_sessions(&self, why: &str) -> Result<()> {
        self.end_sessions("TRUE", [], why)
    }

    pub(crate) fn end_sessions(
        &self,
        condition: &str,
        params: impl Params,
        why: &str,
    ) -> Result<()> {
        let sql = format!("SELECT id FROM sessions WHERE ended IS NULL AND {condition}");
        self.ids(&sql, params)?.iter().try_for_each(|id| self.end_session(id, why).map(drop))
    }
}
