//! [`Decisions`], as one transaction each.

use countersign_consent::ids::{SessionId, SessionToken, SetId};
use countersign_consent::readset::{self, Entry, Origin, Proposal, Terms};
use countersign_consent::remote::Remote;
use countersign_consent::signed::Channel;
use countersign_consent::{Digest, Reason, Result, ensure};

use super::handle::Sqlite;
use super::store::Durability;
use super::tables::sessions::Holder;
use super::tx::Tx;
use super::{admitting, revoking};
use crate::accounts::AccountName;
use crate::audit::{Event, Kind};
use crate::decisions::{
    AccountChange, Admission, Decisions, Guess, IssuedTicket, NewSession, NewSet, PairingChange,
    Presented, Revocation, Signature, SignedFor,
};
use crate::queries::Pairing;
use crate::random::fresh;
use crate::sessions::{Turn, TurnOrigin};

impl Decisions for Sqlite {
    fn issue_ticket(&self, shown: Presented) -> Result<IssuedTicket> {
        self.store.write(Durability::Buffered, |tx| admitting::issue_ticket(tx, shown))
    }

    fn admit(&self, signature: Signature) -> Result<Admission> {
        self.store.decide(|tx| admitting::admit(tx, signature))
    }

    fn record_refused_signature(&self, about: SignedFor, reason: Reason) -> Result<()> {
        // Trying to log this one would keep the person waiting for the same lock a second time.
        if reason == Reason::StoreBusy {
            return Ok(());
        }
        self.store.write(Durability::Buffered, |tx| {
            let event = match about {
                SignedFor::Request(id) => match id.map(|id| tx.approval(id)).transpose()? {
                    Some(Some(approval)) => approval.event(Kind::Decision),
                    _ => Event::new(Kind::Decision),
                },
                SignedFor::ReadSet(id) => match id.map(|id| tx.set(id)).transpose()? {
                    Some(Some(set)) => set.event(),
                    _ => Event::new(Kind::ReadSet),
                },
            };
            tx.record(event.refused(reason)).map(drop)
        })
    }

    fn revoke(&self, what: Revocation) -> Result<usize> {
        let Revocation::Token(actor) = what else {
            return self.store.decide(|tx| revoking::revoke(tx, what));
        };
        // Tokens are in a file, which a failed commit does not put back. Once the token is out of that
        // file it is removed, and the grants that name it can never apply again.
        let mut is_removed = false;
        let removed =
            self.store.decide(|tx| revoking::revoke(tx, what).inspect(|_| is_removed = true));
        match removed {
            Err(refusal) if is_removed => {
                tracing::warn!(actor, reason = %refusal.reason, "a token's removal could not be logged");
                Ok(1)
            }
            removed => removed,
        }
    }

    fn open_session(&self, new: NewSession, token: &SessionToken) -> Result<SessionId> {
        self.store.decide(|tx| match new {
            NewSession::For { actor } => tx.open_session(actor, Holder::Token(token), None),
            NewSession::DelegatedFrom(parent) => {
                let parent = tx.session(&tx.session_of(parent)?)?;
                tx.open_session(&parent.actor, Holder::Token(token), Some(&parent.id))
            }
        })
    }

    fn start_turn(&self, session: &SessionId) -> Result<Turn> {
        self.store.decide(|tx| {
            let detail = "every call is paused. See `countersign resume`.";
            ensure!(!tx.lineage().paused, Reason::Paused, detail);
            tx.start_turn(session, TurnOrigin::Terminal)
        })
    }

    fn store_set(&self, new: NewSet) -> Result<SetId> {
        self.store.query_locked(|tx| match new {
            NewSet::Draft { session, draft } => {
                Ok(tx.add_draft(session, Origin::Person, draft)?.id)
            }
            NewSet::Proposal { from, terms } => propose(tx, from, terms),
        })
    }

    fn add_token(&self, actor: &str, digest: Digest) -> Result<()> {
        // The log entry is committed before the file is written, so that no token ever lacks one.
        self.store.decide(|tx| tx.log_new_token(actor))?;
        let mut is_added = false;
        let added = self.store.write(Durability::Buffered, |tx| {
            tx.add_token(actor, digest).inspect(|()| is_added = true)
        });
        if is_added { Ok(()) } else { added }
    }

    fn note_account(&self, account: &AccountName, change: AccountChange) -> Result<usize> {
        self.store.decide(|tx| revoking::note_account(tx, account, change))
    }

    fn note_server_account(
        &self,
        account: &AccountName,
        remote: Option<&Remote>,
        change: AccountChange,
    ) -> Result<usize> {
        self.store.decide(|tx| revoking::note_server_account(tx, account, remote, change))
    }

    fn change_pairing(&self, key: &Digest, change: PairingChange) -> Result<()> {
        self.store.write(Durability::Buffered, |tx| match change {
            PairingChange::Invite { name, origin, lasts } => {
                admitting::check_device_name_is_free(tx, name)?;
                tx.remove_expired_pairings()?;
                let (name, origin) = (name.to_owned(), origin.to_owned());
                let expires = tx.now().plus(lasts);
                tx.put_pairing(key, Pairing { name, origin, expires, offer: None })
            }
            PairingChange::Offer(offer) => {
                let unanswered = tx.pairing(key)?.filter(|pairing| pairing.offer.is_none());
                let pairing = unanswered.ok_or_else(Pairing::dead_link)?;
                tx.put_pairing(key, Pairing { offer: Some(offer.clone()), ..pairing })
            }
            PairingChange::Remove => tx.remove_pairing(key),
        })
    }

    fn begin_guess(&self, surface: Channel) -> Result<Guess> {
        self.store.write(Durability::Synced, |tx| tx.begin_guess(surface))
    }

    fn end_guess(&self, guess: Guess, was_right: bool) -> Result<()> {
        if was_right {
            self.store.write(Durability::Buffered, |tx| tx.guess_was_right(guess))
        } else {
            self.store.write(Durability::Synced, |tx| tx.guess_was_wrong(guess))
        }
    }
}

fn propose(tx: &Tx, from: &SetId, terms: &[Terms]) -> Result<SetId> {
    let from = tx.find_set(from)?;
    from.check_open()?;
    tx.set_prepared(&from.id)?;
    let is_identical = |set: &_| tx.proposal(set).is_ok_and(|old| old.has_terms(terms));
    if let Some(identical) = tx.sets_of(&from.session, is_identical)?.pop() {
        return Ok(identical.id);
    }
    let entry = |terms: &Terms| Entry { selector: fresh(), terms: terms.clone() };
    let proposal = Proposal {
        version: readset::VERSION,
        id: fresh(),
        actor: tx.session(&from.session)?.actor,
        session: from.session,
        origin: from.outline.origin,
        entries: terms.iter().map(entry).collect(),
    };
    Ok(tx.add_proposal(&proposal)?.id)
}
