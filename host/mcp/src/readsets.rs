//! The agent's tools for read sets.

use countersign_consent::{Json, Reason, Result};
use countersign_gate::{Gate, Reply};

pub(crate) fn definitions(_: &Gate) -> Vec<Json> {
    Vec::new()
}

pub(crate) fn serves(_: &str) -> bool {
    false
}

pub(crate) fn call(_: &Gate, name: &str, _: Json) -> Result<Reply> {
    Err(Reason::ToolUnlisted.because(name))
}
