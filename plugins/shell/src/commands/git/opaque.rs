//! The verbs of git that are an `execute`. A remote that is given by name has a URL that a plugin
//! cannot see, so only a URL in the command itself is a `connect`.

use countersign_plugin::{Effect, NOT_KNOWN, Operand};

use super::repository::note_change;
use crate::commands::address;
use crate::commands::programs::mail;
use crate::context::Context;
use crate::options::is_among;
use crate::word::Word;

/// Only these may be named in an effect. Any other word is an alias, which may stand for any verb.
const VERBS: &str = "am apply archive bisect bundle cherry cherry-pick clone count-objects diff-files \
    diff-index diff-tree fetch format-patch fsck gc hash-object help imap-send init lfs ls-remote \
    maintenance merge-file merge-tree name-rev notes prune pull push range-diff rebase remote \
    repack rerere revert send-email send-pack show-branch sparse-checkout stash submodule subtree \
    svn update-index update-ref var verify-commit verify-tag whatchanged worktree";
const SUBCOMMANDS: &str = "add bad branch create dcommit deinit disable fetch foreach good init \
    install list ls-files move prune pull push remove rename reset rm run set set-head set-url \
    show skip split start status sync track update";
const WITH_SUBCOMMANDS: &str = "bisect bundle lfs maintenance notes remote sparse-checkout stash submodule subtree svn worktree";
const WITH_REMOTES: &str = "clone fetch pull push ls-remote";

/// Git also takes any beginning of a long option.
const RUNNING_OPTIONS: [&str; 7] = [
    "--exec",
    "--upload-pack",
    "--receive-pack",
    "--ext-diff",
    "--config",
    "--template",
    "--open-files-in-pager",
];

pub(super) fn describe(cx: &mut Context, verb: &str, arguments: &[Word]) {
    note_change(cx);
    if verb == "config" {
        cx.execute(&[verb]);
        return cx.unknown("git's settings can make it run any program");
    }
    if !is_among(verb, VERBS) {
        return cx.unknown("this verb of git is not known, and may be an alias for any other");
    }
    let first = arguments.iter().find(|word| !word.start().starts_with('-')).and_then(Word::text);
    let subcommand =
        first.filter(|word| is_among(verb, WITH_SUBCOMMANDS) && is_among(word, SUBCOMMANDS));
    cx.execute(&Vec::from_iter([verb].into_iter().chain(subcommand)));
    if matches!(subcommand, Some("foreach" | "run"))
        || arguments.iter().any(|word| runs_a_program(verb, word))
    {
        cx.unknown("it may have git run another program");
    }
    if is_among(verb, WITH_REMOTES) {
        let sites = arguments.iter().filter_map(Word::text).filter_map(address::of_repository);
        sites.for_each(|site| cx.emit(site.connect()));
    }
    let has = |word| arguments.iter().any(|argument| argument.is(word));
    if verb == "send-email" {
        mail::send_patches(cx, arguments);
    } else if verb == "send-pack" || (verb == "subtree" && has("push")) {
        cx.emit(Effect::share(Operand::None).fact("branch", NOT_KNOWN).fact("force", NOT_KNOWN));
    } else if verb == "imap-send" || (is_among(verb, "lfs svn") && (has("push") || has("dcommit")))
    {
        cx.emit(Effect::share(Operand::None));
    } else if verb == "clone" {
        clone(cx, arguments);
    }
}

pub(super) fn is_known(verb: &str) -> bool {
    is_among(verb, VERBS)
}

fn runs_a_program(verb: &str, word: &Word) -> bool {
    let Some(text) = word.text() else { return word.may_be_flag() };
    let name = text.split('=').next().unwrap_or_default();
    let letters = match verb {
        "rebase" => &['x'][..],
        "clone" => &['u', 'c'],
        _ => &[],
    };
    match name.starts_with("--") {
        true => name.len() > 3 && RUNNING_OPTIONS.iter().any(|option| option.starts_with(name)),
        false => (name.starts_with('-') && name.contains(letters)) || text.starts_with("ext::"),
    }
}

/// Names the new folder, so that a grant for the project does not cover a clone into another place.
fn clone(cx: &mut Context, arguments: &[Word]) {
    const CLONE: &str = "-b|--branch= -o|--origin= --depth= --filter= --single-branch --no-tags \
        --bare --mirror --sparse -n|--no-checkout --recursive|--recurse-submodules=? \
        --shallow-submodules -q|--quiet -v|--verbose --progress";
    if let [_, folder] = &cx.options(CLONE, arguments).operands[..] {
        cx.touch(folder, |operand| Effect::create(operand).subtree());
    }
}
