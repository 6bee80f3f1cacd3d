//! Read sets: listing, selecting, preparing and revoking. Approving is in [`confirming`].

mod confirming;
mod receipts;
mod turns;

use countersign_consent::ids::{SessionId, SetId};
use countersign_consent::readset::{self, Entry, Origin, Proposal, Read, Status, check_reads};
use countersign_consent::text::{listed, quoted};
use countersign_consent::time::Seconds;
use countersign_consent::{Reason, Refusal, Result};
use countersign_gate::readsets::of_read;
use countersign_gate::{Gate, Launch};
use countersign_ledger::readsets::SetRow;
use countersign_ledger::{Durability, Tx, fresh};
use serde::Serialize;

use crate::Control;
pub use confirming::ShownSet;
pub use receipts::{ReceiptListing, Seal};
pub use turns::TurnListing;

/// A set as lists show it: no arguments. Its text is not yet escaped.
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
    fn of(tx: &Tx, set: SetRow) -> Result<Self> {
        Ok(Self {
            uses: tx.uses(set.id.as_str())?,
            turn_seconds_left: tx.turn(&set.session)?.map(|turn| tx.now().until(turn.deadline)),
            id: set.id,
            status: set.status,
            revision: set.revision,
            origin: set.outline.origin,
            actor: set.outline.actor,
            session: set.session,
            reads: set.outline.reads,
        })
    }
}

/// One set in full, as it is stored. No provider is asked.
#[derive(Clone, Debug, Serialize)]
pub struct SetDetail {
    #[serde(flatten)]
    pub listing: SetListing,
    /// None once it has ended.
    pub entries: Vec<EntryDetail>,
}

#[derive(Clone, Debug, Serialize)]
pub struct EntryDetail {
    pub source: String,
    pub tool: String,
    pub arguments: countersign_consent::Json,
    /// A draft has neither of these.
    pub account: Option<String>,
    pub handle: Option<countersign_consent::ids::Selector>,
}

fn find(tx: &Tx, id: &SetId) -> Result<SetRow> {
    tx.set(id)?.ok_or_else(|| {
        let id = quoted(id.as_str());
        Reason::SetNotFound
            .because(format!("there is no read set {id}. See `countersign readset list`."))
    })
}

fn find_open(tx: &Tx, id: &SetId) -> Result<SetRow> {
    let set = find(tx, id)?;
    if set.status.is_open() { Ok(set) } else { Err(told(Reason::SetNotFound, &set)) }
}

/// Refuses with what has become of a set.
fn told(reason: Reason, set: &SetRow) -> Refusal {
    reason.because(format!(
        "{} {}. See `countersign readset list`.",
        set.id,
        set.status.description()
    ))
}

fn entries_of(tx: &Tx, set: &SetRow) -> Result<Vec<EntryDetail>> {
    let bare = |Read { source, tool, arguments }| EntryDetail {
        source,
        tool,
        arguments,
        account: None,
        handle: None,
    };
    let observed = |Entry { selector, terms }| EntryDetail {
        account: Some(terms.observed.account),
        handle: Some(selector),
        ..bare(terms.read)
    };
    Ok(match set.status {
        status if status.is_draft() => tx.draft(set)?.reads.into_iter().map(bare).collect(),
        status if status.is_open() => tx.proposal(set)?.entries.into_iter().map(observed).collect(),
        _ => Vec::new(),
    })
}

fn reads_of(tx: &Tx, set: &SetRow) -> Result<Vec<Read>> {
    let read = |EntryDetail { source, tool, arguments, .. }| Read { source, tool, arguments };
    Ok(entries_of(tx, set)?.into_iter().map(read).collect())
}

/// The session that was named, or else the only one that could be meant.
fn session_meant(tx: &Tx, named: Option<SessionId>, likely: Vec<SessionId>) -> Result<SessionId> {
    let open: Vec<_> = tx.open_sessions()?.into_iter().map(|session| session.id).collect();
    let candidates = if likely.is_empty() { &open } else { &likely };
    let detail = match (named, candidates.as_slice()) {
        (Some(named), _) if open.contains(&named) => return Ok(named),
        (None, [only]) => return Ok(only.clone()),
        (Some(named), _) => format!("no session {} is open.", quoted(named.as_str())),
        (None, []) => "no session is open. Start the agent first.".to_owned(),
        (None, several) => format!("choose among {} with --session.", listed(several)),
    };
    Err(Reason::SessionUnknown.because(format!("{detail} See `countersign session list`.")))
}

impl Control {
    /// Runs `work` under the write lock, because a set's file goes as soon as the set ends.
    fn with_sets<T>(&self, work: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        self.store.write(Durability::Buffered, |tx| tx.sweep())?;
        self.store.write(Durability::Buffered, work)
    }

    /// A gate that asks policy about this actor. It opens no session.
    fn gate_for(&self, actor: &str) -> Gate {
        Gate::new(Launch {
            home: self.home().to_owned(),
            actor: actor.to_owned(),
            token: None,
            agent_token: None,
        })
    }

    /// The drafts and proposals that wait, and the sets in force, oldest first.
    pub fn read_sets(&self) -> Result<Vec<SetListing>> {
        self.look(|tx| {
            let sets = tx.open_sets()?.into_iter().filter(|set| set.status != Status::Prepared);
            sets.map(|set| SetListing::of(tx, set)).collect()
        })
    }

    /// How many drafts and proposals wait for a person.
    pub fn waiting_sets(&self) -> Result<usize> {
        let sets = self.store.read(|tx| tx.open_sets())?;
        Ok(sets.iter().filter(|set| set.status.is_waiting()).count())
    }

    /// Also says what came of a set that has ended, or of a signature whose answer was lost.
    pub fn read_set(&self, id: &SetId) -> Result<SetDetail> {
        self.with_sets(|tx| {
            let set = find(tx, id)?;
            Ok(SetDetail { entries: entries_of(tx, &set)?, listing: SetListing::of(tx, set)? })
        })
    }

    /// Adds a read to the person's own draft for a session.
    pub fn select_read(&self, session: Option<SessionId>, read: Read) -> Result<SetListing> {
        let (session, mut reads) = self.with_sets(|tx| {
            let session = tx.session(&session_meant(tx, session, Vec::new())?)?;
            let is_own =
                |set: &SetRow| set.status == Status::Draft && set.outline.origin == Origin::Person;
            let so_far = tx.sets_of(&session.id, is_own)?.pop().map(|set| reads_of(tx, &set));
            Ok((session, so_far.transpose()?.unwrap_or_default()))
        })?;
        reads.push(read);
        let draft = self.gate_for(&session.actor).draft(reads)?;
        self.with_sets(|tx| SetListing::of(tx, tx.add_draft(&session.id, Origin::Person, &draft)?))
    }

    /// Observes each source of a set's reads, and makes a proposal of them. `only` picks reads by their
    /// numbers. If the session has a proposal with identical terms, that one is returned instead.
    pub fn prepare_set(&self, id: &SetId, only: &[usize]) -> Result<SetListing> {
        let (from, all) = self.with_sets(|tx| {
            let set = find_open(tx, id)?;
            reads_of(tx, &set).map(|reads| (set, reads))
        })?;
        let numbers = if only.is_empty() { (1..=all.len()).collect() } else { only.to_vec() };
        let pick = |&number: &usize| {
            let missing = format!("{id} has reads 1 to {}, and no read {number}", all.len());
            let read = number.checked_sub(1).and_then(|index| all.get(index));
            read.map(|read| (number, read)).ok_or(Reason::SetInvalid.because(missing))
        };
        let picked = numbers.iter().map(pick).collect::<Result<Vec<_>>>()?;
        check_reads(picked.iter().map(|(_, read)| *read))?;
        let gate = self.gate_for(&from.outline.actor);
        let observe = |(number, read)| gate.observe(read).map_err(|why| of_read(number, why));
        let terms = picked.into_iter().map(observe).collect::<Result<Vec<_>>>()?;

        self.with_sets(|tx| {
            find_open(tx, id)?;
            tx.set_prepared(id)?;
            let is_replay = |set: &SetRow| tx.proposal(set).is_ok_and(|old| old.has_terms(&terms));
            if let Some(same) = tx.sets_of(&from.session, is_replay)?.pop() {
                return SetListing::of(tx, same);
            }
            let proposal = Proposal {
                version: readset::VERSION,
                id: fresh(),
                actor: tx.session(&from.session)?.actor,
                session: from.session,
                origin: from.outline.origin,
                entries: terms
                    .into_iter()
                    .map(|terms| Entry { selector: fresh(), terms })
                    .collect(),
            };
            SetListing::of(tx, tx.add_proposal(&proposal)?)
        })
    }

    /// Ends a whole set, or turns down a draft or a proposal. It takes no signature.
    pub fn revoke_set(&self, id: &SetId) -> Result<()> {
        self.decide(|tx| tx.end_set(&find_open(tx, id)?, Status::Revoked))
    }
}
