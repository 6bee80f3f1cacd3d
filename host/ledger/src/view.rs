//! The authority in force at one instant, which a host may cache and decide from without asking again.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use countersign_consent::effect::Effect;
use countersign_consent::grant::{Grant, GrantKind, GrantState, Target, Terms};
use countersign_consent::ids::{GrantId, InstallationId};
use countersign_consent::session::Session;
use countersign_consent::signed::{AuditHead, Keyring, PublicKey};
use countersign_consent::snapshot::Snapshot;
use countersign_consent::time::Moment;
use countersign_consent::{Digest, Reason, Refusal, Result};
use serde::{Deserialize, Serialize};

/// Which installation this is, and how far it has come.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lineage {
    pub installation: InstallationId,
    /// Raised by a pause, a restore or a key change. Nothing signed in an earlier one counts.
    pub generation: u64,
    pub paused: bool,
    pub key: PublicKey,
    pub snapshot: Digest,
    /// The audit head as of the last decision or revocation.
    pub decided: AuditHead,
}

impl Lineage {
    pub fn check_not_paused(&self) -> Result<()> {
        if self.paused { Err(paused()) } else { Ok(()) }
    }
}

pub(crate) fn paused() -> Refusal {
    Reason::Paused
        .because("a person has paused every call. They can lift that with `countersign resume`.")
}

/// Changes whenever authority does: the snapshot, the keys, a pause, or any grant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Revision {
    pub(crate) count: u64,
    /// A restored backup brings its own count, which a running host may have seen before. These two
    /// keep that host from taking the restored state for the one that it has cached.
    pub(crate) generation: u64,
    pub(crate) snapshot: Digest,
}

/// Policy, settings and grants as of one [`Revision`]. A commit names that revision, and fails if it has
/// moved, so a call that was decided from an old view never runs.
pub struct View {
    pub revision: Revision,
    /// The ledger's clock when this view was fetched.
    pub now: Moment,
    pub lineage: Lineage,
    pub snapshot: Arc<Snapshot>,
    pub(crate) grants: Arc<GrantIndex>,
}

impl View {
    /// Every grant that could cover one of these effects for this session, and perhaps others. Grants
    /// that have ended or are used up are left out, so uses are not counted here.
    pub fn grants_near(&self, session: &Session, effects: &[&Effect]) -> Vec<GrantState> {
        let index = &*self.grants;
        let by_place: Vec<_> = holders(session).filter_map(|h| index.places.get(h)).collect();
        if by_place.is_empty() {
            return Vec::new();
        }
        let mut ids = BTreeSet::new();
        for place in places_above(effects) {
            ids.extend(by_place.iter().filter_map(|grants| grants.get(&place)).flatten());
        }
        let grants = ids.into_iter().filter_map(|id| index.verified(id));
        grants.map(|grant| GrantState { grant: grant.clone(), uses: 0, ended: None }).collect()
    }
}

/// The grants that have not ended, by holder and place. A signature is checked only when a call first
/// comes near its grant, so loading many grants stays cheap.
pub(crate) struct GrantIndex {
    keys: Arc<Keyring>,
    grants: HashMap<GrantId, StoredGrant>,
    places: HashMap<String, HashMap<String, Vec<GrantId>>>,
}

struct StoredGrant {
    signed: String,
    verified: OnceLock<Option<Box<Grant>>>,
}

impl GrantIndex {
    pub(crate) fn new(keys: Arc<Keyring>) -> Self {
        Self { keys, grants: HashMap::new(), places: HashMap::new() }
    }

    pub(crate) fn add_grant(&mut self, id: GrantId, signed: String) {
        self.grants.insert(id, StoredGrant { signed, verified: OnceLock::new() });
    }

    pub(crate) fn add_place(&mut self, holder: String, place: String, id: GrantId) {
        self.places.entry(holder).or_default().entry(place).or_default().push(id);
    }

    fn verified(&self, id: &GrantId) -> Option<&Grant> {
        let stored = self.grants.get(id)?;
        let verify = || verify_stored(id, &stored.signed, &self.keys).map(Box::new);
        stored.verified.get_or_init(verify).as_deref()
    }
}

/// Reads a stored grant, unless it is unreadable, wrongly signed, or stored under another id than its own.
pub(crate) fn verify_stored(id: &GrantId, signed: &str, keys: &Keyring) -> Option<Grant> {
    let grant = Grant::verify(&serde_json::from_str(signed).ok()?, keys).ok()?;
    (grant.id() == id).then_some(grant)
}

/// The holder under which a grant for all sessions is indexed.
pub(crate) const EVERY_SESSION: &str = "";

/// The holders whose grants could reach this session.
pub(crate) fn holders(session: &Session) -> impl Iterator<Item = &str> {
    let parents = session.delegations.iter().map(|delegation| delegation.from.as_str());
    parents.chain([session.id.as_str(), EVERY_SESSION])
}

/// The place under which a run's grant is indexed. It can cover any path inside its sandbox.
pub(crate) const EVERY_PLACE: &str = "";

/// The places under which a grant is indexed.
pub(crate) fn places_of(terms: &Terms) -> Vec<String> {
    if terms.kind == GrantKind::Run {
        return vec![EVERY_PLACE.to_owned()];
    }
    terms.reach.iter().map(|reach| place_of(&reach.target)).collect()
}

fn place_of(target: &Target) -> String {
    match target {
        Target::Itself(resource) | Target::Subtree(resource) => resource.to_string(),
        Target::Account(account) => account_place(account),
    }
}

/// Each place at which a grant could cover one of these effects.
pub(crate) fn places_above(effects: &[&Effect]) -> BTreeSet<String> {
    let resources = effects.iter().filter_map(|effect| effect.resource.as_ref());
    let accounts = effects.iter().map(|effect| account_place(effect.account()));
    let above = resources.flat_map(|resource| resource.ancestry().map(String::from));
    above.chain(accounts).chain([EVERY_PLACE.to_owned()]).collect()
}

fn account_place(account: &str) -> String {
    format!("account:{account}")
}
