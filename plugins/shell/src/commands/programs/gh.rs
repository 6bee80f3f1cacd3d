//! GitHub's command line. A verb reaches other people unless it is known only to read, or to work on
//! this machine.

use countersign_plugin::{Effect, NOT_KNOWN, Operand};

use crate::checkouts::Place;
use crate::commands::git::branches::as_fact;
use crate::context::Context;
use crate::options::{Options, Order, is_among};
use crate::word::Word;

/// Any other first word is an alias or an extension, which may do anything.
const GROUPS: &str = "attestation auth cache codespace config gist gpg-key issue label org pr \
    project release repo ruleset run search secret ssh-key variable workflow";
const WITHOUT_VERBS: &str = "browse help status version";
const KEEPING_TO_ITSELF: &str = "check checkout checks clone code commits diff download field-list \
    get issues item-list list prs repos set-default status verify view watch";
const SHARING: &str = "add archive cancel close comment create delete develop disable edit enable \
    fork lock merge pin ready rename reopen rerun review run set sync transfer unlock unpin \
    update-branch upload";

/// Parts of the endpoints and mutations that can change a branch, and of those that can submit a review.
const CHANGES_BRANCH: &str = "/merge /git/refs /contents/ /branches/ /update-branch mergePullRequest \
    mergeBranch AutoMerge enqueuePullRequest createCommitOnBranch updatePullRequestBranch createRef \
    updateRef deleteRef";
const REVIEWS: &str = "/reviews PullRequestReview(";

pub(super) fn gh(cx: &mut Context, arguments: &[Word]) {
    let Some((group, rest)) = next_name(arguments) else {
        return match arguments {
            [] => cx.execute(&["help"]),
            [flag] if flag.is("--version") || flag.is("--help") => cx.execute(&["help"]),
            _ => not_known(cx),
        };
    };
    if group == "api" {
        return api(cx, rest);
    }
    if is_among(group, WITHOUT_VERBS) {
        return cx.execute(&[group]);
    }
    let Some((verb, rest)) = next_name(rest).filter(|_| is_among(group, GROUPS)) else {
        return not_known(cx);
    };
    let verb = match verb {
        "ls" => "list",
        "new" => "create",
        "co" => "checkout",
        other => other,
    };
    if is_among(group, "issue pr") && is_among(verb, "comment create edit review") {
        cx.message_options = &["-t", "--title", "-b", "--body"];
    }
    if group == "auth" && (verb != "status" || !rest.is_empty()) {
        cx.execute(&["auth"]);
        cx.unknown("it may show or change the credentials for GitHub");
    } else if is_among(verb, KEEPING_TO_ITSELF) && (group, verb) != ("label", "clone") {
        cx.execute(&[group, verb]);
        if (group, verb) == ("pr", "checkout") {
            cx.checks_out(&Place::of_unknown_repository(), NOT_KNOWN);
        }
    } else {
        let named = [group, verb];
        cx.execute(if is_among(verb, SHARING) { &named } else { &named[..1] });
        let share = Effect::share(Operand::None);
        cx.emit(
            fact(group, verb, rest).iter().fold(share, |share, (name, it)| share.fact(name, it)),
        );
    }
}

/// The fact that the GitHub plugin gives for the same action.
fn fact(group: &str, verb: &str, arguments: &[Word]) -> Option<(&'static str, String)> {
    const OPTIONS: &str = "-B|--base= -b|--body|--branch= -t|--title= -F|--body-file= \
        -a|--approve -r|--request-changes -c|--comment";
    let options = Options::parse(&[OPTIONS], arguments, Order::Mixed);
    let named = |flag| as_fact(options.value(flag).and_then(Word::text));
    Some(match (group, verb) {
        ("pr", "merge" | "update-branch") => ("branch", NOT_KNOWN.into()),
        ("repo", "sync") => ("branch", named("-b")),
        ("pr", "create") => ("base", named("-B")),
        ("pr", "edit") if options.has("-B") => ("base", named("-B")),
        ("pr", "review") => {
            let verdicts = [("-a", "approve"), ("-r", "request-changes"), ("-c", "comment")];
            let verdict = verdicts.into_iter().find(|(flag, _)| options.has(flag));
            ("review", verdict.map_or(NOT_KNOWN, |(_, verdict)| verdict).into())
        }
        _ => return None,
    })
}

/// The next word that is not the choice of a repository, which may come before a verb.
fn next_name(words: &[Word]) -> Option<(&str, &[Word])> {
    match words {
        [flag, value, rest @ ..] if (flag.is("-R") || flag.is("--repo")) && value.is_single() => {
            next_name(rest)
        }
        [flag, rest @ ..] if flag.start().starts_with("--repo=") && flag.is_single() => {
            next_name(rest)
        }
        [word, rest @ ..] => {
            word.text().filter(|name| !name.starts_with('-')).map(|name| (name, rest))
        }
        [] => None,
    }
}

fn not_known(cx: &mut Context) {
    cx.execute(&[]);
    cx.unknown("this command of gh is not known, and may reach other people");
}

fn api(cx: &mut Context, arguments: &[Word]) {
    const API: &str = "-X|--method= -f|--raw-field= -F|--field= --input=< -H|--header= -q|--jq= \
        -t|--template= -i|--include --paginate --slurp --silent --cache=";
    cx.execute(&["api"]);
    let options = cx.options(API, arguments);
    let mut sends_a_file = options.has("--input");
    for field in options.values("-F") {
        match field.start().split_once('=') {
            Some((name, value)) if value.starts_with('@') => {
                sends_a_file = true;
                if value != "@-" {
                    cx.read(&field.after(name.len() + 2));
                }
            }
            Some((_, value)) if !value.is_empty() => {}
            _ => sends_a_file |= field.text().is_none(),
        }
    }
    let mut fields = options.values("-f").chain(options.values("-F"));
    let only_reads = match (options.value("-X"), &options.operands[..]) {
        (_, [endpoint]) if endpoint.is("graphql") => {
            fields.all(|field| field.text().is_some_and(|text| !text.contains("mutation")))
        }
        (Some(method), _) => method.is("GET") || method.is("HEAD"),
        // Any field makes the request a POST.
        (None, _) => fields.next().is_none(),
    };
    if sends_a_file || !only_reads {
        let may_name = |parts: &str, word: &Word| match word.text() {
            Some(text) => parts.split(' ').any(|part| text.contains(part)),
            None => {
                parts.split(' ').any(|part| word.typed.contains(part)) || word.start().is_empty()
            }
        };
        let fields = options.values("-f").chain(options.values("-F"));
        let is_graphql = options.operands.iter().any(|endpoint| endpoint.is("graphql"));
        let words = Vec::from_iter(options.operands.iter().chain(fields.filter(|_| is_graphql)));
        let may_do =
            |parts| (is_graphql && sends_a_file) || words.iter().any(|it| may_name(parts, it));
        let facts = [("branch", CHANGES_BRANCH), ("review", REVIEWS)].into_iter();
        let facts = facts.filter(|(_, parts)| may_do(parts));
        cx.emit(facts.fold(Effect::share(Operand::None), |it, (name, _)| it.fact(name, NOT_KNOWN)));
    }
}
