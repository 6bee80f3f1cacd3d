//! The agent's side of the interface, as one transaction for each operation.

use std::sync::Arc;

use countersign_consent::classification::Classification;
use countersign_consent::grant::Ending;
use countersign_consent::ids::{ApprovalId, GrantId, SessionId, SessionToken};
use countersign_consent::intent::ServerIdentity;
use countersign_consent::limit::{Charge, Exceeded};
use countersign_consent::readset::confirm::Readable;
use countersign_consent::readset::receipt::Attempt;
use countersign_consent::readset::{Draft, Origin};
use countersign_consent::session::Session;
use countersign_consent::session_history::SessionHistory;
use countersign_consent::time::Moment;
use countersign_consent::{Digest, Json, Reason, Result};

use super::handle::Sqlite;
use super::store::Durability;
use super::tables::tokens;
use super::tx::Tx;
use super::{asking, clients, committing, set_reads, waiting};
use crate::calls::{
    Answer, Authorization, CallRecord, Calls, ClientEvent, ClientSession, ClientSessions, Commit,
    Identity, PromptFacts, Question, ReadEnding, Receipt, RefusedCall, SetReads, StopWaiting,
    Subscription, TakenUp, WaitState, Waiter,
};
use crate::readsets::SetRow;
use crate::servers::{Definitions, RunningServer, SeenServer, Toolset, UnknownTools};
use crate::tokens::Token;
use crate::view::{Revision, View, paused};

impl Calls for Sqlite {
    fn view(&self) -> Result<Arc<View>> {
        self.store.read(|tx| {
            let revision = tx.revision();
            let mut cached = self.grants.lock();
            let grants = match &*cached {
                Some((loaded_at, grants)) if *loaded_at == revision => grants.clone(),
                _ => cached.insert((revision, Arc::new(tx.grant_index()?))).1.clone(),
            };
            let (now, lineage, snapshot) = (tx.now(), tx.lineage(), tx.snapshot()?);
            Ok(Arc::new(View { revision, now, lineage, snapshot, grants }))
        })
    }

    fn join(&self, who: &Identity) -> Result<Session> {
        self.store.write(Durability::Buffered, |tx| {
            if who.token.is_some() {
                self.register_host(tx)?;
            }
            self.find_or_open_session(tx, who)
        })
    }

    fn leave(&self) {
        let Some(host) = self.host_id() else { return };
        if let Err(refusal) = self.store.write(Durability::Buffered, |tx| tx.end_host(&host)) {
            tracing::warn!(reason = %refusal.reason, "the session could not be closed");
        }
    }

    fn session_history(&self, session: &SessionId) -> Result<SessionHistory> {
        self.store.read(|tx| tx.history_of(&tx.session(session)?.id))
    }

    fn commit(&self, call: &CallRecord, by: Authorization) -> Result<Commit> {
        let Some(host) = self.host_id() else { return Ok(Commit::OutOfDate) };
        let durability = committing::durability(call, by);
        let commit = self.store.write(durability, |tx| committing::commit(tx, &host, call, by));
        if !self.store.is_pause_requested() {
            return commit;
        }
        // This host may have been stopped in the middle of that transaction, while a person paused. The
        // call is in the log by now, so the log is told that it never ran.
        if let Ok(Commit::Recorded(committed)) = commit {
            match &committed.attempt {
                Some(attempt) => self.finish_read(attempt, ReadEnding::Failed(Reason::Paused))?,
                None => self.receipt(committed.entry, Receipt::Failed)?,
            }
        }
        Err(paused())
    }

    fn ask(&self, call: &CallRecord, question: &Question) -> Result<Answer> {
        self.store.write(asking::durability(call), |tx| match self.host_id() {
            Some(host) => asking::ask(tx, &host, call, question),
            None => Ok(Answer::OutOfDate),
        })
    }

    fn receipt(&self, entry: u64, receipt: Receipt) -> Result<()> {
        self.store.write(Durability::Buffered, |tx| tx.add_receipt(entry, receipt))
    }

    fn record_refusal(&self, who: &Identity, call: &RefusedCall) -> Result<()> {
        // Trying to log this one would keep the agent waiting for the same lock a second time.
        if call.reason == Reason::StoreBusy {
            return Ok(());
        }
        self.store.write(Durability::Buffered, |tx| {
            let session = self.find_or_open_session(tx, who).ok();
            let RefusedCall { server, tool, effects, details, reason } = *call;
            let event = committing::call_event(session.as_ref(), server, tool, effects, details);
            tx.record(event.refused(reason)).map(drop)
        })
    }

    fn subscribe(&self) -> Result<Subscription> {
        self.changes.subscribe(self.store.dir())
    }

    fn grant_ending(&self, id: &GrantId) -> Result<Option<Ending>> {
        if self.store.is_pause_requested() {
            return Ok(Some(Ending::GenerationEnded));
        }
        self.store.read(|tx| tx.grant_ending(id))
    }

    fn exceeded_limits(&self, charges: &[Charge]) -> Result<Vec<Exceeded>> {
        if charges.is_empty() {
            return Ok(Vec::new());
        }
        self.store.read(|tx| tx.exceeded_limits(charges))
    }

    fn look(&self, waiter: &Waiter) -> Result<WaitState> {
        waiting::look(&self.store, waiter)
    }

    fn stop_waiting(&self, waiter: &Waiter, how: StopWaiting) -> Result<()> {
        self.store.write(Durability::Buffered, |tx| waiting::stop(tx, waiter, how))
    }

    fn take_up(
        &self,
        session: &Session,
        id: &ApprovalId,
        arguments: Option<Json>,
    ) -> Result<TakenUp> {
        self.store.write(Durability::Buffered, |tx| waiting::take_up(tx, session, id, arguments))
    }

    fn note_server(&self, identity: &ServerIdentity, tools: &Toolset) -> Result<()> {
        self.store.write(Durability::Buffered, |tx| {
            tx.note_server(&self.register_host(tx)?, identity, tools)
        })
    }

    fn note_tools(&self, server: &Digest, tools: &UnknownTools, kept: &Definitions) -> Result<()> {
        self.store.write(Durability::Buffered, |tx| {
            tx.note_unknown_tools(server, tools).and_then(|()| tx.keep_definitions(kept))
        })
    }

    fn unknown_tools(&self, server: &str) -> Result<Vec<(SeenServer, UnknownTools)>> {
        self.store.read(|tx| tx.unknown_tools(server))
    }

    fn definition(&self, digest: &Digest) -> Result<Option<Json>> {
        self.store.read(|tx| tx.definition(digest))
    }

    fn classification(
        &self,
        server: &str,
        program: &Digest,
        tool: &str,
    ) -> Result<Option<Classification>> {
        self.store.read(|tx| tx.classification(server, program, tool))
    }

    fn toolset_has(&self, toolset: &Digest, tool: &str, definition: &Digest) -> Result<bool> {
        let holds_it = |tools: &Toolset| tools.get(tool) == Some(definition);
        if let Some(tools) = self.toolsets.lock().get(toolset) {
            return Ok(holds_it(tools));
        }
        let Some(tools) = self.store.read(|tx| tx.toolset(toolset))? else { return Ok(false) };
        Ok(holds_it(self.toolsets.lock().entry(*toolset).or_insert(tools)))
    }

    fn tokens(&self) -> Result<Vec<Token>> {
        tokens::read(self.store.dir())
    }

    fn prompt_facts(&self) -> Result<PromptFacts> {
        // Sweep first, so that a grant whose session has gone idle is said to have ended with it.
        self.store.query(|tx| {
            Ok(PromptFacts { recent_grants: tx.recent_grants()?, seen_servers: tx.seen_servers()? })
        })
    }
}

// A set's file is deleted as soon as the set ends, so even these reads take the write lock.
impl SetReads for Sqlite {
    fn suggest(&self, session: &Session, draft: &Draft) -> Result<SetRow> {
        self.store.write(Durability::Buffered, |tx| {
            let set = tx.add_draft(&session.id, Origin::Agent, draft)?;
            tx.touch_session(session).map(|()| set)
        })
    }

    fn readable(&self, session: &Session) -> Result<Readable> {
        self.store.write(Durability::Buffered, |tx| set_reads::readable(tx, &session.id))
    }

    fn check_read(&self, attempt: &Attempt, judged_under: Revision) -> Result<()> {
        self.store.write(Durability::Buffered, |tx| set_reads::check(tx, attempt, judged_under))
    }

    fn finish_read(&self, attempt: &Attempt, ending: ReadEnding) -> Result<()> {
        let durability = match ending {
            ReadEnding::Value { .. } => Durability::Synced,
            ReadEnding::Failed(_) => Durability::Buffered,
        };
        self.store.write(durability, |tx| set_reads::finish(tx, attempt, ending))
    }
}

impl ClientSessions for Sqlite {
    fn join_client(&self, client: &ClientSession) -> Result<SessionToken> {
        self.store.write(Durability::Buffered, |tx| clients::join(tx, client))
    }

    fn note_client(&self, client: &ClientSession, event: ClientEvent) -> Result<()> {
        let takes_authority_away = event != ClientEvent::TurnStarted;
        let durability =
            if takes_authority_away { Durability::Synced } else { Durability::Buffered };
        self.store.write(durability, |tx| clients::note(tx, client, event))
    }

    fn share_history(&self, session: &SessionId, client_process: &str) -> Result<()> {
        self.store.write(Durability::Buffered, |tx| tx.share_history(session, client_process))
    }

    fn running_servers(&self) -> Result<Vec<RunningServer>> {
        self.store.query(|tx| tx.running_servers())
    }

    fn note_made(&self, session: &SessionId, paths: &[&str]) -> Result<()> {
        let note = |tx: &Tx| paths.iter().try_for_each(|path| tx.note_made(session, path));
        self.store.write(Durability::Buffered, note)
    }

    fn made_at(&self, session: &SessionId, path: &str) -> Result<Option<Moment>> {
        self.store.read(|tx| tx.made_at(session, path))
    }
}
