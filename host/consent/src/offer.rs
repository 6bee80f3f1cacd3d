//! The scopes that a prompt offers. A scope is offered only where it would work.

use serde::{Deserialize, Serialize};

use crate::effect::{Category, Effect, Extent, Resource, only_connects, only_reads};
use crate::grant::{GrantKind, Pin, Reach, Scope, ScopeKind, Target, Terms};
use crate::session::Session;
use crate::snapshot::{Mode, Settings};

pub struct OfferContext<'a> {
    pub effects: &'a [Effect],
    pub session: &'a Session,
    pub settings: &'a Settings,
    pub server: &'a Pin,
    /// The server's roots.
    pub roots: &'a [String],
    /// The folder or item that "wider" would cover, and the other servers that work there.
    pub project: Option<(Resource, Vec<Pin>)>,
    /// The run's host, if the call's connections would pass through it.
    pub run_host: Option<&'a Pin>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Offers {
    /// "Once" is always there. The first is the one that `approve` signs unless it is told otherwise:
    /// "once", except for a connection in a run.
    pub scopes: Vec<Scope>,
    /// The other choices, each with the reason that it would not work.
    pub withheld: Vec<(ScopeKind, String)>,
}

impl Offers {
    pub fn scope(&self, kind: ScopeKind) -> Option<&Scope> {
        self.scopes.iter().find(|scope| scope.kind() == kind)
    }

    /// Leaves only "once", for a call that turns out to be signed each time.
    pub fn withhold_grants(&mut self, why: &str) {
        let grants = self.scopes.extract_if(.., |scope| *scope != Scope::Once);
        self.withheld.extend(grants.map(|scope| (scope.kind(), why.to_owned())));
    }
}

pub fn offers(context: &OfferContext) -> Offers {
    let mut offers = Offers { scopes: vec![Scope::Once], withheld: Vec::new() };
    let eligible = context.effects.iter().all(Effect::is_eligible);
    if let Some(run_host) = context.run_host
        && eligible
        && only_connects(context.effects)
        && let Ok(terms) = sites_in_run(context, run_host)
    {
        offers.scopes.insert(0, Scope::Grant(terms));
        let why = "it does not apply to a connection";
        offers.withheld = [ScopeKind::Wider, ScopeKind::Lease].map(|k| (k, why.to_owned())).into();
        return offers;
    }
    for (kind, terms) in [
        (ScopeKind::Session, session(context)),
        (ScopeKind::Wider, wider(context)),
        (ScopeKind::Lease, lease(context)),
    ] {
        match if eligible { terms } else { Err("this call is signed each time") } {
            Ok(terms) => offers.scopes.push(Scope::Grant(terms)),
            Err(why) => offers.withheld.push((kind, why.to_owned())),
        }
    }
    offers
}

type Offer = Result<Terms, &'static str>;

fn terms(kind: GrantKind, context: &OfferContext, mut reach: Vec<Reach>) -> Terms {
    reach.sort();
    reach.dedup();
    let (session, servers) = (Some(context.session.id.clone()), vec![context.server.clone()]);
    let actor = Some(context.session.grantee());
    let terms = Terms {
        kind,
        actor,
        session,
        servers,
        reach,
        lasts: None,
        budget: None,
        run: None,
        replaces_client_prompt: true,
        projects: Vec::new(),
    };
    terms.with_projects(context.roots.iter().cloned())
}

fn session(context: &OfferContext) -> Offer {
    if context.settings.mode == Mode::Auto {
        return Err("auto mode has no session grants");
    }
    same_effects_in_session(context)
}

/// A program opens many connections to a site, so in either mode one signature can cover them all.
fn sites_in_run(context: &OfferContext, run_host: &Pin) -> Offer {
    let mut terms = Terms { replaces_client_prompt: false, ..same_effects_in_session(context)? };
    if context.server != run_host {
        terms.servers.push(run_host.clone());
    }
    Ok(terms)
}

fn same_effects_in_session(context: &OfferContext) -> Offer {
    if context.session.is_delegated() {
        return Err("a delegated session has no session grants");
    }
    let reach = |effect: &Effect| {
        let anchor = effect.anchor().ok_or("the call names no single resource")?;
        let is_write = effect.category.is_on_data() && effect.category != Category::Read;
        if is_write && anchor.parent().is_none() {
            return Err("a session grant for a write is never service-wide");
        }
        let target = match effect.extent {
            Extent::Itself => Target::Itself(anchor),
            Extent::Subtree => Target::Subtree(anchor),
        };
        Ok(Reach { category: effect.category, target })
    };
    let reach = context.effects.iter().map(reach).collect::<Result<_, _>>()?;
    Ok(terms(GrantKind::Session, context, reach))
}

/// The project's files, if the call touches any, and the commands that it runs. A call that only
/// connects gets those very sites, so that the next conversation does not ask about them again.
fn wider(context: &OfferContext) -> Offer {
    let by_name =
        if only_connects(context.effects) { Category::Connect } else { Category::Execute };
    let (named, others): (Vec<_>, Vec<_>) =
        context.effects.iter().partition(|effect| effect.category == by_name);
    let project = context.project.as_ref();
    if project.is_none() && !others.is_empty() {
        return Err("the call is not within one project");
    }
    let categories: &[Category] = match context.settings.mode {
        Mode::Manual => &[Category::Read, Category::Create, Category::Update],
        Mode::Auto if only_reads(context.effects) => &[Category::Read],
        Mode::Auto => return Err("in auto mode no grant covers a write"),
    };
    let itself = |resource| Reach { category: by_name, target: Target::Itself(resource) };
    let mut reach: Vec<_> = named.into_iter().filter_map(Effect::anchor).map(itself).collect();
    for &category in categories {
        let beneath = |(top, _): &(Resource, _)| Target::Subtree(top.clone());
        reach.extend(project.map(beneath).map(|target| Reach { category, target }));
    }
    let mut terms = terms(GrantKind::Timed, context, reach);
    terms.servers.extend(project.into_iter().flat_map(|(_, others)| others.iter().cloned()));
    terms.lasts = Some(context.settings.grant_ttl);
    // A delegated session only inherits grants that were signed before it was delegated. So its own
    // grant has to name it, while any other session's grant is for all of the actor's sessions.
    terms.session = terms.session.filter(|_| context.session.is_delegated());
    Ok(terms)
}

fn lease(context: &OfferContext) -> Offer {
    if context.settings.mode != Mode::Auto {
        return Err("leases are for auto mode");
    }
    if !only_reads(context.effects) {
        return Err("a lease covers only reads");
    }
    let reach = |effect: &Effect| Reach {
        category: Category::Read,
        target: Target::Account(effect.account().to_owned()),
    };
    Ok(Terms {
        lasts: Some(context.settings.lease_ttl),
        budget: Some(context.settings.lease_budget),
        ..terms(GrantKind::Lease, context, context.effects.iter().map(reach).collect())
    })
}
