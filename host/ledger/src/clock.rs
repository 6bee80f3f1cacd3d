//! The host's clock, which all deadlines use.
//!
//! It is the wall clock, except that it never reads less than its last recorded value plus the time
//! that has passed since, sleep included. Stepping the wall clock back therefore neither revives
//! what has expired nor prolongs what has not.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use countersign_consent::time::{Moment, Seconds};
use rustix::time::{ClockId, clock_gettime};

/// What the host's clock read when the machine had been up for so long.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Reading {
    pub(crate) clock: Moment,
    pub(crate) uptime_ms: u64,
}

impl Reading {
    pub(crate) fn first() -> Self {
        Self { clock: wall_time(), uptime_ms: uptime_ms() }
    }

    pub(crate) fn next(self) -> Self {
        self.advanced(Self::first())
    }

    fn advanced(self, machine: Self) -> Self {
        // After a reboot, at least the new uptime has passed.
        let passed = machine.uptime_ms.checked_sub(self.uptime_ms).unwrap_or(machine.uptime_ms);
        Self { clock: machine.clock.max(Moment(self.clock.0.saturating_add(passed))), ..machine }
    }

    /// Whether this is worth a write: time has passed, or the wall clock has jumped ahead.
    pub(crate) fn supersedes(self, recorded: Self) -> bool {
        self.clock.0.saturating_sub(recorded.clock.0) >= 100
    }
}

/// How many seconds this process has skipped. It is zero unless the process plays a scenario.
static SKIPPED: AtomicU64 = AtomicU64::new(0);

/// Puts the wall clock ahead, for this process alone.
pub fn skip_ahead(span: Seconds) {
    SKIPPED.fetch_add(span.0, Ordering::Relaxed);
}

/// The time of day, for people to read.
pub fn wall_time() -> Moment {
    let since = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let skipped = Seconds(SKIPPED.load(Ordering::Relaxed));
    Moment(since.as_millis().try_into().unwrap_or(u64::MAX)).plus(skipped)
}

fn uptime_ms() -> u64 {
    // Each of these goes on counting while the machine sleeps.
    #[cfg(target_os = "linux")]
    let time = clock_gettime(ClockId::Boottime);
    #[cfg(not(target_os = "linux"))]
    let time = clock_gettime(ClockId::Monotonic);
    time.tv_sec.unsigned_abs() * 1000 + time.tv_nsec.unsigned_abs() / 1_000_000
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(clock: u64, uptime_ms: u64) -> Reading {
        Reading { clock: Moment(clock), uptime_ms }
    }

    #[test]
    fn time_keeps_passing_while_the_wall_clock_is_behind() {
        assert_eq!(at(9000, 100).advanced(at(2000, 600)), at(9500, 600));
    }

    #[test]
    fn a_reboot_with_the_wall_clock_behind_loses_no_time() {
        assert_eq!(at(9000, 700).advanced(at(2000, 50)), at(9050, 50));
    }

    #[test]
    fn a_wall_clock_that_is_ahead_is_followed() {
        assert_eq!(at(9000, 100).advanced(at(20_000, 600)), at(20_000, 600));
    }
}
