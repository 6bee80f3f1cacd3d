//! One session for each of the client's, a delegated one for each subagent, and the turns in them.
//!
//! A run of the hook remembers nothing, so it works out a session's token from the client's names.

use countersign_consent::ids::{ApprovalId, Id, SessionId, SessionToken};
use countersign_consent::{Digest, Reason, Result};
use countersign_ledger::audit::{self, Kind};
use countersign_ledger::turns::Origin;
use countersign_ledger::{Durability, Store, Tx};

use crate::event::Event;
use crate::{Hook, NAME};

pub(crate) struct Sessions<'a> {
    store: Store,
    /// The person's token, whose session is theirs to open and to close.
    given: Option<&'a SessionToken>,
    event: &'a Event,
}

fn token(within: &str, name: &str) -> SessionToken {
    SessionToken::from_bytes(&Digest::of_value(&("countersign/hook/1", within, name)).0)
}

impl<'a> Sessions<'a> {
    pub(crate) fn of(hook: &'a Hook, event: &'a Event) -> Result<Self> {
        Ok(Self { store: Store::open(&hook.home)?, given: hook.token.as_ref(), event })
    }

    fn main_token(&self, tx: &Tx) -> SessionToken {
        let own = || token(tx.lineage().installation.as_str(), &self.event.session_id);
        self.given.cloned().unwrap_or_else(own)
    }

    fn subagent_token(&self, main: &SessionToken) -> Option<SessionToken> {
        self.event.agent_id.as_ref().map(|agent| token(main.as_str(), agent))
    }

    /// The session of the agent or subagent that the event is from, opened if need be.
    fn attend(&self, tx: &Tx) -> Result<(SessionToken, SessionId)> {
        let token = self.main_token(tx);
        let main = match self.given {
            Some(given) => tx.session(&tx.session_of(given)?)?,
            None => tx.session(&tx.keep_session(NAME, &token, None)?)?,
        };
        tx.touch_session(&main)?;
        let Some(delegated) = self.subagent_token(&token) else { return Ok((token, main.id)) };
        let session = tx.keep_session(&main.actor, &delegated, Some(&main.id))?;
        Ok((delegated, session))
    }

    pub(crate) fn join(&self) -> Result<SessionToken> {
        self.store.write(Durability::Buffered, |tx| Ok(self.attend(tx)?.0))
    }

    pub(crate) fn leave_request(&self, approval: &ApprovalId) -> Result<()> {
        self.store.write(Durability::Buffered, |tx| tx.leave_request(approval))
    }

    /// Records a refusal that the gate never saw.
    pub(crate) fn record(&self, tool: &str, reason: Reason) -> Result<()> {
        self.store.write(Durability::Buffered, |tx| {
            let session = tx.session(&self.attend(tx)?.1)?;
            let event = audit::Event {
                actor: Some(session.actor),
                session: Some(session.id),
                server: Some(NAME.to_owned()),
                tool: Some(tool.to_owned()),
                ..audit::Event::new(Kind::Call).refused(reason)
            };
            tx.record(event).map(drop)
        })
    }

    /// A turn is the client's: its main agent's session has one, and so has each of its MCP hosts.
    fn in_the_turn(&self, tx: &Tx) -> Result<Vec<SessionId>> {
        let mut sessions = tx.sibling_sessions()?;
        sessions.extend(tx.open_session_of(&self.main_token(tx))?);
        Ok(sessions)
    }

    pub(crate) fn start_turn(&self) -> Result<()> {
        self.store.write(Durability::Buffered, |tx| {
            self.attend(tx)?;
            let start = |session| tx.start_turn(session, Origin::Hook).map(drop);
            self.in_the_turn(tx)?.iter().try_for_each(start)
        })
    }

    pub(crate) fn end_turn(&self) -> Result<()> {
        self.store.write(Durability::Synced, |tx| {
            self.in_the_turn(tx)?.iter().try_for_each(|session| tx.end_turn(session).map(drop))
        })
    }

    pub(crate) fn end_subagent(&self) -> Result<()> {
        self.close(|tx| self.subagent_token(&self.main_token(tx)))
    }

    pub(crate) fn end(&self) -> Result<()> {
        self.end_turn()?;
        self.close(|tx| self.given.is_none().then(|| self.main_token(tx)))
    }

    fn close(&self, whose: impl FnOnce(&Tx) -> Option<SessionToken>) -> Result<()> {
        self.store.write(Durability::Synced, |tx| {
            let Some(token) = whose(tx) else { return Ok(()) };
            let open = tx.open_session_of(&token)?;
            open.map_or(Ok(()), |session| tx.end_session(&session, "closed").map(drop))
        })
    }
}
