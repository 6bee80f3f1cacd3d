//! The tokens by which agents reach `serve`. Only their digests are stored.

use countersign_consent::{Digest, Reason, Refusal, Result};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Token {
    /// The name that prompts, policies and the audit log give the agent that has it.
    pub actor: String,
    pub digest: Digest,
    /// In milliseconds of Unix time.
    pub added: u64,
}

/// The token that this secret belongs to.
pub fn find(tokens: Vec<Token>, secret: &str) -> Result<Token> {
    let digest = Digest::of(secret);
    tokens.into_iter().find(|token| token.digest == digest).ok_or_else(unknown)
}

pub fn unknown() -> Refusal {
    Reason::TokenInvalid.because(
        "the token is missing, wrong or removed. A person makes one with `countersign token add`.",
    )
}
