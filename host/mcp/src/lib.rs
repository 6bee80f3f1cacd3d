//! The agent's edge, and the MCP servers behind it.
//!
//! [`wrap`] guards one server and relays the rest of its protocol. [`hub`] serves every
//! trusted server and provider behind one endpoint. [`serve`] offers both over HTTP, and [`bridge`] reaches it from stdio.
//! Each call is handed to the gate. This crate cannot approve anything:
//! it does not depend on the control crate, and a test keeps it so.
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.

mod address;
mod answer;
mod bridge;
mod client;
mod diagnostics;
mod direct;
mod edge;
mod forward;
mod framing;
mod http;
mod hub;
mod launcher;
mod message;
mod own_client;
mod peer;
mod pipe_writer;
pub mod probe;
mod progress;
mod readsets;
mod relay;
mod send_queue;
mod serve;
mod server_message;
mod stdio;
mod tools;
mod wrap;

pub use address::Address;
pub use bridge::bridge;
pub use diagnostics::{Diagnostics, for_each_error_line};
pub use direct::DirectServer;
pub use edge::Edge;
pub use hub::{hub, hub_on, introduce};
pub use launcher::{EXIT_GRACE, Launcher, Processes, Program};
pub use serve::serve;
pub use stdio::Streams;
pub use wrap::{wrap, wrap_on};
