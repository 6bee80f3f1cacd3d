//! Standing authority: session grants, timed grants and read leases.
//!
//! A grant is its signed terms and nothing else. What the database says about one can only end it.

use serde::{Deserialize, Serialize};

use crate::admit::{APPROVE, Decision};
use crate::effect::{Category, Effect, Extent, Resource};
use crate::ids::{GrantId, Id, SessionId};
use crate::signed::{Domain, Keyring, Signed, Stamp, Subject};
use crate::text::{listed, visible};
use crate::time::{Moment, Seconds};
use crate::{Digest, Reason, Result, ensure};

/// 168 hours.
pub const LONGEST: Seconds = Seconds(604_800);

crate::words! {
    GrantKind {
        Session = "session",
        Timed = "timed",
        Lease = "lease",
    }
}

crate::words! {
    /// The choices on a prompt.
    ScopeKind {
        Once = "once",
        Session = "session",
        Wider = "wider",
        Lease = "lease",
    }
}

/// How far an approval goes. It is inside the signature.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    Once,
    Grant(Terms),
}

impl Scope {
    pub fn terms(&self) -> Option<&Terms> {
        if let Self::Grant(terms) = self { Some(terms) } else { None }
    }

    pub fn kind(&self) -> ScopeKind {
        match self.terms().map(|terms| terms.kind) {
            None => ScopeKind::Once,
            Some(GrantKind::Session) => ScopeKind::Session,
            Some(GrantKind::Timed) => ScopeKind::Wider,
            Some(GrantKind::Lease) => ScopeKind::Lease,
        }
    }
}

/// A server as it was when a grant was signed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    pub name: String,
    pub identity: Digest,
    /// The digest of the map from its tools' names to their definitions' digests.
    pub tools: Digest,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reach {
    pub category: Category,
    pub target: Target,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Target {
    /// One resource; for `create`, the folder that new things go directly into.
    Itself(Resource),
    Subtree(Resource),
    /// Anything on this account, named or not. Only a lease has this.
    Account(String),
}

impl Target {
    /// None for a local path.
    pub fn account(&self) -> Option<&str> {
        match self {
            Self::Itself(Resource::Item(item)) | Self::Subtree(Resource::Item(item)) => {
                item.split('/').next()
            }
            Self::Account(account) => Some(account),
            Self::Itself(_) | Self::Subtree(_) => None,
        }
    }

    pub fn includes(&self, effect: &Effect) -> bool {
        match self {
            Self::Itself(resource) => {
                effect.extent == Extent::Itself && effect.anchor().as_ref() == Some(resource)
            }
            Self::Subtree(top) => effect.resource.as_ref().is_some_and(|r| r.is_within(top)),
            Self::Account(account) => effect.account() == account,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Terms {
    pub kind: GrantKind,
    /// None for every session.
    pub session: Option<SessionId>,
    pub servers: Vec<Pin>,
    pub reach: Vec<Reach>,
    /// From the time of signing. None for as long as the session.
    pub lasts: Option<Seconds>,
    /// How many calls it covers. None for any number.
    pub budget: Option<u64>,
}

impl Subject for Terms {
    const DOMAIN: Domain = Domain::Grant;
}

impl Terms {
    /// Refuses terms that no grant of their kind may have, whoever signed them.
    pub fn check(&self) -> Result<()> {
        let invalid = Reason::GrantInvalid;
        let names_something = !self.servers.is_empty() && !self.reach.is_empty();
        ensure!(names_something, invalid, "a grant needs a server, a category and a resource");
        let eligible = self.reach.iter().all(|reach| reach.category.is_eligible());
        ensure!(eligible, invalid, "only read, create, update and delete can be granted");
        let bounded = self.lasts.is_none_or(|lasts| (Seconds(1)..=LONGEST).contains(&lasts));
        ensure!(bounded, invalid, "a grant lasts from 1s to 168h");

        let named = self.reach.iter().all(|reach| !matches!(reach.target, Target::Account(_)));
        let fits_kind = match self.kind {
            GrantKind::Session => named && self.session.is_some(),
            GrantKind::Timed => named && self.lasts.is_some(),
            GrantKind::Lease => {
                self.reach.iter().all(|reach| reach.category == Category::Read)
                    && self.session.is_some()
                    && self.lasts.is_some()
                    && self.budget.is_some()
            }
        };
        ensure!(fits_kind, invalid, "the terms do not fit this kind of grant");
        Ok(())
    }

    /// What is allowed, as a phrase for each target: "read and update under /srv/app".
    pub fn allows(&self) -> Vec<String> {
        let mut targets: Vec<(&Target, Vec<Category>)> = Vec::new();
        for Reach { category, target } in &self.reach {
            match targets.iter_mut().find(|(known, _)| *known == target) {
                Some((_, categories)) => categories.push(*category),
                None => targets.push((target, vec![*category])),
            }
        }
        let phrase = |(target, categories): (&Target, Vec<Category>)| match target {
            Target::Itself(resource) => listed(categories.iter().map(|category| match category {
                Category::Create => format!("create in {resource}"),
                _ => format!("{category} {resource}"),
            })),
            Target::Subtree(top) => format!("{} under {top}", listed(categories)),
            Target::Account(name) => format!("{} anything of account {name}", listed(categories)),
        };
        targets.into_iter().map(|target| visible(&phrase(target))).collect()
    }

    /// Where, for whom and how long: "on fs, in every session, for 8h".
    pub fn bounds(&self) -> String {
        let mut text = format!("on {}", listed(self.servers.iter().map(|pin| &pin.name)));
        match &self.session {
            Some(session) => text += &format!(", in session {session}"),
            None => text += ", in every session",
        }
        text.extend(self.lasts.map(|lasts| format!(", for {lasts}")));
        text.extend(self.budget.map(|budget| format!(" or {budget} reads")));
        visible(&text)
    }

    pub fn sentence(&self) -> String {
        format!("{}, {}", self.allows().join("; "), self.bounds())
    }
}

crate::words! {
    /// Why a grant is over.
    Ending {
        Revoked = "revoked",
        Expired = "expired",
        UsedUp = "used-up",
        Replaced = "replaced",
        SessionEnded = "session-ended",
        /// A pause, a restore or a key change.
        GenerationEnded = "generation-ended",
    }
}

/// Terms whose signature holds under the current keys. Only [`Grant::verify`] makes one.
#[derive(Clone, Debug)]
pub struct Grant {
    id: GrantId,
    terms: Terms,
    stamp: Stamp,
}

impl Grant {
    /// Reads a grant from the approval or the statement that made it.
    pub fn verify(signed: &Signed, keys: &Keyring) -> Result<Self> {
        let (stamp, terms) = if signed.claim.domain == Domain::Approval {
            let claim = keys.verify::<Decision>(signed)?;
            let decision = claim.subject();
            let terms = decision.scope.terms().filter(|_| decision.decision == APPROVE);
            let terms =
                terms.ok_or(Reason::GrantInvalid.because("this decision grants nothing"))?;
            (claim.stamp().clone(), terms.clone())
        } else {
            let claim = keys.verify::<Terms>(signed)?;
            (claim.stamp().clone(), claim.subject().clone())
        };
        terms.check()?;
        Ok(Self { id: GrantId::from_bytes(&signed.claim.digest().0), terms, stamp })
    }

    pub fn id(&self) -> &GrantId {
        &self.id
    }

    pub fn terms(&self) -> &Terms {
        &self.terms
    }

    pub fn stamp(&self) -> &Stamp {
        &self.stamp
    }

    pub fn expires(&self) -> Option<Moment> {
        self.terms.lasts.map(|lasts| self.stamp.time.plus(lasts))
    }
}

/// A grant, and what the audit log says has become of it.
#[derive(Clone, Debug)]
pub struct GrantState {
    pub grant: Grant,
    /// Calls covered so far. It need only be counted for a grant with a budget.
    pub uses: u64,
    pub ended: Option<Ending>,
}

impl GrantState {
    /// Why the grant is over, if it is, whether or not that has been recorded yet.
    pub fn ending(&self, generation: u64, now: Moment) -> Option<Ending> {
        let outlived = self.grant.stamp.generation != generation;
        let expired = self.grant.expires().is_some_and(|deadline| now >= deadline);
        let used_up = self.grant.terms.budget.is_some_and(|budget| self.uses >= budget);
        self.ended
            .or(outlived.then_some(Ending::GenerationEnded))
            .or(expired.then_some(Ending::Expired))
            .or(used_up.then_some(Ending::UsedUp))
    }
}
