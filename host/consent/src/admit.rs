//! Checks a signed decision twice: when it is submitted, and again just before its call runs.
//!
//! The host's records and the signer's claim are separate values. Each field of the claim is
//! compared with the host's record before it is used.

use serde::{Deserialize, Serialize};

use crate::classification::Classification;
pub use crate::decision::{APPROVE, DENY, Decision};
use crate::grant::Scope;
use crate::ids::{ApprovalId, InstallationId};
use crate::intent::Intent;
use crate::signed::{AuditHead, Channel, Domain, Keyring, Signed, Stamp, Subject, Verified};
use crate::snapshot::Settings;
use crate::time::Moment;
use crate::{Digest, Reason, Refusal, Result, ensure};

crate::words! {
    Status {
        Pending = "pending",
        /// Signed, and waiting for the call to be made again.
        Granted = "granted",
        /// Taken out of the queue, because a grant now covers the call or its tool has been classified.
        Released = "released",
        Spent = "spent",
        Denied = "denied",
        Expired = "expired",
        /// The agent cancelled the call, or its host or session ended.
        Withdrawn = "withdrawn",
        /// The agent replaced it with other arguments.
        Revised = "revised",
        /// A file, tool or server that it was bound to has changed.
        Stale = "stale",
        /// The trusted snapshot or the generation changed after the request was made.
        Outdated = "outdated",
    }
}

impl Status {
    /// Whether the call could still run.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Granted | Self::Released)
    }

    /// The refusal for an attempt to approve or deny a request that has this status.
    pub fn undecidable(self) -> Refusal {
        match self {
            Self::Revised => Reason::IntentChanged.because("the agent has revised this request"),
            Self::Stale => Reason::IntentChanged
                .because("a file or tool that this request touches changed after it was made"),
            Self::Outdated => Reason::WorldMoved
                .because("a trust, pause, restore or key change came after this request"),
            _ => Reason::ApprovalNotPending.because(format!("this request is already {self}")),
        }
    }
}

/// The current state of the installation, which signatures are checked against.
pub struct InstallationState<'a> {
    pub now: Moment,
    pub installation: &'a InstallationId,
    pub generation: u64,
    pub snapshot: Digest,
    pub settings: &'a Settings,
    pub keys: &'a Keyring,
}

impl InstallationState<'_> {
    pub(crate) fn matches_stamp(&self, stamp: &Stamp) -> bool {
        stamp.installation == *self.installation && stamp.generation == self.generation
    }

    pub(crate) fn is_recent(&self, time: Moment) -> bool {
        time <= self.now && self.now < time.plus(self.settings.presentation_ttl)
    }
}

/// The host's records for the approval id and the nonce that a claim names.
pub struct Facts<'a> {
    pub approval: Option<Stored<'a>>,
    pub ticket: Option<&'a Ticket>,
    pub nonce_spent: bool,
}

pub struct Stored<'a> {
    pub id: &'a ApprovalId,
    pub status: Status,
    /// The intent is deleted when the approval ends.
    pub intent: Option<&'a Intent>,
}

/// The host's record of having shown a presentation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ticket {
    pub approval: ApprovalId,
    pub presentation: Digest,
    pub issued: Moment,
    pub audit_head: AuditHead,
    pub offered: Vec<Scope>,
    /// The digest of the classification that was shown with the request, if one was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub classification_digest: Option<Digest>,
}

/// A decision that passed every check. Only [`admit`] makes one.
#[derive(Debug)]
pub struct Admitted {
    claim: Verified<Decision>,
}

impl Admitted {
    pub fn claim(&self) -> &Verified<Decision> {
        &self.claim
    }

    pub fn approves(&self) -> bool {
        self.claim.subject().decision == APPROVE
    }
}

const REPLAYED: &str = "this signature has been used already";
const STATE_CHANGED: &str =
    "settings, policies or keys changed after this was shown; open it again";
const EXPIRED: &str = "this was shown too long ago; open it again";

pub fn admit(signed: &Signed, facts: &Facts, state: &InstallationState) -> Result<Admitted> {
    let named = signed.claim.parse::<Decision>()?.subject.approval_id;
    let stored = facts.approval.as_ref().filter(|stored| *stored.id == named);
    let stored = stored.ok_or(Reason::ApprovalNotFound.because("there is no such request"))?;
    let claim = state.keys.verify::<Decision>(signed)?;
    let (stamp, decision) = (claim.stamp(), claim.subject());

    ensure!(!facts.nonce_spent, Reason::ConsentReplayed, REPLAYED);
    let intent = stored.intent.filter(|_| stored.status == Status::Pending);
    let intent = intent.ok_or_else(|| stored.status.undecidable())?;
    check_device(&claim, intent, state.keys)?;

    let same_state = intent.snapshot == state.snapshot
        && intent.generation == state.generation
        && state.matches_stamp(stamp);
    ensure!(same_state, Reason::WorldMoved, STATE_CHANGED);
    let same_intent =
        decision.request_hash == intent.request_hash() && decision.request_id == intent.request_id;
    ensure!(same_intent, Reason::IntentChanged, "what was signed is not what would run");

    let shown = facts.ticket.filter(|ticket| {
        ticket.approval == *stored.id
            && ticket.presentation == decision.presentation_digest
            && ticket.audit_head == stamp.audit_head
            && ticket.classification_digest
                == decision.classification.as_ref().map(Digest::of_value)
    });
    let ticket = shown.ok_or(Reason::PresentationMismatch.because("this is not what was shown"))?;
    let in_time =
        state.is_recent(ticket.issued) && (ticket.issued..=state.now).contains(&stamp.time);
    ensure!(in_time, Reason::PresentationExpired, EXPIRED);

    let offered = ticket.offered.contains(&decision.scope);
    let grantable = decision.scope == Scope::Once || intent.effects.iter().all(|e| e.is_eligible());
    ensure!(
        offered && grantable,
        Reason::ScopeNotOffered,
        "this request does not offer that scope"
    );

    match decision.decision.as_str() {
        APPROVE | DENY => Ok(Admitted { claim }),
        _ => Err(Reason::DecisionUnrecognised.because("a decision is `approve` or `deny`")),
    }
}

fn check_device(claim: &Verified<Decision>, intent: &Intent, keys: &Keyring) -> Result<()> {
    if claim.stamp().channel != Channel::Device {
        return Ok(());
    }
    let device = keys.device(&claim.stamp().key_id)?;
    let allowed = device.may_approve(&intent.server, &intent.effects, &claim.subject().scope);
    ensure!(
        allowed,
        Reason::DeviceNotAuthorized,
        "no rule lets this device decide this; see `countersign device allow`"
    );
    ensure!(
        claim.subject().classification.is_none() || device.may_classify(&intent.server),
        Reason::DeviceNotAuthorized,
        "no rule lets this device classify a tool; see `countersign device allow --classify`"
    );
    Ok(())
}

/// Reads a classification from the statement or the approval that made it, under the current keys.
pub fn verify_classification(signed: &Signed, keys: &Keyring) -> Result<Classification> {
    if signed.claim.domain != Domain::Approval {
        return Ok(keys.verify::<Classification>(signed)?.subject().clone());
    }
    let claim = keys.verify::<Decision>(signed)?;
    let (stamp, decision) = (claim.stamp(), claim.subject());
    let classification = decision.classification.clone().filter(|_| decision.decision == APPROVE);
    let classification = classification
        .ok_or(Reason::SignatureInvalid.because("this decision classifies nothing"))?;
    let is_allowed = stamp.channel != Channel::Device
        || keys.device(&stamp.key_id)?.may_classify(&classification.server);
    ensure!(is_allowed, Reason::DeviceNotAuthorized, "the device's rule does not let it classify");
    Ok(classification)
}

/// Admits anything other than a decision on a call: a snapshot, a timed grant, a device, a key.
pub fn admit_statement<T: Subject>(
    signed: &Signed,
    nonce_spent: bool,
    state: &InstallationState,
) -> Result<Verified<T>> {
    let claim = state.keys.verify::<T>(signed)?;
    ensure!(!nonce_spent, Reason::ConsentReplayed, REPLAYED);
    ensure!(state.matches_stamp(claim.stamp()), Reason::WorldMoved, STATE_CHANGED);
    ensure!(state.is_recent(claim.stamp().time), Reason::PresentationExpired, EXPIRED);
    Ok(claim)
}

/// Checks, just before a call runs, that this signature approves it. The caller must pass a freshly
/// computed intent. A stored status of "granted" is not enough to run a call.
pub fn verify_approval(
    signed: &Signed,
    id: &ApprovalId,
    intent: &Intent,
    state: &InstallationState,
) -> Result<()> {
    let claim = state.keys.verify::<Decision>(signed)?;
    let decision = claim.subject();
    let approves_it = decision.decision == APPROVE && decision.approval_id == *id;
    ensure!(approves_it, Reason::SignatureInvalid, "the signature does not approve this request");
    check_device(&claim, intent, state.keys)?;
    let in_time = state.now < claim.stamp().time.plus(state.settings.approval_ttl);
    ensure!(in_time, Reason::ApprovalExpired, "the approval went unused for too long");
    let same_call = decision.request_hash == intent.request_hash();
    ensure!(same_call, Reason::IntentChanged, "what the call would do changed after it was signed");
    Ok(())
}
