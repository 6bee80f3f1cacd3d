//! What policy is told of a call.

use countersign_consent::Json;
use countersign_disk::paths::PathContext;

/// A call, apart from its effects.
pub struct Question<'a> {
    pub actor: &'a str,
    pub server: &'a str,
    pub tool: &'a str,
    pub arguments: &'a Json,
    pub around: &'a PathContext,
}
