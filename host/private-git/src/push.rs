//! A push on the agent's behalf: reading its command line, working out exactly what it would send,
//! and sending that from the real repository.

mod plan;
mod request;
mod send;

pub(crate) use plan::plan;
pub use plan::{Push, RefUpdate};
pub use request::PushRequest;
pub use send::Sent;
pub(crate) use send::send;
