//! Reviewing a proposal, and admitting the signature that approves it.

use countersign_consent::ids::{InstallationId, KeyId, Nonce, SetId};
use countersign_consent::readset::confirm::{Confirmation, Facts, Ticket, admit};
use countersign_consent::readset::review::Review;
use countersign_consent::readset::{Proposal, Status};
use countersign_consent::signed::{Channel, Claim, Signed, Stamp, Unsigned, Verified};
use countersign_consent::time::Seconds;
use countersign_consent::{Reason, Refusal, Result, ensure};
use countersign_gate::readsets::of_read;
use countersign_ledger::audit::{Event, Kind};
use countersign_ledger::readsets::SetRow;
use countersign_ledger::{Durability, Tx};

use super::{find, find_open, told};
use crate::{Control, Signer};

/// A review that can be signed: once, and for a short time.
#[derive(Clone, Debug)]
pub struct ShownSet {
    pub review: Review,
    pub good_for: Seconds,
    nonce: Nonce,
    ticket: Ticket,
    installation: InstallationId,
    generation: u64,
}

impl Control {
    /// Observes every source of a proposal or an approved set afresh. It makes nothing signable.
    pub fn review_set(&self, id: &SetId) -> Result<Review> {
        let proposal = self.with_sets(|tx| {
            let set = find_open(tx, id)?;
            ensure!(
                !set.status.is_draft(),
                Reason::SetInvalid,
                format!("{id} is a draft. Run `countersign readset prepare {id}`.")
            );
            tx.proposal(&set)
        })?;
        self.observe_again(&proposal)?;
        let in_force = self.store.read(|tx| tx.approved_set(&proposal.session))?.map(|set| set.id);
        Ok(Review::of(&proposal, in_force.as_ref().filter(|other| *other != id)))
    }

    /// Reviews a proposal for signing. A draft is prepared first, with all its reads.
    pub fn present_set(&self, id: &SetId) -> Result<ShownSet> {
        let waiting = |tx: &Tx, id: &SetId| {
            let set = find(tx, id)?;
            if set.status.is_waiting() {
                Ok(set)
            } else {
                Err(told(Reason::ApprovalNotPending, &set))
            }
        };
        let id = match self.with_sets(|tx| waiting(tx, id))?.status {
            Status::Draft => self.prepare_set(id, &[])?.id,
            _ => id.clone(),
        };
        let review = self.review_set(&id)?;
        self.with_sets(|tx| {
            waiting(tx, &id)?;
            let shown =
                Confirmation { set_id: id, proposal: review.proposal, review: review.digest() };
            let ticket = Ticket { shown, issued: tx.now(), audit_head: tx.audit_head()? };
            let (lineage, good_for) = (tx.lineage(), tx.snapshot()?.settings.presentation_ttl);
            let (installation, generation) = (lineage.installation, lineage.generation);
            let nonce = tx.add_set_ticket(&ticket)?;
            Ok(ShownSet { review, good_for, nonce, ticket, installation, generation })
        })
    }

    /// Once an entry is seen to have changed, no earlier review can be signed, even if it changes back.
    fn observe_again(&self, proposal: &Proposal) -> Result<()> {
        let (gate, id) = (self.gate_for(&proposal.actor), &proposal.id);
        let mut numbered = proposal.entries.iter().zip(1..);
        let observed = numbered.try_for_each(|(entry, number)| {
            gate.observe_again(&entry.terms).map_err(|refusal| of_read(number, refusal))
        });
        let Err(Refusal { reason: Reason::SourceChanged, detail }) = observed else {
            return observed;
        };
        self.store.write(Durability::Synced, |tx| tx.drop_set_tickets(id))?;
        Err(Reason::SourceChanged.because(format!(
            "{detail}. To review it as it is now, run `countersign readset prepare {id}`."
        )))
    }

    /// The text that approves what was shown, for the key with this id to sign.
    pub fn confirmation(
        &self,
        shown: &ShownSet,
        channel: Channel,
        key_id: KeyId,
    ) -> Result<Unsigned> {
        let stamp = Stamp {
            installation: shown.installation.clone(),
            generation: shown.generation,
            channel,
            key_id,
            nonce: shown.nonce.clone(),
            time: self.now()?,
            audit_head: shown.ticket.audit_head,
        };
        Ok(Claim { stamp, subject: shown.ticket.shown.clone() }.unsigned())
    }

    /// Signs with the person's key, and hands the signature to [`Self::admit_set`].
    pub fn approve_set(&self, signer: &Signer, shown: &ShownSet) -> Result<()> {
        self.admit_set(&signer.sign(self.confirmation(shown, signer.channel, signer.key_id())?))
    }

    /// Admits a signed confirmation and puts the whole set in force, in one transaction.
    pub fn admit_set(&self, signed: &Signed) -> Result<()> {
        let mut event = Event::new(Kind::ReadSet);
        let admitted = signed.claim.parse::<Confirmation>().and_then(|claim| {
            let set = self.with_sets(|tx| find(tx, &claim.subject.set_id))?;
            event = set.event();
            // No service is asked for a signature that would not count.
            let proposal = self.with_sets(|tx| tx.proposal(&check(tx, signed, &claim)?.0))?;
            self.observe_again(&proposal)?;
            self.decide(|tx| {
                let (set, verified) = check(tx, signed, &claim)?;
                tx.spend_nonce(&verified.stamp().nonce)?;
                if !tx.had_receipt_key()? {
                    tx.add_receipt_key()?;
                }
                tx.receipt_key()?;
                tx.approve_set(&set, signed)
            })
        });
        if let Err(refusal) = &admitted {
            // The refusal stands whether or not it can be recorded.
            let refused = |tx: &Tx| tx.record(event.refused(refusal.reason));
            let _ = self.store.write(Durability::Buffered, refused);
        }
        admitted
    }
}

fn check(
    tx: &Tx,
    signed: &Signed,
    claim: &Claim<Confirmation>,
) -> Result<(SetRow, Verified<Confirmation>)> {
    let set = find(tx, &claim.subject.set_id)?;
    let proposal = (set.status == Status::Proposed).then(|| tx.proposal(&set)).transpose()?;
    let ticket = tx.set_ticket(&claim.stamp.nonce)?;
    let facts = Facts {
        status: set.status,
        proposal: proposal.as_ref(),
        ticket: ticket.as_ref(),
        nonce_spent: tx.nonce_is_spent(&claim.stamp.nonce)?,
    };
    Ok((set, tx.with_world(|world| admit(signed, &facts, world))?))
}
