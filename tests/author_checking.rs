//! Testing, comparing and drafting plugins and policies, with no installation unless a test makes one.

mod bundled;
mod cache;
mod cases;
mod client_searches;
mod diffs;
mod drafts;
mod expectations;
mod loosening;
mod policies;
mod servers;
mod unreached;

use serde_json::Value;

use crate::support::{Fixture, Ran, World};

/// A path in the repository.
fn source(path: &str) -> String {
    format!("{}/{path}", World::repository().display())
}

/// The `--json` output of a check, whether or not it passed.
#[track_caller]
fn findings(ran: &Ran) -> Value {
    serde_json::from_str(&ran.out).unwrap_or_else(|_| panic!("{ran:?}"))
}

/// Runs a command with a server's command line after `--`.
fn with_server(world: &World, words: &[&str], server: &Fixture) -> Ran {
    World::finish(world.command(words).arg("--").args(&server.command))
}

/// A text as Windows editors save it.
fn saved_on_windows(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}
