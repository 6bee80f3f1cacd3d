//! The gate: the one pipeline that every request from an agent passes.
//!
//! Start at [`pipeline`], which lists the steps, and then read `run.rs`, which takes a call through them. The gate
//! can ask a person and can check a signature, but it cannot admit one. That is the job of the control
//! crate, which depends on this one and not the other way round.
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.

mod action;
pub mod added_arguments;
mod binding;
mod branches;
mod call;
mod catalog;
pub mod classified;
pub mod classify;
pub mod client;
mod client_process;
mod confinement;
mod coverage;
mod declared_facts;
pub mod definition;
pub mod explain;
mod forecast;
mod gate;
mod host;
mod labels;
pub mod pipeline;
pub mod readsets;
mod remembered;
mod resume;
mod root_facts;
mod run;
pub mod server;
mod tasks;
mod upstream;
mod waiting;
mod workbench;

pub use action::HostAction;
pub use binding::{Binding, Plugins};
pub use call::{Call, Caller, Interruption, Method, Outcome};
pub use catalog::{Catalog, Tool};
pub use confinement::Confinement;
pub use countersign_ledger::Subscription;
pub use coverage::Coverage;
pub use declared_facts::declared_by as facts_declared_by;
pub use gate::Gate;
pub use host::Launch;
pub use resume::Resumed;
pub use root_facts::RootFacts;
pub use upstream::{Connection, OnDelivery, Outgoing, Upstream};
