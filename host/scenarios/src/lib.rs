//! `countersign test`: an agent's calls and a person's decisions, played through the real gate.
//!
//! Start at `suite.rs`, which checks every file and then gives each scenario a process of its own
//! (`process.rs`). That process has its own home folder, clock and recorded network, so none of them
//! can reach a real installation. `player.rs` takes the steps there.
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.

mod agent;
mod expect;
mod files;
mod folders;
mod format;
mod git;
mod installation;
mod junit;
mod mistakes;
mod network;
mod observed;
mod person;
mod player;
mod plugins;
mod policies;
mod process;
mod report;
mod scenario;
mod stand_in;
mod suite;

pub use process::play_if_started_by_test;
pub use report::Report;
pub use suite::{Options, test};
