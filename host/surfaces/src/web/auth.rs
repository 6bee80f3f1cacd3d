//! Getting in: by the terminal's link or with a passkey. And offering a passkey to be paired.

use axum::http::{HeaderMap, header};
use countersign_consent::device::{Device, PasskeyProof};
use countersign_consent::ids::KeyId;
use countersign_consent::{Digest, Reason, Result, ensure};
use countersign_control::devices::{Invited, Offer};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::Site;

/// Someone who may look, deny and revoke. Approving still takes a signature.
#[derive(Clone)]
pub(super) enum Visitor {
    ByLink,
    ByPasskey(KeyId),
}

impl Visitor {
    /// The passkeys that this visitor may be asked for.
    pub(super) fn devices(&self, site: &Site) -> Result<Vec<Device>> {
        let mut devices = paired_here(site)?;
        if let Self::ByPasskey(id) = self {
            devices.retain(|device| device.id() == *id);
        }
        Ok(devices)
    }
}

fn paired_here(site: &Site) -> Result<Vec<Device>> {
    let mut devices = site.control.devices()?;
    devices.retain(|device| device.origin == site.origin.as_str());
    Ok(devices)
}

/// The token travels in a header. A cookie would go to every port of `localhost`.
pub(super) fn visitor(site: &Site, headers: &HeaderMap) -> Result<Visitor> {
    let bearer = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    let visitor = bearer.and_then(|value| site.visitors.get(value.strip_prefix("Bearer ")?));
    let visitor = visitor.ok_or(Reason::NotSignedIn.because("this page is not signed in."))?;
    if let Visitor::ByPasskey(_) = visitor {
        let still_allowed = visitor.devices(site)?.iter().any(|device| device.rule.is_some());
        ensure!(still_allowed, Reason::NotSignedIn, "this device was removed.");
    }
    Ok(visitor)
}

#[derive(Serialize, Deserialize)]
pub(super) struct Token {
    token: String,
}

pub(super) fn link(site: &Site, Token { token }: Token) -> Result<Token> {
    let detail = "this link is used or too old. Press Enter in `countersign web` for another.";
    site.links.take(&token).ok_or(Reason::LinkInvalid.because(detail))?;
    Ok(Token { token: site.visitors.add(Visitor::ByLink)? })
}

/// Under its own domain, so that signing in is never a signature on anything else.
fn sign_in_challenge(nonce: &str) -> Digest {
    Digest::of(format!("countersign/sign-in/1\n{nonce}"))
}

#[derive(Serialize)]
pub(super) struct Challenge {
    nonce: String,
    challenge: String,
}

pub(super) fn challenge(site: &Site, _: IgnoredAny) -> Result<Challenge> {
    let nonce = site.challenges.add(())?;
    Ok(Challenge { challenge: sign_in_challenge(&nonce).hex(), nonce })
}

#[derive(Deserialize)]
pub(super) struct SignIn {
    nonce: String,
    #[serde(with = "hex")]
    credential_id: Vec<u8>,
    proof: PasskeyProof,
}

pub(super) fn sign_in(
    site: &Site,
    SignIn { nonce, credential_id, proof }: SignIn,
) -> Result<Token> {
    let stale = Reason::ConsentReplayed.because("this sign-in is used or too old. Try again.");
    site.challenges.take(&nonce).ok_or(stale)?;
    let unknown = "this device is not paired, or was removed. See `countersign device pair`.";
    let device = paired_here(site)?.into_iter().find(|d| d.credential_id == credential_id);
    let device = device.ok_or(Reason::DeviceNotAuthorized.because(unknown))?;
    device.check(&proof, &sign_in_challenge(&nonce))?;
    let advice =
        format!("this device has no rule yet. Run `countersign device allow {}`.", device.name);
    ensure!(device.rule.is_some(), Reason::DeviceNotAuthorized, advice);
    Ok(Token { token: site.visitors.add(Visitor::ByPasskey(device.id()))? })
}

pub(super) fn invitation(site: &Site, Token { token }: Token) -> Result<Invited> {
    site.control.invited(&token, &site.origin)
}

#[derive(Deserialize)]
pub(super) struct Offered {
    token: String,
    offer: Offer,
}

/// Returns the code that the terminal shows too.
pub(super) fn offer(site: &Site, Offered { token, offer }: Offered) -> Result<String> {
    site.control.offer(&token, &site.origin, offer)
}
