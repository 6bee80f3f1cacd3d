//! The host of one run.
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.
#![cfg(target_os = "linux")]

pub mod profiles;
