//! The state directory and the database that every host and surface shares.
//!
//! All SQL is in this crate. Work happens in a [`Tx`], whose write lock is the only lock between
//! processes and gives all decisions one order. A transaction never outlives its closure, so none
//! is open while anything waits for a person, a plugin or a server.
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.

pub mod accounts;
pub mod approvals;
pub mod attempts;
pub mod audit;
mod calls;
mod clock;
mod database;
mod devices;
mod directory;
mod error;
mod grants;
pub mod guesses;
mod hooks;
mod hosts;
mod lineage;
pub mod readsets;
mod servers;
pub mod sessions;
mod sqlite;
mod staging;
mod sweep;
mod tickets;
pub mod tokens;
pub mod turns;
mod tx;
mod view;

use std::path::Path;
use std::sync::Arc;

use countersign_consent::Result;
use countersign_consent::ids::Id;

pub use calls::{
    Answer, Authorization, CallRecord, Calls, ClientEvent, ClientSession, ClientSessions, Commit,
    Committed, Executor, Identity, PromptFacts, Question, ReadEnding, Receipt, RefusedCall,
    SetReads, StopWaiting, Subscription, TakenUp, WaitState, Waiter,
};
pub use clock::wall_time;
pub use database::{Durability, Store};
pub use directory::StateDir;
pub use hosts::HostLock;
pub use servers::{SeenServer, Toolset};
pub use staging::{PlainBackup, ScratchFile, Staged};
pub use tx::Tx;
pub use view::{Lineage, Revision, View};

/// One handle on an installation's ledger. A handle that joins is one host, which lives until it
/// leaves or the handle is dropped.
pub trait Ledger: Calls + SetReads + ClientSessions + Send + Sync {}

impl Ledger for sqlite::Sqlite {}

/// Opens the ledger of the installation in this state directory.
pub fn open(home: &Path) -> Result<Arc<dyn Ledger>> {
    Ok(Arc::new(sqlite::Sqlite::open(home)?))
}

/// Bytes from the operating system's generator.
#[expect(clippy::expect_used, reason = "without randomness nothing here can go on safely")]
pub fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system gives random bytes");
    bytes
}

/// A new, unguessable identifier.
pub fn fresh<T: Id>() -> T {
    T::from_bytes(&random())
}
