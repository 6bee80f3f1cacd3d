//! Opening the database, and running transactions on it.

use std::cell::Cell;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use countersign_consent::{Reason, Result, ensure};
use parking_lot::Mutex;
use rusqlite::{Connection, OpenFlags, TransactionBehavior};

use crate::directory::not_initialized;
use crate::error::{OrRefuse, RESTORE, busy, damaged};
use crate::tx::{Cache, Tx};
use crate::{StateDir, lineage};

pub(crate) const DATABASE: &str = "countersign.db";

/// The schema's version is the number of these that have been applied. Released ones never change.
const MIGRATIONS: &[&str] = &[
    include_str!("migrations/1.sql"),
    include_str!("migrations/2.sql"),
    include_str!("migrations/3.sql"),
];

const LOCK_WAIT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Durability {
    /// Survives a crash of the process, but perhaps not of the machine.
    Buffered,
    /// On disk before the transaction returns.
    Synced,
    /// Synced, and noted outside the database, so that a copy from before it will refuse.
    Mirrored,
}

pub struct Store {
    dir: StateDir,
    file: String,
    link: Mutex<Link>,
}

struct Link {
    connection: Connection,
    inode: u64,
    synced: bool,
    cache: Cache,
}

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        let dir = StateDir::open(path)?;
        if Self::is_absent(&dir) {
            return Err(not_initialized(path));
        }
        let store = Self::on_file(dir, DATABASE.to_owned())?;
        store.read(|_| Ok(()))?;
        Ok(store)
    }

    /// Whether there is no trace of an installation. If any part is left, it is never made anew.
    pub fn is_absent(dir: &StateDir) -> bool {
        [DATABASE, lineage::MIRROR, StateDir::KEYS].iter().all(|name| !dir.has(name))
    }

    pub(crate) fn on_file(dir: StateDir, file: String) -> Result<Self> {
        let link = Mutex::new(Link::open(&dir, &file)?);
        Ok(Self { dir, file, link })
    }

    pub fn dir(&self) -> &StateDir {
        &self.dir
    }

    pub(crate) fn file(&self) -> &str {
        &self.file
    }

    /// Runs `work` on one consistent view of the database.
    pub fn read<T>(&self, work: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        self.transact(None, work)
    }

    /// Runs `work` under the write lock. If it fails, nothing of it remains.
    pub fn write<T>(&self, how: Durability, work: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        let value = self.transact(Some(how), work)?;
        if how == Durability::Mirrored {
            // Every write begins by bringing the mirror up to date.
            self.transact(Some(Durability::Buffered), |_| Ok(()))?;
        }
        Ok(value)
    }

    /// Runs something that SQLite does not allow inside a transaction.
    pub(crate) fn outside_transaction<T>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        work(&self.link.try_lock_for(LOCK_WAIT).ok_or_else(busy)?.connection).or_refuse()
    }

    fn transact<T>(
        &self,
        write: Option<Durability>,
        work: impl FnOnce(&Tx) -> Result<T>,
    ) -> Result<T> {
        let mut link = self.link.try_lock_for(LOCK_WAIT).ok_or_else(busy)?;
        if inode(&self.dir, &self.file)? != link.inode {
            *link = Link::open(&self.dir, &self.file)?;
        }
        if let Some(durability) = write {
            link.set_synced(durability >= Durability::Synced)?;
        }
        // The mirror is read first: it only follows the database, so it cannot then be ahead.
        let mirror =
            (self.file == DATABASE).then(|| lineage::read_mirror(&self.dir)).transpose()?;

        let open = OpenTransaction::begin(&link.connection, write.is_some())?;
        check_version(&link.connection)?;
        let tx =
            Tx::begin(&link.connection, &self.dir, &link.cache, mirror.as_ref(), write.is_some())?;
        if let Some(mirror) = mirror {
            tx.check_mirror(&mirror, write.is_some())?;
        }
        let value = work(&tx)?;
        if write == Some(Durability::Mirrored) {
            tx.mark_decided()?;
        }
        open.commit()?;
        tx.committed();
        Ok(value)
    }
}

/// Rolls back unless committed. Unlike rusqlite's own, it does not parse its SQL on every call.
struct OpenTransaction<'a>(&'a Connection);

impl<'a> OpenTransaction<'a> {
    fn begin(connection: &'a Connection, write: bool) -> Result<Self> {
        let open = Self(connection);
        open.run(if write { "BEGIN IMMEDIATE" } else { "BEGIN" })?;
        Ok(open)
    }

    fn commit(self) -> Result<()> {
        self.run("COMMIT")
    }

    fn run(&self, sql: &str) -> Result<()> {
        self.0.prepare_cached(sql).and_then(|mut sql| sql.execute([])).map(drop).or_refuse()
    }
}

impl Drop for OpenTransaction<'_> {
    fn drop(&mut self) {
        if !self.0.is_autocommit() {
            let _ = self.run("ROLLBACK");
        }
    }
}

impl Link {
    fn open(dir: &StateDir, file: &str) -> Result<Self> {
        let inode = inode(dir, file)?;
        let mut connection = connect(&dir.path().join(file))?;
        if schema_version(&connection)? == 0 {
            return Err(damaged("the database is empty"));
        }
        migrate(&mut connection)?;
        Ok(Self { connection, inode, synced: true, cache: Cache::default() })
    }

    fn set_synced(&mut self, synced: bool) -> Result<()> {
        if synced != self.synced {
            let level = if synced { "FULL" } else { "NORMAL" };
            self.connection.pragma_update(None, "synchronous", level).or_refuse()?;
            self.synced = synced;
        }
        Ok(())
    }
}

/// Connects to a file that exists.
pub(crate) fn connect(path: &Path) -> Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let mut connection = Connection::open_with_flags(path, flags).or_refuse()?;
    connection.busy_handler(Some(keep_waiting)).or_refuse()?;
    connection.set_prepared_statement_cache_capacity(128);
    let settings = "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA trusted_schema = OFF";
    connection.execute_batch(settings).or_refuse()?;
    Ok(connection)
}

/// SQLite's own handler backs off to 100 ms between tries, which lets busy hosts starve one another.
fn keep_waiting(tries: i32) -> bool {
    thread_local!(static SINCE: Cell<Instant> = Cell::new(Instant::now()));
    if tries == 0 {
        SINCE.set(Instant::now());
    }
    std::thread::sleep(Duration::from_micros(if tries < 20 { 100 } else { 1000 }));
    SINCE.get().elapsed() < LOCK_WAIT
}

pub(crate) fn migrate(connection: &mut Connection) -> Result<()> {
    if schema_version(connection)? < MIGRATIONS.len() {
        let tx =
            connection.transaction_with_behavior(TransactionBehavior::Immediate).or_refuse()?;
        for (index, sql) in MIGRATIONS.iter().enumerate().skip(schema_version(&tx)?) {
            tx.execute_batch(&format!("{sql}; PRAGMA user_version = {}", index + 1)).or_refuse()?;
        }
        tx.commit().or_refuse()?;
    }
    check_version(connection)
}

fn schema_version(connection: &Connection) -> Result<usize> {
    let mut statement = connection.prepare_cached("PRAGMA user_version").or_refuse()?;
    statement.query_row([], |row| row.get(0)).or_refuse()
}

fn check_version(connection: &Connection) -> Result<()> {
    let advice = "a newer Countersign has upgraded the database. Upgrade and restart this one.";
    ensure!(schema_version(connection)? <= MIGRATIONS.len(), Reason::HostOutdated, advice);
    Ok(())
}

/// A restore puts a new file under the old name, which open connections would never notice.
fn inode(dir: &StateDir, file: &str) -> Result<u64> {
    let path = dir.path().join(file);
    path.metadata().map(|metadata| metadata.ino()).map_err(|error| {
        Reason::StateLost.because(format!("{} is gone ({error}). {RESTORE}", path.display()))
    })
}
