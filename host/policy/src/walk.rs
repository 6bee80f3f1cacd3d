//! Looking through a folder on the disk, within a bound, for the restricted files that it holds.

use std::collections::BTreeSet;
use std::path::Path;

use countersign_consent::Reason;
use countersign_consent::effect::{Category, DescribedEffect, Effect, GitOperation, Shows};
use countersign_consent::text::quoted;
use countersign_disk::git::Repository;
use countersign_disk::paths::{self, Kind, Node};

use crate::lists::SECRET;
use crate::request::WhoCanNarrow;
use crate::restriction::{Folder, Restricted, Restriction};

/// The most entries that are looked at in all, and in one of the folder's own subfolders. A subfolder
/// past the bound counts as restricted, so that one large build folder does not stop a search.
const MAX_ENTRIES: usize = 200_000;
const MAX_ENTRIES_IN_SUBFOLDER: usize = 50_000;

/// The restricted paths that the effect would reach. `source` is the folder whose entries it reaches:
/// its own, or the one that is being moved or copied there.
pub(crate) fn restricted_in(folder: Folder, source: &str) -> Vec<Restricted> {
    let (evaluator, effect) = (folder.evaluator, &folder.described.effect);
    let exceptions =
        evaluator.exceptions_beneath(folder.path).iter().map(|place| paths::fold(place)).collect();
    let mut walk = Walk {
        folder,
        source,
        exceptions,
        has_patterns: evaluator.matching_names(effect.category).is_some(),
        names_only: folder.described.shows == Some(Shows::Names),
        entries_left: MAX_ENTRIES,
        found: Vec::new(),
    };
    if evaluator.kind_at(source) == Kind::Folder
        && walk.must_enter(folder.path)
        && walk.visit("", 0).is_err()
    {
        return vec![walk.unchecked(folder.path.to_owned())];
    }
    walk.found
}

struct Walk<'a> {
    folder: Folder<'a>,
    source: &'a str,
    /// The places that rules name, folded.
    exceptions: BTreeSet<String>,
    has_patterns: bool,
    names_only: bool,
    entries_left: usize,
    found: Vec<Restricted>,
}

/// A folder cannot be read, or holds more than may be looked at.
struct Unchecked;

impl Walk<'_> {
    /// Looks at the folder `relative` and all beneath it, leaving at least `reserve` of the budget.
    fn visit(&mut self, relative: &str, reserve: usize) -> Result<(), Unchecked> {
        let files = &self.folder.evaluator.request.paths.files;
        let mut entries =
            files.entries(Path::new(&paths::join(self.source, relative))).map_err(|_| Unchecked)?;
        self.entries_left = self
            .entries_left
            .checked_sub(entries.len())
            .filter(|left| *left >= reserve)
            .ok_or(Unchecked)?;
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        for (name, node) in entries {
            let name = name.to_string_lossy();
            let inner =
                if relative.is_empty() { name.into_owned() } else { format!("{relative}/{name}") };
            if !self.check(&inner, &node) {
                continue;
            }
            if !relative.is_empty() {
                self.visit(&inner, reserve)?;
                continue;
            }
            let found_before = self.found.len();
            if self
                .visit(&inner, self.entries_left.saturating_sub(MAX_ENTRIES_IN_SUBFOLDER))
                .is_err()
            {
                self.found.truncate(found_before);
                self.found.push(self.unchecked(paths::join(self.folder.path, &inner)));
            }
        }
        Ok(())
    }

    /// Notes the entry if it is restricted. Returns whether it is a folder that has to be looked into.
    fn check(&mut self, relative: &str, node: &Node) -> bool {
        let Folder { evaluator, described, .. } = self.folder;
        let (path, reads) =
            (paths::join(self.folder.path, relative), described.effect.category == Category::Read);
        let is_folder = *node == Node::Plain(Kind::Folder);
        if self.names_only && !is_folder {
            return false;
        }
        let cannot_be_left_out = evaluator.request.who_can_narrow == WhoCanNarrow::Nobody;
        // A rule may single out a part of `.git` itself, and then it is looked through like any folder.
        if reads
            && !self.names_only
            && cannot_be_left_out
            && self.check_history(&path)
            && !self.is_named_by_a_rule(&path)
        {
            return false;
        }
        let mut inner =
            self.folder.effect_on(&path, if is_folder { Kind::Folder } else { Kind::File });
        // A program may follow a link as it searches or writes, so the link is judged along with its target.
        let target = ((reads || self.may_write_through_links()) && matches!(node, Node::Link(_)))
            .then(|| paths::real(&*evaluator.request.paths.files, &path).ok());
        let is_link = target.is_some();
        inner.effect = Effect { typed: target.flatten().map(|facts| facts.real), ..inner.effect };
        // Cedar is slow, so it is asked only where some rule could answer otherwise than for the folder.
        let may_differ = self.has_patterns
            || is_link
            || self.exceptions.contains(&paths::fold(&path))
            || !evaluator.safeguards(&inner).is_empty();
        let restricted = may_differ.then(|| self.folder.restriction(&inner)).flatten();
        let restricted = match restricted {
            None | Some(Restricted { restriction: Restriction::NotWaived, .. }) => {
                self.link_out_of_folder(&inner.effect).or(restricted)
            }
            stricter => stricter,
        };
        let is_settled = restricted.as_ref().is_some_and(|found| match found.restriction {
            Restriction::Refused(_) => true,
            // A person could sign for the folder, and it may hold something that nobody may sign for.
            Restriction::EachTime(_) => {
                // Git's objects are named by their digests, which no pattern is about.
                (!self.has_patterns || path.ends_with("/.git/objects"))
                    && !self.holds_an_exception(&path)
            }
            Restriction::NotWaived => false,
        });
        self.found.extend(restricted);
        is_folder && !is_settled && self.must_enter(&path)
    }

    /// A copy into a folder writes through the links that are there. A delete removes them.
    fn may_write_through_links(&self) -> bool {
        matches!(self.folder.described.effect.category, Category::Create | Category::Update)
            && self.source == self.folder.path
    }

    /// Whatever covers a write to the folder does not cover the place that such a link leads to.
    fn link_out_of_folder(&self, inner: &Effect) -> Option<Restricted> {
        let target = inner.typed.as_ref().filter(|_| self.may_write_through_links())?;
        let restriction = Restriction::EachTime(format!("it is a link to {}", quoted(target)));
        let restricted = Restricted {
            path: inner.path()?.to_owned(),
            restriction,
            rules: Vec::new(),
            is_secret: false,
        };
        (!paths::is_within(target, self.folder.path)).then_some(restricted)
    }

    /// A tool that nobody can narrow may read a repository's history. If `path` is a `.git` whose history
    /// git can list, this notes every restricted file that it has ever held, and returns true.
    fn check_history(&mut self, path: &str) -> bool {
        let Some(work_tree) = path.strip_suffix("/.git") else { return false };
        let repository = Repository::open(work_tree, &self.folder.evaluator.request.paths);
        let Ok(Some(Ok(history))) =
            repository.map(|found| found.map(|repository| repository.history()))
        else {
            return false;
        };
        let files = history.iter().map(|file| DescribedEffect {
            git: Some(GitOperation::Show(file.clone())),
            ..self.folder.effect_on(&paths::join(work_tree, file), Kind::File)
        });
        self.found.extend(files.filter_map(|file| self.folder.restriction(&file)));
        true
    }

    /// Secret and protected files can be in any folder but those of dependencies. Their names alone
    /// are not kept back.
    fn must_enter(&self, path: &str) -> bool {
        let may_hold_listed_files = !self.names_only
            && (path == self.folder.path
                || !SECRET.is_dependency(path, &self.folder.evaluator.request.paths));
        self.has_patterns
            || may_hold_listed_files
            || self.may_write_through_links()
            || self.holds_an_exception(path)
    }

    fn is_named_by_a_rule(&self, path: &str) -> bool {
        self.exceptions.contains(&paths::fold(path)) || self.holds_an_exception(path)
    }

    fn holds_an_exception(&self, path: &str) -> bool {
        let inside = format!("{}/", paths::fold(path).trim_end_matches('/'));
        self.exceptions
            .range(inside.clone()..)
            .next()
            .is_some_and(|place| place.starts_with(&inside))
    }

    /// A person may sign for a folder that could hold secrets, but not for one that could hold what
    /// is forbidden.
    fn unchecked(&self, path: String) -> Restricted {
        let why = "it is too large to check, or cannot be read";
        let restriction = if self.has_patterns || self.holds_an_exception(&path) {
            Restriction::Refused(
                Reason::CallTooWide
                    .because(format!("{} may hold forbidden files: {why}", quoted(&path))),
            )
        } else {
            Restriction::EachTime(why.to_owned())
        };
        Restricted { path, restriction, rules: Vec::new(), is_secret: !self.names_only }
    }
}
