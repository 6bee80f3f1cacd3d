//! Reading the entries of an export one at a time, without verifying them.

use std::io::BufRead;

use countersign_consent::text::visible;
use countersign_consent::{Reason, Refusal, Result, ensure};
use countersign_disk::io_refusal;
use serde::Deserialize;

use super::entry::Entry;
use super::export::Header;

pub struct ExportReader<R> {
    /// What messages call the export.
    name: String,
    source: R,
    line: Vec<u8>,
    line_number: u64,
    /// The number of the log's last entry when it was exported.
    pub last_entry: u64,
}

#[derive(Deserialize)]
struct Line {
    entry: Entry,
}

impl<R: BufRead> ExportReader<R> {
    pub fn new(name: &str, source: R) -> Result<Self> {
        let name = visible(name);
        let mut reader = Self { name, source, line: Vec::new(), line_number: 0, last_entry: 0 };
        reader.advance()?;
        let is_utf_16 = reader.line.iter().take(4).any(|byte| *byte == 0);
        let is_gzip = reader.line.starts_with(b"\x1f\x8b");
        ensure!(
            !is_gzip,
            Reason::AuditBroken,
            reader.at_line("it is compressed. Unpack it first.")
        );
        ensure!(
            !is_utf_16,
            Reason::AuditBroken,
            reader.at_line("it is not UTF-8. Save it as UTF-8.")
        );
        let header = Header::parse(&String::from_utf8_lossy(&reader.line));
        let located = |refusal: Refusal| refusal.reason.because(reader.at_line(&refusal.detail));
        reader.last_entry = header.map_err(located)?.head.seq;
        Ok(reader)
    }

    /// Moves to the next line that is not blank, and returns whether there is one.
    fn advance(&mut self) -> Result<bool> {
        loop {
            self.line.clear();
            self.line_number += 1;
            let read = self.source.read_until(b'\n', &mut self.line);
            let read =
                read.map_err(|error| io_refusal(format!("cannot read {}", self.name), &error));
            if read? == 0 || !self.line.trim_ascii().is_empty() {
                return Ok(!self.line.is_empty());
            }
        }
    }

    fn at_line(&self, why: &str) -> String {
        format!("{}:{}: {why}", self.name, self.line_number)
    }

    pub fn next_entry(&mut self) -> Result<Option<Entry>> {
        if !self.advance()? {
            return Ok(None);
        }
        let unreadable = |error: serde_json::Error| {
            let error = error.to_string();
            // The parser counts lines from the start of this one.
            let cause = error.rsplit_once(" at line ").map_or(&*error, |(cause, _)| cause);
            let why = format!("this is not an entry of an audit log: {}", visible(cause));
            Reason::AuditBroken.because(self.at_line(&why))
        };
        serde_json::from_slice(&self.line).map(|Line { entry }| Some(entry)).map_err(unreadable)
    }
}
