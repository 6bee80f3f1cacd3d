//! Sessions that several hosts share by a token. A new one has no authority of its own.

use countersign_consent::ids::{Id, SessionId, SessionToken};
use countersign_consent::text::quoted;
use countersign_consent::time::Seconds;
use countersign_consent::{Reason, Result, ensure};
use countersign_ledger::sessions::Holder;
use countersign_ledger::{Tx, fresh};
use serde::Serialize;

use crate::Control;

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
}

#[derive(Clone, Debug, Serialize)]
pub struct Opened {
    pub id: SessionId,
    /// Shown this once. Only its digest is stored.
    pub token: SessionToken,
}

impl Control {
    pub fn sessions(&self) -> Result<Vec<SessionListing>> {
        self.look(|tx| {
            let listing = |row: countersign_ledger::sessions::SessionRow| SessionListing {
                id: row.id,
                actor: row.actor,
                parent: row.parent,
                shared: row.shared,
                age_seconds: row.opened.until(tx.now()),
                idle_seconds: row.used.until(tx.now()),
            };
            Ok(tx.open_sessions()?.into_iter().map(listing).collect())
        })
    }

    pub fn open_session(&self, actor: &str) -> Result<Opened> {
        self.decide(|tx| open(tx, actor, None))
    }

    /// Takes the parent's token, since its grants come along. The actor stays the parent's: with
    /// another, a subagent would be out of reach of the rules that name its parent.
    pub fn delegate_session(&self, parent: &SessionToken) -> Result<Opened> {
        self.decide(|tx| {
            let parent = tx.session(&tx.session_of(parent)?)?;
            open(tx, &parent.actor, Some(&parent.id))
        })
    }

    /// Takes an id or a token.
    pub fn close_session(&self, session: &str) -> Result<SessionId> {
        self.decide(|tx| {
            let is_token = session.starts_with(SessionToken::PREFIX);
            let id = if is_token {
                tx.session_of(&session.to_owned().into())?
            } else {
                session.to_owned().into()
            };
            let detail = format!(
                "no session {} is open. See `countersign session list`.",
                quoted(id.as_str())
            );
            ensure!(tx.end_session(&id, "closed")?, Reason::SessionUnknown, detail);
            Ok(id)
        })
    }
}

fn open(tx: &Tx, actor: &str, parent: Option<&SessionId>) -> Result<Opened> {
    let token = fresh();
    Ok(Opened { id: tx.open_session(actor, Holder::Token(&token), parent)?, token })
}
