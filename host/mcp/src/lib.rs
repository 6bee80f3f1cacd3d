//! The agent's edge, and the MCP servers behind it.
//!
//! [`wrap`] guards one server and relays the rest of its protocol. [`hub`] serves the tools of every
//! trusted server and provider. Both hand each call to the gate. This crate cannot approve anything:
//! it does not depend on the control crate, and a test keeps it so.
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.

mod answer;
mod client;
mod diagnostics;
mod framing;
mod hub;
mod message;
mod passage;
mod peer;
pub mod probe;
mod readsets;
mod stdio;
mod tools;
mod wrap;

pub use diagnostics::Diagnostics;
pub use hub::{hub, introduce};
pub use wrap::wrap;
