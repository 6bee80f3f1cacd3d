//! Paired devices, and the signed rules that say what each may decide.

mod origin;
mod pairing;

use std::sync::Arc;

use countersign_consent::device::{Device, DeviceRule};
use countersign_consent::effect::Effect;
use countersign_consent::grant::ScopeKind;
use countersign_consent::ids::KeyId;
use countersign_consent::text::quoted;
use countersign_consent::{Reason, Result};
use countersign_ledger::{ControlLedger, Revocation, Signature};

use crate::approvals::Shown;
use crate::signer::Signer;

pub use origin::Origin;
pub use pairing::{Enrolment, Invitation, Invited, Offer, Pairings};

pub struct Devices {
    pub(crate) ledger: Arc<dyn ControlLedger>,
}

impl Devices {
    pub fn list(&self) -> Result<Vec<Device>> {
        Ok(self.ledger.summary()?.keys.devices.clone())
    }

    /// Takes a name or an id.
    pub fn find(&self, wanted: &str) -> Result<Device> {
        let is_wanted = |device: &Device| device.name == wanted || device.id().as_str() == wanted;
        self.list()?.into_iter().find(is_wanted).ok_or_else(|| {
            let detail =
                format!("no device {} is paired. See `countersign device list`.", quoted(wanted));
            Reason::DeviceInvalid.because(detail)
        })
    }

    /// Pairs a device. It has no rule yet, so it can decide nothing.
    pub fn pair(&self, signer: &Signer, enrolment: &Enrolment) -> Result<()> {
        let state = self.ledger.summary()?.signing_state();
        let signed = signer.statement(&state, enrolment.device().clone());
        self.ledger.admit(Signature::NewDevice(&signed)).map(drop)
    }

    /// Replaces a device's rule, and ends what it has signed that the new rule does not allow. This
    /// takes the id, so that the rule goes to the passkey that was shown.
    pub fn allow(&self, signer: &Signer, id: &KeyId, rule: DeviceRule) -> Result<()> {
        let summary = self.ledger.summary()?;
        let device = Device { rule: Some(rule), ..summary.keys.device(id)?.clone() };
        let signed = signer.statement(&summary.signing_state(), device);
        self.ledger.admit(Signature::DeviceRule(&signed)).map(drop)
    }

    /// Needs no signature, since it can only take authority away.
    pub fn remove(&self, wanted: &str) -> Result<Device> {
        let device = self.find(wanted)?;
        self.ledger.revoke(Revocation::Device(&device.id())).map(|_| device)
    }

    /// The scopes with which a device could approve what is shown, so that a surface offers only those.
    /// The rule itself is enforced when the signature is admitted.
    pub fn scopes_for(&self, device: &Device, shown: &Shown) -> Result<Vec<ScopeKind>> {
        let presentation = &shown.presentation;
        let needs = self.ledger.request(&presentation.approval_id)?.approval.request.needs;
        let effects: Vec<Effect> = needs.into_iter().map(|need| need.effect).collect();
        let effects = match &shown.offer {
            Some(_) if !device.may_classify(&presentation.server) => return Ok(Vec::new()),
            Some(offer) => &offer.effects,
            None => &effects,
        };
        let choices = presentation.choices.iter();
        let allowed =
            choices.filter(|c| device.may_approve(&presentation.server, effects, &c.scope));
        Ok(allowed.map(|choice| choice.kind).collect())
    }
}
