//! Tools for the people who write plugins and policies. Nothing here executes a call.
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.

pub mod checking;
pub mod making;
