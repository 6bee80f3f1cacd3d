//! Saved copies of a project's files, which a person can compare with and go back to.
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.
