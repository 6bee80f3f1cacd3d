//! Listing, presenting and deciding requests.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

use countersign_consent::admit::{
    APPROVE, Admitted, Decision, Facts, Status, Stored, Ticket, admit,
};
use countersign_consent::effect::{Effect, Resource, categories};
use countersign_consent::grant::Scope;
use countersign_consent::ids::{ApprovalId, GrantId, InstallationId, KeyId, Nonce};
use countersign_consent::presentation::{Held, Presentation};
use countersign_consent::signed::{Channel, Claim, Signed, Stamp, Unsigned};
use countersign_consent::text::quoted;
use countersign_consent::time::Seconds;
use countersign_consent::{Digest, Json, Reason, Refusal, Result, ensure};
use countersign_disk::contents;
use countersign_ledger::approvals::Approval;
use countersign_ledger::audit::{Event, Kind};
use countersign_ledger::{Durability, Tx};
use serde::Serialize;

use crate::{Control, Signer, grants};

const MAX_REASON_CHARS: usize = 2000;
const REMEMBERED_REQUESTS: usize = 256;

type Named = Vec<(Resource, String)>;

/// What providers called the resources of the requests that were opened lately. A request is opened
/// again to be signed, which should neither wait nor show something else.
#[derive(Default)]
pub(crate) struct Labels(Mutex<VecDeque<(ApprovalId, Named)>>);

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
    nonce: Nonce,
    ticket: Ticket,
    installation: InstallationId,
    generation: u64,
}

impl Shown {
    pub fn digest(&self) -> Digest {
        self.ticket.presentation
    }
}

/// What came of a signature.
#[derive(Clone, Debug, Default)]
pub struct Admission {
    /// The grant that the scope made.
    pub grant: Option<GrantId>,
    /// Why it made none, though it should have. The call itself is approved all the same.
    pub grant_failure: Option<Refusal>,
    /// How many other waiting requests the grant covers.
    pub released: usize,
}

fn find(tx: &Tx, id: &ApprovalId) -> Result<Approval> {
    tx.approval(id)?.ok_or_else(|| {
        let detail =
            format!("there is no request {}. See `countersign pending`.", quoted(id.as_str()));
        Reason::ApprovalNotFound.because(detail)
    })
}

fn find_pending(tx: &Tx, id: &ApprovalId) -> Result<Approval> {
    let approval = find(tx, id)?;
    if approval.status == Status::Pending {
        Ok(approval)
    } else {
        Err(approval.status.undecidable())
    }
}

impl Control {
    /// The requests that wait for a person, oldest first.
    pub fn pending(&self) -> Result<Vec<Listed>> {
        let open = self.look(|tx| tx.open_approvals())?;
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
        let (approval, held) = self.load(id)?;
        let open = held.map(|held| (show(&approval, &held), held.intent.arguments));
        Ok(Detail { listed: Listed::of(&approval), open })
    }

    fn presentation(&self, Approval { id, status, .. }: &Approval, held: &Held) -> Presentation {
        let remembered = || self.labels.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = remembered().iter().find(|(known, _)| known == id).map(|(_, own)| own.clone());
        let ask = || {
            let labels = self.providers().labels(&held.intent);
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
        let (approval, held) = self.load(id)?;
        let held = held.ok_or_else(|| approval.status.undecidable())?;
        let presentation = self.presentation(&approval, &held);
        let digest = presentation.digest();
        self.store.write(Durability::Buffered, |tx| {
            find_pending(tx, id)?;
            let ticket = Ticket {
                approval: id.clone(),
                presentation: digest,
                issued: tx.now(),
                audit_head: tx.audit_head()?,
                offered: held.offers.scopes,
            };
            let (lineage, good_for) = (tx.lineage(), tx.snapshot()?.settings.presentation_ttl);
            let (installation, generation) = (lineage.installation, lineage.generation);
            Ok(Shown {
                presentation,
                good_for,
                nonce: tx.add_ticket(&ticket)?,
                ticket,
                installation,
                generation,
            })
        })
    }

    /// Reads a request, and ends it first if a file that it is bound to has changed.
    fn load(&self, id: &ApprovalId) -> Result<(Approval, Option<Held>)> {
        // Under the write lock, because the file goes as soon as the request ends.
        let (approval, held) = self.store.write(Durability::Buffered, |tx| {
            tx.sweep()?;
            let approval = find(tx, id)?;
            tx.held(&approval).map(|held| (approval, held))
        })?;
        let is_stale = |held: &Held| !contents::are_unchanged(&held.intent);
        if approval.status != Status::Pending || !held.as_ref().is_some_and(is_stale) {
            return Ok((approval, held));
        }
        self.store.write(Durability::Buffered, |tx| {
            tx.end_approval(&find_pending(tx, id)?, Status::Stale)?;
            Ok((find(tx, id)?, None))
        })
    }

    /// The text that approves what was shown, for the key or passkey with this id to sign.
    pub fn assertion(
        &self,
        shown: &Shown,
        scope: &Scope,
        channel: Channel,
        key_id: KeyId,
    ) -> Result<Unsigned> {
        let Shown { presentation, ticket, .. } = shown;
        let stamp = Stamp {
            installation: shown.installation.clone(),
            generation: shown.generation,
            channel,
            key_id,
            nonce: shown.nonce.clone(),
            time: self.store.read(|tx| Ok(tx.now()))?,
            audit_head: ticket.audit_head,
        };
        let subject = Decision {
            approval_id: presentation.approval_id.clone(),
            request_id: presentation.request_id.clone(),
            request_hash: presentation.request_hash,
            presentation_digest: ticket.presentation,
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
        let mut event = Event::new(Kind::Decision);
        let admission = signed.claim.parse::<Decision>().and_then(|claim| {
            let id = claim.subject.approval_id;
            let (approval, held) = self.load(&id)?;
            event = approval.event(Kind::Decision);
            self.decide(|tx| {
                let approval = find(tx, &id)?;
                let intent = held.as_ref().map(|held| &held.intent);
                let ticket = tx.ticket(&claim.stamp.nonce)?;
                let facts = Facts {
                    approval: Some(Stored { id: &approval.id, status: approval.status, intent }),
                    ticket: ticket.as_ref(),
                    nonce_spent: tx.nonce_is_spent(&claim.stamp.nonce)?,
                };
                let admitted = tx.with_world(|world| admit(signed, &facts, world))?;
                apply(tx, admitted, signed, &approval)
            })
        });
        if let Err(refusal) = &admission {
            // The refusal stands whether or not it can be recorded.
            let _ = self
                .store
                .write(Durability::Buffered, |tx| tx.record(event.refused(refusal.reason)));
        }
        admission
    }

    /// Takes no signature, since it can only take authority away. The first decision stands.
    pub fn deny(&self, id: &ApprovalId, reason: Option<&str>) -> Result<()> {
        let reason = reason.map(str::trim).filter(|reason| !reason.is_empty());
        let fits = reason.is_none_or(|reason| reason.chars().count() <= MAX_REASON_CHARS);
        ensure!(fits, Reason::CallInvalid, "a reason may have 2,000 characters at most");
        self.decide(|tx| {
            let approval = find_pending(tx, id)?;
            tx.set_denied(id, reason)?;
            tx.record(approval.event(Kind::Decision).outcome("denied")).map(drop)
        })
    }
}

fn apply(tx: &Tx, admitted: Admitted, signed: &Signed, approval: &Approval) -> Result<Admission> {
    let (claim, id) = (admitted.claim(), &approval.id);
    tx.spend_nonce(&claim.stamp().nonce)?;
    let event = approval.event(Kind::Decision).signed(signed);
    if !admitted.approves() {
        tx.set_denied(id, None)?;
        return tx.record(event.outcome("denied")).map(|_| Admission::default());
    }
    tx.record(event.outcome("approved"))?;
    tx.set_signature(id, signed)?;
    tx.set_status(id, Status::Granted)?;
    let Some(terms) = claim.subject().scope.terms() else { return Ok(Admission::default()) };
    match tx.attempt(|| tx.add_grant(signed))? {
        Ok(grant) => {
            // A budget counts this call too, so the call goes through the grant.
            if terms.budget.is_some() {
                tx.set_status(id, Status::Released)?;
            }
            let released = grants::release_covered(tx)?;
            Ok(Admission { grant: Some(grant.id().clone()), grant_failure: None, released })
        }
        Err(refusal) => Ok(Admission { grant_failure: Some(refusal), ..Admission::default() }),
    }
}
