//! Presenting and deciding requests.

mod batch;
pub(crate) mod listing;
pub(crate) mod prefix;
mod recent;
mod suggesting;

use std::sync::Arc;

use countersign_consent::admit::{APPROVE, Decision, Status};
use countersign_consent::classification::ClassificationOffer;
use countersign_consent::effect::{Category, Resource};
use countersign_consent::grant::{Scope, ScopeKind};
use countersign_consent::ids::{ApprovalId, KeyId};
use countersign_consent::presentation::{Choice, Held, Presentation};
use countersign_consent::signed::{Channel, Claim, Signed, Unsigned};
use countersign_consent::suggestion::{self, Suggestion};
use countersign_consent::text::listed;
use countersign_consent::time::Seconds;
use countersign_consent::{Digest, Json, Reason, Result, ensure};
use countersign_disk::contents;
use countersign_ledger::approvals::Approval;
use countersign_ledger::{
    Admission, ControlLedger, IssuedTicket, Presented, Revocation, Signature, SignedFor, StateDir,
    StoredRequest,
};

use self::recent::Recent;
use crate::classifications::file;
use crate::gates;
use crate::signer::Signer;

pub use batch::{Batch, BatchRequest, Outcome, Selected};
pub use listing::Listed;

const MAX_REASON_CHARS: usize = 2000;

/// What a provider calls each resource of a request.
type Labels = Vec<(Resource, String)>;

pub struct Approvals {
    ledger: Arc<dyn ControlLedger>,
    dir: Arc<StateDir>,
    /// The labels of the requests that were opened lately. A request is opened a second time to be
    /// signed, which should neither wait for the provider again nor show something else.
    labels: Recent<ApprovalId, Labels>,
    /// The suggestions that were shown lately, by the digest of their presentations. A suggestion changes
    /// as other requests are decided, which must not make this one seem to have changed.
    suggestions: Recent<Digest, Suggestion>,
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
    /// Set if signing it also classifies the tool.
    pub(crate) offer: Option<ClassificationOffer>,
}

impl Shown {
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// Finds the choice for a scope. If that is not offered, returns "once" and a note that says why.
    pub fn choose(&self, wanted: ScopeKind) -> Result<(&Choice, Option<String>)> {
        choose(&self.presentation, wanted)
    }
}

fn choose(presentation: &Presentation, wanted: ScopeKind) -> Result<(&Choice, Option<String>)> {
    if let Some(choice) = presentation.choice(wanted) {
        return Ok((choice, None));
    }
    let once = presentation.choice(ScopeKind::Once);
    let once = once.ok_or(Reason::ScopeNotOffered.because("this request offers no scope"))?;
    let withheld = presentation.withheld.iter().find(|(kind, _)| *kind == wanted);
    let why = withheld.map(|(_, why)| why.as_str());
    let why = why.or((wanted == ScopeKind::Similar).then_some(suggestion::WHY_NOT));
    let note = |why| format!("\"{wanted}\" is not offered, because {why}. This signs once.");
    Ok((once, why.map(note)))
}

impl Approvals {
    pub(crate) fn new(ledger: Arc<dyn ControlLedger>, dir: Arc<StateDir>) -> Self {
        Self { ledger, dir, labels: Recent::new(), suggestions: Recent::new() }
    }

    pub fn detail(&self, id: &ApprovalId) -> Result<Detail> {
        self.describe(id, |approval, held| self.presentation(approval, held))
    }

    /// Without what files hold now, a provider's names for things, or a suggested grant. An agent could
    /// learn from each of those.
    pub fn redacted_detail(&self, id: &ApprovalId) -> Result<Detail> {
        self.describe(id, |approval, held| {
            let mut held = held.clone();
            held.preview.diffs.clear();
            let mut presentation = Presentation::of(&approval.id, &held);
            // A plan that was made from a read can hold what was read.
            if held.intent.preparation.is_some() {
                (presentation.plan, presentation.steps) = (None, Vec::new());
            }
            Ok(presentation)
        })
    }

    fn describe(
        &self,
        id: &ApprovalId,
        show: impl FnOnce(&Approval, &Held) -> Result<Presentation>,
    ) -> Result<Detail> {
        let StoredRequest { approval, held } = self.load(id)?;
        let open = match held {
            Some(held) => Some((show(&approval, &held)?, held.intent.arguments)),
            None => None,
        };
        Ok(Detail { listed: Listed::of(&approval, self.ledger.summary()?.now), open })
    }

    fn presentation(&self, approval: &Approval, held: &Held) -> Result<Presentation> {
        let suggestion = suggesting::for_request(&*self.ledger, approval, held)?;
        let presentation = self.presentation_with(approval, held, suggestion.as_ref());
        if let Some(suggestion) = suggestion {
            self.suggestions.put(presentation.digest(), suggestion);
        }
        Ok(presentation)
    }

    fn presentation_with(
        &self,
        Approval { id, status, .. }: &Approval,
        held: &Held,
        suggestion: Option<&Suggestion>,
    ) -> Presentation {
        let ask = || {
            let labels = gates::for_providers(self.dir.path()).labels(&held.intent);
            self.labels.put(id.clone(), labels.clone());
            labels
        };
        let labels = self.labels.get(id).or_else(|| (*status == Status::Pending).then(ask));
        let labels = labels.unwrap_or_default();
        match suggestion {
            Some(suggestion) => suggestion.present(id, held, &labels),
            None => Presentation::labelled(id, held, &labels),
        }
    }

    /// Opens a request for signing.
    pub fn present(&self, id: &ApprovalId) -> Result<Shown> {
        let StoredRequest { approval, held } = self.load(id)?;
        let held = held.ok_or_else(|| approval.status.undecidable())?;
        let presentation = self.presentation(&approval, &held)?;
        let offered: Vec<_> = presentation.choices.iter().map(|it| it.scope.clone()).collect();
        self.issue_ticket(presentation, &offered)
    }

    fn issue_ticket(&self, presentation: Presentation, offered: &[Scope]) -> Result<Shown> {
        let (id, digest) = (&presentation.approval_id, presentation.digest());
        let shown = Presented::Request { id, presentation: digest, offered };
        let ticket = self.ledger.issue_ticket(shown)?;
        Ok(Shown { presentation, good_for: ticket.good_for, digest, ticket, offer: None })
    }

    /// Opens a request for signing as it would be with its tool in this category. Without one, as it is.
    pub fn present_as(&self, id: &ApprovalId, category: Option<Category>) -> Result<Shown> {
        let Some(category) = category else { return self.present(id) };
        let (presentation, offer) = self.classified(id, category)?;
        let (digest, offered) = (presentation.digest(), &offer.offers.scopes);
        let classification = Digest::of_value(&offer.classification);
        let shown = Presented::Classified { id, presentation: digest, offered, classification };
        let (ticket, offer) = (self.ledger.issue_ticket(shown)?, Some(offer));
        Ok(Shown { presentation, good_for: ticket.good_for, digest, ticket, offer })
    }

    /// The same, for looking at.
    pub fn detail_as(&self, id: &ApprovalId, category: Category) -> Result<Presentation> {
        Ok(self.classified(id, category)?.0)
    }

    fn classified(
        &self,
        id: &ApprovalId,
        category: Category,
    ) -> Result<(Presentation, ClassificationOffer)> {
        let StoredRequest { approval, held } = self.load(id)?;
        let held = held.ok_or_else(|| approval.status.undecidable())?;
        let offer = held.classification_offers.iter().find(|it| it.category == category);
        let offer = offer.ok_or_else(|| {
            let offered = listed(held.classification_offers.iter().map(|it| it.category));
            Reason::ScopeNotOffered.because(match offered.as_str() {
                "" => "this request offers no classification. See `countersign classify --help`.".into(),
                _ => format!(
                    "as `{category}`, this call would be refused, or its server says that it writes, or \
                     that would loosen the tool's entry. The request offers {offered}."
                ),
            })
        })?;
        Ok((Presentation::classified(id, &held, offer), offer.clone()))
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
            classification: shown.offer.as_ref().map(|it| it.classification.clone()),
        };
        Ok(Claim { stamp, subject }.unsigned())
    }

    /// Signs with the person's key, and hands the signature to [`Self::admit`].
    pub fn approve(&self, signer: &Signer, shown: &Shown, scope: &Scope) -> Result<Admission> {
        self.admit(&signer.sign(self.assertion(shown, scope, signer.channel, signer.key_id())?))
    }

    /// Admits a signed decision and applies it, in one transaction. Every surface ends here.
    pub fn admit(&self, signed: &Signed) -> Result<Admission> {
        let decision = signed.claim.parse::<Decision>().map(|claim| claim.subject);
        let id = decision.clone().map(|decision| decision.approval_id);
        let admission =
            decision.and_then(|Decision { approval_id, classification, decision, .. }| {
                self.load(&approval_id)?;
                let classification = classification.filter(|_| decision == APPROVE);
                let table = file::prepare(&*self.ledger, &self.dir, classification.as_slice())?;
                self.ledger.admit(Signature::Decision(signed)).inspect(|_| file::place(table))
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
        self.ledger.revoke(Revocation::Deny { id, reason: checked_reason(reason)? }).map(drop)
    }
}

fn checked_reason(reason: Option<&str>) -> Result<Option<&str>> {
    let reason = reason.map(str::trim).filter(|reason| !reason.is_empty());
    let fits = reason.is_none_or(|reason| reason.chars().count() <= MAX_REASON_CHARS);
    ensure!(fits, Reason::CallInvalid, "a reason may have 2,000 characters at most");
    Ok(reason)
}
