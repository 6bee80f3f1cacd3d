//! Making timed grants, and listing and revoking grants of every kind.

use countersign_consent::admit::Status;
use countersign_consent::effect::{Category, Resource};
use countersign_consent::grant::{Ending, GrantKind, GrantState, Reach, Target, Terms};
use countersign_consent::ids::{ApprovalId, GrantId, SessionId};
use countersign_consent::intent::ServerIdentity;
use countersign_consent::snapshot::Mode;
use countersign_consent::text::quoted;
use countersign_consent::time::{Moment, Seconds};
use countersign_consent::{Reason, Result, ensure};
use countersign_gate::covers_held;
use countersign_ledger::audit::Kind;
use countersign_ledger::{SeenServer, Tx};
use serde::Serialize;

use crate::{Control, Signer};

pub struct GrantRequest {
    pub categories: Vec<Category>,
    pub places: Vec<Resource>,
    /// If empty, every server that has been run with a root in one of the places.
    pub servers: Vec<String>,
    pub session: Option<SessionId>,
    pub lasts: Option<Seconds>,
}

/// A timed grant, ready to be shown and signed.
pub struct GrantDraft {
    pub terms: Terms,
    /// What each pinned server is.
    pub servers: Vec<ServerIdentity>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct GrantListing {
    pub id: GrantId,
    pub kind: GrantKind,
    /// None for every session.
    pub session: Option<SessionId>,
    pub servers: Vec<String>,
    /// What it allows, in words that are safe to print.
    pub allows: Vec<String>,
    pub reach: Vec<Reach>,
    /// "lives with the session", or how long it has left.
    pub ends: String,
    pub seconds_left: Option<Seconds>,
    pub uses: u64,
    pub budget: Option<u64>,
}

impl GrantListing {
    fn of(GrantState { grant, uses, .. }: GrantState, now: Moment) -> Self {
        let (terms, seconds_left) = (grant.terms(), grant.expires().map(|end| now.until(end)));
        Self {
            id: grant.id().clone(),
            kind: terms.kind,
            session: terms.session.clone(),
            servers: terms.servers.iter().map(|pin| pin.name.clone()).collect(),
            allows: terms.allows(),
            reach: terms.reach.clone(),
            ends: seconds_left
                .map_or("lives with the session".into(), |left| format!("in {}", left.roughly())),
            seconds_left,
            uses,
            budget: terms.budget,
        }
    }
}

impl Control {
    pub fn grants(&self) -> Result<Vec<GrantListing>> {
        self.look(|tx| {
            Ok(tx.live_grants()?.into_iter().map(|g| GrantListing::of(g, tx.now())).collect())
        })
    }

    pub fn draft_grant(&self, request: &GrantRequest) -> Result<GrantDraft> {
        self.look(|tx| {
            let settings = &tx.snapshot()?.settings;
            request.session.as_ref().map(|session| tx.session(session)).transpose()?;
            let servers = pick_servers(tx.seen_servers()?, request)?;
            let reach_of = |place: &Resource| {
                let target = Target::Subtree(place.clone());
                request
                    .categories
                    .iter()
                    .map(move |&category| Reach { category, target: target.clone() })
            };
            let mut reach: Vec<_> = request.places.iter().flat_map(reach_of).collect();
            reach.sort();
            reach.dedup();
            let terms = Terms {
                kind: GrantKind::Timed,
                session: request.session.clone(),
                servers: servers.iter().map(SeenServer::pin).collect(),
                reach,
                lasts: Some(request.lasts.unwrap_or(settings.grant_ttl)),
                budget: None,
            };
            terms.check()?;
            let writes = request.categories.iter().any(|category| *category != Category::Read);
            let note = "The mode is auto, in which a grant covers only reads.";
            let notes = (writes && settings.mode == Mode::Auto)
                .then(|| note.to_owned())
                .into_iter()
                .collect();
            Ok(GrantDraft {
                terms,
                servers: servers.into_iter().map(|seen| seen.identity).collect(),
                notes,
            })
        })
    }

    /// Returns the grant, and how many waiting requests it covers.
    pub fn grant(&self, signer: &Signer, terms: &Terms) -> Result<(GrantId, usize)> {
        self.decide(|tx| {
            terms.session.as_ref().map(|session| tx.session(session)).transpose()?;
            let grant = tx.add_grant(&signer.state(tx, terms.clone())?)?;
            Ok((grant.id().clone(), release_covered(tx)?))
        })
    }

    /// Ends a grant, or an approval that has been signed and not yet used. It takes no signature.
    pub fn revoke(&self, id: &str) -> Result<()> {
        self.decide(|tx| {
            let approval = tx.approval(&ApprovalId::from(id.to_owned()))?;
            if let Some(unspent) = approval.filter(|approval| approval.status == Status::Granted) {
                return tx.end_approval(&unspent, Status::Withdrawn);
            }
            let ended = tx.end_grant(&id.to_owned().into(), Ending::Revoked)?;
            ensure!(
                ended,
                Reason::GrantNotFound,
                format!("no grant {} is in force. See `countersign grants`.", quoted(id))
            );
            Ok(())
        })
    }
}

/// For each name, the server of that name that last ran in one of the places, or else last ran at all.
fn pick_servers(seen: Vec<SeenServer>, request: &GrantRequest) -> Result<Vec<SeenServer>> {
    let is_there = |server: &&SeenServer| request.places.iter().any(|place| server.works_in(place));
    let mut names: Vec<&String> = request.servers.iter().collect();
    if names.is_empty() {
        names.extend(seen.iter().filter(is_there).map(|server| &server.identity.name));
    }
    names.sort();
    names.dedup();
    const WHY: &str = "A grant pins a server's tools, so start the agent once first";
    let none = format!("no server has run with a root there. {WHY}, or name one with --server.");
    ensure!(!names.is_empty(), Reason::ServerUnknown, none);
    let pick = |name: &String| {
        let named = || seen.iter().filter(|server| server.identity.name == *name);
        let found = named().find(is_there).or_else(|| named().next()).cloned();
        found.ok_or_else(|| {
            Reason::ServerUnknown.because(format!("no server {} has run yet. {WHY}.", quoted(name)))
        })
    };
    names.into_iter().map(pick).collect()
}

/// Takes out of the queue each request that the grants now cover, and returns how many there were.
pub(crate) fn release_covered(tx: &Tx) -> Result<usize> {
    let mut released = 0;
    for approval in tx.open_approvals()? {
        if approval.status == Status::Pending && covers_held(tx, &approval)? {
            tx.set_status(&approval.id, Status::Released)?;
            tx.record(approval.event(Kind::ApprovalEnded).outcome(Status::Released))?;
            released += 1;
        }
    }
    Ok(released)
}
