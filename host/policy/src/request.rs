//! What policy is told of a call, apart from its effects.

use std::sync::Arc;

use countersign_consent::session_history::SessionHistory;
use countersign_disk::paths::PathContext;

#[derive(Clone)]
pub struct PolicyRequest {
    pub actor: String,
    pub server: String,
    pub tool: String,
    /// What the session had read before this call.
    pub history: Arc<SessionHistory>,
    pub paths: PathContext,
    pub who_can_narrow: WhoCanNarrow,
}

/// Who can leave restricted files out when the call reads a whole folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhoCanNarrow {
    /// The host opens each file itself, and asks policy about it then.
    Host,
    /// The server's plugin may be able to, once it is told which files they are.
    Plugin,
    Nobody,
    /// The call is carried out inside a run's sandbox, where restricted files are hidden and protected
    /// ones are read-only already.
    Sandbox,
}

impl PolicyRequest {
    pub(crate) fn is_confined(&self) -> bool {
        self.who_can_narrow == WhoCanNarrow::Sandbox
    }
}
