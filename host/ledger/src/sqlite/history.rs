//! Searching the audit log.
//!
//! The log is divided into blocks of 1,024 entries. Each full block has an index, which is a file in
//! the state directory. A search goes from the newest block to the oldest, and reads only the
//! entries that an index points to. The newest entries have no index yet, and are all read.
//!
//! The indexes are kept out of the database, so that making one takes no lock and adds nothing to a
//! commit. They are never trusted: one that is missing, damaged or made for another log is made again,
//! and every entry that is returned has been read from the log and has passed the filter.

mod block;
mod conditions;
mod files;
mod index;
mod indexer;
mod log;
mod search;
mod terms;

pub(super) use files::repair;
pub(super) use indexer::Indexer;
pub(super) use search::Search;
