//! Signing in, with the terminal's link or a passkey, and the page's part in pairing a passkey.

use axum::http::{HeaderMap, header};
use countersign_consent::device::{Device, PasskeyProof};
use countersign_consent::{Digest, Reason, Result, ensure};
use countersign_control::devices::{Invited, Offer};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::site::{Site, User};

impl User {
    /// The passkeys that this user may sign with.
    pub(super) fn devices(&self, site: &Site) -> Result<Vec<Device>> {
        let mut devices = devices_of_origin(site)?;
        if let Self::ByPasskey(id) = self {
            devices.retain(|device| device.id() == *id);
        }
        Ok(devices)
    }
}

fn devices_of_origin(site: &Site) -> Result<Vec<Device>> {
    let mut devices = site.control.devices.list()?;
    devices.retain(|device| device.origin == site.origin.as_str());
    Ok(devices)
}

/// Finds the user from the request's bearer token. A cookie is not used, because the browser would
/// send it to every port of `localhost`.
pub(super) fn authenticate(site: &Site, headers: &HeaderMap) -> Result<User> {
    let user = bearer_token(headers).and_then(|token| site.users.get(token));
    let user = user.ok_or(Reason::NotSignedIn.because("this page is not signed in."))?;
    if let User::ByPasskey(_) = user {
        let still_allowed = user.devices(site)?.iter().any(|device| device.rule.is_some());
        ensure!(still_allowed, Reason::NotSignedIn, "this device was removed.");
    }
    Ok(user)
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    headers.get(header::AUTHORIZATION)?.to_str().ok()?.strip_prefix("Bearer ")
}

/// Ends the token at the host too, so that a copy of it is worth nothing.
pub(super) fn sign_out(site: &Site, headers: &HeaderMap) -> Result<()> {
    let user = bearer_token(headers).and_then(|token| site.users.take(token));
    user.map(drop).ok_or(Reason::NotSignedIn.because("this page is not signed in."))
}

#[derive(Serialize, Deserialize)]
pub(super) struct Token {
    token: String,
}

pub(super) fn link(site: &Site, Token { token }: Token) -> Result<Token> {
    let detail = "this link is used or too old. `countersign web` prints another.";
    site.links.take(&token).ok_or(Reason::LinkInvalid.because(detail))?;
    Ok(Token { token: site.users.add(User::ByLink)? })
}

/// The challenge has its own domain prefix, so a sign-in can never be reused as an approval.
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
    let device = devices_of_origin(site)?.into_iter().find(|d| d.credential_id == credential_id);
    let device = device.ok_or(Reason::DeviceNotAuthorized.because(unknown))?;
    device.check(&proof, &sign_in_challenge(&nonce))?;
    let advice =
        format!("this device has no rule yet. Run `countersign device allow {}`.", device.name);
    ensure!(device.rule.is_some(), Reason::DeviceNotAuthorized, advice);
    Ok(Token { token: site.users.add(User::ByPasskey(device.id()))? })
}

pub(super) fn invitation(site: &Site, Token { token }: Token) -> Result<Invited> {
    site.control.pairings.invited(&token, &site.origin)
}

#[derive(Deserialize)]
pub(super) struct PairingOffer {
    token: String,
    offer: Offer,
}

/// Submits a new passkey for pairing. Returns the confirmation code, which the terminal also shows.
pub(super) fn offer(site: &Site, PairingOffer { token, offer }: PairingOffer) -> Result<String> {
    site.control.pairings.offer(&token, &site.origin, offer)
}
