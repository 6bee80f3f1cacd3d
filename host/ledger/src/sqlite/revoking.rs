//! Taking authority away. Each function returns how many things it ended.

use countersign_consent::Result;
use countersign_consent::admit::{Decision, Status};
use countersign_consent::device::Device;
use countersign_consent::effect::Effect;
use countersign_consent::grant::{Ending, Grant};
use countersign_consent::readset;
use countersign_consent::remote::Remote;

use super::tx::Tx;
use crate::accounts::AccountName;
use crate::audit::{Event, Kind};
use crate::decisions::{AccountChange, Revocation};

pub(super) fn revoke(tx: &Tx, what: Revocation) -> Result<usize> {
    match what {
        Revocation::Deny { id, reason } => {
            let approval = tx.find_pending(id)?;
            tx.set_denied(id, reason)?;
            tx.record(approval.event(Kind::Decision).outcome("denied"))?;
        }
        Revocation::StaleRequest(id) => tx.end_approval(&tx.find_pending(id)?, Status::Stale)?,
        Revocation::Approval(id) => match tx.approval(id)? {
            Some(unspent) if unspent.status == Status::Granted => {
                tx.end_approval(&unspent, Status::Withdrawn)?;
            }
            _ => return Ok(0),
        },
        Revocation::Grant(id) => return tx.end_grant(id, Ending::Revoked).map(usize::from),
        Revocation::Session(id) => return tx.end_session(id, "closed").map(usize::from),
        Revocation::Device(id) => {
            let device = tx.keyring()?.device(id)?.clone();
            end_disallowed(tx, &Device { rule: None, ..device })?;
            tx.remove_device(id, "removed")?;
        }
        Revocation::Token(name) => {
            end_grants_that(tx, Ending::TokenRemoved, |grant| {
                let actor = grant.terms().actor.as_ref();
                actor.is_some_and(|actor| actor.token.is_some() && actor.name == name)
            })?;
            tx.remove_token(name)?;
        }
        Revocation::ReadSet(id) => {
            let set = tx.find_set(id)?;
            set.check_open()?;
            tx.end_set(&set, readset::Status::Revoked)?;
        }
        Revocation::Reviews(id) => tx.drop_set_tickets(id)?,
        Revocation::Turn(session) => return tx.end_turn(session).map(usize::from),
        Revocation::AllTurns => {
            let turns = tx.turns()?;
            turns.iter().try_for_each(|turn| tx.end_turn(&turn.session).map(drop))?;
            return Ok(turns.len());
        }
        Revocation::Everything => tx.pause()?,
    }
    Ok(1)
}

/// Ends the grants, classifications and unspent approvals that a device signed and its new rule does not allow.
///
/// The rule is also checked whenever they are used. Ending them means that they do not come back if
/// the rule is widened again. Call this before storing the rule, while they can still be verified.
pub(super) fn end_disallowed(tx: &Tx, device: &Device) -> Result<()> {
    let id = device.id();
    end_grants_that(tx, Ending::DeviceRestricted, |grant| {
        grant.stamp().key_id == id && !device.may_grant(grant.terms())
    })?;
    tx.end_classifications_beyond(device)?;
    for approval in tx.open_approvals()? {
        let Some(signed) = &approval.signed else { continue };
        let Ok(claim) = signed.claim.parse::<Decision>() else { continue };
        let request = &approval.request;
        let effects: Vec<Effect> = request.needs.iter().map(|need| need.effect.clone()).collect();
        let is_allowed = device.may_approve(&request.server, &effects, &claim.subject.scope);
        if claim.stamp.key_id == id && !is_allowed {
            tx.end_approval(&approval, Status::Withdrawn)?;
        }
    }
    Ok(())
}

pub(super) fn note_account(tx: &Tx, account: &AccountName, change: AccountChange) -> Result<usize> {
    let ended = if change == AccountChange::Added { 0 } else { end_use_of(tx, account)? };
    record_change(tx, account, change).map(|()| ended)
}

pub(super) fn note_server_account(
    tx: &Tx,
    account: &AccountName,
    remote: Option<&Remote>,
    change: AccountChange,
) -> Result<usize> {
    let server = &account.server;
    for approval in tx.open_approvals()? {
        if approval.request.placement == format!("server:{server}") {
            tx.end_approval(&approval, Status::Outdated)?;
        }
    }
    let mut elsewhere = tx.seen_servers()?;
    elsewhere.retain(|seen| remote.is_some_and(|remote| !remote.may_be(&seen.identity.command)));
    let elsewhere: Vec<_> = elsewhere.iter().map(|seen| seen.identity.digest()).collect();
    let ended = end_grants_that(tx, Ending::Revoked, |grant| {
        let mut pins = grant.terms().servers.iter();
        pins.any(|pin| pin.name == *server && !elsewhere.contains(&pin.identity))
    })?;
    record_change(tx, account, change).map(|()| ended)
}

fn record_change(tx: &Tx, account: &AccountName, change: AccountChange) -> Result<()> {
    let event = Event::new(Kind::Account).outcome(change).subject(&account.name);
    tx.record(Event { server: Some(account.server.clone()), ..event }).map(drop)
}

/// Ends the requests and grants that name an account, and counts the grants.
fn end_use_of(tx: &Tx, AccountName { server, name }: &AccountName) -> Result<usize> {
    for approval in tx.open_approvals()? {
        let request = &approval.request;
        if request.placement == format!("provider:{server}")
            && request.needs.iter().any(|need| need.effect.account() == name)
        {
            tx.end_approval(&approval, Status::Outdated)?;
        }
    }
    end_grants_that(tx, Ending::Revoked, |grant| {
        let terms = grant.terms();
        terms.servers.iter().any(|pin| pin.name == *server)
            && terms.reach.iter().any(|reach| reach.target.account() == Some(name))
    })
}

fn end_grants_that(tx: &Tx, why: Ending, matches: impl Fn(&Grant) -> bool) -> Result<usize> {
    let mut ended = 0;
    for live in tx.live_grants()? {
        if matches(&live.grant) {
            ended += usize::from(tx.end_grant(live.grant.id(), why)?);
        }
    }
    Ok(ended)
}
