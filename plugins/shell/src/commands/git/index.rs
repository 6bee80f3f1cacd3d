//! The verbs that stage, commit, move and remove files.

use countersign_plugin::path::{self, Kind};
use countersign_plugin::{Category, Effect, Git, Operand};

use super::pathspecs::{Exclusion, Pathspec, Pathspecs};
use super::repository::Repository;
use crate::context::Context;
use crate::word::Word;

/// What is staged can be shown from the store later, so staging a file reads it.
pub(super) fn add(cx: &mut Context, repository: &Repository, arguments: &[Word]) {
    const ADD: &str =
        "-A|--all -u|--update -f|--force -N|--intent-to-add -n|--dry-run -v|--verbose --chmod=";
    let options = cx.options(ADD, arguments);
    let pathspecs = Pathspecs::of(cx, repository, &options);
    // The reads below name all that it stages, so a later diff is told of no change.
    cx.emit_narrowed(repository.store_update());
    if pathspecs.is_empty() && !options.has_any("-A -u") {
        return;
    }
    let (files, folders): (Vec<_>, Vec<_>) = pathspecs
        .reach(&repository.top)
        .into_iter()
        .partition(|path| cx.kind(path) == Some(Kind::File));
    for file in files {
        cx.emit(Effect::read(Operand::path(file)));
    }
    if folders.is_empty() {
        return;
    }
    if options.has("-u") {
        repository.read_files(cx, Git::Unstaged);
    } else {
        let specs = from_top(repository, &folders);
        repository.read_files(cx, Git::Add(specs.iter().map(String::as_str).collect()));
    }
    if options.has("-f") || may_ignore_other_files(cx) {
        pathspecs.read_on_disk(cx, &repository.top, |effect| effect);
    }
    pathspecs.narrow(cx, repository, Exclusion::AsPatterns);
}

/// Whether an earlier part of the command writes a `.gitignore`, so that git may stage files which it
/// ignored when the host asked.
fn may_ignore_other_files(cx: &Context) -> bool {
    cx.effects().any(|effect| {
        effect.category != Category::Read
            && matches!(&effect.operand, Operand::Path(path) if path.ends_with("/.gitignore"))
    })
}

/// Pathspecs for the host, which runs git at the top.
fn from_top(repository: &Repository, paths: &[&str]) -> Vec<String> {
    let spelled = |path: &&str| match repository.relative(path) {
        None | Some("") => ".".to_owned(),
        Some(relative) => format!(":(literal){relative}"),
    };
    paths.iter().map(spelled).collect()
}

pub(super) fn commit(cx: &mut Context, repository: &Repository, arguments: &[Word]) {
    const COMMIT: &str = "-m|--message= -F|--file=< -C|--reuse-message= --fixup= -a|--all --amend \
        --no-edit --allow-empty -n|--no-verify -s|--signoff --no-gpg-sign --author= --date= \
        --reset-author --trailer= -o|--only -q|--quiet";
    let options = cx.options(COMMIT, arguments);
    let pathspecs = Pathspecs::of(cx, repository, &options);
    if options.has("-a") || !pathspecs.is_empty() {
        repository.read_files(cx, Git::Unstaged);
        if !pathspecs.is_empty() {
            pathspecs.narrow(cx, repository, Exclusion::Plain);
        } else if !pathspecs.restricted(cx, repository).is_empty() {
            cx.cannot_narrow("Run `git add -u`, and then commit without `-a`");
        }
    }
    repository.update_store(cx);
}

pub(super) fn rm(cx: &mut Context, repository: &Repository, arguments: &[Word]) {
    const RM: &str = "--cached -r -f|--force -q|--quiet -n|--dry-run --ignore-unmatch";
    let options = cx.options(RM, arguments);
    let pathspecs = Pathspecs::of(cx, repository, &options);
    repository.update_store(cx);
    if options.has_any("--cached -n") {
        return;
    }
    let delete = |path: &str| Effect::delete(Operand::path(path)).no_follow().not_moved();
    // With exclusions alone, git removes all the rest.
    if pathspecs.included.is_empty() && !pathspecs.is_empty() {
        cx.emit_narrowed(delete(&repository.top).subtree());
    }
    // A pattern may match anything in its folder, at any depth.
    for Pathspec { path, is_pattern } in &pathspecs.included {
        let effect = delete(path);
        cx.emit_narrowed(if options.has("-r") || *is_pattern { effect.subtree() } else { effect });
    }
}

pub(super) fn mv(cx: &mut Context, repository: &Repository, arguments: &[Word]) {
    let options = cx.options("-f|--force -k -v|--verbose", arguments);
    repository.update_store(cx);
    let Some((target, sources)) = options.operands.split_last() else { return };
    let Some(target) = cx.path(target).map(|typed| path::join("/", &typed)) else { return };
    for source in sources {
        let Some(source) = cx.path(source).map(|typed| path::join("/", &typed)) else { continue };
        let inside = path::join(&target, source.rsplit('/').next().unwrap_or_default());
        let destinations = match cx.kind(&target) {
            Some(Kind::Folder) => vec![inside],
            // An earlier part of the command may make the folder.
            Some(Kind::Missing) if cx.effects().any(|e| e.category == Category::Create) => {
                vec![target.clone(), inside]
            }
            _ => vec![target.clone()],
        };
        let is_file = cx.kind(&source) == Some(Kind::File);
        let creates = destinations.into_iter().map(Operand::Path).map(Effect::create);
        for effect in creates.chain([Effect::delete(Operand::Path(source))]) {
            cx.emit(if is_file { effect } else { effect.subtree() }.no_follow());
        }
    }
}

pub(super) fn clean(cx: &mut Context, repository: &Repository, arguments: &[Word]) {
    let options =
        cx.options("-n|--dry-run -f|--force -d -x -X -q|--quiet -e|--exclude=", arguments);
    let pathspecs = Pathspecs::of(cx, repository, &options);
    if options.has("-n") {
        repository.read_store(cx);
        pathspecs.read_on_disk(cx, &repository.folder, Effect::shows_names);
        return pathspecs.narrow(cx, repository, Exclusion::Plain);
    }
    let reach = pathspecs.reach(&repository.folder);
    let delete = |path: &str| {
        let effect = Effect::delete(Operand::path(path)).subtree().not_moved();
        effect.each_time("it deletes the files that git does not track")
    };
    // The host's list of untracked files leaves out those that are ignored.
    if options.has_any("-x -X -e") {
        repository.read_store(cx);
        reach.into_iter().for_each(|path| cx.emit_narrowed(delete(path)));
    } else {
        let specs = from_top(repository, &reach);
        let untracked = Git::Add(specs.iter().map(String::as_str).collect());
        cx.emit_narrowed(delete(&repository.top).git(untracked));
    }
}
