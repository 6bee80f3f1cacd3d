//! What a run's host does by itself, such as opening a connection. It describes these actions in place of
//! a plugin, and from there on they pass the same pipeline as any call.

use countersign_consent::Json;
use countersign_consent::effect::Effect;
use countersign_consent::presentation::Preview;

/// Policy sees it as a call of `tool` on the server `run`.
#[derive(Clone, Debug)]
pub struct HostAction {
    pub tool: &'static str,
    /// An object. A signature covers it, and the audit log leaves it out.
    pub arguments: Json,
    /// Paths in them are real ones.
    pub effects: Vec<Effect>,
    /// What the prompt shows.
    pub preview: Preview,
}
