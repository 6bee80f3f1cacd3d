//! The gate that every call passes: categorize, resolve, policy, authority, record, execute.
//!
//! Read [`Gate::call`] first. The gate can ask a person and can check a signature, but it cannot
//! admit one: that is the control crate, which depends on this one and not the other way round.
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.

pub mod classify;
pub mod explain;
mod host;
mod labels;
mod pipeline;
pub mod readsets;
pub mod server;
mod upstream;

pub use host::{Gate, Launch};
pub use pipeline::{Call, Caller, Cleared, Interruption, Outcome, Progress, Resumed, covers_held};
pub use upstream::{Catalog, Tool, Upstream};
