//! Identifiers. Each kind has its own type and prefix, so one never fits where another belongs.

use serde::{Deserialize, Serialize};

/// An identifier made of a prefix and some bytes in hex.
pub trait Id: From<String> {
    const PREFIX: &str;
    /// The length in bytes: short for ids that people type, and long for those that must not be
    /// guessed.
    const BYTES: usize;

    fn from_bytes(bytes: &[u8; 32]) -> Self {
        format!("{}_{}", Self::PREFIX, hex::encode(&bytes[..Self::BYTES])).into()
    }
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident = $prefix:literal, $bytes:literal;)+) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub struct $name(String);

        impl Id for $name {
            const PREFIX: &str = $prefix;
            const BYTES: usize = $bytes;
        }

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self(text)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&self.0)
            }
        }
    )+};
}

ids! {
    /// One question put to a person.
    ApprovalId = "ap", 6;
    /// What an agent wants done. Each revision of it gets its own approval.
    RequestId = "rq", 8;
    SessionId = "se", 8;
    /// The secret by which several hosts share a session. Only its digest is stored.
    SessionToken = "cs", 32;
    /// Identifies one token from `token add`. A later token with the same name has another id.
    AgentTokenId = "at", 16;
    /// Derived from the signed bytes, so a revoked grant cannot come back under another name.
    GrantId = "gr", 8;
    /// One running `wrap`, `mcp` or `serve`.
    HostId = "ho", 8;
    /// One installation. Its id stays the same through a backup and a restore.
    InstallationId = "in", 16;
    /// Derived from a public key.
    KeyId = "key", 16;
    /// A draft of a read set, or a proposal.
    SetId = "rs", 6;
    /// One entry of one proposal. It is the handle that an agent reads by.
    Selector = "rh", 16;
    /// One turn: the period between a person's prompt and the end of the agent's work on it.
    TurnId = "tu", 8;
    /// Derived from a key that seals receipts.
    ReceiptKeyId = "rk", 8;
    /// Good for one signature. For an approval, the host issues it as the presentation's ticket.
    Nonce = "no", 32;
}
