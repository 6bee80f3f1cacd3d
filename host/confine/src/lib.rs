//! The sandbox that an agent runs in: bubblewrap's namespaces, and a seccomp filter.
//!
//! This crate knows nothing of policy. It is given a [`Layout`], which is plain data, and builds exactly
//! that or fails. Start at [`Sandbox`].
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.
#![cfg(target_os = "linux")]

mod activity;
mod bubblewrap;
mod channel;
mod covers;
mod freeze;
mod helper;
mod init;
mod layout;
pub mod proxy;
mod sandbox;
mod seccomp;
mod syscalls;

pub use bubblewrap::Bubblewrap;
pub use covers::{Cover, CoverKind, is_gone, open_exactly};
pub use freeze::is_stopped;
pub use init::Event;
pub use layout::{Layout, Mount, system_mounts};
pub use sandbox::{BINARY, Frozen, Sandbox, Stream, run_as_part_of_sandbox};
