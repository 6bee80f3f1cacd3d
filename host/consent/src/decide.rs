//! Whether standing authority covers a call that policy has permitted, and if not, why not.

use serde::{Deserialize, Serialize};

use crate::Digest;
use crate::effect::{Category, Effect};
use crate::grant::{Ending, GrantKind, GrantState};
use crate::ids::{ApprovalId, GrantId, SetId};
use crate::session::Session;
use crate::snapshot::Mode;
use crate::text::visible;
use crate::time::Moment;

/// An effect that policy permits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Need {
    pub effect: Effect,
    /// Whether policy waives the question.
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
            Self::Session(id) | Self::Timed(id) | Self::Lease(id) => Some(id.as_str()),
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
}

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Each distinct cover, once.
    Covered(Vec<Cover>),
    /// Each distinct reason for asking, once.
    Ask(Vec<Gap>),
}

/// Why an effect has no cover.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Gap {
    /// Only a signature on the call itself will do, for this reason.
    PerAct(String),
    NoGrant,
    /// The grant that came nearest, and how it missed.
    Missed(GrantId, Miss),
}

/// How a grant fails to cover an effect, from the farthest miss to the nearest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Miss {
    OtherServer,
    OtherResource,
    OtherCategory,
    Ended(Ending),
    OtherSession,
    OtherMode,
    ServerChanged,
    ToolChanged,
}

pub fn decide(needs: &[Need], grants: &[GrantState], at: &CallContext) -> Verdict {
    let (mut covers, mut gaps) = (Vec::new(), Vec::new());
    for need in needs {
        match cover(need, grants, at) {
            Ok(cover) if !covers.contains(&cover) => covers.push(cover),
            Err(gap) if !gaps.contains(&gap) => gaps.push(gap),
            _ => {}
        }
    }
    // A call with no effects has no cover either.
    if gaps.is_empty() && !covers.is_empty() {
        Verdict::Covered(covers)
    } else {
        Verdict::Ask(gaps)
    }
}

fn cover(need: &Need, grants: &[GrantState], at: &CallContext) -> Result<Cover, Gap> {
    let effect = &need.effect;
    if !effect.is_eligible() {
        let why = effect.each_time.as_deref().unwrap_or("it reaches other people");
        return Err(Gap::PerAct(why.to_owned()));
    }
    if need.waived {
        return Ok(Cover::Waiver);
    }
    let tried: Vec<_> = grants.iter().map(|s| (&s.grant, check(s, effect, at))).collect();
    let matching = tried.iter().filter(|(_, result)| result.is_ok()).map(|(grant, _)| grant);
    // A lease comes last in this order, so its budget is spent only when nothing else covers.
    if let Some(grant) = matching.min_by_key(|grant| grant.terms().kind) {
        return Ok(match grant.terms().kind {
            GrantKind::Session => Cover::Session(grant.id().clone()),
            GrantKind::Timed => Cover::Timed(grant.id().clone()),
            GrantKind::Lease => Cover::Lease(grant.id().clone()),
        });
    }
    let misses = tried.iter().filter_map(|(grant, result)| Some((grant.id(), result.err()?)));
    let nearest = misses.max_by_key(|(_, miss)| *miss);
    Err(nearest.map_or(Gap::NoGrant, |(id, miss)| Gap::Missed(id.clone(), miss)))
}

fn check(standing: &GrantState, effect: &Effect, at: &CallContext) -> Result<(), Miss> {
    let need = |holds: bool, miss: Miss| if holds { Ok(()) } else { Err(miss) };
    let terms = standing.grant.terms();

    let pins: Vec<_> = terms.servers.iter().filter(|pin| pin.name == at.server).collect();
    need(!pins.is_empty(), Miss::OtherServer)?;
    let reaching: Vec<_> = terms.reach.iter().filter(|r| r.target.includes(effect)).collect();
    need(!reaching.is_empty(), Miss::OtherResource)?;
    need(reaching.iter().any(|reach| reach.category == effect.category), Miss::OtherCategory)?;
    if let Some(ending) = standing.ending(at.generation, at.now) {
        return Err(Miss::Ended(ending));
    }

    let (holder, signed) = (terms.session.as_ref(), standing.grant.stamp().time);
    let own = holder == Some(&at.session.id);
    let (held, fits_mode) = match terms.kind {
        GrantKind::Session => (own && !at.session.is_delegated(), at.mode == Mode::Manual),
        GrantKind::Timed => (
            at.session.holds_timed(holder, signed),
            at.mode == Mode::Manual || effect.category == Category::Read,
        ),
        GrantKind::Lease => (own, at.mode == Mode::Auto),
    };
    need(held, Miss::OtherSession)?;
    need(fits_mode, Miss::OtherMode)?;

    let pin = pins.iter().find(|pin| pin.identity == at.server_identity);
    let pin = pin.ok_or(Miss::ServerChanged)?;
    need((at.same_tool_in)(&pin.tools), Miss::ToolChanged)
}

impl Gap {
    /// The reason as a prompt gives it.
    pub fn sentence(&self) -> String {
        let (id, miss) = match self {
            Self::PerAct(why) => return format!("Signed each time: {}.", visible(why)),
            Self::NoGrant => return "No grant covers it.".to_owned(),
            Self::Missed(id, miss) => (id, miss),
        };
        let how = match miss {
            Miss::OtherServer => "is for another server",
            Miss::OtherResource => "is for another place",
            Miss::OtherCategory => "is for another kind of effect",
            Miss::Ended(Ending::Revoked) => "was revoked",
            Miss::Ended(Ending::Expired) => "has expired",
            Miss::Ended(Ending::UsedUp) => "is used up",
            Miss::Ended(Ending::Replaced) => "was replaced",
            Miss::Ended(Ending::SessionEnded) => "ended with its session",
            Miss::Ended(Ending::GenerationEnded) => "ended with a pause, restore or key change",
            Miss::OtherSession => "is not this session's",
            Miss::OtherMode => "does not apply in this mode",
            Miss::ServerChanged => {
                "predates a change of the server's command, URL, roots, plugins or settings"
            }
            Miss::ToolChanged => "predates a change of this tool's definition",
        };
        format!("No grant covers it: {id} {how}.")
    }
}
