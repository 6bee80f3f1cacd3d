//! Checks the signature on a read set: when it is submitted, and again at every read.

use serde::{Deserialize, Serialize};

use super::{Entry, MAX_RESULT_BYTES, Proposal, Status};
use crate::admit::{InstallationState, admit_statement};
use crate::ids::{Selector, SessionId, SetId, TurnId};
use crate::signed::{AuditHead, Domain, Signed, Subject, Verified};
use crate::time::Moment;
use crate::{Digest, Reason, Result, ensure};

/// What a person signs. Its stamp's nonce is the review's ticket.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Confirmation {
    pub set_id: SetId,
    pub proposal: Digest,
    pub review: Digest,
}

impl Subject for Confirmation {
    const DOMAIN: Domain = Domain::ReadSet;
}

/// The host's record of having observed a proposal's sources and shown the review.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ticket {
    pub shown: Confirmation,
    pub issued: Moment,
    pub audit_head: AuditHead,
}

/// The host's records for the set and the nonce that a claim names.
pub struct Facts<'a> {
    pub status: Status,
    /// The proposal is deleted when the set ends.
    pub proposal: Option<&'a Proposal>,
    pub ticket: Option<&'a Ticket>,
    pub nonce_spent: bool,
}

/// Approves all of a proposal or none of it.
pub fn admit(
    signed: &Signed,
    facts: &Facts,
    state: &InstallationState,
) -> Result<Verified<Confirmation>> {
    let claim = admit_statement::<Confirmation>(signed, facts.nonce_spent, state)?;
    let (stamp, confirmation) = (claim.stamp(), claim.subject());

    let proposal = facts.proposal.filter(|_| facts.status == Status::Proposed);
    let not_waiting = format!("this read set {}", facts.status.description());
    let proposal = proposal.ok_or(Reason::ApprovalNotPending.because(not_waiting))?;
    proposal.check()?;
    let same_set = confirms(confirmation, proposal);
    ensure!(same_set, Reason::IntentChanged, "what was signed is not what would be read");

    let shown = facts
        .ticket
        .filter(|ticket| ticket.shown == *confirmation && ticket.audit_head == stamp.audit_head);
    let mismatch =
        Reason::PresentationMismatch.because("this is not what was shown; review it again");
    let issued = shown.ok_or(mismatch)?.issued;
    let in_time = state.is_recent(issued) && issued <= stamp.time;
    ensure!(in_time, Reason::PresentationExpired, "this was shown too long ago; review it again");
    Ok(claim)
}

fn confirms(confirmation: &Confirmation, proposal: &Proposal) -> bool {
    confirmation.set_id == proposal.id && confirmation.proposal == proposal.digest()
}

/// A read set as stored. Only its signature gives authority, whatever its stored status says.
pub struct Stored {
    pub proposal: Proposal,
    pub signed: Option<Signed>,
    /// Whether the audit log says that it has ended.
    pub ended: bool,
}

/// What a session may read in one turn. Only [`verify_access`] makes one.
#[derive(Debug)]
pub struct Readable {
    turn: TurnId,
    proposal: Option<Proposal>,
}

/// Checks the turn, and the signature on the session's set if it has one.
pub fn verify_access(
    stored: Option<Stored>,
    session: &SessionId,
    turn: Option<TurnId>,
    state: &InstallationState,
) -> Result<Readable> {
    let turn = turn.ok_or(Reason::TurnRequired.because(format!(
        "a read set is used only during a turn. A person can start one with `countersign turn start \
         --session {session}`."
    )))?;
    let Some(Stored { proposal, signed, ended }) = stored else {
        return Ok(Readable { turn, proposal: None });
    };
    let claim = signed.and_then(|signed| state.keys.verify::<Confirmation>(&signed).ok());
    let claim = claim.filter(|claim| confirms(claim.subject(), &proposal));
    let claim =
        claim.ok_or(Reason::SetNotApproved.because("no signature approves this read set"))?;
    let is_current = !ended && state.matches_stamp(claim.stamp());
    ensure!(is_current, Reason::SetNotApproved, "this read set has ended");
    let own = proposal.session == *session;
    ensure!(own, Reason::SetNotApproved, "this read set was approved for another session");
    Ok(Readable { turn, proposal: Some(proposal) })
}

impl Readable {
    pub fn turn(&self) -> &TurnId {
        &self.turn
    }

    pub fn handles(&self) -> Vec<Selector> {
        let entries = self.proposal.iter().flat_map(|proposal| &proposal.entries);
        entries.map(|entry| entry.selector.clone()).collect()
    }

    /// A forged handle, another session's and one that has ended all get the same answer.
    pub fn entry(&self, handle: &Selector) -> Result<(&SetId, &Entry)> {
        let found = self.proposal.as_ref().and_then(|proposal| {
            Some((&proposal.id, proposal.entries.iter().find(|entry| entry.selector == *handle)?))
        });
        let detail = "this session has no approved read with that handle. List the handles again.";
        found.ok_or(Reason::HandleUnknown.because(detail))
    }

    /// Checks, after a read, that its turn and its set did not end while it ran.
    pub fn check_still_valid(&self, handle: &Selector, began_in: &TurnId) -> Result<()> {
        let same_turn = self.turn == *began_in;
        ensure!(same_turn, Reason::TurnRequired, "the turn ended while this was being read");
        let ended = |_| Reason::SetNotApproved.because("the set ended while this was being read");
        self.entry(handle).map(drop).map_err(ended)
    }
}

/// Refuses an oversized result. It is not truncated, because a part could be mistaken for the
/// whole.
pub fn check_size(result: &str) -> Result<()> {
    ensure!(
        result.len() <= MAX_RESULT_BYTES,
        Reason::ResultTooLarge,
        "the result is over 1 MiB, and is not cut. Suggest a narrower read."
    );
    Ok(())
}
