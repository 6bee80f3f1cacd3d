//! What the hook tells the client.

use countersign_consent::Refusal;

/// What the client is told. The text may quote the agent.
#[derive(Debug, PartialEq, Eq)]
pub enum Answer {
    NoObjection,
    Deny(String),
    /// An event about a session or a turn has failed. To deny such an event would erase the person's
    /// prompt, or keep the agent from stopping.
    Warning(Refusal),
}

impl From<Refusal> for Answer {
    fn from(Refusal { reason, detail }: Refusal) -> Self {
        Self::Deny(format!(
            "Countersign refused this call ({reason}): {}. Do not look for a way round that. Correct the \
             call if you can, or go on without it and tell the person.",
            detail.trim_end_matches('.')
        ))
    }
}
