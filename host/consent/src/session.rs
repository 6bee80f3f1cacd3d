//! Sessions, the agents that act in them, and delegation from one session to another.

use serde::{Deserialize, Serialize};

use crate::Digest;
use crate::ids::{AgentTokenId, Id, SessionId};
use crate::time::Moment;

/// An agent, as a grant names it.
///
/// Any local host can choose its own name with `--actor`. So an agent with a `serve` token and a
/// local host are different actors, even when they have the same name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Actor {
    pub name: String,
    /// The token that the agent presents to `serve`. A local host has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token: Option<AgentTokenId>,
}

impl AgentTokenId {
    /// Hashes the token's stored digest again, because ids appear in backups and audit exports.
    pub fn of(token_digest: &Digest) -> Self {
        Self::from_bytes(&Digest::of(token_digest.0).0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Session {
    pub id: SessionId,
    pub actor: String,
    /// Set if the agent reached `serve` with a token. A delegated session has its parent's.
    pub agent_token: Option<AgentTokenId>,
    /// Parent first, then its parent. Empty unless delegated.
    pub delegations: Vec<Delegation>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Delegation {
    pub from: SessionId,
    pub at: Moment,
}

impl Session {
    /// The actor that a grant has to name in order to be for this session's agent.
    pub fn grantee(&self) -> Actor {
        Actor { name: self.actor.clone(), token: self.agent_token.clone() }
    }

    pub fn is_delegated(&self) -> bool {
        !self.delegations.is_empty()
    }

    /// Whether this is that session, or was delegated from it at any remove.
    pub fn is_or_descends_from(&self, id: &SessionId) -> bool {
        self.id == *id || self.delegations.iter().any(|delegation| delegation.from == *id)
    }

    /// Whether a timed grant applies to this session. `holder` is the session that the grant is
    /// limited to, if any. A delegated session inherits only the grants signed before its
    /// delegation.
    pub fn holds_timed(&self, holder: Option<&SessionId>, signed: Moment) -> bool {
        match holder {
            Some(id) if *id == self.id => true,
            Some(id) => self.delegations.iter().any(|d| d.from == *id && signed <= d.at),
            None => self.delegations.iter().all(|d| signed <= d.at),
        }
    }
}
