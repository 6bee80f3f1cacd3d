//! Where a person sees a request and signs it. A surface renders what the control crate presents and
//! hands back a signature. It decides nothing.
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.

pub mod announce;
pub mod classify;
pub mod review;
pub mod terminal;
pub mod web;
