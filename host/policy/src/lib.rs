//! Policy: whether a call may run at all, and whether a person has to be asked.
//!
//! Start at [`Policy::judge`]. It puts each effect to the person's Cedar rules and to the host's own
//! safeguards, and for an effect on a folder, does the same for the files that the folder holds.
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.

mod arguments;
mod deletion;
mod evaluate;
mod judge;
mod judgement;
pub mod lint;
mod lists;
mod manifest;
mod policy;
mod presets;
mod question;
mod repositories;
mod restriction;
mod rules;
mod ruling;
mod safeguards;
mod walk;

pub use judgement::{Description, Judgement, RestrictedFiles};
pub use manifest::MANIFEST;
pub use policy::{Policy, links};
pub use presets::Preset;
pub use question::{Narrowing, Question};
pub use rules::{Rule, RuleKind, parse};
pub use ruling::{Narrowable, Ruling};
pub use safeguards::Safeguard;
