//! Paired devices: their passkeys, and the signed rules that say what each may decide.

pub mod public_key;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};

pub use crate::claim::PasskeyProof;
use crate::claim::{Domain, Subject};
use crate::effect::{Category, Effect};
use crate::ids::{Id, KeyId};
use crate::terms::{GrantKind, Scope, ScopeKind, Terms};
use crate::{Digest, Json, Reason, Result, ensure};

/// What the person signs, at the terminal, to pair a device or to change its rule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Device {
    pub name: String,
    #[serde(with = "hex")]
    pub credential_id: Vec<u8>,
    /// For ES256, a P-256 point in SEC 1 form. For RS256, a SubjectPublicKeyInfo in DER.
    #[serde(with = "hex")]
    pub public_key: Vec<u8>,
    /// The WebAuthn relying party: the origin's host name.
    pub relying_party: String,
    /// The only origin where the device may sign. WebAuthn alone would allow any port of the host.
    pub origin: String,
    /// What the device may approve. Without a rule, it can approve nothing.
    pub rule: Option<DeviceRule>,
}

impl Subject for Device {
    const DOMAIN: Domain = Domain::Device;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DeviceRule {
    /// The servers whose requests it may approve. If this is absent, all servers are allowed.
    pub servers: Option<Vec<String>>,
    pub categories: Vec<Category>,
    pub scopes: Vec<ScopeKind>,
    /// Whether it may classify a tool, along with a call that it may approve.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_classify: bool,
}

/// The authenticator's flags for "user present" and "user verified".
const PRESENT_AND_VERIFIED: u8 = 0b101;
/// The relying party's digest, the flags and the counter.
const MIN_AUTHENTICATOR_BYTES: usize = 32 + 1 + 4;

impl Device {
    pub fn id(&self) -> KeyId {
        KeyId::from_bytes(&Digest::of(&self.public_key).0)
    }

    /// Checks a WebAuthn assertion over this challenge. The signature counter is not read: synced
    /// passkeys leave it at zero, and each challenge is good only once.
    pub fn check(&self, proof: &PasskeyProof, challenge: &Digest) -> Result<()> {
        let invalid = Reason::SignatureInvalid;
        let is_whole = proof.authenticator_data.len() >= MIN_AUTHENTICATOR_BYTES;
        let client = Json::parse(&proof.client_data).ok().filter(|_| is_whole);
        let client =
            client.ok_or_else(|| invalid.because("what the passkey signed is malformed"))?;
        let says = |field, value: &str| client.get(field).and_then(Json::as_str) == Some(value);
        let message = [&proof.authenticator_data, &Digest::of(&proof.client_data).0[..]].concat();
        let this_key = public_key::verifies(&self.public_key, &message, &proof.signature);
        ensure!(this_key, invalid, "it was not made with this device's passkey");

        let this_claim = says("type", "webauthn.get")
            && says("challenge", &BASE64_URL_SAFE_NO_PAD.encode(challenge.0));
        ensure!(this_claim, invalid, "the passkey signed something else");

        let this_site = says("origin", &self.origin)
            && matches!(client.get("crossOrigin"), None | Some(Json::Bool(false)))
            && proof.authenticator_data.starts_with(&Digest::of(&self.relying_party).0);
        ensure!(this_site, invalid, "the passkey was used on another origin than it was paired on");

        let flags = proof.authenticator_data.get(32).copied().unwrap_or_default();
        let verified = flags & PRESENT_AND_VERIFIED == PRESENT_AND_VERIFIED;
        ensure!(verified, invalid, "the device did not verify its user (fingerprint, face or PIN)");
        Ok(())
    }

    /// Whether the device's rule lets it approve a call with these effects and this scope.
    pub fn may_approve(&self, server: &str, effects: &[Effect], scope: &Scope) -> bool {
        let Some(rule) = &self.rule else { return false };
        let scope_is_allowed = match scope {
            Scope::Once => rule.scopes.contains(&ScopeKind::Once),
            Scope::Grant(terms) => self.may_grant(terms),
        };
        rule.includes_server(server)
            && effects.iter().all(|effect| rule.categories.contains(&effect.category))
            && scope_is_allowed
    }

    pub fn may_classify(&self, server: &str) -> bool {
        self.rule.as_ref().is_some_and(|rule| rule.may_classify && rule.includes_server(server))
    }

    /// Whether the device's rule lets it make a grant with these terms. No rule lets it start a run.
    pub fn may_grant(&self, terms: &Terms) -> bool {
        let Some(rule) = &self.rule else { return false };
        terms.kind != GrantKind::Run
            && rule.scopes.contains(&terms.kind.scope())
            && terms.servers.iter().all(|pin| rule.includes_server(&pin.name))
            && terms.reach.iter().all(|reach| rule.categories.contains(&reach.category))
    }
}

impl DeviceRule {
    fn includes_server(&self, name: &str) -> bool {
        self.servers.as_ref().is_none_or(|servers| servers.iter().any(|server| server == name))
    }
}
