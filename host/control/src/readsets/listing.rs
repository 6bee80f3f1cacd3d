//! Read sets as lists and details show them. Their text is not yet escaped.

use countersign_consent::Json;
use countersign_consent::ids::{Selector, SessionId, SetId};
use countersign_consent::readset::{Entry, Origin, Read, Status};
use countersign_consent::time::Seconds;
use countersign_ledger::readsets::{SetContent, SetState};
use serde::Serialize;

/// A set without its arguments.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct SetListing {
    pub id: SetId,
    pub status: Status,
    pub revision: u64,
    pub origin: Origin,
    pub actor: String,
    pub session: SessionId,
    /// `SOURCE/TOOL` of each read.
    pub reads: Vec<String>,
    pub uses: u64,
    /// What is left of its session's turn, if one is running.
    pub turn_seconds_left: Option<Seconds>,
}

impl SetListing {
    pub(super) fn of(SetState { row, uses, turn_left }: SetState) -> Self {
        Self {
            id: row.id,
            status: row.status,
            revision: row.revision,
            origin: row.outline.origin,
            actor: row.outline.actor,
            session: row.session,
            reads: row.outline.reads,
            uses,
            turn_seconds_left: turn_left,
        }
    }
}

/// One set in full, as it is stored. No provider is asked.
#[derive(Clone, Debug, Serialize)]
pub struct SetDetail {
    #[serde(flatten)]
    pub listing: SetListing,
    /// Empty once the set has ended.
    pub entries: Vec<EntryDetail>,
}

impl SetDetail {
    pub(super) fn of(state: SetState, content: SetContent) -> Self {
        let entries = match content {
            SetContent::Draft(draft) => draft.reads.into_iter().map(EntryDetail::of_read).collect(),
            SetContent::Proposal(proposal) => {
                proposal.entries.into_iter().map(EntryDetail::of_entry).collect()
            }
            SetContent::Deleted => Vec::new(),
        };
        Self { listing: SetListing::of(state), entries }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct EntryDetail {
    pub source: String,
    pub tool: String,
    pub arguments: Json,
    /// A draft's reads have no account or handle yet.
    pub account: Option<String>,
    pub handle: Option<Selector>,
}

impl EntryDetail {
    fn of_read(Read { source, tool, arguments }: Read) -> Self {
        Self { source, tool, arguments, account: None, handle: None }
    }

    fn of_entry(Entry { selector, terms }: Entry) -> Self {
        let (account, handle) = (Some(terms.observed.account), Some(selector));
        Self { account, handle, ..Self::of_read(terms.read) }
    }
}
