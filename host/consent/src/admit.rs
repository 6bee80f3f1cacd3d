//! Whether a signature counts: when it is handed in, and again when it is used.
//!
//! The host's facts and the signer's claim are separate values, and no field of the claim is
//! believed until it has been compared with a fact.

use serde::{Deserialize, Serialize};

use crate::grant::Scope;
use crate::ids::{ApprovalId, InstallationId, RequestId};
use crate::intent::Intent;
use crate::signed::{AuditHead, Channel, Domain, Keyring, Signed, Stamp, Subject, Verified};
use crate::snapshot::Settings;
use crate::time::Moment;
use crate::{Digest, Reason, Refusal, Result, ensure};

pub const APPROVE: &str = "approve";
pub const DENY: &str = "deny";

/// With its stamp, the assertion that a surface signs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Decision {
    pub approval_id: ApprovalId,
    pub request_id: RequestId,
    pub request_hash: Digest,
    pub presentation_digest: Digest,
    pub decision: String,
    pub scope: Scope,
}

impl Subject for Decision {
    const DOMAIN: Domain = Domain::Approval;
}

crate::words! {
    Status {
        Pending = "pending",
        /// Signed, and waiting for the call to be made again.
        Granted = "granted",
        /// No longer a question, because a grant covers the call.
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
        /// The snapshot or the generation has moved on.
        Outdated = "outdated",
    }
}

impl Status {
    /// Whether the call may still come to run.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Granted | Self::Released)
    }

    /// What someone who tries to decide an approval in this state is told.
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

/// The installation as it is now.
pub struct World<'a> {
    pub now: Moment,
    pub installation: &'a InstallationId,
    pub generation: u64,
    pub snapshot: Digest,
    pub settings: &'a Settings,
    pub keys: &'a Keyring,
}

impl World<'_> {
    pub(crate) fn stamped(&self, stamp: &Stamp) -> bool {
        stamp.installation == *self.installation && stamp.generation == self.generation
    }

    pub(crate) fn is_recent(&self, time: Moment) -> bool {
        time <= self.now && self.now < time.plus(self.settings.presentation_ttl)
    }
}

/// What the host finds under the ids that a claim names.
pub struct Facts<'a> {
    pub approval: Option<Stored<'a>>,
    pub ticket: Option<&'a Ticket>,
    pub nonce_spent: bool,
}

pub struct Stored<'a> {
    pub id: &'a ApprovalId,
    pub status: Status,
    /// Gone once the approval has ended.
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
const MOVED: &str = "settings, policies or keys changed after this was shown; open it again";
const EXPIRED: &str = "this was shown too long ago; open it again";

pub fn admit(signed: &Signed, facts: &Facts, world: &World) -> Result<Admitted> {
    let named = signed.claim.parse::<Decision>()?.subject.approval_id;
    let stored = facts.approval.as_ref().filter(|stored| *stored.id == named);
    let stored = stored.ok_or(Reason::ApprovalNotFound.because("there is no such request"))?;
    let claim = world.keys.verify::<Decision>(signed)?;
    let (stamp, decision) = (claim.stamp(), claim.subject());

    ensure!(!facts.nonce_spent, Reason::ConsentReplayed, REPLAYED);
    let intent = stored.intent.filter(|_| stored.status == Status::Pending);
    let intent = intent.ok_or_else(|| stored.status.undecidable())?;
    check_device(&claim, intent, world.keys)?;

    let same_world = intent.snapshot == world.snapshot
        && intent.generation == world.generation
        && world.stamped(stamp);
    ensure!(same_world, Reason::WorldMoved, MOVED);
    let same_intent =
        decision.request_hash == intent.request_hash() && decision.request_id == intent.request_id;
    ensure!(same_intent, Reason::IntentChanged, "what was signed is not what would run");

    let shown = facts.ticket.filter(|ticket| {
        ticket.approval == *stored.id
            && ticket.presentation == decision.presentation_digest
            && ticket.audit_head == stamp.audit_head
    });
    let ticket = shown.ok_or(Reason::PresentationMismatch.because("this is not what was shown"))?;
    let in_time =
        world.is_recent(ticket.issued) && (ticket.issued..=world.now).contains(&stamp.time);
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
    Ok(())
}

/// Admits anything other than a decision on a call: a snapshot, a timed grant, a device, a key.
pub fn admit_statement<T: Subject>(
    signed: &Signed,
    nonce_spent: bool,
    world: &World,
) -> Result<Verified<T>> {
    let claim = world.keys.verify::<T>(signed)?;
    ensure!(!nonce_spent, Reason::ConsentReplayed, REPLAYED);
    ensure!(world.stamped(claim.stamp()), Reason::WorldMoved, MOVED);
    ensure!(world.is_recent(claim.stamp().time), Reason::PresentationExpired, EXPIRED);
    Ok(claim)
}

/// Checks, just before a call runs, that this signature approves it. The intent must have been
/// derived afresh: a row that merely says "granted" gives nothing.
pub fn honour(signed: &Signed, id: &ApprovalId, intent: &Intent, world: &World) -> Result<()> {
    let claim = world.keys.verify::<Decision>(signed)?;
    let decision = claim.subject();
    let approves_it = decision.decision == APPROVE && decision.approval_id == *id;
    ensure!(approves_it, Reason::SignatureInvalid, "the signature does not approve this request");
    check_device(&claim, intent, world.keys)?;
    let in_time = world.now < claim.stamp().time.plus(world.settings.approval_ttl);
    ensure!(in_time, Reason::ApprovalExpired, "the approval went unused for too long");
    let same_call = decision.request_hash == intent.request_hash();
    ensure!(same_call, Reason::IntentChanged, "what the call would do changed after it was signed");
    Ok(())
}
