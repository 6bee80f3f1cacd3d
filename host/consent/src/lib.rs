//! The pure core of Countersign: what a call does, what covers it, and what a signature means.
//!
//! Nothing here reads a clock, a file or a socket. Callers pass in the facts, including the time,
//! and get a verdict back. Start at [`decide::decide`] and [`admit::admit`].
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.

pub mod admit;
mod claim;
pub mod classification;
pub mod command;
pub mod credentials;
pub mod decide;
mod decision;
pub mod delivery;
pub mod device;
pub mod digest;
pub mod effect;
pub mod expected_effects;
pub mod facts;
pub mod grant;
pub mod ids;
pub mod intent;
pub mod json;
pub mod limit;
pub mod offer;
pub mod operation;
mod plan_parts;
pub mod presentation;
pub mod readset;
pub mod refusal;
pub mod remote;
pub mod request;
pub mod route;
pub mod run;
pub mod sequence;
pub mod session;
pub mod session_history;
pub mod signed;
pub mod site;
pub mod snapshot;
pub mod suggestion;
mod terms;
pub mod text;
pub mod time;

pub use delivery::{Delivery, Reply};
pub use digest::Digest;
pub use json::Json;
pub use refusal::{Reason, Refusal, Result};
