//! What policy is told of a call, apart from its effects.

use countersign_disk::paths::PathContext;

#[derive(Clone)]
pub struct Question {
    pub actor: String,
    pub server: String,
    pub tool: String,
    pub paths: PathContext,
    pub narrowing: Narrowing,
}

/// Who can leave restricted files out when the call reads a whole folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Narrowing {
    /// The host opens each file itself, and asks policy about it then.
    ByHost,
    /// The server's plugin may be able to, once it is told which files they are.
    ByPlugin,
    Nobody,
}
