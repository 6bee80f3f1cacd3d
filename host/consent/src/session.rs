//! A session and those that it was delegated from.

use crate::ids::SessionId;
use crate::time::Moment;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Session {
    pub id: SessionId,
    pub actor: String,
    /// Parent first, then its parent. Empty unless delegated.
    pub delegations: Vec<Delegation>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Delegation {
    pub from: SessionId,
    pub at: Moment,
}

impl Session {
    pub fn is_delegated(&self) -> bool {
        !self.delegations.is_empty()
    }

    /// Whether a timed grant reaches this session, given whom it was for (none: every session) and
    /// when it was signed. A delegated session gets its parent's grants as they stood.
    pub fn holds_timed(&self, holder: Option<&SessionId>, signed: Moment) -> bool {
        match holder {
            Some(id) if *id == self.id => true,
            Some(id) => self.delegations.iter().any(|d| d.from == *id && signed <= d.at),
            None => self.delegations.iter().all(|d| signed <= d.at),
        }
    }
}
