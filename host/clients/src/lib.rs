//! The configuration of agent clients: putting Countersign into it, taking it out, and checking it.
//!
//! Read [`Plan::install`] first. A plan holds each file's new text, and writes nothing until asked.
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.

pub mod checks;
mod client;
mod command_line;
mod conversion;
mod document;
mod entry;
mod file;
mod hooks;
mod known;
mod launch;
mod loadable;
mod machine;
mod obstacle;
mod plan;
mod project;
mod record;
mod references;
pub mod report;
mod rewriting;
mod shell;
mod shown;
mod undo;
mod variables;
mod wrap_entries;
mod wrapping;

pub use client::Client;
pub use hooks::{HookedClient, hooked_clients};
pub use loadable::{Guard, LoadableServer, LoadableServers, loadable_servers};
pub use machine::Machine;
pub use plan::Plan;
pub use project::{GuardedServer, guarded_folders, guarded_servers, servers_to_grant};
pub use variables::holds_credential;
pub use wrap_entries::{WrapEntry, wrap_entries};
