//! Saved copies of a project's files, which a person can compare with and go back to.
//!
//! A checkpoint is a listing of paths, whose contents are blobs in a git object store of our own.
//! Git is never pointed at the project: this crate reads and writes the project's files itself, and
//! follows no link there. So no hook, filter, attribute or setting in the project has any effect.
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.

mod compare;
mod expire;
mod folder;
mod git;
mod ignore;
mod listing;
mod project;
mod restore;
mod save;
mod scan;
mod store;

pub use compare::{Change, ChangeKind, Comparison, Text};
pub use expire::expire_old;
pub use listing::RelativePath;
pub use project::{Checkpoints, LeftOut, PendingCheck};
pub use restore::Restored;
pub use save::size;
pub use store::{Cause, Checkpoint};
