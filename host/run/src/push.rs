//! `countersign elevate -- git push`: asking the person for one exact push, and then making it.

use std::collections::BTreeSet;
use std::path::Path;

use countersign_consent::effect::{Category, DEFAULT_ACCOUNT, Effect, Extent, Resource};
use countersign_consent::presentation::Preview;
use countersign_consent::text::{count, listed};
use countersign_consent::{Delivery, Json, Reason, Reply, Result};
use countersign_disk::paths;
use countersign_gate::{Caller, HostAction, Outcome};
use countersign_private_git::{Destination, PrivateGit, Push, PushRequest, RefUpdate, Sent};
use serde_json::json;

use crate::context::Context;

/// The most commits, and the most files of one kind, that the prompt lists.
const MAX_LISTED: usize = 30;

pub(crate) fn is_push(words: &[String]) -> bool {
    PushRequest::is_push(words)
}

/// Works out exactly what would be sent. `directory` is where the command was typed.
pub(crate) fn plan(context: &Context, words: &[String], directory: &str) -> Result<Push> {
    let request = PushRequest::parse(words)?;
    let directory =
        request.folders.iter().fold(Path::new(directory).to_owned(), |at, to| at.join(to));
    let directory = paths::normalize(&directory.to_string_lossy());
    let mut writable = context.plan.write.clone();
    writable.push(context.private_folder.to_string_lossy().into_owned());
    git(context)?.plan_push(&request, &directory, &writable, &*context.guard)
}

/// Asks for the push, and makes it if it is signed. A reply is `{"code": N, "output": "…"}`.
pub(crate) fn perform(context: &Context, push: &Push, caller: &Caller) -> Outcome {
    let action = HostAction {
        tool: countersign_consent::run::PUSH,
        arguments: arguments(push),
        effects: effects(push),
        preview: preview(push),
    };
    let send = || match git(context).and_then(|git| git.push(push, &*context.guard)) {
        Ok(Sent::Finished { code, output }) => {
            let reply = json!({ "code": code, "output": output, "isError": code != 0 });
            Delivery::Answered(Reply::Result(reply.to_string()))
        }
        Ok(Sent::Interrupted(why)) => {
            Delivery::Lost(Reason::GitFailed.because(format!("the push was cut short: {why}")))
        }
        Err(refusal) => Delivery::NotSent(refusal),
    };
    context.gate.perform(action, caller, send)
}

fn git(context: &Context) -> Result<&PrivateGit> {
    context.git.get().ok_or_else(|| {
        Reason::ElevateInvalid.because("the project had no git repository when the run started")
    })
}

/// All that decides what the remote gets, for the signature to cover.
fn arguments(push: &Push) -> Json {
    let update = |RefUpdate { target, id, lease, .. }: &RefUpdate| match lease {
        Some(lease) => json!({ "ref": target, "commit": id, "replaces": lease }),
        None => json!({ "ref": target, "commit": id }),
    };
    Json::of(&json!({
        "remote": push.remote,
        "url": url(push),
        "updates": push.updates.iter().map(update).collect::<Vec<_>>(),
        "set_upstream": push.sets_upstream,
    }))
}

fn url(push: &Push) -> &str {
    match &push.destination {
        Destination::Local(path) => path,
        Destination::Network { .. } => &push.url,
    }
}

/// One share for each branch, and one for all the tags.
fn effects(push: &Push) -> Vec<Effect> {
    let share = |resource| Effect {
        each_time: Some("it pushes commits out of the run".to_owned()),
        ..Effect::new(Category::Share, Some(resource), Extent::Itself)
    };
    let shares = |resource: Resource| {
        let of = |RefUpdate { target, lease, .. }: &RefUpdate| {
            let share = share(resource.clone()).with_fact("force", &lease.is_some().to_string());
            let branch = target.strip_prefix("refs/heads/");
            branch.into_iter().fold(share, |share, name| share.with_fact("branch", name))
        };
        let mut shares: Vec<_> = push.updates.iter().map(of).collect();
        shares.sort_by(|one, other| one.facts.cmp(&other.facts));
        shares.dedup();
        if shares.is_empty() { vec![share(resource)] } else { shares }
    };
    match &push.destination {
        Destination::Local(path) => shares(Resource::Path(path.clone())),
        Destination::Network { site, repository } => {
            let names = repository.split('/').filter(|name| !name.is_empty()).map(str::to_owned);
            let names: Vec<_> = [site.host().to_string()].into_iter().chain(names).collect();
            let site = Some(Resource::Site(site.clone()));
            let connect = Effect::new(Category::Connect, site, Extent::Itself);
            [shares(Resource::item(DEFAULT_ACCOUNT, &names)), vec![connect]].concat()
        }
    }
}

fn preview(push: &Push) -> Preview {
    let targets = some_of(push.updates.iter().map(|update| &update.target));
    let forces = push.updates.iter().any(|update| update.lease.is_some());
    let verb = if forces { "Force-push" } else { "Push" };
    let commits = count(push.commits.len(), "commit");
    let summary = format!("{verb} {commits} to {targets} at {}", url(push));

    let mut fields = Vec::new();
    if forces {
        fields.push(("Forces", "It may discard commits that the remote has now.".to_owned()));
    }
    let files = |names: &BTreeSet<String>| (!names.is_empty()).then(|| some_of(names.iter()));
    fields.extend(files(&push.ci_files).map(|names| ("CI files changed", names)));
    fields.extend(files(&push.hidden_files).map(|names| ("Hidden files changed", names)));
    fields.extend(push.commits.iter().take(MAX_LISTED).map(|commit| ("Commit", commit.clone())));
    if push.commits.len() > MAX_LISTED {
        fields.push(("And", count(push.commits.len() - MAX_LISTED, "older commit")));
    }
    let fields = fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
    Preview { summary, code: None, fields, diffs: Vec::new() }
}

fn some_of<'a>(names: impl ExactSizeIterator<Item = &'a String>) -> String {
    let others = (names.len() > MAX_LISTED).then(|| count(names.len() - MAX_LISTED, "other"));
    listed(names.take(MAX_LISTED).cloned().chain(others))
}
