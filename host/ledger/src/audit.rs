//! The audit log: a hash chain of everything that was asked, decided and run. It holds no arguments.

mod entry;
pub(crate) mod export;
pub(crate) mod verify;

pub use entry::{AuditEffect, Entry, Event, Filter, GENESIS, Kind};
pub use export::verify_export;
pub use verify::Report;
