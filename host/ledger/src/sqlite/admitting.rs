//! Checking a person's signature and applying it, in one transaction.

use countersign_consent::admit::{self, Decision, Facts, Status, Stored, Ticket, admit_statement};
use countersign_consent::classification::Classification;
use countersign_consent::device::Device;
use countersign_consent::grant::{Scope, Terms};
use countersign_consent::presentation::Held;
use countersign_consent::readset::confirm::{self, Confirmation};
use countersign_consent::readset::receipt::{ReceiptKey, Rekey};
use countersign_consent::signed::{LineageStep, PublicKey, Signed, Subject, Verified};
use countersign_consent::snapshot::Trust;
use countersign_consent::text::quoted;
use countersign_consent::{Digest, Reason, Result, ensure, readset};
use serde::de::IgnoredAny;

use super::releasing::release_covered;
use super::revoking::end_disallowed;
use super::tx::Tx;
use crate::audit::{Event, Kind};
use crate::decisions::{Admission, Handover, IssuedTicket, Presented, Signature};
use crate::random::random;
use crate::readsets::SetRow;

pub(super) fn issue_ticket(tx: &Tx, shown: Presented) -> Result<IssuedTicket> {
    let (issued, audit_head) = (tx.now(), tx.audit_head());
    let for_request = |id, presentation, offered: &[Scope], classification_digest| {
        let (approval, offered) = (tx.find_pending(id)?.id, offered.to_vec());
        tx.add_ticket(&Ticket {
            approval,
            presentation,
            issued,
            audit_head,
            offered,
            classification_digest,
        })
    };
    let nonce = match shown {
        Presented::Request { id, presentation, offered } => {
            for_request(id, presentation, offered, None)?
        }
        Presented::Classified { id, presentation, offered, classification } => {
            for_request(id, presentation, offered, Some(classification))?
        }
        Presented::ReadSet(shown) => {
            tx.find_set(&shown.set_id)?.check_waiting()?;
            tx.add_set_ticket(&confirm::Ticket { shown: shown.clone(), issued, audit_head })?
        }
    };
    let good_for = tx.snapshot()?.settings.presentation_ttl;
    Ok(IssuedTicket { nonce, lineage: tx.lineage(), audit_head, good_for })
}

pub(super) fn admit(tx: &Tx, signature: Signature) -> Result<Admission> {
    match signature {
        Signature::Decision(signed) => return decide_request(tx, signed),
        Signature::Grant(signed) => return grant(tx, signed),
        Signature::Snapshot { text, signed } => trust(tx, text, signed)?,
        Signature::Classifications(all) => all.iter().try_for_each(|one| classify(tx, one))?,
        Signature::Resume(signed) => resume(tx, signed)?,
        Signature::NewDevice(signed) => pair(tx, signed)?,
        Signature::DeviceRule(signed) => change_device_rule(tx, signed)?,
        Signature::ReadSet(signed) => approve_set(tx, signed)?,
        Signature::ReceiptKey { key, signed } => change_receipt_key(tx, key, signed)?,
        Signature::Key { key, snapshot, handover } => change_key(tx, key, snapshot, handover)?,
    }
    Ok(Admission::default())
}

/// Checks a signature on anything but a request or a read set, and spends its nonce.
fn accept<T: Subject>(tx: &Tx, signed: &Signed) -> Result<Verified<T>> {
    let nonce = signed.claim.parse::<IgnoredAny>()?.stamp.nonce;
    let is_spent = tx.nonce_is_spent(&nonce)?;
    let verified = tx.with_installation(|state| admit_statement(signed, is_spent, state))?;
    tx.spend_nonce(&nonce).map(|()| verified)
}

pub(super) fn accept_step(tx: &Tx, signed: &Signed, expected: &LineageStep) -> Result<()> {
    let is_expected = accept::<LineageStep>(tx, signed)?.subject() == expected;
    ensure!(is_expected, Reason::SignatureInvalid, "it was signed for another purpose");
    Ok(())
}

fn decide_request(tx: &Tx, signed: &Signed) -> Result<Admission> {
    let claim = signed.claim.parse::<Decision>()?;
    let (id, nonce) = (&claim.subject.approval_id, &claim.stamp.nonce);
    let mut approval = tx.find_approval(id)?;
    let (classification, ticket) = (claim.subject.classification.as_ref(), tx.ticket(nonce)?);
    let held = tx.held(&approval)?.map(|held| as_signed(held, classification)).transpose()?;
    let intent = held.as_ref().map(|held| &held.intent);
    let facts = Facts {
        approval: Some(Stored { id: &approval.id, status: approval.status, intent }),
        ticket: ticket.as_ref(),
        nonce_spent: tx.nonce_is_spent(nonce)?,
    };
    let admitted = tx.with_installation(|state| admit::admit(signed, &facts, state))?;
    tx.spend_nonce(nonce)?;

    if let Some(intent) = intent.filter(|_| classification.is_some()) {
        tx.set_effects(&mut approval, &intent.effects)?;
    }
    let event = approval.event(Kind::Decision).signed(signed);
    if !admitted.approves() {
        tx.set_denied(id, None)?;
        return tx.record(event.outcome("denied")).map(|_| Admission::default());
    }
    tx.record(event.outcome("approved"))?;
    tx.set_signature(id, signed)?;
    tx.set_status(id, Status::Granted)?;
    if let Some(classification) = classification {
        tx.put_classification(classification, signed)?;
    }
    let Some(terms) = admitted.claim().subject().scope.terms() else {
        return Ok(Admission::default());
    };
    match tx.in_savepoint(|| tx.add_grant(signed))? {
        Ok(grant) => {
            // A budget counts this call too, so the call goes through the grant.
            if terms.budget.is_some() {
                tx.set_status(id, Status::Released)?;
            }
            let released = release_covered(tx)?;
            Ok(Admission { grant: Some(grant.id().clone()), grant_failure: None, released })
        }
        Err(refusal) => Ok(Admission { grant_failure: Some(refusal), ..Admission::default() }),
    }
}

/// The request under the classification that a decision names, which must be one that the gate offered.
fn as_signed(held: Held, classification: Option<&Classification>) -> Result<Held> {
    let Some(wanted) = classification.map(Digest::of_value) else { return Ok(held) };
    let offered =
        held.classification_offers.iter().find(|it| Digest::of_value(&it.classification) == wanted);
    let detail = "this request does not offer that classification";
    Ok(held.classified(offered.ok_or(Reason::ScopeNotOffered.because(detail))?))
}

fn classify(tx: &Tx, signed: &Signed) -> Result<()> {
    tx.put_classification(accept::<Classification>(tx, signed)?.subject(), signed)
}

fn grant(tx: &Tx, signed: &Signed) -> Result<Admission> {
    if let Some(session) = &accept::<Terms>(tx, signed)?.subject().session {
        tx.session(session)?;
    }
    let grant = Some(tx.add_grant(signed)?.id().clone());
    Ok(Admission { grant, grant_failure: None, released: release_covered(tx)? })
}

const TRUSTED_MEANWHILE: &str = "something else was trusted meanwhile. Run it again.";

fn trust(tx: &Tx, text: &str, signed: &Signed) -> Result<()> {
    let replaces = accept::<Trust>(tx, signed)?.subject().replaces;
    ensure!(replaces == Some(tx.lineage().snapshot), Reason::WorldMoved, TRUSTED_MEANWHILE);
    put_snapshot_in_force(tx, text, signed)
}

pub(super) fn put_snapshot_in_force(tx: &Tx, text: &str, signed: &Signed) -> Result<()> {
    let digest = Digest::of(text);
    let is_signed = tx.keyring()?.verify::<Trust>(signed)?.subject().snapshot == digest;
    ensure!(is_signed, Reason::WorldMoved, TRUSTED_MEANWHILE);
    tx.set_snapshot(text, signed)?;
    tx.record(Event::new(Kind::Trust).subject(digest).signed(signed))?;
    // Read it back, so that a snapshot which no host could load is never committed.
    tx.snapshot().map(drop)
}

fn resume(tx: &Tx, signed: &Signed) -> Result<()> {
    accept_step(tx, signed, &LineageStep::Resume)?;
    tx.set_paused(false)?;
    tx.record(Event::new(Kind::Resumed).signed(signed)).map(drop)
}

fn pair(tx: &Tx, signed: &Signed) -> Result<()> {
    let claim = accept::<Device>(tx, signed)?;
    let device = claim.subject();
    check_device_name_is_free(tx, &device.name)?;
    let is_new = tx.keyring()?.device(&device.id()).is_err();
    ensure!(is_new, Reason::DeviceInvalid, "this passkey is paired under another name");
    tx.put_device(&device.id(), signed)
}

pub(super) fn check_device_name_is_free(tx: &Tx, name: &str) -> Result<()> {
    let detail = format!(
        "a device {} is paired already. Choose another name, or run `countersign device remove` first.",
        quoted(name)
    );
    ensure!(tx.keyring()?.devices.iter().all(|d| d.name != name), Reason::DeviceInvalid, detail);
    Ok(())
}

fn change_device_rule(tx: &Tx, signed: &Signed) -> Result<()> {
    let claim = accept::<Device>(tx, signed)?;
    let device = claim.subject();
    // A rule must not pair a device again that was removed while the rule was being signed.
    tx.keyring()?.device(&device.id())?;
    end_disallowed(tx, device)?;
    tx.put_device(&device.id(), signed)
}

/// The checks on a read set's signature, without their consequences.
pub(super) fn check_confirmation(
    tx: &Tx,
    signed: &Signed,
) -> Result<(SetRow, Verified<Confirmation>)> {
    let claim = signed.claim.parse::<Confirmation>()?;
    let set = tx.find_set(&claim.subject.set_id)?;
    let is_proposed = set.status == readset::Status::Proposed;
    let proposal = is_proposed.then(|| tx.proposal(&set)).transpose()?;
    let ticket = tx.set_ticket(&claim.stamp.nonce)?;
    let facts = confirm::Facts {
        status: set.status,
        proposal: proposal.as_ref(),
        ticket: ticket.as_ref(),
        nonce_spent: tx.nonce_is_spent(&claim.stamp.nonce)?,
    };
    Ok((set, tx.with_installation(|state| confirm::admit(signed, &facts, state))?))
}

fn approve_set(tx: &Tx, signed: &Signed) -> Result<()> {
    let (set, claim) = check_confirmation(tx, signed)?;
    tx.spend_nonce(&claim.stamp().nonce)?;
    // The first set makes the key. One that has been lost since is never quietly replaced.
    if !tx.had_receipt_key()? {
        tx.add_receipt_key(&ReceiptKey(random()))?;
    }
    tx.receipt_key()?;
    tx.approve_set(&set, signed)
}

fn change_receipt_key(tx: &Tx, key: &ReceiptKey, signed: &Signed) -> Result<()> {
    let names_it = accept::<Rekey>(tx, signed)?.subject().key == key.id();
    ensure!(names_it, Reason::SignatureInvalid, "it was signed for another key");
    tx.add_receipt_key(key)?;
    let event = Event::new(Kind::ReadSet).outcome("rekeyed").subject(key.id());
    tx.record(event.signed(signed)).map(drop)
}

fn change_key(tx: &Tx, key: PublicKey, snapshot: &Signed, handover: Handover) -> Result<()> {
    let (text, old_keys) = (tx.snapshot_text()?, tx.keyring()?);
    let event = match handover {
        Handover::Signed { statement, .. } => {
            accept_step(tx, statement, &LineageStep::Key(key))?;
            Event::new(Kind::KeyChanged).signed(statement)
        }
        Handover::Recovered => {
            tx.unpair_devices("key-recovered")?;
            tx.close_sessions("key-recovered")?;
            tx.forget_guesses()?;
            Event::new(Kind::KeyRecovered)
        }
    };
    tx.raise_generation(0)?;
    tx.set_key(key)?;
    tx.record(Event { key: Some(key), ..event.subject(key.id()) })?;
    put_snapshot_in_force(tx, &text, snapshot)?;
    match handover {
        Handover::Signed { devices, .. } if key != old_keys.person => {
            carry_over_devices(tx, &old_keys.devices, devices)
        }
        _ => Ok(()),
    }
}

/// Stores the new key's records of the devices, which must be exactly those that were paired.
fn carry_over_devices(tx: &Tx, paired: &[Device], records: &[Signed]) -> Result<()> {
    let mut signed_for = Vec::new();
    for signed in records {
        let device = accept::<Device>(tx, signed)?.subject().clone();
        tx.put_device(&device.id(), signed)?;
        signed_for.push(device);
    }
    ensure!(signed_for == paired, Reason::WorldMoved, "a device changed meanwhile. Run it again.");
    Ok(())
}
