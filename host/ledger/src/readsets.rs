//! Stored read sets, and the record of each read from one.

use std::collections::HashMap;

use countersign_consent::ids::{ReceiptKeyId, SessionId, SetId};
use countersign_consent::readset::receipt::{Attempt, Receipt, ReceiptKey};
use countersign_consent::readset::{Draft, Origin, Proposal, Read, Status};
use countersign_consent::signed::Signed;
use countersign_consent::time::{Moment, Seconds};
use countersign_consent::{Digest, Reason, Refusal, Result};
use serde::{Deserialize, Serialize};

use crate::audit::{Event, Kind};

#[derive(Clone, Debug)]
pub struct SetRow {
    pub id: SetId,
    pub session: SessionId,
    pub status: Status,
    /// Drafts and proposals are each counted from 1 in their session.
    pub revision: u64,
    pub outline: Outline,
    pub changed: Moment,
    pub(crate) signed: Option<Signed>,
}

/// What may be listed of a set.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outline {
    pub actor: String,
    pub origin: Origin,
    /// `SOURCE/TOOL` of each read.
    pub reads: Vec<String>,
    /// A proposal's digest.
    pub proposal: Option<Digest>,
}

impl SetRow {
    /// Refuses if the set has ended, and says how.
    pub fn check_open(&self) -> Result<()> {
        if self.status.is_open() { Ok(()) } else { Err(self.refusal(Reason::SetNotFound)) }
    }

    /// Refuses unless the set still waits for a person.
    pub fn check_waiting(&self) -> Result<()> {
        if self.status.is_waiting() {
            Ok(())
        } else {
            Err(self.refusal(Reason::ApprovalNotPending))
        }
    }

    fn refusal(&self, reason: Reason) -> Refusal {
        let (id, state) = (&self.id, self.status.description());
        reason.because(format!("{id} {state}. See `countersign readset list`."))
    }

    pub(crate) fn event(&self) -> Event {
        let (actor, session) = (Some(self.outline.actor.clone()), Some(self.session.clone()));
        Event { actor, session, ..Event::new(Kind::ReadSet).subject(&self.id) }
    }
}

#[derive(Clone, Debug)]
pub struct SetState {
    pub row: SetRow,
    /// How many reads it has covered.
    pub uses: u64,
    /// What is left of its session's turn, if one is running.
    pub turn_left: Option<Seconds>,
}

/// A set's reads, with their arguments.
#[derive(Clone, Debug)]
pub enum SetContent {
    Draft(Draft),
    Proposal(Proposal),
    /// The set has ended.
    Deleted,
}

impl SetContent {
    pub fn into_reads(self) -> Vec<Read> {
        match self {
            Self::Draft(draft) => draft.reads,
            Self::Proposal(proposal) => {
                proposal.entries.into_iter().map(|entry| entry.terms.read).collect()
            }
            Self::Deleted => Vec::new(),
        }
    }
}

/// One attempt to read an entry.
#[derive(Clone, Debug, Serialize)]
pub struct SetRead {
    #[serde(flatten)]
    pub attempt: Attempt,
    pub outcome: Outcome,
    pub reason: Option<Reason>,
    /// Absent if no value was handed over, or if the stored receipt cannot be read.
    pub receipt: Option<Receipt>,
    /// Absent if no value was handed over, so that there is nothing to check.
    pub seal: Option<Seal>,
}

countersign_consent::words! {
    Outcome {
        Running = "running",
        /// The value was handed over.
        Done = "done",
        /// It was withheld, or none came.
        Failed = "failed",
        /// Its host ended first.
        Interrupted = "interrupted",
    }
}

countersign_consent::words! {
    /// What checking a receipt found.
    Seal {
        Sound = "sound",
        /// It was edited or taken away.
        Broken = "broken",
        /// It cannot be checked.
        KeyLost = "key-lost",
    }
}

impl Seal {
    /// `keys` has an entry for each key that has been in force, which is empty if the key is lost.
    pub(crate) fn check(
        attempt: &Attempt,
        outcome: Outcome,
        receipt: Option<&Receipt>,
        keys: &HashMap<ReceiptKeyId, Option<ReceiptKey>>,
    ) -> Option<Self> {
        let is_done = outcome == Outcome::Done;
        let Some(receipt) = receipt else { return is_done.then_some(Self::Broken) };
        Some(match keys.get(&receipt.key) {
            Some(None) => Self::KeyLost,
            Some(Some(key)) if is_done && key.sealed(attempt, receipt) => Self::Sound,
            _ => Self::Broken,
        })
    }
}
