//! Sessions that several hosts share by a token. A new one has no authority of its own.

use std::sync::Arc;

use countersign_consent::ids::{Id, SessionId, SessionToken};
use countersign_consent::session_history::SessionHistory;
use countersign_consent::text::{listed, quoted};
use countersign_consent::time::Seconds;
use countersign_consent::{Reason, Result, ensure};
use countersign_ledger::sessions::SessionRow;
use countersign_ledger::{ControlLedger, NewSession, Revocation, fresh};
use serde::Serialize;

pub struct Sessions {
    pub(crate) ledger: Arc<dyn ControlLedger>,
}

#[derive(Clone, Debug, Serialize)]
pub struct SessionListing {
    pub id: SessionId,
    pub actor: String,
    /// The session that it was delegated from.
    pub parent: Option<SessionId>,
    /// Whether it has a token. If not, it ends with its host.
    pub shared: bool,
    pub age_seconds: Seconds,
    pub idle_seconds: Seconds,
    /// What it has read, together with the sessions that it shares that with.
    pub history: SessionHistory,
}

#[derive(Clone, Debug, Serialize)]
pub struct Opened {
    pub id: SessionId,
    /// Shown this once. Only its digest is stored.
    pub token: SessionToken,
}

impl Sessions {
    pub fn list(&self) -> Result<Vec<SessionListing>> {
        let (sessions, now) = (self.ledger.sessions()?, self.ledger.summary()?.now);
        let mut listings = Vec::new();
        for row in sessions {
            let history = match self.ledger.session_history(&row.id) {
                Err(refusal) if refusal.reason == Reason::SessionClosed => continue,
                history => history?,
            };
            listings.push(SessionListing {
                id: row.id,
                actor: row.actor,
                parent: row.parent,
                shared: row.shared,
                age_seconds: row.opened.until(now),
                idle_seconds: row.used.until(now),
                history,
            });
        }
        Ok(listings)
    }

    pub fn open(&self, actor: &str) -> Result<Opened> {
        self.open_with_new_token(NewSession::For { actor })
    }

    /// Takes the parent's token, since the parent's timed grants come along.
    pub fn delegate(&self, parent: &SessionToken) -> Result<Opened> {
        self.open_with_new_token(NewSession::DelegatedFrom(parent))
    }

    fn open_with_new_token(&self, new: NewSession) -> Result<Opened> {
        let token = fresh();
        Ok(Opened { id: self.ledger.open_session(new, &token)?, token })
    }

    /// Takes an id or a token.
    pub fn close(&self, session: &str) -> Result<SessionId> {
        let id = if session.starts_with(SessionToken::PREFIX) {
            self.ledger.session_of(&session.to_owned().into())?
        } else {
            session.to_owned().into()
        };
        ensure!(
            self.ledger.revoke(Revocation::Session(&id))? > 0,
            Reason::SessionUnknown,
            format!("no session {} is open. See `countersign session list`.", quoted(id.as_str()))
        );
        Ok(id)
    }
}

/// The open session that a person named. If they named none, it is the only one of the `likely`
/// sessions, or else the only one that is open.
pub(crate) fn choose_session(
    ledger: &dyn ControlLedger,
    named: Option<SessionId>,
    likely: &[SessionId],
) -> Result<SessionRow> {
    let mut candidates = ledger.sessions()?;
    match &named {
        Some(named) => candidates.retain(|session| session.id == *named),
        None if likely.is_empty() => {}
        None => candidates.retain(|session| likely.contains(&session.id)),
    }
    let detail = match (candidates.as_slice(), named) {
        ([only], _) => return Ok(only.clone()),
        (_, Some(named)) => format!("no session {} is open.", quoted(named.as_str())),
        ([], None) => "no session is open. Start the agent first.".to_owned(),
        (several, None) => {
            format!("choose among {} with --session.", listed(several.iter().map(|s| &s.id)))
        }
    };
    Err(Reason::SessionUnknown.because(format!("{detail} See `countersign session list`.")))
}
