//! The ledger: the record of authority, requests and calls that every host and surface shares.
//!
//! It is reached through two interfaces of coarse operations. Hosts have a [`Ledger`], which can spend
//! authority and ask for it. Only `control` has a [`ControlLedger`], which can also admit a signature.
//! Each operation is one transaction, and the checks in it are pure functions from `consent`.
//!
//! No closure or transaction handle crosses either interface, and callers may not assume that hosts share
//! files, file locks or a clock. SQLite implements both, and `tests/conformance` says what any
//! implementation must do. [`StateDir`] holds what belongs to one machine: configuration, keys, plugin
//! copies and accounts.
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.

pub mod accounts;
pub mod approvals;
pub mod audit;
mod backup;
mod calls;
mod clock;
mod decisions;
mod directory;
mod plans;
mod queries;
mod random;
pub mod readsets;
mod servers;
pub mod sessions;
mod sqlite;
pub mod tokens;
mod view;

use std::path::Path;
use std::sync::Arc;

use countersign_consent::Result;

pub use backup::{PlainBackup, ScratchFile};
pub use calls::{
    Answer, Authorization, CallHistory, CallRecord, Calls, ClientEvent, ClientSession,
    ClientSessions, Commit, Committed, Executor, Identity, PromptFacts, Question, ReadEnding,
    Receipt, RefusedCall, SetReads, StopWaiting, Subscription, TakenUp, WaitState, Waiter,
};
pub use clock::{skip_ahead, wall_time};
pub use decisions::{
    AccountChange, Admission, Decisions, Guess, Handover, IssuedTicket, NewSession, NewSet,
    PairingChange, Pause, Presented, Revocation, Signature, SignedFor,
};
pub use directory::{PreparedFile, StateDir};
pub use plans::Plans;
pub use queries::{Pairing, Queries, SigningState, StoredRequest, StoredSet, Summary};
pub use random::{fresh, random};
pub use servers::{Definitions, RunningServer, SeenServer, Toolset, UnknownTool, UnknownTools};
use sqlite::Sqlite;
pub use sqlite::Staged;
pub use view::{Lineage, Revision, View};

/// The agent's side of the ledger. A handle that joins is one host, which lives until it leaves or the
/// handle is dropped.
pub trait Ledger: Calls + Plans + SetReads + ClientSessions + Send + Sync {}

/// The whole ledger, for the person's side.
pub trait ControlLedger: Ledger + Decisions + Queries {}

impl Ledger for Sqlite {}
impl ControlLedger for Sqlite {}

/// Opens the ledger of the installation in this state directory, for a host.
pub fn open(home: &Path) -> Result<Arc<dyn Ledger>> {
    Ok(Arc::new(Sqlite::open(home)?))
}

/// Opens the ledger of the installation in this state directory, for a person.
pub fn open_control(home: &Path) -> Result<Arc<dyn ControlLedger>> {
    Ok(Arc::new(Sqlite::open(home)?))
}

/// As [`Revocation::Everything`], but this also works when the ledger cannot be opened or written
/// because it is locked or its disk is full.
pub fn pause(home: &Path) -> Result<Pause> {
    Sqlite::pause(home)
}
