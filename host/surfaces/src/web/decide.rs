//! Opening one request, and handing a decision on it to the control crate.

use std::sync::Arc;

use countersign_consent::device::PasskeyProof;
use countersign_consent::grant::{Scope, ScopeKind};
use countersign_consent::ids::{ApprovalId, KeyId};
use countersign_consent::presentation::Presentation;
use countersign_consent::signed::{Channel, Proof, Signed, Unsigned};
use countersign_consent::text::visible;
use countersign_consent::time::Seconds;
use countersign_consent::{Digest, Reason, Result, ensure};
use countersign_control::{Admission, Passphrase, Shown};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use zeroize::Zeroizing;

use super::Site;
use super::entry::Visitor;
use crate::terminal::MAX_PASSPHRASE_BYTES;

/// A request as one page shows it.
pub(super) struct Opened {
    shown: Shown,
    /// What a passkey has been asked to sign.
    unsigned: Mutex<Option<Unsigned>>,
}

impl Opened {
    fn find(site: &Site, handle: &str) -> Result<Arc<Self>> {
        let gone =
            Reason::PresentationExpired.because("this was shown too long ago; open it again");
        site.opened.get(handle).ok_or(gone)
    }

    fn scope(&self, kind: ScopeKind) -> Result<&Scope> {
        let choice = self.shown.presentation.choice(kind).map(|choice| &choice.scope);
        choice.ok_or(Reason::ScopeNotOffered.because("this request does not offer that scope"))
    }
}

#[derive(Deserialize)]
pub(super) struct Named {
    id: String,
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
    /// Those that its rule allows here.
    scopes: Vec<ScopeKind>,
}

/// A choice's terms stay here. The page shows them as its sentence, and their paths are not escaped.
fn for_the_page(presentation: &Presentation) -> Value {
    let mut shown = json!(presentation);
    let choices = presentation.choices.iter();
    shown["choices"] = choices.map(|c| json!({"kind": c.kind, "sentence": c.sentence})).collect();
    shown
}

pub(super) fn open(site: &Site, visitor: &Visitor, Named { id }: Named) -> Result<Detail> {
    let shown = site.control.present(&id.into())?;
    let mut passkeys = Vec::new();
    for device in visitor.devices(site)? {
        let scopes = site.control.scopes_for(&device, &shown)?;
        passkeys.push(Passkey { id: device.id(), name: visible(&device.name), scopes });
    }
    Ok(Detail {
        presentation: for_the_page(&shown.presentation),
        digest: shown.digest(),
        good_for: shown.good_for,
        takes_passphrase: site.is_local(),
        passkeys,
        handle: site.opened.add(Arc::new(Opened { shown, unsigned: Mutex::default() }))?,
    })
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

pub(super) fn passphrase(site: &Site, _: &Visitor, with: WithPassphrase) -> Result<Approved> {
    let typed = Zeroizing::new(with.passphrase);
    let fits = (1..=MAX_PASSPHRASE_BYTES).contains(&typed.len());
    ensure!(fits, Reason::PassphraseUnfit, "a passphrase has 1 to 1,024 bytes.");
    let opened = Opened::find(site, &with.handle)?;
    let scope = opened.scope(with.scope)?;
    let signer = site.control.unlock(Channel::Web, &Passphrase::new(&typed))?;
    site.control.approve(&signer, &opened.shown, scope).map(Approved::from)
}

#[derive(Deserialize)]
pub(super) struct Chosen {
    handle: String,
    scope: ScopeKind,
    device: KeyId,
}

#[derive(Serialize)]
pub(super) struct ToSign {
    challenge: String,
    credential_id: String,
}

pub(super) fn assertion(site: &Site, visitor: &Visitor, chosen: Chosen) -> Result<ToSign> {
    let opened = Opened::find(site, &chosen.handle)?;
    let device = visitor.devices(site)?.into_iter().find(|device| device.id() == chosen.device);
    let unknown = Reason::DeviceNotAuthorized.because("this device is not paired, or was removed");
    let credential_id = hex::encode(device.ok_or(unknown)?.credential_id);
    let scope = opened.scope(chosen.scope)?;
    let unsigned = site.control.assertion(&opened.shown, scope, Channel::Device, chosen.device)?;
    let challenge = unsigned.digest().hex();
    *opened.unsigned.lock() = Some(unsigned);
    Ok(ToSign { challenge, credential_id })
}

#[derive(Deserialize)]
pub(super) struct WithPasskey {
    handle: String,
    proof: PasskeyProof,
}

pub(super) fn passkey(site: &Site, _: &Visitor, with: WithPasskey) -> Result<Approved> {
    let claim = Opened::find(site, &with.handle)?.unsigned.lock().clone();
    let claim = claim.ok_or(Reason::ClaimIncomplete.because("no scope has been chosen"))?;
    site.control.admit(&Signed { claim, proof: Proof::Passkey(with.proof) }).map(Approved::from)
}

#[derive(Deserialize)]
pub(super) struct Denial {
    id: ApprovalId,
    reason: Option<String>,
}

pub(super) fn deny(site: &Site, _: &Visitor, Denial { id, reason }: Denial) -> Result<()> {
    site.control.deny(&id, reason.as_deref())
}

pub(super) fn revoke(site: &Site, _: &Visitor, Named { id }: Named) -> Result<()> {
    site.control.revoke(&id)
}
