//! Which of the servers a call goes to.

use countersign_plugin::{Call, Result};

/// Whether it may be the one from npm, which gives some calls a wider meaning than GitHub's own does.
/// That is so for any program but one that is plainly GitHub's, and never for a remote server.
pub(crate) fn may_be_npm(call: &Call) -> Result<bool> {
    let command = call.command();
    let names = |name: &str| command.iter().any(|word| word.contains(name));
    Ok(!command.is_empty() && (names("server-github") || !names("github-mcp-server")))
}
