//! The hook that an agent's client runs before each tool call. It is on the agent's side, and cannot
//! approve anything.
//!
//! One core judges every client's calls: start at `run.rs`, and then read `judge.rs`. A client adds only
//! an adapter in `adapters/`, which reads its payloads and words its answers, and a plugin that describes
//! its tools.
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.

mod adapter;
mod adapters;
mod answer;
mod client;
mod client_call;
mod event;
mod in_run;
mod judge;
mod mcp;
mod options;
mod payload;
mod received;
mod recent;
mod repeats;
mod run;
mod servers;
mod sessions;
mod shell;
mod watch;

pub use answer::Output;
pub use client::Client;
pub use client_call::ClientCall;
pub use in_run::{RunHook, answer_through_run};
pub use options::Hook;
pub use run::answer_failure;
pub use servers::{introduce, project_of};
