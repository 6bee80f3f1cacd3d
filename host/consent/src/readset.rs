//! Read sets: one to four exact reads that a person signs for together.
//!
//! A [`Draft`] lists the reads and gives no authority. A [`Proposal`] adds the account and source
//! that each read was observed to reach. [`confirm`] checks the signature on a proposal.

pub mod confirm;
pub mod receipt;
pub mod review;

use serde::{Deserialize, Serialize};

use crate::effect::{Category, Effect};
use crate::ids::{Selector, SessionId, SetId};
use crate::text::{quoted, visible};
use crate::{Digest, Json, Reason, Result, ensure};

/// The format version of drafts, proposals and receipts. It is independent of the intent's schema.
pub const VERSION: u32 = 1;
pub const MAX_ENTRIES: usize = 4;
pub const MAX_RESULT_BYTES: usize = 1 << 20;
/// These three keep an entry short enough to be shown whole.
const MAX_ARGUMENT_BYTES: usize = 4096;
const MAX_EFFECTS: usize = 16;
const MAX_NAME_BYTES: usize = 4096;

crate::words! {
    /// Who put the reads together. It is shown, and decides nothing.
    Origin {
        Agent = "agent",
        Person = "person",
    }
}

crate::words! {
    Status {
        Draft = "draft",
        /// A draft that a proposal has been made from.
        Prepared = "prepared",
        Proposed = "proposed",
        Approved = "approved",
        Revoked = "revoked",
        /// The session has a newer one.
        Replaced = "replaced",
        SessionEnded = "session-ended",
        /// A pause, a restore or a key change came after it.
        Outdated = "outdated",
    }
}

impl Status {
    /// Whether the set is still in use, so that its reads are still stored.
    pub fn is_open(self) -> bool {
        self.is_draft() || matches!(self, Self::Proposed | Self::Approved)
    }

    pub fn is_draft(self) -> bool {
        matches!(self, Self::Draft | Self::Prepared)
    }

    /// Whether a person has yet to approve it or turn it down.
    pub fn is_waiting(self) -> bool {
        matches!(self, Self::Draft | Self::Proposed)
    }

    /// The status as the end of a sentence that starts with "this read set".
    pub fn description(self) -> &'static str {
        match self {
            Self::Draft => "is a draft, which gives nothing",
            Self::Prepared => "is a draft that has been prepared under another id",
            Self::Proposed => "waits for approval",
            Self::Approved => "is approved",
            Self::Revoked => "was revoked",
            Self::Replaced => "was replaced by a newer one",
            Self::SessionEnded => "ended with its session",
            Self::Outdated => "ended with a pause, restore or key change",
        }
    }
}

/// One fixed call of a provider's tool.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Read {
    /// The provider, by its trusted name.
    pub source: String,
    pub tool: String,
    pub arguments: Json,
}

impl Read {
    /// A digest that is the same for equal reads, whatever the order of their keys.
    pub fn digest(&self) -> Digest {
        Digest::of_value(self)
    }

    fn check(&self) -> Result<()> {
        ensure!(self.arguments.is_object(), Reason::SetInvalid, "arguments must be an object");
        let fits = self.arguments.text().len() <= MAX_ARGUMENT_BYTES;
        ensure!(fits, Reason::SetInvalid, "a read's arguments may have 4,096 bytes at most");
        let unscoped = self.arguments.get("grant_scope").is_none();
        ensure!(unscoped, Reason::SetInvalid, "a read in a set takes no `grant_scope`");
        Ok(())
    }
}

/// Refuses too few or too many reads, and the same one twice.
pub fn check_reads<'a>(reads: impl IntoIterator<Item = &'a Read>) -> Result<()> {
    let reads: Vec<_> = reads.into_iter().collect();
    let number = format!("a read set has one to four reads, and this would have {}", reads.len());
    ensure!((1..=MAX_ENTRIES).contains(&reads.len()), Reason::SetInvalid, number);
    reads.iter().try_for_each(|read| read.check())?;
    let distinct = all_differ(reads.iter().map(|read| read.digest()).collect());
    ensure!(distinct, Reason::SetInvalid, "two of its reads are the same");
    Ok(())
}

fn all_differ<T: PartialEq>(items: Vec<T>) -> bool {
    items.iter().enumerate().all(|(index, item)| !items[..index].contains(item))
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Draft {
    pub version: u32,
    pub reads: Vec<Read>,
}

impl Draft {
    pub fn new(reads: Vec<Read>) -> Result<Self> {
        check_reads(&reads).map(|()| Self { version: VERSION, reads })
    }
}

/// What the host knows about a read without contacting the service.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DescribedRead {
    pub server_identity: Digest,
    pub tool_definition: Digest,
    pub effects: Vec<Effect>,
}

impl DescribedRead {
    /// Refuses anything but plain reads.
    pub fn check(&self) -> Result<()> {
        let some = (1..=MAX_EFFECTS).contains(&self.effects.len());
        ensure!(some, Reason::SetInvalid, "a read in a set may have 1 to 16 effects");
        for effect in &self.effects {
            let why = effect.each_time.as_deref().map(visible);
            let because = why.as_ref().map(|why| format!(": {why}")).unwrap_or_default();
            let other =
                format!("a set holds only reads, and this is `{}`{because}", effect.category);
            ensure!(effect.category == Category::Read, Reason::SetInvalid, other);
            ensure!(
                why.is_none(),
                Reason::SetInvalid,
                format!("this read is signed each time{because}")
            );
        }
        Ok(())
    }
}

/// The account and source revision that a read reaches, as the provider reports them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ObservedSource {
    pub account: String,
    pub revision: String,
}

/// Everything that a signature on one entry is bound to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Terms {
    pub read: Read,
    #[serde(rename = "footing")]
    pub described: DescribedRead,
    #[serde(rename = "sight")]
    pub observed: ObservedSource,
}

impl Terms {
    pub fn check_described(&self, now: &DescribedRead) -> Result<()> {
        let then = &self.described;
        let same_server = then.server_identity == now.server_identity;
        ensure!(same_server, Reason::SourceChanged, "its plugins, roots or settings have changed");
        let same_tool = then.tool_definition == now.tool_definition;
        ensure!(same_tool, Reason::SourceChanged, "its tool's definition has changed");
        ensure!(
            then.effects == now.effects,
            Reason::SourceChanged,
            "it now reads another resource"
        );
        Ok(())
    }

    pub fn check_observed(&self, now: &ObservedSource) -> Result<()> {
        let change = |what: &str, then: &str, now: &str| {
            format!("its {what} was {}, and is now {}", quoted(then), quoted(now))
        };
        let ObservedSource { account, revision } = &self.observed;
        ensure!(
            *account == now.account,
            Reason::SourceChanged,
            change("account", account, &now.account)
        );
        ensure!(
            *revision == now.revision,
            Reason::SourceChanged,
            change("source", revision, &now.revision)
        );
        Ok(())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub selector: Selector,
    pub terms: Terms,
}

/// A read set that is ready for review. It is immutable: different terms make a new proposal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Proposal {
    pub version: u32,
    pub id: SetId,
    pub session: SessionId,
    pub actor: String,
    pub origin: Origin,
    pub entries: Vec<Entry>,
}

impl Proposal {
    /// The digest includes the random selectors, so it cannot be used to guess the arguments.
    pub fn digest(&self) -> Digest {
        Digest::of_value(self)
    }

    pub fn check(&self) -> Result<()> {
        check_reads(self.entries.iter().map(|entry| &entry.terms.read))?;
        let selectors_differ =
            all_differ(self.entries.iter().map(|entry| &entry.selector).collect());
        ensure!(selectors_differ, Reason::SetInvalid, "two of its entries have the same selector");
        self.entries.iter().try_for_each(
            |Entry { terms: Terms { described, observed, .. }, .. }| {
                let fits = observed.account.len().max(observed.revision.len()) <= MAX_NAME_BYTES;
                ensure!(fits, Reason::SetInvalid, "an account or source name is over 4,096 bytes");
                described.check()
            },
        )
    }

    /// Whether this proposal has exactly these terms, so that preparing them again changes nothing.
    pub fn has_terms(&self, terms: &[Terms]) -> bool {
        let own: Vec<_> = self.entries.iter().map(|entry| &entry.terms).collect();
        Digest::of_value(&own) == Digest::of_value(&terms)
    }
}
