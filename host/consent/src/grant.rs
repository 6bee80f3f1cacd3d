//! Verified grants of every kind: session grants, timed grants, runs and read leases.
//!
//! Only the signed terms give authority. Other stored data can end a grant but never extend it.

use crate::claim::{Channel, Domain, Signed, Stamp};
use crate::decision::{APPROVE, Decision};
use crate::ids::{GrantId, Id};
pub use crate::run::RunPin;
use crate::signed::Keyring;
pub use crate::terms::{GrantKind, LONGEST, Pin, Reach, Scope, ScopeKind, Target, Terms};
use crate::time::Moment;
use crate::{Reason, Result, ensure};

crate::words! {
    /// Why a grant is over.
    Ending {
        Revoked = "revoked",
        Expired = "expired",
        UsedUp = "used-up",
        Replaced = "replaced",
        SessionEnded = "session-ended",
        /// The `serve` token of the agent that it names was removed.
        TokenRemoved = "token-removed",
        /// The device that signed it was removed, or its rule no longer allows such a grant.
        DeviceRestricted = "device-restricted",
        /// A pause, a restore or a key change.
        GenerationEnded = "generation-ended",
    }
}

/// Terms whose signature is valid under the current keys. Only [`Grant::verify`] makes one.
#[derive(Clone, Debug)]
pub struct Grant {
    id: GrantId,
    terms: Terms,
    stamp: Stamp,
}

impl Grant {
    /// Reads a grant from the approval or the statement that made it.
    pub fn verify(signed: &Signed, keys: &Keyring) -> Result<Self> {
        let (stamp, terms) = if signed.claim.domain == Domain::Approval {
            let claim = keys.verify::<Decision>(signed)?;
            let decision = claim.subject();
            let terms = decision.scope.terms().filter(|_| decision.decision == APPROVE);
            let terms =
                terms.ok_or(Reason::GrantInvalid.because("this decision grants nothing"))?;
            (claim.stamp().clone(), terms.clone())
        } else {
            let claim = keys.verify::<Terms>(signed)?;
            (claim.stamp().clone(), claim.subject().clone())
        };
        terms.check()?;
        if stamp.channel == Channel::Device {
            let within_rule = keys.device(&stamp.key_id)?.may_grant(&terms);
            let detail = "the device's rule does not allow this grant";
            ensure!(within_rule, Reason::DeviceNotAuthorized, detail);
        }
        Ok(Self { id: GrantId::from_bytes(&signed.claim.digest().0), terms, stamp })
    }

    pub fn id(&self) -> &GrantId {
        &self.id
    }

    pub fn terms(&self) -> &Terms {
        &self.terms
    }

    pub fn stamp(&self) -> &Stamp {
        &self.stamp
    }

    pub fn expires(&self) -> Option<Moment> {
        self.terms.lasts.map(|lasts| self.stamp.time.plus(lasts))
    }
}

/// A grant, with its use count and its ending as recorded in the audit log.
#[derive(Clone, Debug)]
pub struct GrantState {
    pub grant: Grant,
    /// Calls covered so far. It need only be counted for a grant with a budget.
    pub uses: u64,
    pub ended: Option<Ending>,
}

impl GrantState {
    /// Why the grant is over, if it is, whether or not that has been recorded yet.
    pub fn ending(&self, generation: u64, now: Moment) -> Option<Ending> {
        let outlived = self.grant.stamp.generation != generation;
        let expired = self.grant.expires().is_some_and(|deadline| now >= deadline);
        let used_up = self.grant.terms.budget.is_some_and(|budget| self.uses >= budget);
        self.ended
            .or(outlived.then_some(Ending::GenerationEnded))
            .or(expired.then_some(Ending::Expired))
            .or(used_up.then_some(Ending::UsedUp))
    }
}
