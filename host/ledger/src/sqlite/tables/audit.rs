//! Adding to the audit log and reading it.

use std::io::Write;

use countersign_consent::signed::AuditHead;
use countersign_consent::text::visible_json;
use countersign_consent::{Digest, Result};

use crate::audit::export::ExportWriter;
use crate::audit::verify::{Verifier, broken};
use crate::audit::{Entry, Event, Report};
use crate::clock::wall_time;
use crate::sqlite::error::{OrRefuse, damaged};
use crate::sqlite::tx::{Tx, json};

impl Tx<'_> {
    /// Appends an entry, and returns its number.
    pub(crate) fn record(&self, event: Event) -> Result<u64> {
        let head = self.audit_head();
        let entry = Entry { seq: head.seq + 1, time: wall_time(), prev: head.hash, event };
        let text = visible_json(&serde_json::to_string(&entry).map_err(damaged)?);
        let hash = Digest::of(&text);
        let row = (entry.seq, &entry.event.ends, &text, hash.to_string());
        self.run("INSERT INTO audit VALUES (?, ?, ?, ?)", row)?;
        self.audit_head.set(AuditHead { seq: entry.seq, hash });
        Ok(entry.seq)
    }

    pub(crate) fn audit_head(&self) -> AuditHead {
        self.audit_head.get()
    }

    pub(crate) fn entry(&self, seq: u64) -> Result<Entry> {
        let entry = self.one("SELECT entry FROM audit WHERE seq = ?", [seq], |row| json(row, 0))?;
        entry.ok_or_else(|| damaged(format!("audit entry {seq} is missing")))
    }

    /// The entry that ended this grant or device record, if one has.
    pub(crate) fn ending_of(&self, id: &str) -> Result<Option<Entry>> {
        self.one("SELECT entry FROM audit WHERE ends = ?", [id], |row| json(row, 0))
    }

    pub(crate) fn verify_audit(&self) -> Result<Report> {
        let mut verifier = Verifier::new();
        self.each("SELECT seq, ends, entry, hash FROM audit ORDER BY seq", [], |row| {
            let (seq, ends, text, hash): (u64, Option<String>, String, String) =
                row.try_into().or_refuse()?;
            let entry = verifier.next(&text, &hash)?;
            let agrees = entry.seq == seq && entry.event.ends == ends;
            if agrees { Ok(true) } else { Err(broken(entry.seq, "has been edited")) }
        })?;
        let lineage = self.lineage();
        verifier.finish(&lineage.decided, &lineage.key.id())
    }

    /// Returns the number of entries written.
    pub(crate) fn export_audit(&self, out: &mut dyn Write) -> Result<u64> {
        let mut export = ExportWriter::begin(out, self.lineage(), self.audit_head())?;
        self.each("SELECT hash, entry FROM audit ORDER BY seq", [], |row| {
            let (hash, entry): (String, String) = row.try_into().or_refuse()?;
            export.add(&hash, &entry).map(|()| true)
        })?;
        export.finish().map(|()| self.audit_head().seq)
    }
}
