//! Opening the database file, and bringing its schema up to date.

use std::cell::Cell;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use countersign_consent::{Reason, Result, ensure};
use rusqlite::{Connection, OpenFlags, TransactionBehavior};

use super::error::{OrRefuse, RESTORE, damaged};
use super::tx::Cache;
use crate::directory::StateDir;

/// The schema's version is the number of these that have been applied. Released ones never change.
const MIGRATIONS: &[&str] = &[
    include_str!("migrations/1.sql"),
    include_str!("migrations/2.sql"),
    include_str!("migrations/3.sql"),
    include_str!("migrations/4.sql"),
    include_str!("migrations/5.sql"),
    include_str!("migrations/6.sql"),
    include_str!("migrations/7.sql"),
    include_str!("migrations/8.sql"),
];

pub(super) const LOCK_WAIT: Duration = Duration::from_secs(5);

/// Rolls back unless committed. Unlike rusqlite's own, it does not parse its SQL on every call.
pub(super) struct OpenTransaction<'a>(&'a Connection);

impl<'a> OpenTransaction<'a> {
    pub(super) fn begin(connection: &'a Connection, write: bool) -> Result<Self> {
        let open = Self(connection);
        open.run(if write { "BEGIN IMMEDIATE" } else { "BEGIN" })?;
        Ok(open)
    }

    pub(super) fn commit(self) -> Result<()> {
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

pub(super) struct OpenDatabase {
    pub(super) connection: Connection,
    /// That of the file when it was opened.
    pub(super) inode: u64,
    synced: bool,
    pub(super) cache: Cache,
}

impl OpenDatabase {
    pub(super) fn open(dir: &StateDir, file: &str) -> Result<Self> {
        let inode = inode(dir, file)?;
        let mut connection = connect(&dir.path().join(file))?;
        if schema_version(&connection)? == 0 {
            return Err(damaged("the database is empty"));
        }
        migrate(&mut connection)?;
        Ok(Self { connection, inode, synced: true, cache: Cache::default() })
    }

    pub(super) fn set_synced(&mut self, synced: bool) -> Result<()> {
        if synced != self.synced {
            let level = if synced { "FULL" } else { "NORMAL" };
            self.connection.pragma_update(None, "synchronous", level).or_refuse()?;
            self.synced = synced;
        }
        Ok(())
    }
}

/// Connects to a file that exists.
pub(super) fn connect(path: &Path) -> Result<Connection> {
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

pub(super) fn migrate(connection: &mut Connection) -> Result<()> {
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

pub(super) fn check_version(connection: &Connection) -> Result<()> {
    let advice = "a newer Countersign has upgraded the database. Upgrade and restart this one.";
    ensure!(schema_version(connection)? <= MIGRATIONS.len(), Reason::HostOutdated, advice);
    Ok(())
}

pub(super) fn inode(dir: &StateDir, file: &str) -> Result<u64> {
    let path = dir.path().join(file);
    path.metadata().map(|metadata| metadata.ino()).map_err(|error| {
        Reason::StateLost.because(format!("{} is gone ({error}). {RESTORE}", path.display()))
    })
}
