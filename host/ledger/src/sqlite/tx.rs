//! One transaction: the installation as it stands, the time, and helpers for the other modules' SQL.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use countersign_consent::admit::InstallationState;
use countersign_consent::grant::Grant;
use countersign_consent::ids::GrantId;
use countersign_consent::signed::{AuditHead, Keyring};
use countersign_consent::snapshot::Snapshot;
use countersign_consent::time::Moment;
use countersign_consent::{Digest, Json, Result};
use rusqlite::{Connection, OptionalExtension, Params, Row};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::changes;
use super::error::{OrRefuse, damaged};
use crate::audit::GENESIS;
use crate::clock::Reading;
use crate::directory::StateDir;
use crate::view::{Lineage, Revision};

pub(crate) struct Tx<'a> {
    connection: &'a Connection,
    pub(crate) dir: &'a StateDir,
    pub(crate) cache: &'a Cache,
    pub(crate) lineage: RefCell<Lineage>,
    now: Moment,
    revision: Revision,
    /// The last entry of the audit log, kept up to date as entries are added.
    pub(crate) audit_head: Cell<AuditHead>,
    /// Whether the audit log holds the entry that the mirror names.
    pub(crate) has_mirrored_entry: bool,
    wakes_waiters: Cell<bool>,
    /// Files to remove if the transaction commits.
    pub(crate) obsolete: RefCell<Vec<String>>,
}

/// A grant row's id and the digest of its text, so that an edited row is checked afresh.
type GrantRow = (GrantId, Digest);

/// Signature checks that need not be made again until the next decision.
#[derive(Default)]
pub(crate) struct Cache {
    /// The stored lineage, as text and parsed, and the revision count under which the rest was cached.
    basis: RefCell<Option<(String, Lineage, u64)>>,
    pub(crate) keys: RefCell<Option<Arc<Keyring>>>,
    pub(crate) snapshot: RefCell<Option<Arc<Snapshot>>>,
    pub(crate) grants: RefCell<HashMap<GrantRow, Option<Grant>>>,
    /// Grants that a commit has verified, and found not to have been ended.
    pub(crate) unended: RefCell<HashMap<GrantId, Grant>>,
}

impl Cache {
    pub(crate) fn clear(&self) {
        self.basis.take();
        self.keys.take();
        self.snapshot.take();
        self.grants.take();
        self.unended.take();
    }

    /// Parses the stored lineage, and forgets everything if it or the revision count has changed.
    fn lineage(&self, stored: &str, count: u64) -> Result<Lineage> {
        if let Some((known, lineage, known_count)) = &*self.basis.borrow()
            && known == stored
            && *known_count == count
        {
            return Ok(lineage.clone());
        }
        self.clear();
        let lineage: Lineage = serde_json::from_str(stored).map_err(damaged)?;
        self.basis.replace(Some((stored.to_owned(), lineage.clone(), count)));
        Ok(lineage)
    }
}

impl<'a> Tx<'a> {
    pub(crate) fn begin(
        connection: &'a Connection,
        dir: &'a StateDir,
        cache: &'a Cache,
        mirror: Option<&Lineage>,
        writes: bool,
    ) -> Result<Self> {
        // All that every transaction needs comes in one statement, since every call pays for it.
        let sql = "SELECT lineage, clock_ms, uptime_ms, (SELECT count FROM revision),
                       (SELECT max(seq) FROM audit),
                       (SELECT hash FROM audit ORDER BY seq DESC LIMIT 1),
                       (SELECT hash FROM audit WHERE seq = ?)
                   FROM installation";
        let mirrored = mirror.map_or(GENESIS, |mirror| mirror.decided);
        let row = |row: &Row| {
            let recorded = Reading { clock: Moment(row.get(1)?), uptime_ms: row.get(2)? };
            let head = match row.get(4)? {
                Some(seq) => AuditHead { seq, hash: word(row, 5)? },
                None => GENESIS,
            };
            let has_mirrored = row.get::<_, Option<String>>(6)? == Some(mirrored.hash.to_string());
            Ok((row.get::<_, String>(0)?, recorded, row.get(3)?, head, has_mirrored))
        };
        let found =
            connection.prepare_cached(sql).and_then(|mut sql| sql.query_row([mirrored.seq], row));
        let (stored, recorded, count, head, has_mirrored_entry) = found.or_refuse()?;
        let (lineage, reading) = (cache.lineage(&stored, count)?, recorded.next());
        let tx = Self {
            connection,
            dir,
            cache,
            now: reading.clock,
            revision: Revision {
                count,
                generation: lineage.generation,
                snapshot: lineage.snapshot,
            },
            lineage: RefCell::new(lineage),
            audit_head: Cell::new(head),
            has_mirrored_entry,
            wakes_waiters: Cell::new(false),
            obsolete: RefCell::default(),
        };
        if writes && reading.supersedes(recorded) {
            let sql = "UPDATE installation SET clock_ms = ?, uptime_ms = ?";
            tx.run(sql, (reading.clock.0, reading.uptime_ms))?;
        }
        Ok(tx)
    }

    /// The revision at the start of the transaction.
    pub(crate) fn revision(&self) -> Revision {
        self.revision
    }

    /// Makes every cached view out of date. Triggers do this for ordinary changes.
    pub(crate) fn raise_revision(&self) -> Result<()> {
        self.run("UPDATE revision SET count = count + 1", []).map(drop)
    }

    /// Has waiting calls look again if the transaction commits.
    pub(crate) fn wake_waiters(&self) {
        self.wakes_waiters.set(true);
    }

    pub(crate) fn committed(self) {
        if self.wakes_waiters.get() {
            changes::announce(self.dir);
        }
        for name in self.obsolete.take() {
            // The next sweep removes whatever is left.
            if let Err(refusal) = self.dir.remove(&name) {
                tracing::warn!(reason = %refusal.reason, "a private file could not be removed");
            }
        }
    }

    /// The host's clock at the start of the transaction.
    pub(crate) fn now(&self) -> Moment {
        self.now
    }

    /// Gives `check` the state of the installation that signatures are compared with.
    pub(crate) fn with_installation<T>(
        &self,
        check: impl FnOnce(&InstallationState) -> Result<T>,
    ) -> Result<T> {
        let (lineage, snapshot, keys) = (self.lineage(), self.snapshot()?, self.keyring()?);
        check(&InstallationState {
            now: self.now,
            installation: &lineage.installation,
            generation: lineage.generation,
            snapshot: lineage.snapshot,
            settings: &snapshot.settings,
            keys: &keys,
        })
    }

    /// Runs `work`, and undoes it alone if it fails.
    pub(crate) fn in_savepoint<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<Result<T>> {
        self.run("SAVEPOINT attempt", [])?;
        let head = self.audit_head.get();
        let result = work();
        if result.is_err() {
            self.run("ROLLBACK TO attempt", [])?;
            self.audit_head.set(head);
        }
        self.run("RELEASE attempt", [])?;
        Ok(result)
    }

    /// Returns the number of rows changed.
    pub(crate) fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        self.connection.prepare_cached(sql).and_then(|mut sql| sql.execute(params)).or_refuse()
    }

    pub(crate) fn one<T>(
        &self,
        sql: &str,
        params: impl Params,
        row: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        let mut statement = self.connection.prepare_cached(sql).or_refuse()?;
        statement.query_row(params, row).optional().or_refuse()
    }

    pub(crate) fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        row: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let mut statement = self.connection.prepare_cached(sql).or_refuse()?;
        statement.query_map(params, row).and_then(Iterator::collect).or_refuse()
    }

    /// Visits rows one at a time, for as long as `visit` says to go on.
    pub(crate) fn each(
        &self,
        sql: &str,
        params: impl Params,
        mut visit: impl FnMut(&Row) -> Result<bool>,
    ) -> Result<()> {
        let mut statement = self.connection.prepare_cached(sql).or_refuse()?;
        let mut rows = statement.query(params).or_refuse()?;
        while let Some(row) = rows.next().or_refuse()? {
            if !visit(row)? {
                break;
            }
        }
        Ok(())
    }

    /// The first column of a query that always gives one row.
    pub(crate) fn number(&self, sql: &str, params: impl Params) -> Result<u64> {
        self.one(sql, params, |row| row.get(0))?.ok_or_else(|| damaged("a row is missing"))
    }

    /// The first column of each row, as an identifier.
    pub(crate) fn ids<T: From<String>>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        self.all(sql, params, |row| id(row, 0))
    }
}

pub(crate) fn id<T: From<String>>(row: &Row, column: usize) -> rusqlite::Result<T> {
    row.get::<_, String>(column).map(T::from)
}

pub(crate) fn json<T: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str()?).map_err(|error| unreadable(column, error))
}

/// A column that holds one of a fixed set of words, or a digest.
pub(crate) fn word<T: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<T> {
    let value = row.get::<_, Option<String>>(column)?.into();
    serde_json::from_value(value).map_err(|error| unreadable(column, error))
}

fn unreadable(column: usize, error: serde_json::Error) -> rusqlite::Error {
    rusqlite::Error::FromSqlConversionFailure(column, rusqlite::types::Type::Text, error.into())
}

pub(crate) fn text(value: &impl Serialize) -> String {
    Json::of(value).text()
}
