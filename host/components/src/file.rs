//! A component as a file.

use std::path::Path;

use countersign_consent::{Reason, Result};
use countersign_disk::text_file::read_bytes;

use crate::limits::MAX_COMPONENT_BYTES;

pub fn read_component(path: &Path) -> Result<Vec<u8>> {
    read_bytes(path, MAX_COMPONENT_BYTES, Reason::PluginInvalid)
}

/// Whether a `--plugin` value is a file's path rather than a plugin's name.
pub fn names_a_component(plugin: &str) -> bool {
    plugin.contains('/') || plugin.ends_with(".wasm")
}
