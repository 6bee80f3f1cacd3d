//! The gate that every call passes: categorize, resolve, policy, authority, record, execute.
//!
//! Read [`Gate::call`] first. The gate can ask a person and can check a signature, but it cannot
//! admit one: that is the control crate, which depends on this one and not the other way round.
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.

pub mod accounts;
pub mod bundled;
pub mod classify;
pub mod contents;
pub mod diff;
pub mod explain;
mod host;
pub mod network;
pub mod paths;
mod pipeline;
pub mod policy;
pub mod provider;
pub mod readsets;
pub mod server;
pub mod text_file;
mod upstream;

pub use countersign_sandbox::Sandbox;
pub use host::{Gate, Launch};
pub use pipeline::{Call, Caller, Cleared, Interruption, Outcome, Progress, Resumed, covers_held};
pub use upstream::{Catalog, Delivery, Reply, Tool, Upstream};
