//! Opening one request, and handing a decision on it to the control crate.

use std::sync::Arc;

use countersign_consent::device::PasskeyProof;
use countersign_consent::effect::Category;
use countersign_consent::grant::{Scope, ScopeKind};
use countersign_consent::ids::{ApprovalId, KeyId};
use countersign_consent::presentation::Presentation;
use countersign_consent::signed::{Channel, Proof, Signed};
use countersign_consent::text::visible;
use countersign_consent::time::Seconds;
use countersign_consent::{Digest, Reason, Result};
use countersign_control::{Admission, Listed};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::site::{OpenRequest, Site, User};
use super::views::escaped;

impl OpenRequest {
    fn find(site: &Site, handle: &str) -> Result<Arc<Self>> {
        let expired =
            Reason::PresentationExpired.because("this was shown too long ago; open it again");
        site.open_requests.get(handle).ok_or(expired)
    }

    fn scope(&self, kind: ScopeKind) -> Result<&Scope> {
        let choice = self.shown.presentation.choice(kind).map(|choice| &choice.scope);
        choice.ok_or(Reason::ScopeNotOffered.because("this request does not offer that scope"))
    }

    /// Makes the assertion for one of the user's passkeys to sign, and keeps it.
    pub(super) fn ask_passkey(
        &self,
        site: &Site,
        user: &User,
        kind: ScopeKind,
        key: KeyId,
    ) -> Result<ToSign> {
        let device = user.devices(site)?.into_iter().find(|device| device.id() == key);
        let unknown =
            Reason::DeviceNotAuthorized.because("this device is not paired, or was removed");
        let credential_id = hex::encode(device.ok_or(unknown)?.credential_id);
        let unsigned = site.control.approvals.assertion(
            &self.shown,
            self.scope(kind)?,
            Channel::Device,
            key,
        )?;
        let challenge = unsigned.digest().hex();
        *self.unsigned.lock() = Some(unsigned);
        Ok(ToSign { challenge, credential_id })
    }
}

#[derive(Deserialize)]
pub(super) struct ById {
    id: String,
}

#[derive(Deserialize)]
pub(super) struct ToOpen {
    id: ApprovalId,
    /// Set to classify the request's tool as well.
    category: Option<Category>,
}

#[derive(Serialize)]
pub(super) struct Detail {
    handle: String,
    presentation: Value,
    digest: Digest,
    good_for: Seconds,
    takes_passphrase: bool,
    passkeys: Vec<Passkey>,
}

#[derive(Serialize)]
struct Passkey {
    id: KeyId,
    name: String,
    /// The scopes that the device's rule allows for this request.
    scopes: Vec<ScopeKind>,
}

/// The presentation as the page receives it. Each choice's raw terms are left out, because their
/// paths are not escaped. The page shows the choice's sentence.
pub(super) fn page_json(presentation: &Presentation) -> Value {
    let mut shown = json!(presentation);
    let choices = presentation.choices.iter();
    shown["choices"] = choices.map(|c| json!({"kind": c.kind, "sentence": c.sentence})).collect();
    shown
}

pub(super) fn open(site: &Site, user: &User, ToOpen { id, category }: ToOpen) -> Result<Detail> {
    let shown = site.control.approvals.present_as(&id, category)?;
    let mut passkeys = Vec::new();
    for device in user.devices(site)? {
        let scopes = site.control.devices.scopes_for(&device, &shown)?;
        passkeys.push(Passkey { id: device.id(), name: visible(&device.name), scopes });
    }
    Ok(Detail {
        presentation: page_json(&shown.presentation),
        digest: shown.digest(),
        good_for: shown.good_for,
        takes_passphrase: site.is_local(),
        passkeys,
        handle: site
            .open_requests
            .add(Arc::new(OpenRequest { shown, unsigned: Mutex::default() }))?,
    })
}

#[derive(Deserialize)]
pub(super) struct WithScope {
    handle: String,
    scope: ScopeKind,
}

/// The other waiting calls that signing with this scope would release.
pub(super) fn releases(site: &Site, _: &User, with: WithScope) -> Result<Vec<Listed>> {
    let request = OpenRequest::find(site, &with.handle)?;
    let id = &request.shown.presentation.approval_id;
    let released = site.control.approvals.would_release(id, request.scope(with.scope)?)?;
    Ok(released.into_iter().map(escaped).collect())
}

#[derive(Serialize)]
pub(super) struct Approved {
    released: usize,
    grant_failure: Option<String>,
}

impl From<Admission> for Approved {
    fn from(Admission { released, grant_failure, .. }: Admission) -> Self {
        Self { released, grant_failure: grant_failure.map(|refusal| visible(&refusal.to_string())) }
    }
}

#[derive(Deserialize)]
pub(super) struct WithPassphrase {
    handle: String,
    scope: ScopeKind,
    passphrase: String,
}

pub(super) fn passphrase(site: &Site, _: &User, with: WithPassphrase) -> Result<Approved> {
    let request = OpenRequest::find(site, &with.handle)?;
    let scope = request.scope(with.scope)?;
    let signer = site.unlock(with.passphrase)?;
    site.control.approvals.approve(&signer, &request.shown, scope).map(Approved::from)
}

#[derive(Deserialize)]
pub(super) struct ScopeChoice {
    handle: String,
    scope: ScopeKind,
    device: KeyId,
}

#[derive(Serialize)]
pub(super) struct ToSign {
    challenge: String,
    credential_id: String,
}

pub(super) fn assertion(site: &Site, user: &User, choice: ScopeChoice) -> Result<ToSign> {
    OpenRequest::find(site, &choice.handle)?.ask_passkey(site, user, choice.scope, choice.device)
}

#[derive(Deserialize)]
pub(super) struct WithPasskey {
    handle: String,
    proof: PasskeyProof,
}

impl WithPasskey {
    /// Joins the proof to the assertion that the passkey was asked to sign.
    pub(super) fn signed(self, site: &Site) -> Result<(ApprovalId, Signed)> {
        let request = OpenRequest::find(site, &self.handle)?;
        let claim = request.unsigned.lock().clone();
        let claim = claim.ok_or(Reason::ClaimIncomplete.because("no scope has been chosen"))?;
        let id = request.shown.presentation.approval_id.clone();
        Ok((id, Signed { claim, proof: Proof::Passkey(self.proof) }))
    }
}

pub(super) fn passkey(site: &Site, _: &User, with: WithPasskey) -> Result<Approved> {
    let (_, signed) = with.signed(site)?;
    site.control.approvals.admit(&signed).map(Approved::from)
}

#[derive(Deserialize)]
pub(super) struct Denial {
    id: ApprovalId,
    reason: Option<String>,
}

pub(super) fn deny(site: &Site, _: &User, Denial { id, reason }: Denial) -> Result<()> {
    site.control.approvals.deny(&id, reason.as_deref())
}

pub(super) fn revoke(site: &Site, _: &User, ById { id }: ById) -> Result<()> {
    site.control.grants.revoke(&id)
}
