//! A client's list of MCP servers in the project, which may have a server's token written in it.
//!
//! The client needs the list, so such a file cannot simply be hidden. The run gets a copy in its place.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use countersign_confine::open_exactly;
use rustix::fs::OFlags;

use crate::profiles::{self, Redacted};

const SERVER_LISTS: [&str; 8] = [
    ".codex/config.toml",
    ".cursor/mcp.json",
    ".gemini/settings.json",
    ".github/mcp.json",
    ".mcp.json",
    ".vscode/mcp.json",
    "opencode.json",
    "opencode.jsonc",
];
const MAX_BYTES: u64 = 1 << 20;

/// None unless this is such a list, and can be parsed.
pub(super) fn redacted(path: &Path) -> Option<Redacted> {
    // This is asked of every file in the project, and comparing whole names is slower.
    let has_ending = |name: &str| path.as_os_str().as_encoded_bytes().ends_with(name.as_bytes());
    let name = SERVER_LISTS.into_iter().find(|name| has_ending(name) && path.ends_with(name))?;
    // The agent could have made it a link to a hidden file, or a pipe.
    let file = File::from(open_exactly(path, OFlags::RDONLY | OFlags::NONBLOCK).ok()?);
    let mut bytes = Vec::new();
    file.take(MAX_BYTES).read_to_end(&mut bytes).ok()?;
    profiles::redact_servers(name, &bytes)
}
