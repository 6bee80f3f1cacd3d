//! Reading the audit log on a connection of its own.
//!
//! A long search therefore keeps no other thread from the ledger. Entries never change, so it needs no
//! transaction either, which would keep the write-ahead log from being emptied.

use std::ops::RangeInclusive;

use countersign_consent::Result;
use rusqlite::{Connection, OptionalExtension};

use crate::audit::Entry;
use crate::audit::signers::signed_subject;
use crate::directory::StateDir;
use crate::sqlite::DATABASE;
use crate::sqlite::connection::connect;
use crate::sqlite::error::OrRefuse;
use crate::sqlite::tx::json;

pub(super) struct Log(Connection);

impl Log {
    pub(super) fn open(dir: &StateDir) -> Result<Self> {
        connect(&dir.path().join(DATABASE)).map(Self)
    }

    /// The number of the newest entry.
    pub(super) fn length(&self) -> Result<u64> {
        self.0
            .query_row("SELECT coalesce(max(seq), 0) FROM audit", [], |row| row.get(0))
            .or_refuse()
    }

    pub(super) fn hash(&self, seq: u64) -> Result<Option<String>> {
        let mut sql = self.0.prepare_cached("SELECT hash FROM audit WHERE seq = ?").or_refuse()?;
        sql.query_row([seq], |row| row.get(0)).optional().or_refuse()
    }

    pub(super) fn entry(&self, seq: u64) -> Result<Option<Entry>> {
        let mut sql = self.0.prepare_cached("SELECT entry FROM audit WHERE seq = ?").or_refuse()?;
        sql.query_row([seq], |row| json(row, 0)).optional().or_refuse()
    }

    /// The newest entry in this range that holds a signature on `id`.
    pub(super) fn signature_on(
        &self,
        id: &str,
        range: RangeInclusive<u64>,
    ) -> Result<Option<Entry>> {
        // SQLite passes over most entries without their being parsed.
        let sql = r#"SELECT entry FROM audit
                     WHERE seq BETWEEN ? AND ? AND instr(entry, '"signed":') AND instr(entry, ?)
                     ORDER BY seq DESC"#;
        let mut sql = self.0.prepare_cached(sql).or_refuse()?;
        let entries = sql.query_map((range.start(), range.end(), id), |row| json(row, 0));
        let is_other = |entry: &Entry| signed_subject(&entry.event) != Some(id);
        entries
            .or_refuse()?
            .find(|entry| !entry.as_ref().is_ok_and(is_other))
            .transpose()
            .or_refuse()
    }
}
