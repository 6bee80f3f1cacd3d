//! What an entry of the audit log holds.

use std::fmt;

use countersign_consent::decide::Cover;
use countersign_consent::effect::{Category, Effect, Extent, Resource};
use countersign_consent::facts::Facts;
use countersign_consent::ids::SessionId;
use countersign_consent::limit::Counted;
use countersign_consent::sequence::StepNumber;
use countersign_consent::session_history::ReadKind;
use countersign_consent::signed::{AuditHead, PublicKey, Signed};
use countersign_consent::time::Moment;
use countersign_consent::{Digest, Reason};
use serde::{Deserialize, Serialize};

use super::details::CallDetails;

/// What the first entry follows.
pub const GENESIS: AuditHead = AuditHead { seq: 0, hash: Digest([0; 32]) };

countersign_consent::words! {
    Kind {
        Initialized = "initialized",
        Trust = "trust",
        /// A call reached the gate. Its outcome is `allowed`, `released`, `asked`, `denied` or `refused`.
        Call = "call",
        /// How an allowed write went: `done`, `failed`, `partly-done`, `unfinished` or `outcome-unknown`.
        Receipt = "receipt",
        /// How one request of a plan went: `done`, `failed` or `outcome-unknown`.
        StepReceipt = "step-receipt",
        /// A provider was let read from its service, to plan a write that nothing may have covered yet.
        Preparation = "preparation",
        /// A person `approved` or `denied` a request, or a signature was `refused`.
        Decision = "decision",
        /// A request ended without being spent or denied.
        ApprovalEnded = "approval-ended",
        Grant = "grant",
        GrantEnded = "grant-ended",
        /// A tool was `classified` or `unclassified`, or its classification ended as `device-restricted`.
        Classification = "classification",
        SessionOpened = "session-opened",
        /// From here on, the session shares its history with the one that is the subject.
        SessionLinked = "session-linked",
        SessionEnded = "session-ended",
        SurfaceLocked = "surface-locked",
        Device = "device",
        DeviceEnded = "device-ended",
        /// An account was `added`, `reconnected` or `removed`.
        Account = "account",
        /// An agent's token for `serve` was `added` or `removed`.
        Token = "token",
        /// A read set was `suggested`, `prepared`, `approved`, `revoked` or `replaced`.
        ReadSet = "read-set",
        /// A turn was `started` or `ended`.
        Turn = "turn",
        Paused = "paused",
        Resumed = "resumed",
        Restored = "restored",
        /// The old key signed for the new one, or for a new passphrase.
        KeyChanged = "key-changed",
        /// A new key was made without the old one's signature.
        KeyRecovered = "key-recovered",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    pub kind: Kind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<String>,
    /// The name of a refusal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The approval, grant, device or surface that this is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub actor: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<SessionId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub effects: Vec<AuditEffect>,
    /// What a call reads, where its effects do not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reads: Option<ReadKind>,
    /// Every call with effects has these, unless an earlier release logged it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub details: Option<CallDetails>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub covers: Vec<Cover>,
    /// What an allowed call added to each limit that it matched.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub counted: Vec<Counted>,
    /// For a receipt, the entry of its call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<u64>,
    /// For a step's receipt, its place in the plan.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<StepNumber>,
    /// The grant, classification or device record that has no force after this entry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ends: Option<String>,
    /// The person's key from here on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<PublicKey>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signed: Option<Signed>,
}

/// An effect, without a plugin's reason to ask, which could quote the arguments.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AuditEffect {
    pub category: Category,
    pub resource: Option<Resource>,
    pub extent: Extent,
    #[serde(default, skip_serializing_if = "Facts::is_empty")]
    pub facts: Facts,
}

impl From<&Effect> for AuditEffect {
    fn from(effect: &Effect) -> Self {
        let Effect { category, resource, extent, facts, .. } = effect;
        Self {
            category: *category,
            resource: resource.clone(),
            extent: *extent,
            facts: facts.clone(),
        }
    }
}

/// `delete /srv/old (subtree)`. It is not yet escaped.
impl fmt::Display for AuditEffect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Effect::from(self).fmt(f)
    }
}

impl From<&AuditEffect> for Effect {
    fn from(effect: &AuditEffect) -> Self {
        let facts = effect.facts.clone();
        Self { facts, ..Self::new(effect.category, effect.resource.clone(), effect.extent) }
    }
}

impl Event {
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            outcome: None,
            reason: None,
            subject: None,
            actor: None,
            session: None,
            server: None,
            tool: None,
            effects: Vec::new(),
            reads: None,
            details: None,
            covers: Vec::new(),
            counted: Vec::new(),
            call: None,
            step: None,
            ends: None,
            key: None,
            signed: None,
        }
    }

    pub fn outcome(self, outcome: impl ToString) -> Self {
        Self { outcome: Some(outcome.to_string()), ..self }
    }

    pub fn refused(self, reason: Reason) -> Self {
        Self { reason: Some(reason.to_string()), ..self.outcome("refused") }
    }

    pub fn subject(self, subject: impl ToString) -> Self {
        Self { subject: Some(subject.to_string()), ..self }
    }

    /// Whether this is a call that was let through, for the host or for the agent's client to carry out.
    pub fn is_allowed_call(&self) -> bool {
        self.kind == Kind::Call && matches!(self.outcome.as_deref(), Some("allowed" | "released"))
    }

    /// What it is about, in a line. Not yet escaped.
    pub fn summary(&self) -> String {
        let call = self.server.iter().chain(&self.tool).cloned().collect::<Vec<_>>().join("/");
        let touch = |effect| Effect { extent: Extent::Itself, ..Effect::from(effect) }.to_string();
        let mut effects: Vec<_> = self.effects.iter().take(3).map(touch).collect();
        effects
            .extend((self.effects.len() > 3).then(|| format!("{} more", self.effects.len() - 3)));
        let covers =
            self.covers.iter().map(|cover| format!("by {}", cover.id().unwrap_or("waiver")));
        let about = self.subject.clone().or(self
            .session
            .as_ref()
            .filter(|_| call.is_empty())
            .map(|id| id.to_string()));
        let step = self.step.map(|StepNumber { number, of }| format!("step {number} of {of}"));
        let parts = [call, step.unwrap_or_default(), effects.join(", ")]
            .into_iter()
            .chain(covers)
            .chain(about.filter(|_| self.covers.is_empty()));
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("  ")
    }

    pub fn signed(self, signed: &Signed) -> Self {
        Self { signed: Some(signed.clone()), ..self }
    }
}

/// An entry's hash is the digest of its stored text, which includes the hash before it. Hidden
/// characters in that text are escaped, so an export is safe to print.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub seq: u64,
    /// By the wall clock.
    pub time: Moment,
    pub prev: Digest,
    #[serde(flatten)]
    pub event: Event,
}
