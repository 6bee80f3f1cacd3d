//! The configuration of agent clients: putting Countersign into it, taking it out, and checking it.
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.
