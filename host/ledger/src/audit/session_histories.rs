//! Working out again, from the audit log alone, what each session had read at each call.

use std::collections::HashMap;
use std::sync::Arc;

use countersign_consent::ids::SessionId;
use countersign_consent::session_history::{ReadKind, SessionHistory};

use super::entry::{Event, Kind};

/// The history of every session in a log. Pass each entry to [`Self::note`], in order.
#[derive(Default)]
pub struct SessionHistories {
    /// Sessions that share a history form a tree, and this maps each to its parent. The history is stored
    /// under the root.
    shares_with: HashMap<SessionId, SessionId>,
    histories: HashMap<SessionId, Arc<SessionHistory>>,
    empty: Arc<SessionHistory>,
}

impl SessionHistories {
    /// The history that this call was judged on. Ask before the call is noted.
    pub fn before(&self, call: &Event) -> Arc<SessionHistory> {
        let session = call.session.as_ref().filter(|_| call.reads != Some(ReadKind::ModelService));
        let history = session.and_then(|session| self.histories.get(self.keeper(session)));
        history.unwrap_or(&self.empty).clone()
    }

    pub fn note(&mut self, event: &Event) {
        match (event.kind, &event.session, &event.subject) {
            (Kind::SessionOpened | Kind::SessionLinked, Some(session), Some(other)) => {
                self.link(session, &other.clone().into());
            }
            _ if event.is_allowed_call() => self.add_call(event),
            _ => {}
        }
    }

    /// Adds a call as if it had been allowed, whatever its outcome was.
    pub fn add_call(&mut self, call: &Event) {
        let (Some(session), Some(server)) = (&call.session, &call.server) else { return };
        let mut added = SessionHistory::default();
        let effects = call.effects.iter().map(|it| (it.category, it.resource.as_ref(), &it.facts));
        added.add(server, effects, call.reads);
        self.merge_into(session, &added);
    }

    fn link(&mut self, session: &SessionId, other: &SessionId) {
        let (from, to) = (self.keeper(session).clone(), self.keeper(other).clone());
        if from == to {
            return;
        }
        if let Some(history) = self.histories.remove(&from) {
            self.merge_into(&to, &history);
        }
        self.shares_with.insert(from, to);
    }

    /// A history that gains nothing keeps its `Arc`, so callers can cache by that.
    fn merge_into(&mut self, session: &SessionId, added: &SessionHistory) {
        let keeper = self.keeper(session);
        if !self.histories.get(keeper).unwrap_or(&self.empty).includes(added) {
            let keeper = keeper.clone();
            Arc::make_mut(self.histories.entry(keeper).or_default()).merge(added);
        }
    }

    fn keeper<'a>(&'a self, mut session: &'a SessionId) -> &'a SessionId {
        while let Some(next) = self.shares_with.get(session) {
            session = next;
        }
        session
    }
}
