//! Policy: whether a call may run at all, and whether a person has to be asked.
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.

mod evaluate;
mod judge;
pub mod lint;
mod presets;
mod question;
mod rules;

pub use judge::{MANIFEST, Policy, Ruling, links};
pub use presets::Preset;
pub use question::Question;
pub use rules::{Rule, RuleKind, parse};
