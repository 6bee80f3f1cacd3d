//! Putting a described call to policy. If the call would read a folder that holds restricted files, it
//! is narrowed to leave them out, or else the agent is told which narrower call would pass.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use countersign_components::wit;
use countersign_consent::effect::only_reads;
use countersign_consent::text::{excerpt, listed, quoted, visible};
use countersign_consent::{Json, Reason, Result};
use countersign_disk::git::Listing;
use countersign_disk::paths::{self, Kind, Node};
use countersign_policy::{
    Description, Judgement, PolicyRequest, RestrictedFiles, Ruling, WhoCanNarrow,
};

use super::describe::Described;
use super::requests;
use super::target::Runner;

/// The longest arguments that are suggested to an agent.
const MAX_ADVICE_BYTES: usize = 4000;

/// A call with policy's ruling on each of its effects, whether or not they permit it.
pub(crate) struct Judged<S> {
    pub(crate) described: Described<S>,
    pub(crate) rulings: Vec<Ruling>,
    pub(crate) left_out: LeftOut,
    pub(super) restricted: RestrictedFiles,
    pub(super) listings: Vec<Listing>,
}

/// The restricted paths that a server's answer will lack.
#[derive(Clone, Debug, Default)]
pub(crate) struct LeftOut {
    pub(crate) paths: Vec<String>,
    /// Whether the server will include them, and its plugin has to take them out of the result.
    pub(super) needs_filter: bool,
}

/// Whether the file at this real path holds only what the session put there.
pub(crate) type MadeBySession<'a> = &'a dyn Fn(&str) -> bool;

pub(crate) fn judge_and_narrow<S>(
    mut described: Described<S>,
    made_by_session: MadeBySession,
) -> Result<Judged<S>> {
    let Judgement { mut rulings, restricted, mut listings } =
        ask_policy(&described, made_by_session);
    let paths = restricted_paths(&rulings);
    let mut left_out = LeftOut::default();
    let is_refused_anyway =
        rulings.iter().any(|ruling| ruling.refusal.is_some() && ruling.narrowable.is_none());
    if paths.is_empty() || is_refused_anyway {
        return Ok(Judged { described, rulings, left_out, restricted, listings });
    }
    let runner = described.target().runner;
    let client = described.target().client.clone();
    let keeps_its_arguments = client.as_ref().is_some_and(|client| !client.takes_new_arguments);
    let narrowing = described.examine().narrow(&paths)?;
    match narrowing {
        wit::Narrowing::Unaffected => rulings = without_restricted(rulings),
        wit::Narrowing::Filter if runner == Runner::Server => {
            (rulings, left_out) =
                (without_restricted(rulings), LeftOut { paths, needs_filter: true });
        }
        // The host cannot change what this client does, so it can only name the narrower call.
        wit::Narrowing::Arguments(arguments)
            if keeps_its_arguments && arguments.len() > MAX_ADVICE_BYTES =>
        {
            refuse_as_too_wide(&mut rulings, &paths, "Make the call on a smaller folder");
        }
        wit::Narrowing::Arguments(arguments) if keeps_its_arguments => {
            let advice =
                format!("Make the call with these arguments instead: {}", visible(&arguments));
            refuse_as_too_wide(&mut rulings, &paths, &advice);
        }
        wit::Narrowing::Arguments(arguments) => {
            let arguments = Json::parse(&arguments).ok().filter(Json::is_object);
            let malformed =
                || Reason::PluginFailed.because("a plugin's narrower arguments are not an object");
            described.change_arguments(Arc::new(arguments.ok_or_else(malformed)?))?;
            Judgement { rulings, listings, .. } = ask_policy(&described, made_by_session);
            let still = restricted_paths(&rulings);
            if still.is_empty() || described.examine().narrow(&still)? == wit::Narrowing::Unaffected
            {
                (rulings, left_out) =
                    (without_restricted(rulings), LeftOut { paths, needs_filter: false });
            }
        }
        wit::Narrowing::Impossible(Some(advice)) if client.is_some() => {
            refuse_as_too_wide(&mut rulings, &paths, &visible(&excerpt(&advice, 500)));
        }
        wit::Narrowing::Impossible(Some(advice)) => {
            advise(&mut rulings, |_| visible(&excerpt(&advice, 500)))
        }
        wit::Narrowing::Impossible(None) | wit::Narrowing::Filter => {
            advise(&mut rulings, |folder| {
                try_a_part(&*described.analysis().paths.files, folder, &paths)
            });
        }
    }
    Ok(Judged { described, rulings, left_out, restricted, listings })
}

/// The restricted paths that a provider's read would come across. A running host does not look ahead
/// for them, since it asks about each file as the provider opens it.
pub(crate) fn hidden_from_provider<S>(described: &Described<S>) -> Vec<String> {
    match who_can_narrow(described) {
        WhoCanNarrow::Host => {
            restricted_paths(&ask_policy_with(described, WhoCanNarrow::Plugin, &|_| false).rulings)
        }
        WhoCanNarrow::Plugin | WhoCanNarrow::Nobody | WhoCanNarrow::Sandbox => Vec::new(),
    }
}

fn who_can_narrow<S>(described: &Described<S>) -> WhoCanNarrow {
    let (target, effects) = (described.target(), Vec::from_iter(described.effects().cloned()));
    match target.runner {
        _ if described.is_confined() => WhoCanNarrow::Sandbox,
        Runner::Provider if only_reads(&effects) => WhoCanNarrow::Host,
        _ if target.classifier.has_narrower() => WhoCanNarrow::Plugin,
        _ => WhoCanNarrow::Nobody,
    }
}

fn ask_policy<S>(described: &Described<S>, made_by_session: MadeBySession) -> Judgement {
    ask_policy_with(described, who_can_narrow(described), made_by_session)
}

fn ask_policy_with<S>(
    described: &Described<S>,
    who_can_narrow: WhoCanNarrow,
    made_by_session: MadeBySession,
) -> Judgement {
    let (target, call, analysis) = (described.target(), described.call(), described.analysis());
    let request = PolicyRequest {
        actor: target.actor.clone(),
        server: target.server.clone(),
        tool: call.name.clone(),
        history: target.history().cloned().unwrap_or_default(),
        paths: analysis.paths.clone(),
        who_can_narrow,
    };
    let context = &analysis.paths;
    let bases: BTreeSet<_> = context
        .roots
        .iter()
        .chain(&*target.named_folders)
        .chain([&context.working_directory])
        .cloned()
        .collect();
    let description = Description {
        effects: &analysis.effects,
        unexplained: &described.unexplained(),
        bases: &Vec::from_iter(bases),
        has_input: call.continuation.is_some(),
        made_by_session,
    };
    let mut judgement = target.policy.judge(request, &description);
    let is_routine = requests::is_routine(target, call);
    for ruling in judgement.rulings.iter_mut().filter(|ruling| !ruling.is_forbidden()) {
        let effect = &ruling.need.effect;
        if is_routine || target.client.as_ref().is_some_and(|it| it.is_housekeeping(effect)) {
            ruling.waive_as_routine();
        }
    }
    judgement
}

fn restricted_paths(rulings: &[Ruling]) -> Vec<String> {
    let narrowable = rulings.iter().filter_map(|ruling| ruling.narrowable.as_ref());
    Vec::from_iter(
        narrowable.flat_map(|narrowable| narrowable.restricted.clone()).collect::<BTreeSet<_>>(),
    )
}

fn without_restricted(rulings: Vec<Ruling>) -> Vec<Ruling> {
    let narrowed = |mut ruling: Ruling| {
        ruling.narrowable.take().map_or(ruling, |narrowable| narrowable.without_them)
    };
    rulings.into_iter().map(narrowed).collect()
}

/// Adds advice, given the folder, to each refusal that narrowing would have avoided.
fn advise(rulings: &mut [Ruling], advice: impl Fn(&str) -> String) {
    for Ruling { need, refusal, .. } in
        rulings.iter_mut().filter(|ruling| ruling.narrowable.is_some())
    {
        if let (Some(refusal), Some(folder)) = (refusal, need.effect.path()) {
            refusal.detail += &format!(". {}", advice(folder));
        }
    }
}

/// Refuses even what a person could sign for, since the agent can get the rest without asking anyone.
fn refuse_as_too_wide(rulings: &mut [Ruling], paths: &[String], advice: &str) {
    let reached = listed(paths.iter().take(5).map(|path| quoted(path)));
    for ruling in rulings.iter_mut().filter(|ruling| ruling.narrowable.is_some()) {
        let detail =
            || format!("the call would also read {reached}, which only a person can allow");
        ruling.refusal.get_or_insert_with(|| Reason::CallTooWide.because(detail()));
    }
    advise(rulings, |_| advice.to_owned());
}

/// Names up to three entries of the folder that hold none of the restricted paths, folders first.
fn try_a_part(files: &dyn paths::FileSystem, folder: &str, restricted: &[String]) -> String {
    let mut entries = files.entries(Path::new(folder)).unwrap_or_default();
    entries.sort_by_key(|(name, node)| (*node != Node::Plain(Kind::Folder), name.clone()));
    let names =
        entries.iter().filter_map(|(name, _)| name.to_str()).filter(|name| !name.starts_with('.'));
    let is_clear = |part: &String| !restricted.iter().any(|path| paths::is_within(path, part));
    let parts = names.map(|name| paths::join(folder, name)).filter(is_clear).take(3);
    match listed(parts.map(|part| quoted(&part))) {
        none if none.is_empty() => {
            "A narrower call would pass, on a part of the folder that does not hold it".to_owned()
        }
        parts => format!("A narrower call would pass, on parts such as {parts}"),
    }
}
