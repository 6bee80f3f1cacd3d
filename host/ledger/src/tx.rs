//! One transaction: the installation as it stands, the time, and helpers for the other modules' SQL.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use countersign_consent::admit::World;
use countersign_consent::grant::Grant;
use countersign_consent::signed::Keyring;
use countersign_consent::snapshot::Snapshot;
use countersign_consent::time::Moment;
use countersign_consent::{Digest, Json, Result};
use rusqlite::{Connection, OptionalExtension, Params, Row};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::clock::Reading;
use crate::error::{OrRefuse, damaged};
use crate::{Lineage, StateDir};

pub struct Tx<'a> {
    connection: &'a Connection,
    pub(crate) dir: &'a StateDir,
    pub(crate) cache: &'a Cache,
    pub(crate) lineage: RefCell<Lineage>,
    now: Moment,
    /// Files to remove if the transaction commits.
    pub(crate) obsolete: RefCell<Vec<String>>,
}

/// Signature checks that need not be made again until the next decision.
#[derive(Default)]
pub(crate) struct Cache {
    lineage: RefCell<Option<Lineage>>,
    pub(crate) keys: RefCell<Option<Arc<Keyring>>>,
    pub(crate) snapshot: RefCell<Option<Arc<Snapshot>>>,
    /// By the digest of the stored text, so that an edited row is checked afresh.
    pub(crate) grants: RefCell<HashMap<Digest, Option<Grant>>>,
}

impl Cache {
    pub(crate) fn clear(&self) {
        self.lineage.take();
        self.keys.take();
        self.snapshot.take();
        self.grants.take();
    }
}

impl<'a> Tx<'a> {
    pub(crate) fn begin(
        connection: &'a Connection,
        dir: &'a StateDir,
        cache: &'a Cache,
        writes: bool,
    ) -> Result<Self> {
        let sql = "SELECT lineage, clock_ms, uptime_ms FROM installation";
        let row = |row: &Row| {
            let recorded = Reading { clock: Moment(row.get(1)?), uptime_ms: row.get(2)? };
            Ok((json::<Lineage>(row, 0)?, recorded))
        };
        let found = connection.prepare_cached(sql).and_then(|mut sql| sql.query_row([], row));
        let (lineage, recorded) = found.or_refuse()?;
        if cache.lineage.borrow().as_ref() != Some(&lineage) {
            cache.clear();
            cache.lineage.replace(Some(lineage.clone()));
        }
        let reading = recorded.next();
        let (lineage, obsolete) = (RefCell::new(lineage), RefCell::default());
        let tx = Self { connection, dir, cache, lineage, now: reading.clock, obsolete };
        if writes && reading.supersedes(recorded) {
            let sql = "UPDATE installation SET clock_ms = ?, uptime_ms = ?";
            tx.run(sql, (reading.clock.0, reading.uptime_ms))?;
        }
        Ok(tx)
    }

    pub(crate) fn committed(self) {
        for name in self.obsolete.take() {
            // The next sweep removes whatever is left.
            if let Err(refusal) = self.dir.remove(&name) {
                tracing::warn!(reason = %refusal.reason, "a private file could not be removed");
            }
        }
    }

    /// The host's clock at the start of the transaction.
    pub fn now(&self) -> Moment {
        self.now
    }

    /// Hands `check` the facts that signatures are held against.
    pub fn with_world<T>(&self, check: impl FnOnce(&World) -> Result<T>) -> Result<T> {
        let (lineage, snapshot, keys) = (self.lineage(), self.snapshot()?, self.keyring()?);
        check(&World {
            now: self.now,
            installation: &lineage.installation,
            generation: lineage.generation,
            snapshot: lineage.snapshot,
            settings: &snapshot.settings,
            keys: &keys,
        })
    }

    /// Runs `work`, and undoes it alone if it fails.
    pub fn attempt<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<Result<T>> {
        self.run("SAVEPOINT attempt", [])?;
        let result = work();
        if result.is_err() {
            self.run("ROLLBACK TO attempt", [])?;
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
