//! The audit log: a hash chain of everything that was asked, decided and run. It holds no arguments.

mod export;
mod verify;

use countersign_consent::decide::Cover;
use countersign_consent::effect::{Category, Effect, Extent, Resource};
use countersign_consent::ids::SessionId;
use countersign_consent::signed::{AuditHead, PublicKey, Signed};
use countersign_consent::text::visible_json;
use countersign_consent::time::Moment;
use countersign_consent::{Digest, Reason, Result};
use serde::{Deserialize, Serialize};

pub use export::verify_export;
pub use verify::Report;

use crate::error::{OrRefuse, damaged};
use crate::tx::json;
use crate::{Tx, wall_time};

/// What the first entry follows.
pub const GENESIS: AuditHead = AuditHead { seq: 0, hash: Digest([0; 32]) };

countersign_consent::words! {
    Kind {
        Initialized = "initialized",
        Trust = "trust",
        /// A call reached the gate. Its outcome is `allowed`, `released`, `asked`, `denied` or `refused`.
        Call = "call",
        /// How an allowed write went: `done`, `failed`, `unfinished` or `outcome-unknown`.
        Receipt = "receipt",
        /// A person `approved` or `denied` a request, or a signature was `refused`.
        Decision = "decision",
        /// A request ended without being spent or denied.
        ApprovalEnded = "approval-ended",
        Grant = "grant",
        GrantEnded = "grant-ended",
        SessionOpened = "session-opened",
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
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub covers: Vec<Cover>,
    /// For a receipt, the entry of its call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<u64>,
    /// The grant or device record that has no force after this entry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ends: Option<String>,
    /// The person's key from here on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<PublicKey>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signed: Option<Signed>,
}

/// An effect, without any of a plugin's words, which could quote the arguments.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AuditEffect {
    pub category: Category,
    pub resource: Option<Resource>,
    pub extent: Extent,
}

impl From<&Effect> for AuditEffect {
    fn from(effect: &Effect) -> Self {
        Self { category: effect.category, resource: effect.resource.clone(), extent: effect.extent }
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
            covers: Vec::new(),
            call: None,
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

    /// What it is about, in a line. Not yet escaped.
    pub fn summary(&self) -> String {
        let call = self.server.iter().chain(&self.tool).cloned().collect::<Vec<_>>().join("/");
        let touch = |AuditEffect { category, resource, .. }: &AuditEffect| match resource {
            Some(resource) => format!("{category} {resource}"),
            None => category.to_string(),
        };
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
        let parts = [call, effects.join(", ")]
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

/// Which entries to list. Every condition that is set must hold.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub session: Option<SessionId>,
    pub server: Option<String>,
    /// An effect on this, beneath it, or on a subtree that holds it.
    pub resource: Option<Resource>,
    /// An outcome, or the name of a refusal.
    pub outcome: Option<String>,
    pub since: Option<Moment>,
    pub until: Option<Moment>,
    /// Only the newest so many.
    pub limit: Option<usize>,
}

impl Filter {
    fn passes(&self, Entry { time, event, .. }: &Entry) -> bool {
        let touches = |wanted: &Resource| {
            event.effects.iter().any(|AuditEffect { resource, extent, .. }| {
                resource.as_ref().is_some_and(|touched| {
                    touched.is_within(wanted)
                        || (*extent == Extent::Subtree && wanted.is_within(touched))
                })
            })
        };
        (self.session.is_none() || self.session == event.session)
            && (self.server.is_none() || self.server == event.server)
            && (self.outcome.is_none() || [&event.outcome, &event.reason].contains(&&self.outcome))
            && self.resource.as_ref().is_none_or(touches)
            && self.since.is_none_or(|since| since <= *time)
            && self.until.is_none_or(|until| *time <= until)
    }
}

impl Tx<'_> {
    /// Appends an entry, and returns its number.
    pub fn record(&self, event: Event) -> Result<u64> {
        let head = self.audit_head()?;
        let entry = Entry { seq: head.seq + 1, time: wall_time(), prev: head.hash, event };
        let text = visible_json(&serde_json::to_string(&entry).map_err(damaged)?);
        let hash = Digest::of(&text);
        let row = (entry.seq, &entry.event.ends, &text, hash.to_string());
        self.run("INSERT INTO audit VALUES (?, ?, ?, ?)", row)?;
        self.audit_head.set(AuditHead { seq: entry.seq, hash });
        Ok(entry.seq)
    }

    pub fn audit_head(&self) -> Result<AuditHead> {
        Ok(self.audit_head.get())
    }

    /// The entries that pass the filter, oldest first.
    pub fn entries(&self, filter: &Filter) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        self.each("SELECT entry FROM audit ORDER BY seq DESC", [], |row| {
            let wanted = filter.limit.is_none_or(|limit| entries.len() < limit);
            entries.extend(Some(json(row, 0).or_refuse()?).filter(|e| wanted && filter.passes(e)));
            Ok(wanted)
        })?;
        entries.reverse();
        Ok(entries)
    }

    pub(crate) fn entry(&self, seq: u64) -> Result<Entry> {
        let entry = self.one("SELECT entry FROM audit WHERE seq = ?", [seq], |row| json(row, 0))?;
        entry.ok_or_else(|| damaged(format!("audit entry {seq} is missing")))
    }

    /// The entry that ended this grant or device record, if one has.
    pub(crate) fn ending_of(&self, id: &str) -> Result<Option<Entry>> {
        self.one("SELECT entry FROM audit WHERE ends = ?", [id], |row| json(row, 0))
    }
}
