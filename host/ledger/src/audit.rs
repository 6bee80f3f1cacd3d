//! The audit log: a hash chain of everything that was asked, decided and run. It holds no arguments.

mod details;
mod entry;
pub(crate) mod export;
pub(crate) mod filter;
mod reader;
mod session_histories;
pub(crate) mod signers;
pub(crate) mod verify;

pub use details::{CallDetails, EffectDetails};
pub use entry::{AuditEffect, Entry, Event, GENESIS, Kind};
pub use export::verify_export;
pub use filter::Filter;
pub use reader::ExportReader;
pub use session_histories::SessionHistories;
pub use signers::{CoveredBy, Found, SignedBy};
pub use verify::Report;
