//! One session for each of the client's, a delegated one for each subagent, and the turns in them.

use std::sync::Arc;

use countersign_consent::ids::SessionToken;
use countersign_consent::{Reason, Result};
use countersign_ledger::{ClientEvent, ClientSession, Identity, Ledger, RefusedCall};

use crate::event::Event;
use crate::options::{Hook, NAME};

pub(crate) struct Sessions<'a> {
    ledger: Arc<dyn Ledger>,
    client: ClientSession<'a>,
}

impl<'a> Sessions<'a> {
    pub(crate) fn of(hook: &'a Hook, event: &'a Event) -> Result<Self> {
        let client = ClientSession {
            actor: NAME,
            token: hook.token.as_ref(),
            session_id: &event.session_id,
            agent_id: event.agent_id.as_deref(),
        };
        Ok(Self { ledger: countersign_ledger::open(&hook.home)?, client })
    }

    /// The token for the session of the agent or subagent that the event is from.
    pub(crate) fn join(&self) -> Result<SessionToken> {
        self.ledger.join_client(&self.client)
    }

    pub(crate) fn note(&self, event: ClientEvent) -> Result<()> {
        self.ledger.note_client(&self.client, event)
    }

    /// Logs the refusal of a shell command.
    pub(crate) fn record_refusal(&self, tool: &str, reason: Reason) -> Result<()> {
        let who = Identity { actor: NAME.to_owned(), token: Some(self.join()?), agent_token: None };
        let recorded = self
            .ledger
            .record_refusal(&who, &RefusedCall { server: Some(NAME), tool, effects: &[], reason });
        self.ledger.leave();
        recorded
    }
}
