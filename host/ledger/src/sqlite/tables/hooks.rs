//! What a client's hook needs, since each run of it is a process of its own: a session, requests
//! and a list of made files that outlast it, and a way to find the hosts of the same client.

use countersign_consent::ids::{ApprovalId, SessionId, SessionToken};
use countersign_consent::time::Moment;
use countersign_consent::{Reason, Result};

use super::sessions::Holder;
use crate::clock::wall_time;
use crate::sqlite::tx::Tx;

/// The process that started this one. On Linux its number means something only in its namespace.
pub(crate) fn client() -> String {
    let namespace = std::fs::read_link("/proc/self/ns/pid").unwrap_or_default();
    format!("{}{}", namespace.display(), std::os::unix::process::parent_id())
}

impl Tx<'_> {
    /// The session of this token, unless it has none or that one is over.
    pub(crate) fn open_session_of(&self, token: &SessionToken) -> Result<Option<SessionId>> {
        use Reason::{SessionClosed, SessionUnknown};
        match self.session_of(token).and_then(|id| self.session(&id)) {
            Ok(session) => Ok(Some(session.id)),
            Err(refusal) if matches!(refusal.reason, SessionClosed | SessionUnknown) => Ok(None),
            Err(refusal) => Err(refusal),
        }
    }

    /// The session of this token. If that is over, the token passes to a new one. That has no grants, but
    /// keeps the history, because a conversation that is resumed still holds what it has read.
    pub(crate) fn keep_session(
        &self,
        actor: &str,
        token: &SessionToken,
        parent: Option<&SessionId>,
    ) -> Result<SessionId> {
        if let Some(id) = self.open_session_of(token)? {
            return Ok(id);
        }
        let over = self.session_of(token).ok();
        if let Some(over) = &over {
            self.end_session(over, "idle")?;
            self.run("UPDATE sessions SET token = NULL WHERE id = ?", [over.as_str()])?;
        }
        let session = self.open_session(actor, Holder::Token(token), parent)?;
        if let Some(over) = &over
            && !self.history_of(over)?.is_empty()
        {
            self.link_sessions(&session, over)?;
        }
        Ok(session)
    }

    /// The own sessions of the hosts that have the same parent process as this one.
    pub(crate) fn sibling_sessions(&self) -> Result<Vec<SessionId>> {
        self.sweep()?;
        let sql = "SELECT id FROM sessions
                   WHERE ended IS NULL AND host IN (SELECT id FROM hosts WHERE client = ?)";
        self.ids(sql, [client()])
    }

    pub(crate) fn note_made(&self, session: &SessionId, path: &str) -> Result<()> {
        let row = (session.as_str(), path, wall_time().0);
        self.run("INSERT OR REPLACE INTO made_files VALUES (?, ?, ?)", row).map(drop)
    }

    pub(crate) fn made_at(&self, session: &SessionId, path: &str) -> Result<Option<Moment>> {
        let sql = "SELECT released FROM made_files WHERE session = ? AND path = ?";
        self.one(sql, (session.as_str(), path), |row| Ok(Moment(row.get(0)?)))
    }

    /// Lets a request stand after the host that asked has ended, by making its session wait for it.
    pub(crate) fn leave_request(&self, approval: &ApprovalId) -> Result<()> {
        let sql = "INSERT INTO waiters (approval, host, active)
                   SELECT id, session, 0 FROM approvals WHERE id = ?1 AND deadline IS NOT NULL
                   AND session NOT IN (SELECT host FROM waiters WHERE approval = ?1)";
        self.run(sql, [approval.as_str()]).map(drop)
    }
}
