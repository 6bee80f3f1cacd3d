//! Listing, presenting and deciding requests.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use countersign_consent::admit::{APPROVE, Decision, Status};
use countersign_consent::effect::{Effect, Resource, categories};
use countersign_consent::grant::Scope;
use countersign_consent::ids::{ApprovalId, KeyId};
use countersign_consent::presentation::{Held, Presentation};
use countersign_consent::signed::{Channel, Claim, Signed, Unsigned};
use countersign_consent::time::Seconds;
use countersign_consent::{Digest, Json, Reason, Result, ensure};
use countersign_disk::contents;
use countersign_ledger::approvals::Approval;
use countersign_ledger::{
    Admission, ControlLedger, IssuedTicket, Presented, Revocation, Signature, SignedFor,
    StoredRequest,
};
use serde::Serialize;

use crate::gates;
use crate::signer::Signer;

const MAX_REASON_CHARS: usize = 2000;
const REMEMBERED_REQUESTS: usize = 256;

/// What a provider calls each resource of a request.
type Labels = Vec<(Resource, String)>;

pub struct Approvals {
    ledger: Arc<dyn ControlLedger>,
    home: PathBuf,
    /// The labels of the requests that were opened lately. A request is opened a second time to be
    /// signed, which should neither wait for the provider again nor show something else.
    labels: Mutex<VecDeque<(ApprovalId, Labels)>>,
}

/// A request as lists show it: no arguments. Its text is not yet escaped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Listed {
    pub id: ApprovalId,
    pub status: Status,
    /// The categories and the tool: `create+delete:move_file`.
    pub capability: String,
    pub actor: String,
    /// That of the gravest effect.
    pub resource: Option<String>,
    pub placement: String,
}

impl Listed {
    fn of(Approval { id, status, request, .. }: &Approval) -> Self {
        let effects: Vec<Effect> = request.needs.iter().map(|need| need.effect.clone()).collect();
        let kinds: Vec<_> = categories(&effects).iter().map(|category| category.word()).collect();
        let gravest = effects.iter().filter(|e| e.resource.is_some()).max_by_key(|e| e.category);
        Self {
            id: id.clone(),
            status: *status,
            capability: format!("{}:{}", kinds.join("+"), request.tool),
            actor: request.actor.clone(),
            resource: gravest.and_then(|effect| effect.resource.clone()).map(String::from),
            placement: request.placement.clone(),
        }
    }
}

/// One request in full. Looking at it makes nothing signable.
pub struct Detail {
    pub listed: Listed,
    /// Gone once the request has ended.
    pub open: Option<(Presentation, Json)>,
}

/// A presentation that can be signed: once, and for a short time.
#[derive(Clone, Debug)]
pub struct Shown {
    pub presentation: Presentation,
    pub good_for: Seconds,
    digest: Digest,
    ticket: IssuedTicket,
}

impl Shown {
    pub fn digest(&self) -> Digest {
        self.digest
    }
}

impl Approvals {
    pub(crate) fn new(ledger: Arc<dyn ControlLedger>, home: PathBuf) -> Self {
        Self { ledger, home, labels: Mutex::default() }
    }

    /// The requests that wait for a person, oldest first.
    pub fn pending(&self) -> Result<Vec<Listed>> {
        let open = self.ledger.open_requests()?;
        Ok(open
            .iter()
            .filter(|approval| approval.status == Status::Pending)
            .map(Listed::of)
            .collect())
    }

    pub fn detail(&self, id: &ApprovalId) -> Result<Detail> {
        self.describe(id, |approval, held| self.presentation(approval, held))
    }

    /// Without asking a provider what anything is called, which an agent could learn from.
    pub fn detail_unlabelled(&self, id: &ApprovalId) -> Result<Detail> {
        self.describe(id, |approval, held| Presentation::of(&approval.id, held))
    }

    fn describe(
        &self,
        id: &ApprovalId,
        show: impl FnOnce(&Approval, &Held) -> Presentation,
    ) -> Result<Detail> {
        let StoredRequest { approval, held } = self.load(id)?;
        let open = held.map(|held| (show(&approval, &held), held.intent.arguments));
        Ok(Detail { listed: Listed::of(&approval), open })
    }

    fn presentation(&self, Approval { id, status, .. }: &Approval, held: &Held) -> Presentation {
        let remembered = || self.labels.lock().unwrap_or_else(PoisonError::into_inner);
        let known = remembered().iter().find(|(known, _)| known == id).map(|(_, own)| own.clone());
        let ask = || {
            let labels = gates::for_providers(&self.home).labels(&held.intent);
            let mut remembered = remembered();
            remembered.push_front((id.clone(), labels.clone()));
            remembered.truncate(REMEMBERED_REQUESTS);
            labels
        };
        let labels = known.or_else(|| (*status == Status::Pending).then(ask));
        Presentation::labelled(id, held, &labels.unwrap_or_default())
    }

    /// Opens a request for signing.
    pub fn present(&self, id: &ApprovalId) -> Result<Shown> {
        let StoredRequest { approval, held } = self.load(id)?;
        let held = held.ok_or_else(|| approval.status.undecidable())?;
        let presentation = self.presentation(&approval, &held);
        let digest = presentation.digest();
        let shown = Presented::Request { id, presentation: digest, offered: &held.offers.scopes };
        let ticket = self.ledger.issue_ticket(shown)?;
        Ok(Shown { presentation, good_for: ticket.good_for, digest, ticket })
    }

    /// Reads a request, and ends it first if a file that it is bound to has changed.
    fn load(&self, id: &ApprovalId) -> Result<StoredRequest> {
        let stored = self.ledger.request(id)?;
        let is_stale = |held: &Held| !contents::are_unchanged(&held.intent);
        if stored.approval.status == Status::Pending && stored.held.as_ref().is_some_and(is_stale) {
            self.ledger.revoke(Revocation::StaleRequest(id))?;
            return self.ledger.request(id);
        }
        Ok(stored)
    }

    /// The text that approves what was shown, for the key or passkey with this id to sign.
    pub fn assertion(
        &self,
        shown: &Shown,
        scope: &Scope,
        channel: Channel,
        key_id: KeyId,
    ) -> Result<Unsigned> {
        let presentation = &shown.presentation;
        let stamp = shown.ticket.stamp(channel, key_id, self.ledger.summary()?.now);
        let subject = Decision {
            approval_id: presentation.approval_id.clone(),
            request_id: presentation.request_id.clone(),
            request_hash: presentation.request_hash,
            presentation_digest: shown.digest,
            decision: APPROVE.to_owned(),
            scope: scope.clone(),
        };
        Ok(Claim { stamp, subject }.unsigned())
    }

    /// Signs with the person's key, and hands the signature to [`Self::admit`].
    pub fn approve(&self, signer: &Signer, shown: &Shown, scope: &Scope) -> Result<Admission> {
        self.admit(&signer.sign(self.assertion(shown, scope, signer.channel, signer.key_id())?))
    }

    /// Admits a signed decision and applies it, in one transaction. Every surface ends here.
    pub fn admit(&self, signed: &Signed) -> Result<Admission> {
        let id = signed.claim.parse::<Decision>().map(|claim| claim.subject.approval_id);
        let admission = id.clone().and_then(|id| {
            self.load(&id)?;
            self.ledger.admit(Signature::Decision(signed))
        });
        if let Err(refusal) = &admission {
            // The refusal stands whether or not it can be logged.
            let about = SignedFor::Request(id.as_ref().ok());
            let _ = self.ledger.record_refused_signature(about, refusal.reason);
        }
        admission
    }

    /// Takes no signature, since it can only take authority away. The first decision stands.
    pub fn deny(&self, id: &ApprovalId, reason: Option<&str>) -> Result<()> {
        let reason = reason.map(str::trim).filter(|reason| !reason.is_empty());
        let fits = reason.is_none_or(|reason| reason.chars().count() <= MAX_REASON_CHARS);
        ensure!(fits, Reason::CallInvalid, "a reason may have 2,000 characters at most");
        self.ledger.revoke(Revocation::Deny { id, reason }).map(drop)
    }
}
