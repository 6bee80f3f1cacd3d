//! The hook that Claude Code runs. It is on the agent's side, and cannot approve anything.
//!
//! It only ever objects. Where it has no objection it says nothing, so the client's own permissions
//! apply as they would without it.
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.

mod answer;
mod event;
mod files;
mod in_run;
mod options;
mod run;
mod sessions;
mod shell;
mod watch;

pub use answer::Answer;
pub use in_run::{RunHook, answer_through_run};
pub use options::Hook;
pub use run::answer_failure;
