//! The local disk as the host sees it: what a path really names, what a file holds, and which files
//! git would touch.
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.

pub mod contents;
pub mod diff;
mod error;
mod file_system;
pub mod git;
pub mod pages;
pub mod paths;
pub mod project;
pub mod run_lock;
pub mod text_file;

pub use error::{disk_full, io_refusal};
