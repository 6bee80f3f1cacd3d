//! The hook that Claude Code runs. It is on the agent's side, and cannot approve anything.
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.
