//! One handle on the database, and the host that it has registered.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use countersign_consent::ids::{HostId, SessionId};
use countersign_consent::session::{Actor, Session};
use countersign_consent::{Digest, Reason, Result};
use parking_lot::Mutex;

use super::changes::Changes;
use super::pause_request;
use super::store::Store;
use super::tables::hosts::HostLock;
use super::tables::sessions::Holder;
use super::tx::Tx;
use crate::calls::Identity;
use crate::decisions::Pause;
use crate::directory::StateDir;
use crate::servers::Toolset;
use crate::view::{GrantIndex, Revision};

pub(crate) struct Sqlite {
    pub(super) store: Store,
    host: Mutex<ThisHost>,
    pub(super) grants: Mutex<Option<(Revision, Arc<GrantIndex>)>>,
    /// By digest, so an entry never goes out of date.
    pub(super) toolsets: Mutex<HashMap<Digest, Toolset>>,
    pub(super) changes: Changes,
}

/// What this handle has registered. A rollback or a restore can undo that, so each use checks it.
#[derive(Default)]
struct ThisHost {
    lock: Option<HostLock>,
    /// The sessions that it has opened for itself, by actor.
    sessions: HashMap<Actor, SessionId>,
}

impl Sqlite {
    pub(crate) fn open(home: &Path) -> Result<Self> {
        Ok(Self {
            store: Store::open(home)?,
            host: Mutex::default(),
            grants: Mutex::default(),
            toolsets: Mutex::default(),
            changes: Changes::default(),
        })
    }

    /// Records a pause, or requests one if the database cannot be written.
    pub(crate) fn pause(home: &Path) -> Result<Pause> {
        let refusal = match Store::open(home).and_then(|store| store.decide(|tx| tx.pause())) {
            Ok(()) => return Ok(Pause::Recorded),
            Err(refusal) => refusal,
        };
        let is_unwritable =
            matches!(refusal.reason, Reason::StoreBusy | Reason::StoreFull | Reason::IoFailed);
        if is_unwritable && StateDir::open(home).is_ok_and(|dir| pause_request::request(&dir)) {
            return Ok(Pause::NotYetRecorded(refusal));
        }
        Err(refusal)
    }

    pub(super) fn host_id(&self) -> Option<HostId> {
        self.host.lock().lock.as_ref().map(|lock| lock.id().clone())
    }

    pub(super) fn register_host(&self, tx: &Tx) -> Result<HostId> {
        if let Some(host) = self.host_id()
            && tx.knows_host(&host)?
        {
            return Ok(host);
        }
        tx.sweep()?;
        Ok(self.host.lock().lock.insert(tx.add_host()?).id().clone())
    }

    pub(super) fn find_or_open_session(&self, tx: &Tx, who: &Identity) -> Result<Session> {
        if let Some(token) = &who.token {
            return tx.session(&tx.session_of(token)?);
        }
        let host = self.register_host(tx)?;
        let actor = Actor { name: who.actor.clone(), token: who.agent_token.clone() };
        let own = self.host.lock().sessions.get(&actor).cloned();
        match own.map(|id| tx.session(&id)) {
            Some(Ok(session)) => Ok(session),
            Some(Err(refusal)) if refusal.reason != Reason::SessionClosed => Err(refusal),
            Some(Err(_)) | None => {
                let holder = Holder::Host(&host, who.agent_token.as_ref());
                let id = tx.open_session(&who.actor, holder, None)?;
                self.host.lock().sessions.insert(actor, id.clone());
                tx.session(&id)
            }
        }
    }
}
