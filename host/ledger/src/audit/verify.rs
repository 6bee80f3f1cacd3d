//! Checking the chain, and every signature in it, from the first entry on.

use countersign_consent::device::Device;
use countersign_consent::ids::KeyId;
use countersign_consent::signed::{AuditHead, Keyring, LineageStep, Signed};
use countersign_consent::{Digest, Reason, Refusal, Result, ensure};
use serde::Serialize;
use serde::de::IgnoredAny;

use super::entry::{Entry, Event, GENESIS, Kind};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Report {
    pub entries: u64,
    pub signatures: u64,
    /// The last entry that a signature vouches for. Later ones are only chained.
    pub signed_through: u64,
    /// The person's keys, oldest first.
    pub keys: Vec<KeyId>,
    /// The entries at which a key took over without the old key's signature.
    pub recoveries: Vec<u64>,
}

pub(crate) struct Verifier {
    /// By entry number.
    hashes: Vec<Digest>,
    keys: Option<Keyring>,
    report: Report,
}

pub(crate) fn broken(seq: u64, how: impl std::fmt::Display) -> Refusal {
    Reason::AuditBroken.because(format!("entry {seq} {how}"))
}

impl Verifier {
    pub(crate) fn new() -> Self {
        Self { hashes: vec![GENESIS.hash], keys: None, report: Report::default() }
    }

    pub(crate) fn next(&mut self, text: &str, hash: &str) -> Result<Entry> {
        let seq = self.report.entries + 1;
        let digest = Digest::of(text);
        let entry = serde_json::from_str::<Entry>(text).ok().filter(|_| digest.to_string() == hash);
        let entry = entry.ok_or_else(|| broken(seq, "has been edited"))?;
        if entry.seq != seq {
            return Err(broken(seq, format!("is missing or out of order: {} is there", entry.seq)));
        }
        if self.hashes.last() != Some(&entry.prev) {
            return Err(broken(seq, "does not follow from the one before it"));
        }
        if let Some(signed) = &entry.event.signed {
            self.signature(seq, signed)?;
        }
        self.follow_keys(seq, &entry.event)?;
        self.hashes.push(digest);
        self.report.entries = seq;
        Ok(entry)
    }

    fn signature(&mut self, seq: u64, signed: &Signed) -> Result<()> {
        let unsound = |_| broken(seq, "holds a signature that does not verify");
        let stamp = signed.claim.parse::<IgnoredAny>().map_err(unsound)?.stamp;
        let keys = self.keys.as_ref().ok_or_else(|| broken(seq, "is signed before any key"))?;
        keys.check_proof(signed, &stamp).map_err(unsound)?;
        if !self.holds(&stamp.audit_head) {
            return Err(broken(
                seq,
                "was signed over a different history: earlier entries changed",
            ));
        }
        self.report.signatures += 1;
        self.report.signed_through = self.report.signed_through.max(stamp.audit_head.seq);
        Ok(())
    }

    fn follow_keys(&mut self, seq: u64, event: &Event) -> Result<()> {
        if let (Kind::Device, Some(keys), Some(signed)) =
            (event.kind, &mut self.keys, &event.signed)
        {
            let device =
                keys.verify::<Device>(signed).map_err(|_| broken(seq, "names no device"))?;
            keys.devices.push(device.subject().clone());
        }
        if let (Kind::DeviceEnded, Some(keys)) = (event.kind, &mut self.keys) {
            keys.devices.retain(|device| event.subject.as_deref() != Some(device.id().as_str()));
        }
        let Some(key) = event.key else { return Ok(()) };
        let handed_over = |signed: &Signed| {
            signed.claim.parse().is_ok_and(|claim| LineageStep::Key(key) == claim.subject)
        };
        match event.kind {
            Kind::Initialized if seq == 1 => {}
            Kind::KeyChanged if event.signed.as_ref().is_some_and(handed_over) => {}
            Kind::KeyRecovered => self.report.recoveries.push(seq),
            _ => return Err(broken(seq, "brings in a key that the old one did not sign for")),
        }
        let devices = self.keys.take().map(|keys| keys.devices).unwrap_or_default();
        self.keys = Some(Keyring { person: key, devices });
        self.report.keys.push(key.id());
        self.report.keys.dedup();
        Ok(())
    }

    fn holds(&self, head: &AuditHead) -> bool {
        usize::try_from(head.seq).is_ok_and(|seq| self.hashes.get(seq) == Some(&head.hash))
    }

    /// Ends the check, given an entry that must have been seen and the key that must be current.
    pub(crate) fn finish(self, anchor: &AuditHead, key: &KeyId) -> Result<Report> {
        if !self.holds(anchor) {
            return Err(broken(
                anchor.seq,
                "is missing or different: the log was cut or rewritten",
            ));
        }
        let same_key = self.report.keys.last() == Some(key);
        ensure!(same_key, Reason::AuditBroken, format!("the log does not end with the key {key}"));
        Ok(self.report)
    }
}
