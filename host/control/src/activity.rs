//! How many calls were allowed, asked and refused, over time.

use std::collections::BTreeMap;

use countersign_consent::Result;
use countersign_consent::signed::AuditHead;
use countersign_consent::time::Moment;
use countersign_ledger::audit::{Entry, Filter, GENESIS, Kind};
use countersign_ledger::wall_time;
use serde::Serialize;

use crate::audit_log::AuditLog;

const HOURS: u64 = 24;
const HOUR_MS: u64 = 3_600_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub allowed: u64,
    pub asked: u64,
    /// By a rule, a failure or a person.
    pub refused: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Hour {
    pub start: Moment,
    #[serde(flatten)]
    pub counts: Counts,
}

/// A running count. It remembers how far it has read, so that looking often costs little.
pub struct Activity {
    read: AuditHead,
    /// By the hour's number since 1970.
    hours: BTreeMap<u64, Counts>,
}

impl Default for Activity {
    fn default() -> Self {
        Self { read: GENESIS, hours: BTreeMap::new() }
    }
}

impl Activity {
    /// The last 24 hours, oldest first.
    pub fn last_day(&mut self, log: &AuditLog) -> Result<Vec<Hour>> {
        let first = (wall_time().0 / HOUR_MS + 1).saturating_sub(HOURS);
        self.catch_up(log, Moment(first * HOUR_MS))?;
        self.hours = self.hours.split_off(&first);
        let hour = |number| Hour {
            start: Moment(number * HOUR_MS),
            counts: self.hours.get(&number).copied().unwrap_or_default(),
        };
        Ok((first..first + HOURS).map(hour).collect())
    }

    fn catch_up(&mut self, log: &AuditLog, since: Moment) -> Result<()> {
        let head = log.ledger.summary()?.audit_head;
        if head == self.read {
            return Ok(());
        }
        let unread = usize::try_from(head.seq.saturating_sub(self.read.seq)).unwrap_or(usize::MAX);
        // A log may hold years, so it is read back only as far as the chart goes.
        let mut limit = 256;
        let entries = loop {
            let filter = Filter {
                last_entry: Some(head.seq),
                limit: Some(limit.min(unread)),
                ..Filter::default()
            };
            let entries = log.entries(&filter)?;
            if limit >= unread || entries.first().is_none_or(|oldest| oldest.time < since) {
                break entries;
            }
            limit = limit.saturating_mul(4);
        };
        let follows = entries.first().is_some_and(|oldest| oldest.prev == self.read.hash);
        if !follows && self.read != GENESIS {
            // A restore has replaced the log, or a whole day has gone by unread.
            *self = Self::default();
            return self.catch_up(log, since);
        }
        entries.iter().for_each(|entry| self.count(entry));
        self.read = head;
        Ok(())
    }

    fn count(&mut self, Entry { time, event, .. }: &Entry) {
        if event.kind == Kind::Call {
            let counts = self.hours.entry(time.0 / HOUR_MS).or_default();
            match event.outcome.as_deref() {
                _ if event.is_allowed_call() => counts.allowed += 1,
                Some("asked") => counts.asked += 1,
                _ => counts.refused += 1,
            }
        }
    }
}
