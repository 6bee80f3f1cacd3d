//! Judging an effect that git carries out, by where the repository leads and which files it involves.

use std::collections::BTreeSet;

use countersign_consent::Result;
use countersign_consent::effect::{Category, DescribedEffect, Effect, GitOperation, Shows};
use countersign_consent::text::{listed, quoted};
use countersign_disk::git::{Repository, Store};
use countersign_disk::paths::{self, Kind};

use crate::restriction::{Folder, Restricted};

/// The top of the working tree that an effect is on. The effect of making a branch is on
/// `.git/refs/heads/NAME`.
pub(crate) fn work_tree(path: &str) -> &str {
    path.split_once("/.git/").map_or(path, |(top, _)| top)
}

/// Why a person has to sign for this operation, if the repository would have git run a command.
pub(crate) fn runs_commands(
    repository: &Repository,
    described: &DescribedEffect,
) -> Option<String> {
    let only_reads_history =
        described.effect.category == Category::Read && described.git == Some(GitOperation::Store);
    let settings = listed(repository.commands.iter().map(|key| quoted(key)));
    (!only_reads_history && !settings.is_empty())
        .then(|| format!("git would run or show what this repository sets as {settings}"))
}

/// An ignored file that a checkout of these files would overwrite. Git keeps no copy of it.
pub(crate) fn overwritten_for_good(
    folder: Folder,
    repository: &Repository,
    files: &BTreeSet<String>,
) -> Result<Option<String>> {
    if !matches!(folder.described.git, Some(GitOperation::Checkout(_))) {
        return Ok(None);
    }
    let is_there =
        |file: &&String| folder.evaluator.kind_at(&paths::join(folder.path, file)) != Kind::Missing;
    let untracked = repository.untracked(files.iter().filter(is_there).collect())?;
    Ok(untracked.first().map(|file| paths::join(folder.path, file)))
}

/// The restricted paths among the files that a git operation involves.
pub(crate) fn restricted_in(
    folder: Folder,
    repository: &Repository,
    files: &BTreeSet<String>,
) -> Vec<Restricted> {
    let names_only = folder.described.git == Some(GitOperation::Status);
    // A status shows names, so what matters there is the folders that hold them.
    let (involved, kind): (BTreeSet<&str>, _) = if names_only {
        (files.iter().flat_map(|file| paths::ancestors(file).skip(1)).collect(), Kind::Folder)
    } else {
        (files.iter().map(String::as_str).chain([""]).collect(), Kind::File)
    };
    let mut found: Vec<Restricted> = Vec::new();
    for relative in involved {
        let path = paths::join(folder.path, relative);
        if names_only && found.iter().any(|outer| paths::is_within(&path, &outer.path)) {
            continue;
        }
        let inner = folder.effect_on(&path, kind);
        // Another working tree of a repository shows the same history, so its rules hold here too.
        let alias = match &repository.store {
            Store::Own => None,
            Store::LinkedTo(main) | Store::Foreign(main) => Some(paths::join(main, relative)),
        };
        let shows = names_only.then_some(Shows::Names);
        found.extend(folder.restriction(&DescribedEffect {
            effect: Effect { typed: alias, ..inner.effect },
            shows,
            ..inner
        }));
    }
    found
}
