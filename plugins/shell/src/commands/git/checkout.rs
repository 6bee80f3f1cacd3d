//! The verbs that change the files in the working tree to what a commit or the index holds.

use countersign_plugin::path::Kind;
use countersign_plugin::{Effect, Git, Operand};

use super::pathspecs::Pathspecs;
use super::repository::{LOSES_CHANGES, Repository, revision};
use super::{content, opaque};
use crate::context::Context;
use crate::options::Options;
use crate::word::Word;

pub(super) fn checkout(cx: &mut Context, repository: &Repository, arguments: &[Word]) {
    const CHECKOUT: &str =
        "-b= -B= -d|--detach -f|--force -t|--track=? --no-track -q|--quiet --ours --theirs";
    let options = cx.options(CHECKOUT, arguments);
    if options.has_any("-b -B") {
        return change_branch(cx, repository, &options, options.operands.first());
    }
    match Pathspecs::after_revisions(cx, repository, &options, 0) {
        (revisions @ ([] | [_]), pathspecs) if pathspecs.is_empty() => {
            change_branch(cx, repository, &options, revisions.first());
        }
        (revisions @ ([] | [_]), pathspecs) => {
            // A name that is both a file and a branch is taken for the branch.
            if let (None, Some(first)) = (options.separator, options.operands.first())
                && let Some(name) = first.text().filter(|name| !name.starts_with(':'))
                && revisions.is_empty()
            {
                repository.update_files(cx, Git::Checkout(name));
            }
            revisions.iter().for_each(|word| repository.require_commit(cx, word));
            discard(cx, repository, revisions.first(), &pathspecs);
        }
        _ => cx.unknown("it is not clear which words name files, whose changes git would discard"),
    }
}

pub(super) fn switch(cx: &mut Context, repository: &Repository, arguments: &[Word]) {
    const SWITCH: &str = "-c|--create= -C|--force-create= -d|--detach \
        -f|--force|--discard-changes -t|--track=? --no-track -q|--quiet";
    let options = cx.options(SWITCH, arguments);
    change_branch(cx, repository, &options, options.operands.first());
}

fn change_branch(cx: &mut Context, repository: &Repository, options: &Options, to: Option<&Word>) {
    if let Some(name) = options.value("-b").or(options.value("-c")) {
        repository.create_ref(cx, "heads", name);
    }
    if options.has_any("-B -C") {
        let why = "it can drop the only name that some commits have";
        repository.change(cx, repository.store_update().each_time(why));
    }
    if options.has("-f") {
        repository.change(cx, repository.files_update(Git::Diff("HEAD")).each_time(LOSES_CHANGES));
    }
    match to.and_then(|word| revision(cx, word)) {
        Some(name) => update_to(cx, repository, name),
        None => repository.update_store(cx),
    }
}

fn update_to(cx: &mut Context, repository: &Repository, name: &str) {
    // `A...B` is their merge base, which the host would take for the name of a file.
    let operation = match name {
        "-" => Git::Checkout("@{-1}"),
        _ if name.contains("..") => Git::History,
        _ => Git::Checkout(name),
    };
    repository.update_files(cx, operation);
}

/// Overwrites the files that the pathspecs match, from a revision or else from the index.
fn discard(cx: &mut Context, repository: &Repository, from: Option<&Word>, pathspecs: &Pathspecs) {
    let reach = pathspecs.reach(&repository.top);
    if reach.iter().all(|path| cx.kind(path) == Some(Kind::File)) {
        repository.update_store(cx);
        for file in reach {
            cx.emit(Effect::update(Operand::path(file)).no_follow().each_time(LOSES_CHANGES));
        }
    } else {
        let operation = from.and_then(|word| revision(cx, word)).map_or(Git::Unstaged, Git::Diff);
        repository.change(cx, repository.files_update(operation).each_time(LOSES_CHANGES));
    }
}

pub(super) fn restore(cx: &mut Context, repository: &Repository, arguments: &[Word]) {
    const RESTORE: &str = "-S|--staged -W|--worktree -s|--source= --ours --theirs -q|--quiet";
    let options = cx.options(RESTORE, arguments);
    let pathspecs = Pathspecs::of(cx, repository, &options);
    options.values("-s").for_each(|word| repository.require_commit(cx, word));
    if options.has("-S") && !options.has("-W") {
        return repository.update_store(cx);
    }
    let head = Word::known("HEAD");
    let from = options.value("-s").or(options.has("-S").then_some(&head));
    discard(cx, repository, from, &pathspecs);
}

pub(super) fn reset(cx: &mut Context, repository: &Repository, arguments: &[Word]) {
    let options = cx.options("--soft --mixed --hard -q|--quiet", arguments);
    let (revisions, _) = Pathspecs::after_revisions(cx, repository, &options, 0);
    if let Some(first) = revisions.first().filter(|_| options.operands.len() > 1) {
        repository.require_commit(cx, first);
    }
    if options.has("--hard") {
        let name = options.operands.first().map_or(Some("HEAD"), |word| revision(cx, word));
        let operation = name.map_or(Git::History, Git::Diff);
        repository.change(cx, repository.files_update(operation).each_time(LOSES_CHANGES));
    } else {
        repository.update_store(cx);
    }
    if options.separator != Some(0) && options.operands.first().is_some_and(|word| !word.is("HEAD"))
    {
        repository.move_name(cx);
    }
}

/// A merge changes only files in which the other commit differs from this one, and never overwrites
/// changes that are not committed.
pub(super) fn merge(cx: &mut Context, repository: &Repository, arguments: &[Word]) {
    const MERGE: &str = "--ff --no-ff --ff-only --squash --no-commit --no-edit -m|--message= \
        --no-verify -n|--no-stat -q|--quiet --abort --continue";
    let options = cx.options(MERGE, arguments);
    if options.has("--abort") {
        return repository
            .change(cx, repository.files_update(Git::Staged).each_time(LOSES_CHANGES));
    }
    if options.has("--continue") {
        return repository.update_store(cx);
    }
    let upstream = [Word::known("@{upstream}")];
    for word in if options.operands.is_empty() { &upstream } else { &options.operands[..] } {
        match revision(cx, word) {
            Some(name) => update_to(cx, repository, name),
            None => repository.update_store(cx),
        }
    }
}

pub(super) fn stash(cx: &mut Context, repository: &Repository, arguments: &[Word]) {
    let (verb, rest) = match arguments.split_first() {
        Some((first, rest)) if !first.start().starts_with('-') => (first.text(), rest),
        _ => (Some("push"), arguments),
    };
    match verb {
        Some("list") => content::list_commits(cx, repository, rest),
        Some("show") => content::show_stash(cx, repository, rest),
        Some("push" | "save") => push_stash(cx, repository, rest),
        Some("pop" | "apply") => {
            let options = cx.options("--index -q|--quiet", rest);
            let name = options.operands.first().map_or(Some("0"), |word| revision(cx, word));
            // A stash that an earlier part of the command makes has its files judged there.
            match name {
                Some(number) if number.parse::<u32>().is_ok() => {
                    repository.update_files(cx, Git::Checkout(&format!("refs/stash@{{{number}}}")));
                }
                Some(name) => update_to(cx, repository, name),
                None => {}
            }
        }
        Some("drop" | "clear") => {
            cx.options("-q|--quiet", rest);
            repository.change(cx, repository.store_update().each_time(LOSES_CHANGES));
        }
        _ => opaque::describe(cx, "stash", arguments),
    }
}

fn push_stash(cx: &mut Context, repository: &Repository, arguments: &[Word]) {
    const PUSH: &str = "-m|--message= -u|--include-untracked -k|--keep-index -q|--quiet";
    let untracked = cx.options(PUSH, arguments).has("-u").then(|| Git::Add(vec!["."]));
    for operation in [Git::Staged, Git::Unstaged].into_iter().chain(untracked) {
        repository.read_files(cx, operation.clone());
        repository.update_files(cx, operation);
    }
    if !cx.restricted_in(&repository.top).is_empty() {
        cx.cannot_narrow("");
    }
}
