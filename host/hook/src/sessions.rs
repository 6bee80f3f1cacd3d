//! One session for each of the client's, a delegated one for each subagent, and the turns in them.

use std::sync::Arc;

use countersign_consent::Result;
use countersign_gate::{Gate, Launch};
use countersign_ledger::{ClientEvent, ClientSession, Ledger};

use crate::options::Hook;
use crate::received::Received;

pub(crate) struct Sessions<'a> {
    hook: &'a Hook,
    ledger: Arc<dyn Ledger>,
    client: ClientSession<'a>,
}

impl<'a> Sessions<'a> {
    pub(crate) fn of(hook: &'a Hook, Received { client, event, .. }: &'a Received) -> Result<Self> {
        let client = ClientSession {
            actor: client.word(),
            token: hook.token.as_ref(),
            session_id: &event.session,
            agent_id: event.subagent.as_deref(),
        };
        Ok(Self { hook, ledger: countersign_ledger::open(&hook.home)?, client })
    }

    /// Does some work at a gate, in the session of the agent or subagent that the event is from.
    pub(crate) fn at_gate<T>(&self, work: impl FnOnce(&Gate) -> Result<T>) -> Result<T> {
        let gate = Gate::started_by_client(Launch {
            home: self.hook.home.clone(),
            actor: self.client.actor.to_owned(),
            token: Some(self.ledger.join_client(&self.client)?),
            agent_token: None,
        });
        // Joining is what ties the session to the client's hosts, which may get this very call.
        let result = gate.session().and_then(|_| work(&gate));
        gate.close();
        result
    }

    pub(crate) fn note(&self, event: ClientEvent) -> Result<()> {
        self.ledger.note_client(&self.client, event)
    }
}
