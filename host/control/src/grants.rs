//! Making timed grants, and listing grants of every kind.

mod revoking;

use std::sync::Arc;

use countersign_consent::effect::{Category, Resource};
use countersign_consent::grant::{GrantKind, GrantState, Reach, RunPin, Target, Terms};
use countersign_consent::ids::{AgentTokenId, GrantId, SessionId};
use countersign_consent::intent::ServerIdentity;
use countersign_consent::session::{Actor, Session};
use countersign_consent::snapshot::Mode;
use countersign_consent::text::{listed, quoted, visible};
use countersign_consent::time::{Moment, Seconds};
use countersign_consent::{Reason, Result, ensure, run};
use countersign_gate::client::is_client_plugin;
use countersign_ledger::tokens::Token;
use countersign_ledger::{ControlLedger, SeenServer, Signature};
use serde::Serialize;

use crate::approvals::listing::{Listed, released_by};
use crate::signer::Signer;

pub use revoking::UnusedApproval;

pub struct Grants {
    pub(crate) ledger: Arc<dyn ControlLedger>,
}

pub struct GrantRequest {
    /// Each is granted on the places that it applies to. If empty, each place gets its usual ones.
    pub categories: Vec<Category>,
    pub places: Vec<Target>,
    /// If empty, every server that has been run with a root in one of the places.
    pub servers: Vec<String>,
    /// The agent that the grant is for. If a `serve` token has this name, it means that token.
    pub actor: Option<String>,
    pub session: Option<SessionId>,
    pub lasts: Option<Seconds>,
    /// The most calls that the grant may cover.
    pub uses: Option<u64>,
    /// The project that the person is in. A site or a command is granted there, unless a folder is named.
    pub project: Option<String>,
}

impl GrantRequest {
    pub fn folders(&self) -> impl Iterator<Item = &str> {
        self.resources().filter_map(Resource::as_path)
    }

    /// The places in which the grant's servers are looked for.
    pub fn server_places(&self) -> Vec<Resource> {
        let has_root = |place: &&Resource| matches!(place, Resource::Path(_) | Resource::Item(_));
        let places: Vec<_> = self.resources().filter(has_root).cloned().collect();
        if places.is_empty() {
            self.project.iter().cloned().map(Resource::Path).collect()
        } else {
            places
        }
    }

    fn resources(&self) -> impl Iterator<Item = &Resource> {
        self.places.iter().filter_map(Target::resource)
    }

    fn reach(&self) -> Result<Vec<Reach>> {
        let mut reach = Vec::new();
        for target in &self.places {
            let Some(resource) = target.resource() else { continue };
            let categories = self.categories_on(resource)?;
            reach.extend(
                categories.into_iter().map(|category| Reach { category, target: target.clone() }),
            );
        }
        for category in &self.categories {
            let is_used = reach.iter().any(|reach| reach.category == *category);
            let detail = format!("`{category}` applies to none of these places");
            ensure!(is_used, Reason::GrantInvalid, detail);
        }
        reach.sort();
        reach.dedup();
        Ok(reach)
    }

    fn categories_on(&self, resource: &Resource) -> Result<Vec<Category>> {
        use Category::{Connect, Create, Execute, Read, Update};
        let usual = [Read, Create, Update, Connect, Execute];
        let wanted = if self.categories.is_empty() { &usual[..] } else { &self.categories };
        let fitting: Vec<_> = wanted.iter().copied().filter(|c| c.applies_to(resource)).collect();
        let detail =
            format!("{} cannot be granted on {resource}. Leave out --allow.", listed(wanted));
        ensure!(!fitting.is_empty(), Reason::GrantInvalid, visible(&detail));
        Ok(fitting)
    }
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
    /// The agent that it is for. If this is absent, it is for every local host.
    pub actor: Option<String>,
    /// Whether that agent is the holder of a `serve` token, as opposed to a local host.
    pub by_token: bool,
    /// The session that it is limited to, if any.
    pub session: Option<SessionId>,
    pub servers: Vec<String>,
    /// Set for a run's grant, which names no server and covers any in its session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<RunPin>,
    /// What it allows, in words that are safe to print.
    pub allows: Vec<String>,
    pub reach: Vec<Reach>,
    /// "lives with the session", or how long it has left.
    pub ends: String,
    pub seconds_left: Option<Seconds>,
    pub uses: u64,
    pub budget: Option<u64>,
    pub uses_left: Option<u64>,
}

impl GrantListing {
    /// Who may use the grant, in a few words for a table.
    pub fn actor_label(&self) -> String {
        match &self.actor {
            Some(name) if self.by_token => format!("{name} (token)"),
            Some(name) => name.clone(),
            None => "any local".to_owned(),
        }
    }

    /// Its uses, for a table: "2", or "2 of 5, 3 left".
    pub fn uses_label(&self) -> String {
        match self.budget.zip(self.uses_left) {
            Some((budget, left)) => format!("{} of {budget}, {left} left", self.uses),
            None => self.uses.to_string(),
        }
    }

    /// Its servers, for a table.
    pub fn servers_label(&self) -> String {
        if self.run.is_some() { "any".to_owned() } else { self.servers.join(",") }
    }

    fn of(GrantState { grant, uses, .. }: GrantState, now: Moment) -> Self {
        let (terms, seconds_left) = (grant.terms(), grant.expires().map(|end| now.until(end)));
        let runs = |RunPin { program, project, .. }: &RunPin| {
            visible(&format!("run {program} confined in {project}"))
        };
        Self {
            id: grant.id().clone(),
            kind: terms.kind,
            actor: terms.actor.as_ref().map(|actor| actor.name.clone()),
            by_token: terms.actor.as_ref().is_some_and(|actor| actor.token.is_some()),
            session: terms.session.clone(),
            servers: terms.server_names().into_iter().map(str::to_owned).collect(),
            run: terms.run.clone(),
            allows: terms.run.iter().map(runs).chain(terms.allows()).collect(),
            reach: terms.reach.clone(),
            ends: seconds_left
                .map_or("lives with the session".into(), |left| format!("in {}", left.roughly())),
            seconds_left,
            uses,
            budget: terms.budget,
            uses_left: terms.budget.map(|budget| budget.saturating_sub(uses)),
        }
    }
}

impl Grants {
    pub fn list(&self) -> Result<Vec<GrantListing>> {
        let (grants, now) = (self.ledger.grants()?, self.ledger.summary()?.now);
        Ok(grants.into_iter().map(|grant| GrantListing::of(grant, now)).collect())
    }

    /// The servers that a grant can pin, the most recently run first.
    pub fn seen_servers(&self) -> Result<Vec<SeenServer>> {
        Ok(self.ledger.prompt_facts()?.seen_servers)
    }

    pub fn draft(&self, request: &GrantRequest) -> Result<GrantDraft> {
        let (tokens, snapshot) = (self.ledger.tokens()?, self.ledger.summary()?.snapshot);
        let settings = &snapshot.settings;
        let session = request.session.as_ref().map(|id| self.ledger.session(id)).transpose()?;
        let actor = pick_actor(session, &tokens, request)?;
        let servers = pick_servers(self.seen_servers()?, request)?;
        let terms = Terms {
            kind: GrantKind::Timed,
            actor,
            session: request.session.clone(),
            servers: servers.iter().map(SeenServer::pin).collect(),
            reach: request.reach()?,
            lasts: Some(request.lasts.unwrap_or(settings.grant_ttl)),
            budget: request.uses,
            run: None,
            replaces_client_prompt: true,
            projects: Vec::new(),
        };
        let terms =
            terms.with_projects(servers.iter().flat_map(|seen| seen.identity.roots.clone()));
        terms.check()?;
        let writes = terms.reach.iter().any(|reach| reach.category != Category::Read);
        let mut notes = Vec::from_iter(note_on_tokens(terms.actor.as_ref(), &tokens));
        notes.extend(terms.caution().map(str::to_owned));
        if writes && settings.mode == Mode::Auto {
            notes.push("The mode is auto, in which a grant covers only reads.".to_owned());
        }
        Ok(GrantDraft {
            terms,
            servers: servers.into_iter().map(|seen| seen.identity).collect(),
            notes,
        })
    }

    /// Signs a timed grant or a run. Returns the grant, and how many waiting requests it covers.
    pub fn sign(&self, signer: &Signer, terms: &Terms) -> Result<(GrantId, usize)> {
        let signed = signer.statement(&self.ledger.summary()?.signing_state(), terms.clone());
        let admission = self.ledger.admit(Signature::Grant(&signed))?;
        let grant = admission.grant.ok_or(Reason::GrantInvalid.because("no grant was made"))?;
        Ok((grant, admission.released))
    }

    /// The waiting calls that a grant with these terms would release.
    pub fn would_release(&self, terms: &Terms) -> Result<Vec<Listed>> {
        released_by(&*self.ledger, std::slice::from_ref(terms))
    }
}

/// The actor that a new grant names: that of its session, or else the one that was asked for.
fn pick_actor(
    session: Option<Session>,
    tokens: &[Token],
    request: &GrantRequest,
) -> Result<Option<Actor>> {
    if let Some(session) = session {
        let agrees = request.actor.as_ref().is_none_or(|name| *name == session.actor);
        let detail = format!("session {} belongs to {}.", session.id, quoted(&session.actor));
        ensure!(agrees, Reason::GrantInvalid, detail);
        return Ok(Some(session.grantee()));
    }
    let Some(name) = &request.actor else { return Ok(None) };
    let token = tokens.iter().find(|token| token.actor == *name);
    Ok(Some(Actor {
        name: name.clone(),
        token: token.map(|token| AgentTokenId::of(&token.digest)),
    }))
}

/// Tells the person when a grant leaves out agents with a token, which they may not expect.
fn note_on_tokens(actor: Option<&Actor>, tokens: &[Token]) -> Option<String> {
    match actor {
        None if !tokens.is_empty() => Some(
            "This does not cover agents that have a token. Name one with --actor to cover it."
                .to_owned(),
        ),
        Some(Actor { name, token: None }) => Some(format!(
            "This covers local hosts named {}. It will not cover a token with that name.",
            quoted(name)
        )),
        _ => None,
    }
}

/// For each name, the server of that name that last ran in one of the places, or else last ran at all.
/// A hook's server takes its root from wherever the client starts, so it is picked once for each project.
fn pick_servers(seen: Vec<SeenServer>, request: &GrantRequest) -> Result<Vec<SeenServer>> {
    const WHY: &str = "A grant pins a server's tools, so start the agent once first";
    let places = request.server_places();
    let is_there = |server: &&SeenServer| places.iter().any(|place| server.works_in(place));
    let has_root = |place: &Resource| matches!(place, Resource::Path(_) | Resource::Item(_));
    let names_a_root = request.resources().any(has_root);
    let mut names: Vec<&String> = request.servers.iter().collect();
    if names.is_empty() {
        let is_meant = |name: &&String| names_a_root || is_client_plugin(name);
        names.extend(seen.iter().filter(is_there).map(|it| &it.identity.name).filter(is_meant));
    }
    names.sort();
    names.dedup();
    let needs_name = "a grant on a site or a command needs a server. Name one with --server.";
    ensure!(!names.is_empty() || names_a_root, Reason::ServerUnknown, needs_name);
    let none = format!("no server has run with a root there. {WHY}, or name one with --server.");
    ensure!(!names.is_empty(), Reason::ServerUnknown, none);
    let mut picked: Vec<SeenServer> = Vec::new();
    for name in names {
        let named = || seen.iter().filter(|server| server.identity.name == *name);
        let Some(latest) = named().find(is_there).or_else(|| named().next()) else {
            let advice = match name.as_str() {
                run::SERVER => "To let a run reach a site, use `countersign run --site`",
                _ => WHY,
            };
            let detail = format!("no server {} has run yet. {advice}.", quoted(name));
            return Err(Reason::ServerUnknown.because(detail));
        };
        let first = picked.len();
        picked.push(latest.clone());
        for other in named().filter(is_there) {
            let is_new = picked[first..].iter().all(|it| set_up(it) != set_up(other));
            let is_meant = names_a_root || other.identity.roots == latest.identity.roots;
            if is_client_plugin(name) && is_meant && is_new {
                picked.push(other.clone());
            }
        }
    }
    Ok(picked)
}

/// A server's roots, and the names of its plugins.
fn set_up(SeenServer { identity, .. }: &SeenServer) -> (&[String], Vec<&String>) {
    (&identity.roots, identity.plugins.iter().map(|(name, _)| name).collect())
}
