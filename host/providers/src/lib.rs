//! Providers: plugins that offer tools of their own. A provider's reads run in its component, and the
//! host carries out its writes, on local files or over HTTP with a credential that the plugin never sees.
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.

mod credential;
mod exchange;
mod folders;
mod link;
pub mod network;
pub mod oauth;
mod plan;
mod provider;
mod reads;
mod service;

pub use plan::{Bounds, Locate};
pub use provider::{Provider, ProviderCall};
pub use service::{Service, request_of};
