//! Who signed for an entry. A call's entry names its covers, and an earlier entry holds each signature.

use countersign_consent::Result;
use countersign_consent::decide::Cover;
use countersign_consent::device::Device;
use countersign_consent::ids::KeyId;
use countersign_consent::signed::Channel;
use countersign_consent::time::Moment;
use serde::Serialize;
use serde::de::IgnoredAny;

use super::entry::{Entry, Event};

/// An entry, with what the rest of the log says about it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Found {
    #[serde(flatten)]
    pub entry: Entry,
    /// The entry's own signature, or else the first of those that covered its call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signed_by: Option<SignedBy>,
    /// What let a call run. A receipt has the covers of its call.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub covered_by: Vec<CoveredBy>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct CoveredBy {
    #[serde(flatten)]
    pub cover: Cover,
    /// A waiver has no signature of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signed_by: Option<SignedBy>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct SignedBy {
    pub key: KeyId,
    /// For a passkey, the name that its device had at the time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device: Option<String>,
    pub surface: Channel,
    /// The time of the entry that holds the signature.
    pub time: Moment,
    /// The number of that entry.
    pub entry: u64,
}

/// What [`with_signers`] needs to read from the log.
pub(crate) trait Lookup {
    fn entry(&mut self, seq: u64) -> Result<Option<Entry>>;

    /// The newest entry before this one whose [`signed_subject`] is `id`.
    fn signature_on(&mut self, id: &str, before: u64) -> Result<Option<Entry>>;
}

/// The approval, grant, read set or device on which this event holds a signature.
pub(crate) fn signed_subject(event: &Event) -> Option<&str> {
    event.subject.as_deref().filter(|_| event.signed.is_some())
}

pub(crate) fn with_signers(entry: Entry, log: &mut impl Lookup) -> Result<Found> {
    let covers = match entry.event.call {
        Some(call) => log.entry(call)?.map(|call| call.event.covers).unwrap_or_default(),
        None => entry.event.covers.clone(),
    };
    let mut covered_by = Vec::new();
    for cover in covers {
        let signature = cover.id().map(|id| log.signature_on(id, entry.seq)).transpose()?.flatten();
        let signed_by = signature.map(|signature| signer(&signature, log)).transpose()?.flatten();
        covered_by.push(CoveredBy { cover, signed_by });
    }
    let of_covers = || covered_by.iter().find_map(|cover| cover.signed_by.clone());
    Ok(Found { signed_by: signer(&entry, log)?.or_else(of_covers), covered_by, entry })
}

/// Who made the signature that this entry holds. Checking it is left to `audit verify`.
fn signer(entry: &Entry, log: &mut impl Lookup) -> Result<Option<SignedBy>> {
    let claim = entry.event.signed.as_ref().and_then(|it| it.claim.parse::<IgnoredAny>().ok());
    let Some(stamp) = claim.map(|claim| claim.stamp) else { return Ok(None) };
    let pairing = match stamp.channel {
        Channel::Device => log.signature_on(stamp.key_id.as_str(), entry.seq)?,
        Channel::Cli | Channel::Tui | Channel::Web => None,
    };
    let device = pairing.and_then(|entry| entry.event.signed?.claim.parse::<Device>().ok());
    Ok(Some(SignedBy {
        key: stamp.key_id,
        device: device.map(|claim| claim.subject.name),
        surface: stamp.channel,
        time: entry.time,
        entry: entry.seq,
    }))
}
