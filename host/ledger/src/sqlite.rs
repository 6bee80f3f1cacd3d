//! The ledger in one SQLite file, which the processes of one machine share.
//!
//! `calls`, `decisions` and `queries` implement the interface. Each operation is one transaction of the
//! `store`, and the SQL is under `tables`.

mod admitting;
mod asking;
mod calls;
mod changes;
mod clients;
mod committing;
mod connection;
mod decisions;
mod error;
mod handle;
mod history;
mod lock_holder;
mod mirror;
mod pause_request;
mod plans;
mod queries;
mod releasing;
mod revoking;
mod set_reads;
mod staging;
mod store;
mod tables;
mod tx;
mod waiting;

pub(crate) use handle::Sqlite;
pub use staging::Staged;

const DATABASE: &str = "countersign.db";
const MIRROR: &str = "lineage.json";
