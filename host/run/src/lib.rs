//! The host of one run: an agent in a sandbox, held to terms that a person has signed.
//!
//! [`Run::prepare`] works out the [`Plan`], and refuses if it cannot be enforced. The caller shows the
//! terms and gets the signature, since this crate cannot approve anything. [`Run::start`] then builds the
//! sandbox and looks after it until it ends. [`watchdog`] is the parent process, which cleans up if the
//! host is killed.
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.
#![cfg(target_os = "linux")]

mod agent_protocol;
mod agent_socket;
mod context;
mod elevate;
mod files;
mod folders;
mod git;
mod host;
mod layout;
mod limit;
mod network;
mod page;
mod plan;
mod planned_server;
mod policy_checks;
mod prepare;
mod private_mounts;
mod private_record;
mod profiles;
mod protected_files;
mod push;
mod recovery;
mod request;
mod servers;
mod summary;
mod supervisor;
mod terminal;
mod terms;
mod thin_client;
pub mod watchdog;
mod writable_record;

pub use agent_protocol::Elevation;
pub use host::{Console, Ended};
pub use plan::Plan;
pub use prepare::Run;
pub use request::Request;
pub use terminal::Screen;
pub use thin_client::ThinClient;
