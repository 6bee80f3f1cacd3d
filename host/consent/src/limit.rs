//! Limits on how many effects may run in a sliding window, as `@limit("20/1h")` sets them.
//!
//! Policy says what a call would add to each limit, as [`Charge`]s. [`Tallies`] holds what has run, and
//! says whether there is room. A call that has no room is not refused: a person signs for it.

mod rate;
mod tallies;

use serde::{Deserialize, Serialize};

use crate::Digest;
use crate::text::quoted;
use crate::time::Moment;

pub use rate::{LONGEST_WINDOW, Rate};
pub use tallies::Tallies;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Limit {
    /// The rule's `@id` if it has one, with its file and line.
    pub rule: String,
    /// What the count is kept under. It is a digest of what the rule matches, so a rule keeps its count
    /// when it is renamed, moved or given another rate, and rules that match alike share one.
    pub key: Digest,
    pub rate: Rate,
}

/// How much an effect or a whole call adds to one limit.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Charge {
    pub limit: Limit,
    pub count: u64,
    /// Whether the true number may be higher, because not all that the call reaches could be counted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_partial: bool,
}

impl Charge {
    pub fn one(limit: Limit) -> Self {
        Self { limit, count: 1, is_partial: false }
    }

    /// Whether the call fits in a limit of which this much is used.
    pub fn fits(&self, used: u64) -> bool {
        !self.is_partial && used.saturating_add(self.count) <= self.limit.rate.most
    }
}

/// A charge as the audit log keeps it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counted {
    pub rule: String,
    pub key: Digest,
    pub count: u64,
}

impl From<&Charge> for Counted {
    fn from(Charge { limit, count, .. }: &Charge) -> Self {
        Self { rule: limit.rule.clone(), key: limit.key, count: *count }
    }
}

/// Adds up the charges of a call's effects, to one for each limit.
pub fn total<'a>(charges: impl IntoIterator<Item = &'a Charge>) -> Vec<Charge> {
    let mut sums: Vec<Charge> = Vec::new();
    for charge in charges {
        match sums.iter_mut().find(|sum| sum.limit == charge.limit) {
            Some(sum) => {
                sum.count = sum.count.saturating_add(charge.count);
                sum.is_partial |= charge.is_partial;
            }
            None => sums.push(charge.clone()),
        }
    }
    sums
}

/// Raises each charge to the count that the log has for it. A replay cannot count the files in a folder
/// again, because it does not look at the disk.
pub fn raise_to(call: &mut [Charge], logged: &[Counted]) {
    for charge in call {
        let counts = logged.iter().filter(|it| it.key == charge.limit.key).map(|it| it.count);
        charge.count = counts.fold(charge.count, u64::max);
    }
}

/// What a call adds under each key. Rules that share a key match the same effects, so this takes the
/// largest of their charges and not the sum.
pub fn by_key(call: &[Charge]) -> Vec<(Digest, u64)> {
    let mut counts: Vec<_> = call.iter().map(|charge| (charge.limit.key, charge.count)).collect();
    counts.sort_by(|a, b| b.cmp(a));
    counts.dedup_by_key(|(key, _)| *key);
    counts
}

/// A limit that has no room for a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exceeded {
    pub charge: Charge,
    pub used: u64,
    /// When the call will fit, if nothing else runs. It is `None` if the call never will, because it is
    /// larger than the whole limit or could not be counted in full.
    pub room_at: Option<Moment>,
}

impl Exceeded {
    /// "the rule `x` allows 20 in 1h, and 20 are used". It is escaped.
    pub fn summary(&self) -> String {
        let (Charge { limit, count, is_partial }, used) = (&self.charge, self.used);
        let Rate { most, window } = limit.rate;
        let are = if used == 1 { "is" } else { "are" };
        let state = match (is_partial, used, count) {
            (true, ..) => "and not all that this call reaches can be counted".to_owned(),
            (_, 0, _) => format!("and this call counts as {count}"),
            (.., 1) => format!("and {used} {are} used"),
            _ => format!("{used} {are} used, and this call counts as {count}"),
        };
        format!("the rule {} allows {most} in {window}, {state}", quoted(&limit.rule))
    }

    /// The reason as a prompt gives it. A prompt may be read long after `now`, so it has the time of day.
    pub fn sentence(&self, now: Moment) -> String {
        let room = self.room_at.map(|moment| {
            let wait = now.until(Moment(moment.0.saturating_add(999))).roughly();
            let minute = moment.0.div_ceil(60_000) % (24 * 60);
            let time = format!("{:02}:{:02} UTC", minute / 60, minute % 60);
            format!(" There is room for this call in {wait}, at {time}.")
        });
        format!("Signed each time: {}.{}", self.summary(), room.unwrap_or_default())
    }
}
