//! Providers: plugins that offer tools of their own. A provider's reads run in its component, and the
//! host carries out its writes, on local files or over HTTP with a credential that the plugin never sees.
//! The sign-ins to remote MCP servers are kept here too, since they are held in the same way.
//!
//! This crate is internal to the `countersign` binary and has no stable Rust interface.

mod atomic_write;
mod client;
mod credential;
mod exchange;
mod folders;
pub mod network;
pub mod oauth;
mod plan;
mod prepare;
mod provider;
mod read_scope;
mod reads;
mod redirect;
mod sequence;
pub mod server_credential;
pub mod server_sign_in;
mod service;
pub mod transport;
mod writes;

pub use plan::{Bounds, Locate};
pub use prepare::{Prepared, RemoteChange, Resolve, WriteContext, is_prepared};
pub use provider::{Provider, ProviderCall};
pub use read_scope::Restricted;
pub use sequence::encoded;
pub use service::{Service, request_of};
