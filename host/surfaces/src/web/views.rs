//! The page's listings. They contain no call arguments, and their text is escaped here.

use countersign_consent::Result;
use countersign_consent::grant::ScopeKind;
use countersign_consent::ids::{ApprovalId, GrantId, SessionId};
use countersign_consent::text::{excerpt, visible};
use countersign_control::{GrantListing, Listed, UnusedApproval};
use serde::Serialize;
use serde::de::IgnoredAny;

use super::site::{Site, User};

fn line(text: &str) -> String {
    visible(&excerpt(text, 400))
}

/// The headline is escaped already.
pub(super) fn escaped(listed: Listed) -> Listed {
    Listed {
        capability: line(&listed.capability),
        actor: line(&listed.actor),
        resource: listed.resource.as_deref().map(line),
        placement: line(&listed.placement),
        server: line(&listed.server),
        tool: line(&listed.tool),
        ..listed
    }
}

#[derive(Serialize)]
pub(super) struct Queue {
    waiting: Vec<Listed>,
    waiting_sets: usize,
    paused: bool,
    unknown_outcomes: usize,
    settings: [(&'static str, String); 10],
    instance: String,
}

pub(super) fn queue(site: &Site, _: &User, _: IgnoredAny) -> Result<Queue> {
    let overview = site.control.installation.overview()?;
    Ok(Queue {
        waiting: site.control.approvals.pending()?.into_iter().map(escaped).collect(),
        waiting_sets: site.control.read_sets.count_waiting()?,
        paused: overview.paused,
        unknown_outcomes: overview.unknown_outcomes.len(),
        settings: overview.settings.shown(),
        instance: site.instance()?,
    })
}

/// An approval that is signed and not yet used.
#[derive(Serialize)]
pub(super) struct Unused {
    id: ApprovalId,
    headline: String,
    session: SessionId,
    scope: ScopeKind,
    grant: Option<GrantId>,
    ends: String,
}

pub(super) fn unused_approvals(site: &Site, _: &User, _: IgnoredAny) -> Result<Vec<Unused>> {
    let unused = |UnusedApproval { listed, scope, grant, ends, .. }| {
        let Listed { id, headline, session, .. } = listed;
        Unused { id, headline, session, scope, grant, ends }
    };
    Ok(site.control.grants.unused_approvals()?.into_iter().map(unused).collect())
}

pub(super) fn grants(site: &Site, _: &User, _: IgnoredAny) -> Result<Vec<GrantListing>> {
    // `reach` and `run` are not escaped, so they are left out. `allows` says the same.
    let escaped = |grant: GrantListing| GrantListing {
        servers: grant.servers.iter().map(|name| line(name)).collect(),
        reach: Vec::new(),
        run: None,
        ..grant
    };
    Ok(site.control.grants.list()?.into_iter().map(escaped).collect())
}
