//! The audit log as JSON Lines, which verify with nothing else at hand.

use std::io::{BufRead, Write};

use countersign_consent::ids::{InstallationId, KeyId};
use countersign_consent::signed::AuditHead;
use countersign_consent::{Reason, Result, ensure};
use countersign_disk::io_refusal;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Report;
use super::verify::{Verifier, broken};
use crate::Tx;
use crate::error::OrRefuse;
use crate::tx::text;

const FORMAT: &str = "countersign/audit-export";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    version: u32,
    installation: InstallationId,
    key: KeyId,
    head: AuditHead,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Line<'a> {
    hash: &'a str,
    #[serde(borrow)]
    entry: &'a RawValue,
}

impl Tx<'_> {
    /// Returns the number of entries written.
    pub fn export_audit(&self, out: &mut dyn Write) -> Result<u64> {
        let (lineage, head) = (self.lineage(), self.audit_head()?);
        let (installation, key) = (lineage.installation, lineage.key.id());
        let header = Header { format: FORMAT.into(), version: VERSION, installation, key, head };
        let unwritable = |error| io_refusal("cannot write the export", &error);
        writeln!(out, "{}", text(&header)).map_err(unwritable)?;
        self.each("SELECT hash, entry FROM audit ORDER BY seq", [], |row| {
            let (hash, entry): (String, String) = row.try_into().or_refuse()?;
            writeln!(out, r#"{{"hash":"{hash}","entry":{entry}}}"#).map_err(unwritable)?;
            Ok(true)
        })?;
        out.flush().map_err(unwritable)?;
        Ok(head.seq)
    }
}

/// Verifies an export. Whose it is, the caller tells by the keys in the report.
pub fn verify_export(export: impl BufRead) -> Result<Report> {
    let mut lines = export
        .lines()
        .map(|line| line.map_err(|error| io_refusal("cannot read the export", &error)))
        .filter(|line| !line.as_ref().is_ok_and(|line| line.trim().is_empty()));
    let first = lines.next().transpose()?.unwrap_or_default();
    let header = serde_json::from_str::<Header>(first.trim_start_matches('\u{feff}')).ok();
    let header = header.filter(|header| header.format == FORMAT);
    let header = header.ok_or(Reason::AuditBroken.because("this is not an audit export"))?;
    ensure!(
        header.version <= VERSION,
        Reason::HostOutdated,
        "a newer Countersign made this export"
    );

    let mut verifier = Verifier::new();
    for (seq, line) in (1..).zip(lines) {
        let line = line?;
        let line: Line = serde_json::from_str(&line).map_err(|_| broken(seq, "is unreadable"))?;
        verifier.next(line.entry.get(), line.hash)?;
    }
    let report = verifier.finish(&header.head, &header.key)?;
    let ends_there = report.entries == header.head.seq;
    if ends_there { Ok(report) } else { Err(broken(header.head.seq + 1, "was added afterwards")) }
}
