//! Decides whether grants or waivers cover a call that policy permits, and if not, explains why.

use serde::{Deserialize, Serialize};

use crate::Digest;
use crate::effect::{Category, Effect, Resource};
use crate::grant::{Ending, Grant, GrantKind, GrantState, Target, Terms};
use crate::ids::{ApprovalId, GrantId, SetId};
use crate::session::Session;
use crate::snapshot::Mode;
use crate::text::visible;
use crate::time::Moment;

/// An effect that policy permits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Need {
    pub effect: Effect,
    /// Whether policy lets the effect run without asking a person.
    pub waived: bool,
}

/// What let a call run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", content = "id", rename_all = "kebab-case")]
pub enum Cover {
    Waiver,
    Approval(ApprovalId),
    Session(GrantId),
    Timed(GrantId),
    Run(GrantId),
    Lease(GrantId),
    ReadSet(SetId),
}

impl Cover {
    /// The approval, grant or read set that is used.
    pub fn id(&self) -> Option<&str> {
        match self {
            Self::Waiver => None,
            Self::Approval(id) => Some(id.as_str()),
            Self::ReadSet(id) => Some(id.as_str()),
            Self::Session(id) | Self::Timed(id) | Self::Run(id) | Self::Lease(id) => {
                Some(id.as_str())
            }
        }
    }
}

pub struct CallContext<'a> {
    pub now: Moment,
    pub generation: u64,
    pub mode: Mode,
    pub session: &'a Session,
    pub server: &'a str,
    pub server_identity: Digest,
    /// Whether the tool list with this digest defined the called tool as it is defined now.
    pub same_tool_in: &'a dyn Fn(&Digest) -> bool,
    /// Whether the call is carried out inside a run's sandbox.
    pub is_confined: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The call may run under these covers. The list has no duplicates.
    Covered(Vec<Cover>),
    /// A person must be asked, for these reasons. The list has no duplicates.
    Ask(Vec<Gap>),
}

/// Why an effect has no cover.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Gap {
    /// The effect needs a signature on each call, for this reason.
    PerAct(String),
    NoGrant,
    /// The grant that came nearest, and how it missed.
    Missed(GrantId, Miss),
}

/// How a grant fails to cover an effect, from the farthest miss to the nearest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Miss {
    OtherServer,
    OutsideRun,
    OtherResource,
    OtherCategory,
    Ended(Ending),
    OtherSession,
    OtherActor,
    OtherMode,
    ServerChanged,
    ToolChanged,
}

pub fn decide(needs: &[Need], grants: &[GrantState], context: &CallContext) -> Verdict {
    let (mut covers, mut gaps) = (Vec::new(), Vec::new());
    for need in needs {
        match cover(need, grants, context) {
            Ok(cover) if !covers.contains(&cover) => covers.push(cover),
            Err(gap) if !gaps.contains(&gap) => gaps.push(gap),
            _ => {}
        }
    }
    // No grant could cover such a call, so which ones came near is beside the point.
    if gaps.iter().any(Gap::is_per_act) {
        gaps.retain(Gap::is_per_act);
    }
    // A call with no effects is not treated as covered, so a person is asked.
    if gaps.is_empty() && !covers.is_empty() {
        Verdict::Covered(covers)
    } else {
        Verdict::Ask(gaps)
    }
}

/// Whether [`decide`] would cover the call if grants with the `proposed` terms were signed now. Nobody
/// has signed those, so this names no cover, and cannot let a call run.
pub fn would_cover(
    needs: &[Need],
    grants: &[GrantState],
    proposed: &[Terms],
    context: &CallContext,
) -> bool {
    let is_covered = |need: &Need| match cover(need, grants, context) {
        Ok(_) => true,
        Err(Gap::PerAct(_)) => false,
        Err(Gap::NoGrant | Gap::Missed(..)) => proposed
            .iter()
            .any(|terms| check_terms(terms, context.now, None, &need.effect, context).is_ok()),
    };
    !needs.is_empty() && needs.iter().all(is_covered)
}

/// Whether the agent's client may be told not to ask about a covered call. That takes grants whose terms
/// say so. A waiver is never enough, since nobody signed for the client's own rules to be set aside. It
/// can only fill in for reads under `roots`, which no client asks about.
pub fn replaces_client_prompt(
    needs: &[Need],
    grants: &[GrantState],
    context: &CallContext,
    roots: &[String],
) -> bool {
    let is_granted = |Need { effect, waived }: &Need| {
        // A waived effect spends no use, so a grant with a budget would replace the prompt without end.
        let applies =
            |terms: &Terms| terms.replaces_client_prompt && !(*waived && terms.budget.is_some());
        let mut replacing = grants.iter().filter(|it| applies(it.grant.terms()));
        effect.is_eligible() && replacing.any(|state| check(state, effect, context).is_ok())
    };
    let is_waived_read = |Need { effect, waived }: &Need| {
        let is_under =
            |root: &String| Target::Subtree(Resource::Path(root.clone())).includes(effect);
        *waived && effect.category == Category::Read && roots.iter().any(is_under)
    };
    needs.iter().any(is_granted)
        && needs.iter().all(|need| is_granted(need) || is_waived_read(need))
}

fn cover(need: &Need, grants: &[GrantState], context: &CallContext) -> Result<Cover, Gap> {
    let effect = &need.effect;
    if !effect.is_eligible() {
        let why = effect.each_time.as_deref().unwrap_or("it reaches other people");
        return Err(Gap::PerAct(why.to_owned()));
    }
    if need.waived {
        return Ok(Cover::Waiver);
    }
    let tried: Vec<_> = grants.iter().map(|s| (&s.grant, check(s, effect, context))).collect();
    let matching = tried.iter().filter(|(_, result)| result.is_ok()).map(|(grant, _)| grant);
    // A grant with a budget comes last in this order, so it is spent only when nothing else covers.
    let order = |grant: &&&Grant| (grant.terms().budget.is_some(), grant.terms().kind);
    if let Some(grant) = matching.min_by_key(order) {
        return Ok(match grant.terms().kind {
            GrantKind::Session => Cover::Session(grant.id().clone()),
            GrantKind::Timed | GrantKind::Similar => Cover::Timed(grant.id().clone()),
            GrantKind::Run => Cover::Run(grant.id().clone()),
            GrantKind::Lease => Cover::Lease(grant.id().clone()),
        });
    }
    // A grant of folders says nothing about why a command or a site asks.
    let is_of_same_kind = |terms: &Terms| {
        effect.category.is_on_data()
            || terms.kind == GrantKind::Run
            || terms.reach.iter().any(|reach| reach.category == effect.category)
    };
    let relevant = tried.iter().filter(|(grant, _)| is_of_same_kind(grant.terms()));
    let misses = relevant.filter_map(|(grant, result)| Some((grant.id(), result.err()?)));
    // Of several grants that have ended, the last one is the one that the person remembers.
    let nearness =
        |miss| if matches!(miss, Miss::Ended(_)) { Miss::Ended(Ending::Expired) } else { miss };
    let nearest = misses.max_by_key(|(_, miss)| nearness(*miss));
    Err(nearest.map_or(Gap::NoGrant, |(id, miss)| Gap::Missed(id.clone(), miss)))
}

fn check(state: &GrantState, effect: &Effect, context: &CallContext) -> Result<(), Miss> {
    let ending = state.ending(context.generation, context.now);
    check_terms(state.grant.terms(), state.grant.stamp().time, ending, effect, context)
}

fn check_terms(
    terms: &Terms,
    signed: Moment,
    ending: Option<Ending>,
    effect: &Effect,
    context: &CallContext,
) -> Result<(), Miss> {
    let require = |holds: bool, miss: Miss| if holds { Ok(()) } else { Err(miss) };

    let pins: Vec<_> = terms.servers.iter().filter(|pin| pin.name == context.server).collect();
    let is_run = terms.kind == GrantKind::Run;
    require(is_run || !pins.is_empty(), Miss::OtherServer)?;
    if !(is_run && context.is_confined && is_bounded_by_sandbox(effect)) {
        check_reach(terms, effect).map_err(|miss| if is_run { Miss::OutsideRun } else { miss })?;
    }
    if let Some(ending) = ending {
        return Err(Miss::Ended(ending));
    }

    let holder = terms.session.as_ref();
    let own = holder == Some(&context.session.id);
    let (held, fits_mode) = match terms.kind {
        GrantKind::Session => (
            own && !context.session.is_delegated(),
            context.mode == Mode::Manual || terms.is_for_sites_in_run(),
        ),
        GrantKind::Timed | GrantKind::Similar => (
            context.session.holds_timed(holder, signed),
            context.mode == Mode::Manual || effect.category == Category::Read,
        ),
        // A run pins no server, and its session alone says whose it is.
        GrantKind::Run => {
            let is_in_run = holder.is_some_and(|id| context.session.is_or_descends_from(id));
            return require(is_in_run, Miss::OtherSession);
        }
        GrantKind::Lease => (own, context.mode == Mode::Auto),
    };
    require(held, Miss::OtherSession)?;
    require(terms.is_for_actor_of(context.session), Miss::OtherActor)?;
    require(fits_mode, Miss::OtherMode)?;

    let pin = pins.iter().find(|pin| pin.identity == context.server_identity);
    let pin = pin.ok_or(Miss::ServerChanged)?;
    require((context.same_tool_in)(&pin.tools), Miss::ToolChanged)
}

fn check_reach(terms: &Terms, effect: &Effect) -> Result<(), Miss> {
    let reaching: Vec<_> = terms.reach.iter().filter(|r| r.target.includes(effect)).collect();
    if reaching.is_empty() {
        return Err(Miss::OtherResource);
    }
    let has_category = reaching.iter().any(|reach| reach.category == effect.category);
    if has_category { Ok(()) } else { Err(Miss::OtherCategory) }
}

/// Inside a sandbox, a path or a program can reach only what the run's terms have mounted there.
fn is_bounded_by_sandbox(effect: &Effect) -> bool {
    effect.category == Category::Execute
        || (effect.category.is_on_data() && effect.path().is_some())
}

impl Gap {
    fn is_per_act(&self) -> bool {
        matches!(self, Self::PerAct(_))
    }

    /// The reason as a prompt gives it.
    pub fn sentence(&self) -> String {
        let (id, miss) = match self {
            Self::PerAct(why) => return format!("Signed each time: {}.", visible(why)),
            Self::NoGrant => return "No grant covers it.".to_owned(),
            Self::Missed(id, miss) => (id, miss),
        };
        let how = match miss {
            Miss::OtherServer => "is for another server",
            Miss::OutsideRun => "is for a run whose terms do not include this",
            Miss::OtherResource => "is for another place",
            Miss::OtherCategory => "is for another kind of effect",
            Miss::Ended(Ending::Revoked) => "was revoked",
            Miss::Ended(Ending::Expired) => "has expired",
            Miss::Ended(Ending::UsedUp) => "is used up",
            Miss::Ended(Ending::Replaced) => "was replaced",
            Miss::Ended(Ending::SessionEnded) => "ended with its session",
            Miss::Ended(Ending::TokenRemoved) => "ended when its agent's token was removed",
            Miss::Ended(Ending::DeviceRestricted) => "ended with a change to its device's rule",
            Miss::Ended(Ending::GenerationEnded) => "ended with a pause, restore or key change",
            Miss::OtherSession => "is not this session's",
            Miss::OtherActor => "does not name this agent",
            Miss::OtherMode => "does not apply in this mode",
            Miss::ServerChanged => {
                "was signed before a change to the server's command, URL, roots, plugins or settings"
            }
            Miss::ToolChanged => "was signed before a change to this tool's definition",
        };
        format!("No grant covers it: {id} {how}.")
    }
}
