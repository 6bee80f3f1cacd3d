//! Git. The everyday verbs are described as effects on the working tree, and the host asks git which
//! files those involve. Any other verb is an `execute`.

pub(super) mod branches;
mod checkout;
mod content;
mod index;
mod names;
mod opaque;
mod pathspecs;
mod push;
mod refs;
mod repository;
#[cfg(test)]
mod tests;

use countersign_plugin::NOT_KNOWN;
use repository::Repository;

use crate::checkouts::Place;
use crate::context::{Context, Describe};
use crate::options::is_among;
use crate::word::Word;

type Verb = fn(&mut Context, &Repository, &[Word]);

pub(super) const VERBS: &[(&str, Verb)] = &[
    ("add", index::add),
    ("blame", content::blame),
    ("branch", refs::branch),
    ("cat-file", content::cat_file),
    ("check-ignore", names::check_ignore),
    ("checkout", checkout::checkout),
    ("clean", index::clean),
    ("commit", index::commit),
    ("config", names::config),
    ("describe", refs::describe),
    ("diff", content::diff),
    ("for-each-ref", refs::for_each_ref),
    ("grep", content::grep),
    ("log", content::log),
    ("ls-files", names::ls_files),
    ("ls-tree", names::ls_tree),
    ("merge", checkout::merge),
    ("merge-base", refs::merge_base),
    ("mv", index::mv),
    ("reflog", content::reflog),
    ("remote", names::remote),
    ("reset", checkout::reset),
    ("restore", checkout::restore),
    ("rev-list", content::rev_list),
    ("rev-parse", refs::rev_parse),
    ("rm", index::rm),
    ("shortlog", content::shortlog),
    ("show", content::show),
    ("show-ref", refs::show_ref),
    ("stash", checkout::stash),
    ("status", names::status),
    ("switch", checkout::switch),
    ("symbolic-ref", refs::symbolic_ref),
    ("tag", refs::tag),
    ("worktree", names::worktree),
];

const OPTIONS: &str = "-C= -c= -P|--no-pager --no-optional-locks -v|--version -h|--help";

/// Settings that only change how git prints, or whom it names as the author. A section ends in a dot.
const HARMLESS_SETTINGS: &str = "advice. color. column. core.abbrev core.quotepath diff.algorithm \
    diff.context diff.mnemonicprefix diff.noprefix diff.renames init.defaultbranch log.date \
    log.decorate user.email user.name";
const HARMLESS_VALUES: [&str; 5] = [
    "commit.gpgsign=false",
    "tag.gpgsign=false",
    "core.editor=true",
    "core.pager=cat",
    "core.pager=",
];

pub(super) fn find(name: &str) -> Option<Describe> {
    (name == "git").then_some(git)
}

fn git(cx: &mut Context, arguments: &[Word]) {
    let options = cx.leading_options(OPTIONS, arguments);
    for folder in options.values("-C") {
        cx.change_folder(folder);
    }
    if !options.values("-c").all(is_harmless_setting) {
        cx.unknown("it changes a setting of git, which could make git run a program");
    }
    let Some((verb, rest)) = options.operands.split_first() else { return };
    let name = verb.text().unwrap_or_default();
    if options.has_any("-v -h") {
        return cx.execute(&["help"]);
    }
    if options.problem.is_some() {
        // An option that is not listed may have a value, which would be taken for the verb here.
        return any_verb_among(cx, &options.operands);
    }
    let repository = Repository::around(cx, verb, rest);
    let place = Place { folder: cx.folder(), top: repository.as_ref().map(|it| it.top.clone()) };
    // The host reads the repository's own settings, and would not see these.
    let is_redirected =
        is_among(name, "pull push") && options.values("-c").any(may_choose_branches);
    let place = if is_redirected { Place::of_unknown_repository() } else { place };
    let outcome = branches::of(cx, name, rest);
    cx.branch_changes = outcome.changes(&place);
    let known = VERBS.iter().find(|(known, _)| *known == name);
    known.inspect(|(verb, _)| cx.names(&[verb]));
    match (name, known) {
        ("version", _) if rest.is_empty() => {}
        (_, None) => opaque::describe(cx, name, rest),
        (_, Some((_, describe))) => match repository {
            Some(repository) => describe(cx, &repository, rest),
            None if name == "diff" => content::diff_outside_repository(cx, rest),
            None => cx.execute(&[name]),
        },
    }
    if name == "push" {
        push::describe(cx, &place, rest, !options.has("-C"));
    }
    let may_be_alias = known.is_none() && !opaque::is_known(name) && name != "version";
    if let Some(name) = outcome.checks_out.as_deref().or(may_be_alias.then_some(NOT_KNOWN)) {
        cx.checks_out(&place, name);
    }
}

/// For a command whose verb and repository are not certain, so that a rule on `git push` or on a branch
/// still holds.
fn any_verb_among(cx: &mut Context, words: &[Word]) {
    let place = Place::of_unknown_repository();
    for (index, word) in words.iter().enumerate() {
        let (verb, rest) = (word.text().unwrap_or_default(), &words[index + 1..]);
        let outcome = branches::of(cx, verb, rest);
        cx.branch_changes = outcome.changes(&place);
        if opaque::is_known(verb) {
            opaque::describe(cx, verb, rest);
        } else if !cx.branch_changes.is_empty() {
            cx.execute(&[verb]);
        }
        if verb == "push" {
            push::describe(cx, &place, rest, false);
        }
        outcome.checks_out.inspect(|name| cx.checks_out(&place, name));
    }
}

fn may_choose_branches(setting: &Word) -> bool {
    let lower = setting.start().to_lowercase();
    lower
        .split_once('.')
        .is_none_or(|(section, _)| is_among(section, "branch include includeif push remote"))
}

fn is_harmless_setting(setting: &Word) -> bool {
    let lower = setting.start().to_lowercase();
    let Some((key, _)) = lower.split_once('=') else { return false };
    let names_key = |known: &str| known == key || (known.ends_with('.') && key.starts_with(known));
    HARMLESS_SETTINGS.split_whitespace().any(names_key)
        || (setting.text().is_some() && HARMLESS_VALUES.contains(&lower.as_str()))
}
