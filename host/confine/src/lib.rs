//! The sandbox that an agent runs in: bubblewrap's namespaces, and a seccomp filter.
//!
//! This crate knows nothing of policy. It is given a [`Layout`], which is plain data, and builds exactly
//! that or fails.
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.
#![cfg(target_os = "linux")]

mod bubblewrap;
mod layout;
mod seccomp;

pub use bubblewrap::Bubblewrap;
pub use layout::{Layout, Mount, system_mounts};
