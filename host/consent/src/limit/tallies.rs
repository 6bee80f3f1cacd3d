//! The arithmetic of sliding windows. What ran at a moment stops counting exactly one window later.

use std::collections::{HashMap, VecDeque};

use super::{Charge, Exceeded, LONGEST_WINDOW, by_key};
use crate::Digest;
use crate::time::Moment;

/// What has run under each limit's key.
#[derive(Clone, Debug, Default)]
pub struct Tallies(HashMap<Digest, VecDeque<Entry>>);

/// One call's count. It is kept as running totals, so that the sum over a window takes only a binary
/// search and a subtraction.
#[derive(Clone, Copy, Debug)]
struct Entry {
    time: Moment,
    total_before: u64,
    total_after: u64,
}

impl Tallies {
    /// The limits that have no room for a call. If there is any, the whole call asks.
    pub fn exceeded(&self, call: &[Charge], now: Moment) -> Vec<Exceeded> {
        call.iter().filter_map(|charge| self.check(charge, now)).collect()
    }

    /// Counts a call that ran, whatever covered it.
    pub fn count(&mut self, call: &[Charge], now: Moment) {
        by_key(call).into_iter().for_each(|(key, count)| self.add(key, now, count));
    }

    /// Adds one count. If the clock has gone back, the count gets the latest time that this key has, so that
    /// the entries stay in order.
    pub fn add(&mut self, key: Digest, time: Moment, count: u64) {
        let entries = self.0.entry(key).or_default();
        let (time, total_before) =
            entries.back().map_or((time, 0), |last| (time.max(last.time), last.total_after));
        let total_after = total_before.saturating_add(count);
        entries.push_back(Entry { time, total_before, total_after });
        while entries.front().is_some_and(|oldest| oldest.time.plus(LONGEST_WINDOW) <= time) {
            entries.pop_front();
        }
    }

    fn check(&self, charge: &Charge, now: Moment) -> Option<Exceeded> {
        let (empty, window) = (VecDeque::new(), charge.limit.rate.window);
        let entries = self.0.get(&charge.limit.key).unwrap_or(&empty);
        let total = entries.back().map_or(0, |last| last.total_after);
        let oldest = entries.get(entries.partition_point(|entry| entry.time.plus(window) <= now));
        let used = oldest.map_or(0, |oldest| total - oldest.total_before);
        if charge.fits(used) {
            return None;
        }
        // Entries leave the window oldest first. Find the one whose leaving makes room for the call.
        let last_to_leave =
            entries.partition_point(|entry| !charge.fits(total - entry.total_after));
        let room_at = entries.get(last_to_leave).map(|entry| entry.time.plus(window));
        Some(Exceeded { charge: charge.clone(), used, room_at })
    }
}
