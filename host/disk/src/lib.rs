//! The local disk as the host sees it: what a path really names, and what a file holds.
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.

pub mod contents;
pub mod diff;
mod error;
pub mod paths;
pub mod text_file;

pub use error::{disk_full, io_refusal};
