//! Deciding several requests at once.
//!
//! A batch shares only the unlocking of the key. Each request has its own ticket, assertion and
//! transaction, so the ledger checks it exactly as it checks one that is signed alone.

use std::collections::HashSet;

use countersign_consent::admit::Status;
use countersign_consent::grant::ScopeKind;
use countersign_consent::ids::ApprovalId;
use countersign_consent::presentation::{Choice, Presentation};
use countersign_consent::signed::Signed;
use countersign_consent::{Digest, Reason, Refusal, Result, ensure};
use countersign_ledger::{Admission, StoredRequest};
use serde::Deserialize;

use super::listing::{Listed, released_by};
use super::{Approvals, Shown, checked_reason, choose};
use crate::signer::Signer;

/// A request that the person has picked.
#[derive(Clone, Debug, Deserialize)]
pub struct Selected {
    pub id: ApprovalId,
    /// The digest of the presentation that they were shown.
    pub digest: Digest,
}

/// Requests that are open for signing together.
#[derive(Clone, Debug)]
pub struct Batch {
    pub requests: Vec<BatchRequest>,
    /// Those that have ended or changed since they were shown.
    pub left_out: Vec<(ApprovalId, Refusal)>,
    /// The waiting calls outside the batch that its grants would release.
    pub releases: Vec<Listed>,
}

#[derive(Clone, Debug)]
pub struct BatchRequest {
    /// Its ticket is good for `choice` and no other.
    pub shown: Shown,
    pub choice: Choice,
    /// Why the choice is not of the kind that was asked for.
    pub note: Option<String>,
}

/// What came of one request in a batch.
#[derive(Clone, Debug)]
pub enum Outcome {
    Approved(Admission),
    /// A grant had released it by its turn, so it needed no signature.
    Released,
    Refused(Refusal),
}

impl Approvals {
    /// Opens each request for signing, with a scope of this kind or else with its default.
    pub fn open_batch(&self, selected: &[Selected], scope: Option<ScopeKind>) -> Result<Batch> {
        let (mut requests, mut left_out, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for selected in selected.iter().filter(|selected| seen.insert(&selected.id)) {
            match self.open_selected(selected, scope) {
                Ok(request) => requests.push(request),
                Err(refusal) => left_out.push((selected.id.clone(), refusal)),
            }
        }
        let grants: Vec<_> =
            requests.iter().filter_map(|it| it.choice.scope.terms().cloned()).collect();
        let mut releases = released_by(&*self.ledger, &grants)?;
        releases.retain(|listed| requests.iter().all(|request| *request.id() != listed.id));
        Ok(Batch { requests, left_out, releases })
    }

    fn open_selected(&self, selected: &Selected, scope: Option<ScopeKind>) -> Result<BatchRequest> {
        let presentation = self.as_shown(selected)?;
        let (choice, note) = choose(&presentation, scope.unwrap_or(presentation.default_scope()))?;
        let choice = choice.clone();
        let shown = self.issue_ticket(presentation, std::slice::from_ref(&choice.scope))?;
        Ok(BatchRequest { shown, choice, note })
    }

    /// Presents the request afresh, and refuses unless that comes to what the person was shown.
    fn as_shown(&self, Selected { id, digest }: &Selected) -> Result<Presentation> {
        let StoredRequest { approval, held } = self.load(id)?;
        let held = held.filter(|_| approval.status == Status::Pending);
        let held = held.ok_or_else(|| approval.status.undecidable())?;
        let current = self.presentation(&approval, &held)?;
        if current.digest() == *digest {
            return Ok(current);
        }
        let earlier =
            self.presentation_with(&approval, &held, self.suggestions.get(digest).as_ref());
        let detail = "this request has changed since it was shown; read it again";
        ensure!(earlier.digest() == *digest, Reason::PresentationMismatch, detail);
        Ok(earlier)
    }

    /// Signs each request in turn. One that is refused does not stop the others.
    pub fn approve_batch(&self, signer: &Signer, batch: &Batch) -> Vec<(ApprovalId, Outcome)> {
        let approve = |request: &BatchRequest| {
            let sign = || self.approve(signer, &request.shown, &request.choice.scope);
            (request.id().clone(), self.unless_released(request.id(), sign))
        };
        batch.requests.iter().map(approve).collect()
    }

    /// As [`Self::admit`], for one request of a batch that a passkey signs.
    pub fn admit_in_batch(&self, id: &ApprovalId, signed: &Signed) -> Outcome {
        self.unless_released(id, || self.admit(signed))
    }

    /// Calls `admit` unless a grant has released the request. It checks first so that the log gets no
    /// refused signature, and again after a refusal in case the request was released meanwhile.
    fn unless_released(
        &self,
        id: &ApprovalId,
        admit: impl FnOnce() -> Result<Admission>,
    ) -> Outcome {
        let is_released = || {
            self.ledger.request(id).is_ok_and(|StoredRequest { approval, .. }| {
                matches!(approval.status, Status::Released | Status::Spent)
                    && approval.signed.is_none()
            })
        };
        if is_released() {
            return Outcome::Released;
        }
        match admit() {
            Ok(admission) => Outcome::Approved(admission),
            Err(refusal) if refusal.reason == Reason::ApprovalNotPending && is_released() => {
                Outcome::Released
            }
            Err(refusal) => Outcome::Refused(refusal),
        }
    }

    /// Denies each request in turn. If the reason is too long, it denies none and returns an error.
    pub fn deny_batch(
        &self,
        ids: &[ApprovalId],
        reason: Option<&str>,
    ) -> Result<Vec<(ApprovalId, Result<()>)>> {
        let (reason, mut seen) = (checked_reason(reason)?, HashSet::new());
        let ids = ids.iter().filter(|id| seen.insert(*id));
        Ok(ids.map(|id| (id.clone(), self.deny(id, reason))).collect())
    }
}

impl BatchRequest {
    pub fn id(&self) -> &ApprovalId {
        &self.shown.presentation.approval_id
    }
}
