//! Judging the calls in an audit export under two policies, to see what a change of policy would do.
//!
//! Start at [`replay`]. It takes one pass over the export, and uses the gate's own evaluator. It looks at
//! no disk and runs no plugin, so an export gives the same answer on any day.
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.

mod call;
mod change;
mod judge;
mod logged_files;
mod outcome;
mod replay;
mod report;

pub use replay::{Policies, replay};
pub use report::Replay;
