//! The history: the audit log as a person searches and reads it, a page at a time.

mod query;
mod sentence;

use std::time::{Duration, UNIX_EPOCH};

use countersign_consent::Result;
use countersign_consent::decide::Cover;
use countersign_consent::signed::Channel;
use countersign_consent::text::visible;
use countersign_consent::time::Moment;
use countersign_disk::{paths, project};
use countersign_ledger::audit::{CoveredBy, Filter, Found, Kind, SignedBy};
use serde::Serialize;

use crate::audit_log::AuditLog;
pub use query::{Query, parse_time, set_file};

/// Some of the entries that a search found.
#[derive(Clone, Debug, Default)]
pub struct Page {
    /// Newest first.
    pub entries: Vec<HistoryEntry>,
    /// The [`Filter::last_entry`] that gives the next page, if older entries match too. Later calls
    /// never change what such a page holds.
    pub older: Option<u64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct HistoryEntry {
    #[serde(flatten)]
    pub found: Found,
    /// What happened. It is escaped, and names are between backticks.
    pub sentence: String,
}

impl AuditLog {
    /// In the sentences, paths inside `project` are relative to it.
    pub fn search(&self, filter: &Filter, project: Option<&str>) -> Result<Page> {
        // One entry more than was asked for shows whether there is another page.
        let limit = filter.limit.map(|limit| limit.saturating_add(1));
        let mut found = self.ledger.search_audit(&Filter { limit, ..filter.clone() })?;
        let older = (Some(found.len()) == limit).then(|| found.remove(0).entry.seq);
        let entries = found.into_iter().rev().map(|found| HistoryEntry::new(found, project));
        Ok(Page { entries: entries.collect(), older })
    }

    /// The number of the newest entry. A search need not be repeated until this changes.
    pub fn newest(&self) -> Result<u64> {
        Ok(self.ledger.summary()?.audit_head.seq)
    }
}

/// The project that this process was started in, if it was started in one.
pub fn current_project() -> Option<String> {
    let folder = project::find(&paths::working_directory()?, paths::home().as_deref());
    (project::is_project(&folder) && Some(&folder) != paths::home().as_ref()).then_some(folder)
}

impl HistoryEntry {
    pub fn new(found: Found, project: Option<&str>) -> Self {
        Self { sentence: sentence::of(&found.entry.event, project), found }
    }

    /// One word for a list: the outcome of a call or a decision, or else the kind of entry. It is not
    /// yet escaped.
    pub fn label(&self) -> &str {
        let event = &self.found.entry.event;
        match (event.kind, &event.outcome) {
            _ if event.is_allowed_call() => "allowed",
            (Kind::Call | Kind::Receipt | Kind::Decision | Kind::ApprovalEnded, Some(outcome)) => {
                outcome
            }
            _ => event.kind.word(),
        }
    }
}

/// "with the passphrase, on the page". It is escaped.
pub fn how_signed(SignedBy { device, surface, .. }: &SignedBy) -> String {
    match (surface, device) {
        (Channel::Device, Some(name)) => format!("with the passkey of {}", visible(name)),
        (Channel::Device, None) => "with a passkey".to_owned(),
        (Channel::Cli, _) => "with the passphrase, at the command line".to_owned(),
        (Channel::Tui, _) => "with the passphrase, in the terminal UI".to_owned(),
        (Channel::Web, _) => "with the passphrase, on the page".to_owned(),
    }
}

/// What kind of thing covered a call, to be followed by its id if it has one.
pub fn cover_name(CoveredBy { cover, .. }: &CoveredBy) -> &'static str {
    match cover {
        Cover::Waiver => "a rule that needs no signature",
        Cover::Approval(_) => "approval",
        Cover::Session(_) => "session grant",
        Cover::Timed(_) => "timed grant",
        Cover::Run(_) => "run",
        Cover::Lease(_) => "read lease",
        Cover::ReadSet(_) => "read set",
    }
}

/// `2026-12-24T09:30:00Z`
pub fn utc(time: Moment) -> String {
    // The formatter fails on a year after 9999, which an edited entry could hold.
    let time = UNIX_EPOCH + Duration::from_millis(time.0.min(1 << 47));
    humantime::format_rfc3339_seconds(time).to_string()
}
