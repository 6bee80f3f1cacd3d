//! The sites of one run: those that its grants allow, and what the audit log says of its connections.

use std::collections::BTreeMap;

use countersign_consent::effect::Resource;
use countersign_consent::grant::{Grant, GrantState, Target};
use countersign_consent::ids::{GrantId, SessionId};
use countersign_consent::site::Site;
use countersign_consent::text::{count, visible};
use countersign_consent::{Result, run};
use countersign_ledger::ControlLedger;
use countersign_ledger::audit::{Entry, Event, Filter, Kind};
use serde::Serialize;

/// An agent can try any number of names. Past this many, those without a grant are only counted.
const MAX_LISTED: usize = 200;

countersign_consent::words! {
    /// In the order of a listing. Any number of sites can be refused, so those come after the others.
    SiteStatus {
        Waiting = "waiting",
        /// The person approved it during the run, and can revoke that.
        Approved = "approved",
        /// It is in the run's own terms.
        Signed = "signed",
        Denied = "denied",
        Refused = "refused",
        /// No grant covers it now. Policy decides whether the next connection asks.
        NotGranted = "not granted",
    }
}

/// Its text is escaped.
#[derive(Clone, Debug, Serialize)]
pub struct SiteListing {
    pub site: String,
    pub status: SiteStatus,
    /// Why it has that status, and how its connections have fared.
    pub detail: String,
    /// The grants to revoke so that the run loses the site. A site in the run's own terms has none.
    pub grants: Vec<GrantId>,
}

pub(super) struct Connections {
    session: Option<SessionId>,
    /// The last audit entry that has been counted.
    read: u64,
    sites: BTreeMap<Site, Tally>,
}

#[derive(Clone, Default)]
struct Tally {
    allowed: usize,
    refused: usize,
    /// Why its latest connection did not go through, if it did not.
    obstacle: Option<(SiteStatus, String)>,
}

impl Connections {
    pub(super) fn of(run: &Grant) -> Self {
        let (session, read) = (run.terms().session.clone(), run.stamp().audit_head.seq);
        Self { session, read, sites: BTreeMap::new() }
    }

    pub(super) fn catch_up(&mut self, ledger: &dyn ControlLedger, head: u64) -> Result<()> {
        if head <= self.read {
            return Ok(());
        }
        let limit = usize::try_from(head - self.read).ok();
        let filter = Filter { last_entry: Some(head), limit, ..Filter::default() };
        for Entry { event, .. } in ledger.audit_entries(&filter)? {
            let is_connection = event.server.as_deref() == Some(run::SERVER)
                && event.tool.as_deref() == Some("connect");
            if is_connection && event.session == self.session {
                for effect in &event.effects {
                    if let Some(Resource::Site(site)) = &effect.resource {
                        self.sites.entry(site.clone()).or_default().count(&event);
                    }
                }
            }
        }
        self.read = head;
        Ok(())
    }

    /// Returns the sites to list, and how many were left out.
    pub(super) fn sites(&self, run: &Grant, grants: &[GrantState]) -> (Vec<SiteListing>, usize) {
        let mut granted: BTreeMap<&Site, Vec<&Grant>> = BTreeMap::new();
        for GrantState { grant, .. } in grants.iter().filter(|it| applies_to(&it.grant, run)) {
            for reach in &grant.terms().reach {
                if let Target::Itself(Resource::Site(site)) = &reach.target {
                    granted.entry(site).or_default().push(grant);
                }
            }
        }
        let listing = |site: &Site, grants: &[&Grant]| {
            self.sites.get(site).cloned().unwrap_or_default().listing(site, run, grants)
        };
        let tried = self.sites.keys().filter(|site| !granted.contains_key(site));
        let mut sites: Vec<_> = tried.map(|site| listing(site, &[])).collect();
        sites.sort_by_key(|site| site.status);
        let others = sites.len().saturating_sub(MAX_LISTED);
        sites.truncate(MAX_LISTED);
        sites.extend(granted.iter().map(|(site, grants)| listing(site, grants)));
        sites.sort_by_key(|site| site.status);
        (sites, others)
    }
}

/// Whether a grant is the run's own, or one for connections that was signed during it.
fn applies_to(grant: &Grant, run: &Grant) -> bool {
    let terms = grant.terms();
    let is_for_connections = terms.servers.iter().any(|pin| pin.identity == run::host_identity());
    grant.id() == run.id() || (is_for_connections && terms.session == run.terms().session)
}

impl Tally {
    fn count(&mut self, event: &Event) {
        let denied = || Some((SiteStatus::Denied, "you denied it".to_owned()));
        match (event.kind, event.outcome.as_deref().unwrap_or_default()) {
            (Kind::Call, "allowed") => (self.allowed, self.obstacle) = (self.allowed + 1, None),
            (Kind::Call, "asked") => {
                let id = event.subject.as_deref().unwrap_or("a request");
                self.obstacle = Some((SiteStatus::Waiting, format!("it waits for you as {id}")));
            }
            (Kind::Call, "refused") => {
                let reason = event.reason.clone().unwrap_or_default();
                (self.refused, self.obstacle) =
                    (self.refused + 1, Some((SiteStatus::Refused, reason)));
            }
            (Kind::Call | Kind::Decision, "denied") => self.obstacle = denied(),
            (Kind::Decision, "approved") | (Kind::ApprovalEnded, _) => {
                self.obstacle.take_if(|(status, _)| *status == SiteStatus::Waiting);
            }
            _ => {}
        }
    }

    fn listing(self, site: &Site, run: &Grant, grants: &[&Grant]) -> SiteListing {
        let is_in_terms = grants.iter().any(|grant| grant.id() == run.id());
        let (status, why) = match self.obstacle {
            // A rule or an address can stop a site that has a grant. A denial cannot.
            Some(obstacle) if grants.is_empty() || obstacle.0 == SiteStatus::Refused => obstacle,
            _ if is_in_terms => (SiteStatus::Signed, "in the run's terms".to_owned()),
            _ if !grants.is_empty() => (SiteStatus::Approved, "until the run ends".to_owned()),
            _ => (SiteStatus::NotGranted, "no grant covers it now".to_owned()),
        };
        let mut parts = vec![why];
        parts.extend((self.allowed > 0).then(|| count(self.allowed, "connection") + " allowed"));
        parts.extend((self.refused > 0).then(|| format!("{} refused", self.refused)));
        parts.extend((parts.len() == 1 && !grants.is_empty()).then(|| "not used yet".to_owned()));
        let revocable = grants.iter().filter(|_| !is_in_terms);
        SiteListing {
            site: visible(&site.to_string()),
            status,
            detail: visible(&parts.join(" · ")),
            grants: revocable.map(|grant| grant.id().clone()).collect(),
        }
    }
}
