//! The git directory that a run works in, and the import of its commits into the person's own.
//!
//! A run never sees the *real* git directory, apart from its objects. It gets a *private* one, which
//! the agent controls completely. Two rules follow, and `git.rs` keeps both:
//!
//! - git runs on a private directory only in a sandbox, and what it prints is untrusted;
//! - on a real directory, it runs only plumbing that starts no hook, filter or monitor.
//!
//! Start at [`Repository`] for what is known before a run, and at [`PrivateGit`] for the run itself.
//! `sync.rs` is one round of importing, and `guard.rs` decides which commits may be applied.
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.
#![cfg(target_os = "linux")]

mod changes;
mod config;
mod create;
mod files;
mod git;
mod guard;
mod hide;
mod history;
mod index;
mod inward;
mod kept;
mod leftovers;
mod lfs;
mod outward;
mod pair;
mod private_git;
mod process;
mod push;
mod refs;
mod remote;
mod remote_list;
mod repository;
mod rules;
mod salvage;
mod state;
mod sync;
mod transfer;
mod watch;

pub use private_git::{PrivateGit, has_leftovers, recover};
pub use push::{Push, PushRequest, RefUpdate, Sent};
pub use remote::Destination;
pub use remote_list::Remote;
pub use repository::Repository;
pub use rules::{Access, Covers, Rules};
