//! The scopes that a prompt offers. A scope is offered only where it would work.

use serde::{Deserialize, Serialize};

use crate::effect::{Category, Effect, Extent, Resource, only_reads};
use crate::grant::{GrantKind, Pin, Reach, Scope, ScopeKind, Target, Terms};
use crate::session::Session;
use crate::snapshot::{Mode, Settings};

pub struct OfferContext<'a> {
    pub effects: &'a [Effect],
    pub session: &'a Session,
    pub settings: &'a Settings,
    pub server: &'a Pin,
    /// The folder or item that "wider" would cover, and the other servers that work there.
    pub project: Option<(Resource, Vec<Pin>)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Offers {
    /// "Once" comes first, and is always there.
    pub scopes: Vec<Scope>,
    /// The other choices, each with the reason that it would not work.
    pub withheld: Vec<(ScopeKind, String)>,
}

impl Offers {
    pub fn scope(&self, kind: ScopeKind) -> Option<&Scope> {
        self.scopes.iter().find(|scope| scope.kind() == kind)
    }
}

pub fn offers(context: &OfferContext) -> Offers {
    let mut offers = Offers { scopes: vec![Scope::Once], withheld: Vec::new() };
    let eligible = context.effects.iter().all(Effect::is_eligible);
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
    Terms { kind, actor, session, servers, reach, lasts: None, budget: None }
}

fn session(context: &OfferContext) -> Offer {
    if context.settings.mode == Mode::Auto {
        return Err("auto mode has no session grants");
    }
    if context.session.is_delegated() {
        return Err("a delegated session has no session grants");
    }
    let reach = |effect: &Effect| {
        let anchor = effect.anchor().ok_or("the call names no single resource")?;
        if effect.category != Category::Read && anchor.parent().is_none() {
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

fn wider(context: &OfferContext) -> Offer {
    let (project, others) = context.project.as_ref().ok_or("the call is not within one project")?;
    let categories: &[Category] = match context.settings.mode {
        Mode::Manual => &[Category::Read, Category::Create, Category::Update],
        Mode::Auto if only_reads(context.effects) => &[Category::Read],
        Mode::Auto => return Err("in auto mode no grant covers a write"),
    };
    let reach = |&category| Reach { category, target: Target::Subtree(project.clone()) };
    let mut terms = terms(GrantKind::Timed, context, categories.iter().map(reach).collect());
    terms.servers.extend(others.iter().cloned());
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
