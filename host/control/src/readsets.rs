//! Read sets, from a draft through a proposal and its review to the signature that approves it.

mod listing;

use std::path::PathBuf;
use std::sync::Arc;

use countersign_consent::ids::{KeyId, SessionId, SetId};
use countersign_consent::readset::confirm::Confirmation;
use countersign_consent::readset::review::Review;
use countersign_consent::readset::{Origin, Proposal, Read, Status, check_reads};
use countersign_consent::signed::{Channel, Claim, Signed, Unsigned};
use countersign_consent::time::Seconds;
use countersign_consent::{Reason, Refusal, Result};
use countersign_gate::readsets::of_read;
pub use countersign_ledger::readsets::{Seal, SetRead};
use countersign_ledger::readsets::{SetContent, SetRow};
use countersign_ledger::{
    ControlLedger, IssuedTicket, NewSet, Presented, Revocation, Signature, SignedFor,
};

pub use listing::{EntryDetail, SetDetail, SetListing};

use crate::gates;
use crate::sessions::choose_session;
use crate::signer::Signer;

pub struct ReadSets {
    pub(crate) ledger: Arc<dyn ControlLedger>,
    pub(crate) home: PathBuf,
}

/// A review that can be signed: once, and for a short time.
#[derive(Clone, Debug)]
pub struct ShownSet {
    pub review: Review,
    pub good_for: Seconds,
    confirmation: Confirmation,
    ticket: IssuedTicket,
}

impl ReadSets {
    /// The drafts and proposals that wait, and the sets in force, oldest first.
    pub fn list(&self) -> Result<Vec<SetListing>> {
        let sets = self.ledger.open_sets()?.into_iter();
        Ok(sets.filter(|set| set.row.status != Status::Prepared).map(SetListing::of).collect())
    }

    /// How many drafts and proposals wait for a person.
    pub fn count_waiting(&self) -> Result<usize> {
        Ok(self.ledger.open_sets()?.iter().filter(|set| set.row.status.is_waiting()).count())
    }

    /// Also says what came of a set that has ended, or of a signature whose answer was lost.
    pub fn detail(&self, id: &SetId) -> Result<SetDetail> {
        let set = self.ledger.set(id)?;
        Ok(SetDetail::of(set.state, set.content?))
    }

    /// Adds a read to the person's own draft for a session.
    pub fn select(&self, session: Option<SessionId>, read: Read) -> Result<SetId> {
        let session = choose_session(&*self.ledger, session, &[])?;
        let own_draft = self.open_set_of(&session.id, |set| {
            set.status == Status::Draft && set.outline.origin == Origin::Person
        })?;
        let mut reads = match own_draft {
            Some(id) => self.ledger.set(&id)?.content?.into_reads(),
            None => Vec::new(),
        };
        reads.push(read);
        let draft = gates::for_actor(&self.home, &session.actor).draft(reads)?;
        self.ledger.store_set(NewSet::Draft { session: &session.id, draft: &draft })
    }

    /// Observes each source of a set's reads, and makes a proposal of them. `only` picks reads by their
    /// numbers. If the session has a proposal with identical terms, that one is returned instead.
    pub fn prepare(&self, id: &SetId, only: &[usize]) -> Result<SetId> {
        let from = self.ledger.set(id)?;
        from.state.row.check_open()?;
        let all = from.content?.into_reads();
        let numbers = if only.is_empty() { (1..=all.len()).collect() } else { only.to_vec() };
        let pick = |&number: &usize| {
            let missing = format!("{id} has reads 1 to {}, and no read {number}", all.len());
            let read = number.checked_sub(1).and_then(|index| all.get(index));
            read.map(|read| (number, read)).ok_or(Reason::SetInvalid.because(missing))
        };
        let picked = numbers.iter().map(pick).collect::<Result<Vec<_>>>()?;
        check_reads(picked.iter().map(|(_, read)| *read))?;
        let gate = gates::for_actor(&self.home, &from.state.row.outline.actor);
        let observe = |(number, read)| gate.observe(read).map_err(|why| of_read(number, why));
        let terms = picked.into_iter().map(observe).collect::<Result<Vec<_>>>()?;
        self.ledger.store_set(NewSet::Proposal { from: id, terms: &terms })
    }

    /// Ends a whole set, or turns down a draft or a proposal. It needs no signature.
    pub fn revoke(&self, id: &SetId) -> Result<()> {
        self.ledger.revoke(Revocation::ReadSet(id)).map(drop)
    }

    /// Observes every source of a proposal or an approved set afresh. It makes nothing signable.
    pub fn review(&self, id: &SetId) -> Result<Review> {
        let set = self.ledger.set(id)?;
        set.state.row.check_open()?;
        let SetContent::Proposal(proposal) = set.content? else {
            let detail = format!("{id} is a draft. Run `countersign readset prepare {id}`.");
            return Err(Reason::SetInvalid.because(detail));
        };
        self.observe_again(&proposal)?;
        let replaces = self.open_set_of(&proposal.session, |set| {
            set.status == Status::Approved && set.id != *id
        })?;
        Ok(Review::of(&proposal, replaces.as_ref()))
    }

    /// Reviews a proposal for signing. A draft is prepared first, with all its reads.
    pub fn present(&self, id: &SetId) -> Result<ShownSet> {
        let set = self.ledger.set(id)?.state.row;
        set.check_waiting()?;
        let set_id = if set.status == Status::Draft { self.prepare(id, &[])? } else { set.id };
        let review = self.review(&set_id)?;
        let confirmation =
            Confirmation { set_id, proposal: review.proposal, review: review.digest() };
        let ticket = self.ledger.issue_ticket(Presented::ReadSet(&confirmation))?;
        Ok(ShownSet { review, good_for: ticket.good_for, confirmation, ticket })
    }

    /// The text that approves what was shown, for the key with this id to sign.
    pub fn confirmation(
        &self,
        shown: &ShownSet,
        channel: Channel,
        key_id: KeyId,
    ) -> Result<Unsigned> {
        let stamp = shown.ticket.stamp(channel, key_id, self.ledger.summary()?.now);
        Ok(Claim { stamp, subject: shown.confirmation.clone() }.unsigned())
    }

    /// Signs with the person's key, and hands the signature to [`Self::admit`].
    pub fn approve(&self, signer: &Signer, shown: &ShownSet) -> Result<()> {
        self.admit(&signer.sign(self.confirmation(shown, signer.channel, signer.key_id())?))
    }

    /// Admits a signed confirmation and puts the whole set in force, in one transaction.
    pub fn admit(&self, signed: &Signed) -> Result<()> {
        self.observe_and_admit(signed).inspect_err(|refusal| {
            let id = signed.claim.parse::<Confirmation>().ok().map(|claim| claim.subject.set_id);
            // The refusal stands whether or not it can be logged.
            let about = SignedFor::ReadSet(id.as_ref());
            let _ = self.ledger.record_refused_signature(about, refusal.reason);
        })
    }

    fn observe_and_admit(&self, signed: &Signed) -> Result<()> {
        // The signature is checked first, so that no service is contacted for one that would not count.
        self.observe_again(&self.ledger.check_confirmation(signed)?)?;
        self.ledger.admit(Signature::ReadSet(signed)).map(drop)
    }

    /// Once an entry is seen to have changed, no earlier review can be signed, even if it changes back.
    fn observe_again(&self, proposal: &Proposal) -> Result<()> {
        let (gate, id) = (gates::for_actor(&self.home, &proposal.actor), &proposal.id);
        let mut numbered = proposal.entries.iter().zip(1..);
        let observed = numbered.try_for_each(|(entry, number)| {
            gate.observe_again(&entry.terms).map_err(|refusal| of_read(number, refusal))
        });
        let Err(Refusal { reason: Reason::SourceChanged, detail }) = observed else {
            return observed;
        };
        self.ledger.revoke(Revocation::Reviews(id))?;
        Err(Reason::SourceChanged.because(format!(
            "{detail}. To review it as it is now, run `countersign readset prepare {id}`."
        )))
    }

    /// The newest of a session's open sets that passes a test.
    fn open_set_of(
        &self,
        session: &SessionId,
        is_wanted: impl Fn(&SetRow) -> bool,
    ) -> Result<Option<SetId>> {
        let mut sets = self.ledger.open_sets()?.into_iter().map(|set| set.row);
        Ok(sets.rfind(|set| set.session == *session && is_wanted(set)).map(|set| set.id))
    }
}
