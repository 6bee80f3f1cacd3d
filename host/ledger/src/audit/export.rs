//! The audit log as JSON Lines, which verify with nothing else at hand.

use std::io::{BufRead, Write};

use countersign_consent::ids::{InstallationId, KeyId};
use countersign_consent::signed::AuditHead;
use countersign_consent::{Json, Reason, Refusal, Result, ensure};
use countersign_disk::io_refusal;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::verify::{Report, Verifier, broken};
use crate::view::Lineage;

const FORMAT: &str = "countersign/audit-export";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    format: String,
    version: u32,
    installation: InstallationId,
    key: KeyId,
    pub(super) head: AuditHead,
}

impl Header {
    pub(super) fn parse(line: &str) -> Result<Self> {
        let header = serde_json::from_str::<Self>(line.trim_start_matches('\u{feff}')).ok();
        let advice = "this is not an audit export. `countersign audit export` makes one.";
        let header = header.filter(|header| header.format == FORMAT);
        let header = header.ok_or(Reason::AuditBroken.because(advice))?;
        let is_known = header.version <= VERSION;
        ensure!(is_known, Reason::HostOutdated, "a newer Countersign made this export");
        Ok(header)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Line<'a> {
    hash: &'a str,
    #[serde(borrow)]
    entry: &'a RawValue,
}

/// Writes an export, one entry at a time.
pub(crate) struct ExportWriter<'a>(&'a mut dyn Write);

impl<'a> ExportWriter<'a> {
    pub(crate) fn begin(out: &'a mut dyn Write, lineage: Lineage, head: AuditHead) -> Result<Self> {
        let (installation, key) = (lineage.installation, lineage.key.id());
        let header = Header { format: FORMAT.into(), version: VERSION, installation, key, head };
        writeln!(out, "{}", Json::of(&header).text()).map_err(unwritable)?;
        Ok(Self(out))
    }

    /// `entry` is the stored text, which is what `hash` is the digest of.
    pub(crate) fn add(&mut self, hash: &str, entry: &str) -> Result<()> {
        writeln!(self.0, r#"{{"hash":"{hash}","entry":{entry}}}"#).map_err(unwritable)
    }

    pub(crate) fn finish(self) -> Result<()> {
        self.0.flush().map_err(unwritable)
    }
}

fn unwritable(error: std::io::Error) -> Refusal {
    io_refusal("cannot write the export", &error)
}

/// Verifies an export. Whose it is, the caller tells by the keys in the report.
pub fn verify_export(export: impl BufRead) -> Result<Report> {
    let mut lines = export
        .lines()
        .map(|line| line.map_err(|error| io_refusal("cannot read the export", &error)))
        .filter(|line| !line.as_ref().is_ok_and(|line| line.trim().is_empty()));
    let first = lines.next().transpose()?.unwrap_or_default();
    let header = Header::parse(&first)?;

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
