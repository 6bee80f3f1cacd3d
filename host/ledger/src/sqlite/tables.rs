//! The SQL, as methods of a transaction, in one file for each kind of record.

mod approvals;
mod attempts;
mod audit;
mod classifications;
mod definitions;
mod devices;
mod grants;
mod guesses;
mod hooks;
pub(super) mod hosts;
mod limits;
mod lineage;
mod pairings;
mod plan_steps;
mod readsets;
mod servers;
pub(super) mod session_histories;
pub(super) mod sessions;
mod set_reads;
mod sweep;
mod tickets;
pub(super) mod tokens;
mod turns;

/// How long an ended approval or an unused ticket is kept, so that a late try is told what happened.
const KEPT_MS: u64 = 7 * 24 * 3600 * 1000;
