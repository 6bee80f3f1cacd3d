//! Suggested grants: after repeated approvals of one kind, the narrowest grant that would have covered them.
//!
//! An agent chooses what it asks for, so the waiting call never widens a suggestion. The places come from
//! what the person approved, and the call only has to lie among them.

use crate::command;
use crate::decide::Need;
use crate::effect::{Category, Effect, Extent, Resource};
use crate::grant::{GrantKind, Reach, Scope, ScopeKind, Target, Terms};
use crate::ids::{ApprovalId, SessionId};
use crate::offer::Offers;
use crate::presentation::{Held, Presentation};
use crate::time::Seconds;

/// How far back decisions count.
pub const WITHIN: Seconds = Seconds(24 * 3600);

/// Ends the sentence "it is not offered, because".
pub const WHY_NOT: &str = "no grant is suggested for this call";

const MIN_APPROVALS: usize = 3;

/// A grant for a call with more effects than this would be too long to read.
const MAX_EFFECTS: usize = 16;

/// An item's account and its first two names, such as an owner and a repository. Anything above that is
/// a whole account, or a whole service or owner in one.
const MIN_ITEM_NAMES: usize = 3;

/// Programs that run whatever their arguments say, whichever word comes next.
const LAUNCHERS: &str = "bash sh dash zsh ksh fish pwsh powershell cmd busybox env xargs sudo doas su \
    ssh nohup timeout time nice watch command eval exec";

/// Words that leave it open what runs if they end a command's name. `npm run` does, and `npm run build`
/// does not.
const RUNNERS: &str = "run x dlx shell repl python node deno bun tsx ts-node ruby perl php lua awk \
    npx bunx pnpx uvx";

/// A request that waits for a person.
pub struct Waiting<'a> {
    pub session: &'a SessionId,
    pub needs: &'a [Need],
    pub offers: &'a Offers,
    /// The person's home folder. It is never suggested, even where it is a server's root.
    pub home: Option<&'a str>,
}

/// An earlier request of the same agent, for the same server and project, that a person decided.
pub struct Decided<'a> {
    pub session: &'a SessionId,
    pub needs: &'a [Need],
    pub is_approved: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Suggestion {
    pub terms: Terms,
    /// How many of the approvals it would have covered.
    pub approvals: usize,
}

/// Finds the grant to suggest for a call, from the `earlier` decisions, newest first.
///
/// The grant is a part of the request's `wider` scope. So it is for the same agent and is never wider,
/// and there is none for a call that is signed each time.
pub fn suggest(call: &Waiting, earlier: &[Decided]) -> Option<Suggestion> {
    let wider = call.offers.scope(ScopeKind::Wider)?.terms()?;
    let effects: Vec<_> = unwaived(call.needs).collect();
    if effects.len() > MAX_EFFECTS || !is_covered(call.needs, &wider.reach) {
        return None;
    }
    let is_same_kind = |effect: &Effect| effects.iter().any(|own| own.category == effect.category);
    let counts = |decided: &&Decided| {
        decided.is_approved
            && wider.session.as_ref().is_none_or(|only| only == decided.session)
            && is_covered(decided.needs, &wider.reach)
            && unwaived(decided.needs).all(is_same_kind)
    };
    let approved: Vec<_> = earlier.iter().filter(counts).collect();
    let reach = effects.iter().map(|effect| narrowest(effect, &approved));
    let reach = without_overlap(reach.collect::<Option<_>>()?);
    if !contains_all(&wider.reach, &reach) || reach.iter().any(|it| is_too_wide(it, call.home)) {
        return None;
    }

    // The grant would also have let a denied call through, so the count starts again after one.
    let covered = earlier.iter().filter(|decided| is_covered(decided.needs, &reach));
    let covered: Vec<_> = covered.take_while(|it| it.is_approved).filter(counts).collect();
    if covered.len() < MIN_APPROVALS {
        return None;
    }
    let is_one_session = covered.iter().all(|decided| decided.session == call.session);
    let session = call.offers.scope(ScopeKind::Session).and_then(Scope::terms);
    if is_one_session && session.is_some_and(|session| contains_all(&session.reach, &reach)) {
        return None;
    }
    let terms = Terms {
        kind: GrantKind::Similar,
        session: is_one_session.then(|| call.session.clone()),
        // The call's own server comes first. Nothing was approved on the others.
        servers: vec![wider.servers.first()?.clone()],
        reach,
        projects: Vec::new(),
        ..wider.clone()
    };
    let terms = terms.with_projects(wider.projects.iter().cloned());
    terms.check().is_ok().then_some(Suggestion { terms, approvals: covered.len() })
}

impl Suggestion {
    /// The request with this as one more choice, just before `wider`.
    pub fn present(
        &self,
        id: &ApprovalId,
        held: &Held,
        labels: &[(Resource, String)],
    ) -> Presentation {
        let mut held = held.clone();
        let scopes = &mut held.offers.scopes;
        let narrower = scopes.iter().take_while(|scope| scope.kind() != ScopeKind::Wider).count();
        scopes.insert(narrower, Scope::Grant(self.terms.clone()));
        let mut presentation = Presentation::labelled(id, &held, labels);
        if let Some(choice) = presentation.choices.get_mut(narrower) {
            choice.sentence = format!(
                "{}. Suggested because it would have covered {} calls that you approved.",
                choice.sentence.trim_end_matches('.'),
                self.approvals
            );
        }
        presentation
    }
}

fn unwaived(needs: &[Need]) -> impl Iterator<Item = &Effect> {
    needs.iter().filter(|need| !need.waived).map(|need| &need.effect)
}

/// Whether a call needs a grant, and one with this reach would do.
fn is_covered(needs: &[Need], reach: &[Reach]) -> bool {
    needs.iter().all(|need| need.effect.is_eligible())
        && unwaived(needs).next().is_some()
        && unwaived(needs).all(|effect| reach.iter().any(|reach| reach.includes(effect)))
}

fn contains_all(outer: &[Reach], inner: &[Reach]) -> bool {
    inner.iter().all(|inner| outer.iter().any(|outer| outer.contains(inner)))
}

/// The narrowest reach that includes this effect and those of enough approvals. Returns `None` if the
/// approvals alone would fit in a narrower place, because the waiting call would then be widening it.
fn narrowest(effect: &Effect, approved: &[&Decided]) -> Option<Reach> {
    let itself = effect.anchor().filter(|_| effect.extent == Extent::Itself).map(Target::Itself);
    // A command is never widened: approving `git status` says nothing about `git`.
    let above = effect.resource.as_ref()?.ancestry().filter(|_| effect.category.is_on_data());
    let targets = itself.into_iter().chain(above.map(Target::Subtree));
    let reach =
        targets.map(|target| Reach { category: effect.category, target }).find(|reach| {
            let is_there =
                |decided: &&&Decided| unwaived(decided.needs).any(|it| reach.includes(it));
            approved.iter().filter(is_there).count() >= MIN_APPROVALS
        })?;

    let there = approved.iter().flat_map(|decided| unwaived(decided.needs));
    let places: Vec<_> = there.filter(|it| reach.includes(it)).filter_map(Effect::anchor).collect();
    let holds_all = |above: &Resource| places.iter().all(|place| place.is_within(above));
    let common = places.first()?.ancestry().find(holds_all)?;
    reach.target.resource()?.is_within(&common).then_some(reach)
}

fn without_overlap(mut reach: Vec<Reach>) -> Vec<Reach> {
    reach.sort();
    reach.dedup();
    let is_needed = |own: &&Reach| !reach.iter().any(|other| other != *own && other.contains(own));
    reach.iter().filter(is_needed).cloned().collect()
}

fn is_too_wide(Reach { category, target }: &Reach, home: Option<&str>) -> bool {
    match target.resource() {
        Some(folder @ Resource::Path(_)) => {
            let is_folder = matches!(target, Target::Subtree(_)) || *category == Category::Create;
            is_folder && home.is_some_and(|home| Resource::Path(home.into()).is_within(folder))
        }
        Some(item @ Resource::Item(_)) => item.item_names().count() < MIN_ITEM_NAMES,
        Some(Resource::Command(name)) => runs_anything(name),
        Some(Resource::Site(_)) | None => true,
    }
}

/// Whether a command's name leaves it to the arguments to say what runs. A grant does not bind those, so
/// approving `python check.py` must not lead to a grant of `python`. Without a subcommand, the name
/// cannot tell an interpreter from any other program.
fn runs_anything(name: &str) -> bool {
    let is_among = |list: &str, word: &str| {
        let word = word.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        list.split_whitespace().any(|known| known.eq_ignore_ascii_case(word))
    };
    let name = command::without_folder(name);
    let Some((_, last)) = name.rsplit_once(' ') else { return true };
    is_among(LAUNCHERS, command::program(name))
        || is_among(LAUNCHERS, last)
        || is_among(RUNNERS, last)
}
