//! Running transactions. SQLite's write lock is the only lock between processes, and gives all decisions
//! one order. A transaction never outlives its closure, so none is open while a host waits for a person,
//! a plugin or a server.

use std::path::Path;

use countersign_consent::Result;
use parking_lot::Mutex;
use rusqlite::Connection;

use super::connection::{LOCK_WAIT, OpenDatabase, OpenTransaction, check_version, inode};
use super::error::{OrRefuse, busy};
use super::history::Indexer;
use super::lock_holder::name_holder;
use super::mirror::{self, Comparison};
use super::tx::Tx;
use super::{DATABASE, MIRROR, pause_request};
use crate::audit::Kind;
use crate::directory::{StateDir, not_initialized};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Durability {
    /// Survives a crash of the process, but perhaps not of the machine.
    Buffered,
    /// On disk before the transaction returns.
    Synced,
    /// Synced, and noted in the mirror, so that a copy of the database from before it is refused.
    Mirrored,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Read,
    Write(Durability),
    /// Takes the write lock, and rolls back at the end.
    Trial,
}

/// About as much as one decision adds to the database's write-ahead log.
const DECISION_BYTES: usize = 64 << 10;

pub(crate) struct Store {
    dir: StateDir,
    file: String,
    /// It is dropped first, so that its connection is never the last one to close.
    indexer: Indexer,
    database: Mutex<OpenDatabase>,
}

impl Store {
    pub(crate) fn open(home: &Path) -> Result<Self> {
        let dir = StateDir::open(home)?;
        // If any part of an installation is left, it is lost or damaged, and is never made anew.
        if [DATABASE, MIRROR, StateDir::KEYS].iter().all(|name| !dir.has(name)) {
            return Err(not_initialized(home));
        }
        let store = Self::on_file(dir, DATABASE.to_owned())?;
        store.read(|_| Ok(()))?;
        pause_request::prepare(&store.dir);
        Ok(store)
    }

    pub(super) fn on_file(dir: StateDir, file: String) -> Result<Self> {
        let opened = OpenDatabase::open(&dir, &file);
        let database = opened.map_err(|refusal| name_holder(refusal, &dir.path().join(&file)))?;
        Ok(Self { indexer: Indexer::new(dir.path()), dir, file, database: Mutex::new(database) })
    }

    pub(crate) fn dir(&self) -> &StateDir {
        &self.dir
    }

    pub(super) fn indexer(&self) -> &Indexer {
        &self.indexer
    }

    pub(super) fn file(&self) -> &str {
        &self.file
    }

    /// A staged database is not live: it has no mirror, and no host uses it.
    fn is_live(&self) -> bool {
        self.file == DATABASE
    }

    pub(super) fn is_pause_requested(&self) -> bool {
        self.is_live() && pause_request::is_requested(&self.dir)
    }

    /// Runs `work` on one consistent state of the database.
    pub(crate) fn read<T>(&self, work: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        self.transact(Access::Read, work)
    }

    /// Runs `work` under the write lock. If it fails, nothing of it remains. A mirrored write also
    /// fails if the mirror cannot be updated after the commit, so that no call goes on without that.
    pub(crate) fn write<T>(
        &self,
        how: Durability,
        work: impl FnOnce(&Tx) -> Result<T>,
    ) -> Result<T> {
        let value = self.commit(how, work)?;
        if how == Durability::Mirrored {
            self.update_mirror()?;
        }
        Ok(value)
    }

    /// Runs a person's decision. Once it is committed it stands, so it is reported as made even if the
    /// mirror cannot be updated. No other write succeeds until the mirror has caught up.
    pub(super) fn decide<T>(&self, work: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        let value = self.commit(Durability::Mirrored, |tx| tx.sweep().and_then(|()| work(tx)))?;
        if let Err(refusal) = self.update_mirror() {
            tracing::warn!(
                detail = refusal.detail,
                "the decision is stored, but calls are refused until {MIRROR} can be replaced"
            );
        }
        Ok(value)
    }

    /// Ends whatever has run out, and then reads.
    pub(super) fn query<T>(&self, work: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        self.write(Durability::Buffered, |tx| tx.sweep())?;
        self.read(work)
    }

    /// As [`Self::query`], but under the write lock. Reading the private file of a request or a set
    /// needs that, because the file is deleted as soon as its owner ends.
    pub(super) fn query_locked<T>(&self, work: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        self.write(Durability::Buffered, |tx| tx.sweep())?;
        self.write(Durability::Buffered, work)
    }

    /// Checks what a decision needs: the write lock, a mirror that can be replaced, and free space.
    /// The database is left as it was.
    pub(super) fn check_writable(&self) -> Result<()> {
        self.transact(Access::Trial, |tx| mirror::update(&self.dir, &tx.lineage()))?;
        self.dir.prepare("free-space", &vec![0; DECISION_BYTES]).map(drop)
    }

    /// Runs something that SQLite does not allow inside a transaction.
    pub(super) fn outside_transaction<T>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        work(&self.database.try_lock_for(LOCK_WAIT).ok_or_else(busy)?.connection).or_refuse()
    }

    fn commit<T>(&self, how: Durability, work: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        if self.is_pause_requested() {
            self.record_requested_pause()?;
        }
        self.transact(Access::Write(how), work)
    }

    fn record_requested_pause(&self) -> Result<()> {
        self.transact(Access::Write(Durability::Mirrored), |tx| {
            // Another process may have got the lock first, and recorded it.
            let is_recorded = !self.is_pause_requested()
                || tx.entry(tx.audit_head().seq)?.event.kind == Kind::Paused;
            if is_recorded { Ok(()) } else { tx.pause() }
        })?;
        self.transact(Access::Write(Durability::Buffered), |tx| {
            if tx.lineage().paused { pause_request::clear(&self.dir) } else { Ok(()) }
        })
    }

    /// Every write begins by bringing the mirror up to date, so an empty one is enough.
    fn update_mirror(&self) -> Result<()> {
        self.transact(Access::Write(Durability::Buffered), |_| Ok(()))
    }

    fn transact<T>(&self, access: Access, work: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        self.run_transaction(access, work)
            .map_err(|refusal| name_holder(refusal, &self.dir.path().join(&self.file)))
    }

    fn run_transaction<T>(&self, access: Access, work: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        let mut database = self.database.try_lock_for(LOCK_WAIT).ok_or_else(busy)?;
        // A restore puts a new file under the old name, which an open connection would never notice.
        if inode(&self.dir, &self.file)? != database.inode {
            *database = OpenDatabase::open(&self.dir, &self.file)?;
        }
        if let Access::Write(durability) = access {
            database.set_synced(durability >= Durability::Synced)?;
        }
        // These two are read before the database. Each changes only after the database has, so the
        // mirror cannot seem to be ahead, and a pause cannot fall between the two places.
        let mirrored = self.is_live().then(|| mirror::read(&self.dir)).transpose()?;
        let writes = access != Access::Read;
        let seems_paused = !writes && self.is_pause_requested();

        let open = OpenTransaction::begin(&database.connection, writes)?;
        check_version(&database.connection)?;
        let tx =
            Tx::begin(&database.connection, &self.dir, &database.cache, mirrored.as_ref(), writes)?;
        if let Some(mirrored) = &mirrored {
            let lineage = tx.lineage();
            let comparison = mirror::compare(&self.dir, &lineage, mirrored, tx.has_mirrored_entry)?;
            if writes && comparison == Comparison::DatabaseAhead {
                mirror::update(&self.dir, &lineage)?;
            }
        }
        if seems_paused {
            tx.lineage.borrow_mut().paused = true;
        }

        let entries_before = tx.audit_head().seq;
        let value = work(&tx)?;
        if access == Access::Trial {
            return Ok(value);
        }
        if access == Access::Write(Durability::Mirrored) {
            tx.mark_decided()?;
            if self.is_live() {
                mirror::prepare(&self.dir, &tx.lineage())?;
            }
        }
        open.commit()?;
        if self.is_live() {
            self.indexer.log_grew(entries_before, tx.audit_head().seq);
        }
        tx.committed();
        Ok(value)
    }
}
