//! Turning an entry for a remote server into the flags and the variables of `wrap`.
//!
//! A value that is secret, or that the client fills in, moves word for word into a variable of the
//! entry. Every client expands the same references there as in a URL or a header.

mod mcp_remote;
mod settings;
mod url_entry;

use crate::Machine;
use crate::entry::{Entry, Start};
use crate::obstacle::Obstacle;
pub(crate) use settings::{Conversion, URL_PLACEHOLDER, with_original_host};
pub(crate) use url_entry::{CONNECTION_KEYS, HEADER_TABLES, PROCESS_KEYS};

impl Conversion {
    /// None for a program, and for an `mcp-remote` that does something which `wrap` would not.
    pub(crate) fn of(machine: &Machine, entry: &Entry) -> Result<Option<Self>, Obstacle> {
        let converted = match &entry.start {
            Start::Url => Some(url_entry::convert(machine, entry)?.finished(entry)?),
            Start::Command(words) | Start::UnsplitCommand(words) => {
                mcp_remote::convert(machine, entry, words).and_then(|it| it.finished(entry).ok())
            }
            Start::Unusable(obstacle) => return Err(obstacle.clone()),
        };
        Ok(converted)
    }
}
