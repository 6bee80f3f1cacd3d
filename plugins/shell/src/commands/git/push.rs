//! A push shares once for each branch that it changes on the remote.

use countersign_plugin::{Effect, NOT_KNOWN, Operand};

use super::branches::{Target, as_fact, may_be_url};
use crate::checkouts::Place;
use crate::context::Context;
use crate::options::{Options, Order};
use crate::word::Word;

const PUSH: &str = "-u|--set-upstream -f|--force --force-with-lease=? --force-if-includes \
    --no-force-with-lease -d|--delete -n|--dry-run -q|--quiet -v|--verbose --no-verify --verify \
    --atomic -o|--push-option= --all|--branches --mirror --tags --follow-tags --no-follow-tags --prune \
    --porcelain --progress --no-progress --signed=? --no-signed --thin --no-thin \
    --recurse-submodules= --no-recurse-submodules --repo= -4|--ipv4 -6|--ipv6";

/// The usual ways to have the shell fill in the name of the current branch.
const CURRENT_BRANCH: [&str; 3] = [
    "$(git branch --show-current)",
    "$(git rev-parse --abbrev-ref HEAD)",
    "$(git symbolic-ref --short HEAD)",
];

/// `is_in_shells_folder` says that git has not been sent to another folder with `-C`.
pub(super) fn describe(
    cx: &mut Context,
    place: &Place,
    arguments: &[Word],
    is_in_shells_folder: bool,
) {
    let spelled = |word: &Word| match CURRENT_BRANCH.contains(&word.typed.trim_matches('"')) {
        true if is_in_shells_folder => Word::known("HEAD"),
        _ => word.clone(),
    };
    let arguments: Vec<_> = arguments.iter().map(spelled).collect();
    let options = Options::parse(&[PUSH], &arguments, Order::Mixed);
    let forces = options.has_any("-f --force-with-lease -d --mirror --prune");
    let share = |is_forced: bool| {
        let force = match options.problem {
            _ if forces || is_forced => "true",
            Some(_) => NOT_KNOWN,
            None => "false",
        };
        Effect::share(Operand::None).fact("force", force)
    };
    for (target, is_forced) in targets(&options) {
        let effects = match target {
            Some(target) => target.put_on(cx, place, &share(is_forced)),
            None => vec![share(is_forced)],
        };
        effects.into_iter().for_each(|effect| cx.emit(effect));
    }
}

/// What each part of the push changes, and whether that part alone is forced. A tag has no target.
fn targets(options: &Options) -> Vec<(Option<Target>, bool)> {
    let remote = options.operands.first().or(options.value("--repo"));
    // The host looks a remote up by its name, and a URL may hold a password.
    let remote = remote.map(|word| as_fact(word.text().filter(|name| !name.contains([':', '@']))));
    let mut targets = Vec::new();
    let mut refspecs = options.operands.iter().skip(1);
    while let Some(refspec) = refspecs.next() {
        match refspec.text().filter(|text| !may_be_url(text)) {
            Some("tag") => targets.extend(refspecs.next().map(|_| (None, false))),
            Some(text) if options.has("-d") => targets.push((Target::of_ref(text), true)),
            Some(text) => targets.push(of_refspec(text, remote.as_ref())),
            None => targets.push((Some(Target::not_known()), false)),
        }
    }
    if options.has_any("--all --mirror") {
        targets.push((Some(Target::All), false));
    }
    if options.has("--tags") {
        targets.push((None, false));
    }
    if targets.is_empty() {
        targets.push((Some(Target::Pushed { remote, source: None }), false));
    }
    // A mirror and a pruning push also delete the branches that only the remote has.
    if options.problem.is_some() || options.has_any("--mirror --prune") {
        targets.push((Some(Target::not_known()), false));
    }
    targets
}

fn of_refspec(text: &str, remote: Option<&String>) -> (Option<Target>, bool) {
    let refspec = text.trim_start_matches('+');
    let is_forced = text.starts_with('+') || (refspec.starts_with(':') && refspec != ":");
    let target = match refspec.rsplit_once(':') {
        _ if matches!(refspec, ":" | "refs/heads/*" | "refs/heads/*:refs/heads/*") => {
            Some(Target::All)
        }
        _ if matches!(refspec, "HEAD" | "@" | "HEAD:HEAD") => Some(Target::Current),
        Some((_, destination)) if !destination.starts_with("refs/*") => Target::of_ref(destination),
        _ if refspec.contains("refs/*") => Some(Target::not_known()),
        _ => Target::of_ref(refspec).map(|target| match target {
            Target::Named(name) if name != NOT_KNOWN => {
                Target::Pushed { remote: remote.cloned(), source: Some(name) }
            }
            other => other,
        }),
    };
    (target, is_forced)
}
