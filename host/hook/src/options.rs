//! How the hook was started.

use std::path::PathBuf;

use countersign_consent::ids::SessionToken;
use countersign_consent::time::Seconds;

/// The actor, the server and the plugin, in prompts, policies and the audit log.
pub(crate) const NAME: &str = "claude-code";

#[derive(Clone)]
pub struct Hook {
    /// Absolute.
    pub home: PathBuf,
    /// A session to join, in place of one for each of the client's.
    pub token: Option<SessionToken>,
    /// The folder that the client was started in, if it says.
    pub project: Option<String>,
    /// To stack on the bundled one.
    pub plugins: Vec<String>,
    pub hold: Option<Seconds>,
    pub deadline: Seconds,
}
