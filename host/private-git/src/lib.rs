//! The git directory that a run works in, and the import of its commits into the person's own.
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.
#![cfg(target_os = "linux")]
