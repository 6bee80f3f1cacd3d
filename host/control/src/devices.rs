//! Pairing devices, and the signed rules that say what each may decide.

mod origin;
mod pairing;

use countersign_consent::admit::{Decision, Status};
use countersign_consent::device::{Device, DeviceRule};
use countersign_consent::effect::Effect;
use countersign_consent::grant::{Ending, GrantState, ScopeKind};
use countersign_consent::ids::KeyId;
use countersign_consent::text::quoted;
use countersign_consent::{Reason, Result, ensure};
use countersign_ledger::Tx;

use crate::{Control, Shown, Signer};

pub use origin::Origin;
pub use pairing::{Enrolment, Invitation, Invited, Offer};

fn find(tx: &Tx, wanted: &str) -> Result<Device> {
    let keys = tx.keyring()?;
    let found = keys.devices.iter().find(|d| d.name == wanted || d.id().as_str() == wanted);
    found.cloned().ok_or_else(|| {
        let detail =
            format!("no device {} is paired. See `countersign device list`.", quoted(wanted));
        Reason::DeviceInvalid.because(detail)
    })
}

fn check_unused(tx: &Tx, name: &str) -> Result<()> {
    let detail = format!(
        "a device {} is paired already. Choose another name, or run `countersign device remove` first.",
        quoted(name)
    );
    ensure!(tx.keyring()?.devices.iter().all(|d| d.name != name), Reason::DeviceInvalid, detail);
    Ok(())
}

/// Ends the grants and unspent approvals that a device signed and its new rule does not allow.
///
/// The rule is also checked whenever they are used. Ending them means that they do not come back if
/// the rule is widened again. Call this before storing the rule, while they can still be verified.
fn end_disallowed(tx: &Tx, device: &Device) -> Result<()> {
    let id = device.id();
    for GrantState { grant, .. } in tx.live_grants()? {
        if grant.stamp().key_id == id && !device.may_grant(grant.terms()) {
            tx.end_grant(grant.id(), Ending::DeviceRestricted)?;
        }
    }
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

impl Control {
    pub fn devices(&self) -> Result<Vec<Device>> {
        self.store.read(|tx| Ok(tx.keyring()?.devices.clone()))
    }

    /// Takes a name or an id.
    pub fn device(&self, wanted: &str) -> Result<Device> {
        self.store.read(|tx| find(tx, wanted))
    }

    /// Signs a device in, with no rule.
    pub fn pair(&self, signer: &Signer, enrolment: &Enrolment) -> Result<()> {
        let device = enrolment.device();
        self.decide(|tx| {
            check_unused(tx, &device.name)?;
            let is_new = tx.keyring()?.device(&device.id()).is_err();
            ensure!(is_new, Reason::DeviceInvalid, "this passkey is paired under another name");
            tx.put_device(&device.id(), &signer.state(tx, device.clone())?)
        })
    }

    /// Replaces a device's rule. It takes the id, so that the rule goes to the passkey that was shown.
    pub fn allow_device(&self, signer: &Signer, id: &KeyId, rule: DeviceRule) -> Result<()> {
        self.decide(|tx| {
            let device = Device { rule: Some(rule), ..tx.keyring()?.device(id)?.clone() };
            end_disallowed(tx, &device)?;
            tx.put_device(id, &signer.state(tx, device)?)
        })
    }

    /// Takes no signature, since it can only take authority away.
    pub fn remove_device(&self, wanted: &str) -> Result<Device> {
        self.decide(|tx| {
            let device = find(tx, wanted)?;
            end_disallowed(tx, &Device { rule: None, ..device.clone() })?;
            tx.remove_device(&device.id(), "removed").map(|()| device)
        })
    }

    /// The scopes with which a device could approve what is shown, so that a surface offers only those.
    /// It is [`Self::admit`] that holds the device to its rule.
    pub fn scopes_for(&self, device: &Device, shown: &Shown) -> Result<Vec<ScopeKind>> {
        let presentation = &shown.presentation;
        let approval = self.store.read(|tx| tx.approval(&presentation.approval_id))?;
        let Some(approval) = approval else { return Ok(Vec::new()) };
        let effects: Vec<Effect> =
            approval.request.needs.into_iter().map(|need| need.effect).collect();
        let choices = presentation.choices.iter();
        let allowed =
            choices.filter(|c| device.may_approve(&presentation.server, &effects, &c.scope));
        Ok(allowed.map(|choice| choice.kind).collect())
    }
}
