//! Sessions, and the turns in them.

use countersign_consent::ids::{AgentTokenId, SessionId, TurnId};
use countersign_consent::time::Moment;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug)]
pub struct SessionRow {
    pub id: SessionId,
    pub actor: String,
    pub parent: Option<SessionId>,
    /// Whether it has a token.
    pub shared: bool,
    pub opened: Moment,
    pub used: Moment,
    pub(crate) ended: bool,
    pub(crate) agent_token: Option<AgentTokenId>,
}

countersign_consent::words! {
    /// How the person started a turn.
    TurnOrigin {
        Terminal = "terminal",
        Hook = "hook",
    }
}

/// The time after a person has set an agent to work, in which it may use its read set.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    pub id: TurnId,
    pub session: SessionId,
    pub origin: TurnOrigin,
    pub generation: u64,
    pub started: Moment,
    pub deadline: Moment,
}
