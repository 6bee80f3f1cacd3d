//! The arithmetic of sliding windows. What ran at a moment stops counting exactly one window later.

use std::collections::{HashMap, VecDeque};

use super::{Charge, Exceeded, LONGEST_WINDOW, by_key};
use crate::Digest;
use crate::time::Moment;

/// What has run under each limit's key.
#[derive(Clone, Debug, Default)]
pub struct Tallies(HashMap<Digest, VecDeque<Run>>);

/// Running totals make any window's sum a binary search and a subtraction.
#[derive(Clone, Copy, Debug)]
struct Run {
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

    /// Adds one stored count. A time before the last one for this key is taken to be that last one.
    pub fn add(&mut self, key: Digest, time: Moment, count: u64) {
        let runs = self.0.entry(key).or_default();
        let (time, total_before) =
            runs.back().map_or((time, 0), |last| (time.max(last.time), last.total_after));
        let total_after = total_before.saturating_add(count);
        runs.push_back(Run { time, total_before, total_after });
        while runs.front().is_some_and(|oldest| oldest.time.plus(LONGEST_WINDOW) <= time) {
            runs.pop_front();
        }
    }

    fn check(&self, charge: &Charge, now: Moment) -> Option<Exceeded> {
        let (none, window) = (VecDeque::new(), charge.limit.rate.window);
        let runs = self.0.get(&charge.limit.key).unwrap_or(&none);
        let total = runs.back().map_or(0, |last| last.total_after);
        let oldest = runs.get(runs.partition_point(|run| run.time.plus(window) <= now));
        let used = oldest.map_or(0, |oldest| total - oldest.total_before);
        if charge.fits(used) {
            return None;
        }
        let last_to_leave = runs.partition_point(|run| !charge.fits(total - run.total_after));
        let room_at = runs.get(last_to_leave).map(|run| run.time.plus(window));
        Some(Exceeded { charge: charge.clone(), used, room_at })
    }
}
