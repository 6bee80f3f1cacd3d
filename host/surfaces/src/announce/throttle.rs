//! Announcing each request once, and a burst of them only a few times.

use countersign_consent::ids::ApprovalId;
use countersign_consent::time::Moment;
use countersign_control::Listed;
use serde::{Deserialize, Serialize};

/// The seconds between two announcements. They double while requests keep coming and earlier ones
/// still wait. The longest is under the 45 s for which a call is held.
const SHORTEST_GAP: u64 = 3;
const LONGEST_GAP: u64 = 30;

/// How many ids are kept even if they are not in the queue. Another process may have announced a request
/// that this one has not listed yet.
const REMEMBERED: usize = 512;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Throttle {
    announced: Vec<ApprovalId>,
    last: Option<Moment>,
    gap: u64,
}

impl Throttle {
    /// The requests to announce now. They are then counted as announced.
    pub(super) fn take_due<'a>(&mut self, waiting: &[&'a Listed], now: Moment) -> Vec<&'a Listed> {
        let (old, new): (Vec<&Listed>, Vec<_>) =
            waiting.iter().partition(|request| self.announced.contains(&request.id));
        let gap = if old.is_empty() { 0 } else { self.gap }.clamp(SHORTEST_GAP, LONGEST_GAP);
        // The clock is behind the record if the state has been replaced.
        let since = self.last.filter(|last| *last <= now).map_or(u64::MAX, |it| it.until(now).0);
        if new.is_empty() || since < gap {
            return Vec::new();
        }
        self.gap = if since < 2 * gap { 2 * gap } else { SHORTEST_GAP };
        self.last = Some(now);
        let kept = self.announced.split_off(self.announced.len().saturating_sub(REMEMBERED));
        self.announced.retain(|id| old.iter().any(|request| request.id == *id));
        self.announced.extend(kept.into_iter().chain(new.iter().map(|request| request.id.clone())));
        new
    }

    /// Forgets that these were announced, so that the next [`Self::take_due`] returns them without a gap.
    pub(super) fn make_due(&mut self, ids: &[ApprovalId]) {
        self.announced.retain(|id| !ids.contains(id));
        self.last = None;
    }
}
