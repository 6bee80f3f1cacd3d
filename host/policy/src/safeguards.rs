//! The host's own each-time rules. They hold under every policy, unless a signed rule lifts one for a
//! named place with `@lift`.

use std::collections::BTreeSet;
use std::path::Path;

use countersign_consent::Result;
use countersign_consent::effect::{Category, Effect, Resource};
use countersign_disk::git;
use countersign_disk::paths::{self, Kind, Node, PathContext};

use crate::lists::PROTECTED;

/// A plugin cannot ask a service for a repository's default branch, so these stand for it.
const DEFAULT_BRANCHES: [&str; 7] =
    ["main", "master", "trunk", "default", "develop", "development", "production"];

countersign_consent::words! {
    Safeguard {
        /// Reading a secret file.
        Secret = "secret",
        /// Writing a file whose content runs outside the gate.
        Protected = "protected",
        /// Deleting a file for good, or changing a remote's default branch.
        Permanent = "permanent",
        /// Sending a server input beside a call's arguments, which no plugin has described.
        Input = "input",
    }
}

/// Whether this changes an item that ends in `branches/NAME`, where that is a default branch.
pub(crate) fn changes_default_branch(effect: &Effect) -> bool {
    let Some(Resource::Item(item)) = &effect.resource else { return false };
    matches!(effect.category, Category::Update | Category::Delete)
        && item
            .rsplit_once("/branches/")
            .is_some_and(|(_, name)| DEFAULT_BRANCHES.contains(&name.to_lowercase().as_str()))
}

/// Whether a path has a `.git` among its names.
pub(crate) fn is_named_git_store(path: &str) -> bool {
    paths::fold_case(path).split('/').any(|name| name == ".git")
}

/// Whether writing here would change, or complete, a folder that git takes for a store though it has
/// another name. Git obeys the `config` in such a folder.
pub(crate) fn is_in_unnamed_git_store(path: &str, context: &PathContext) -> bool {
    let is_store = |folder: &str| {
        let written = paths::relative(path, folder).and_then(|rest| rest.split('/').next());
        git::is_store(&*context.files, folder, written.unwrap_or_default())
    };
    paths::ancestors(path).any(is_store)
}

pub(crate) struct ProtectedPlace {
    /// The path that git's configuration gives, or that of the protected link.
    pub(crate) named: String,
    pub(crate) real: String,
}

/// The protected places that no name gives away: where git's configuration leads, and where
/// protected links lead, as in a repository of dotfiles.
pub(crate) fn hidden_protected_places<'a>(
    written: impl Iterator<Item = &'a str>,
    context: &'a PathContext,
) -> Result<Vec<ProtectedPlace>> {
    let files = &*context.files;
    let near =
        context.roots.iter().chain([&context.working_directory]).map(String::as_str).chain(written);
    let repositories: BTreeSet<_> =
        near.filter_map(|path| git::work_tree_of(files, path)).collect();
    let mut places = Vec::new();
    if files.is_real() {
        let anywhere = repositories.is_empty().then_some("/");
        for folder in repositories.iter().copied().chain(anywhere) {
            places.extend(git::Config::read(folder, context.home.as_deref())?.start_up_paths());
        }
    }
    let configured = places.len();
    let tops: BTreeSet<_> =
        context.roots.iter().chain(&context.home).map(String::as_str).chain(repositories).collect();
    for top in tops {
        places.extend(
            PROTECTED.fixed_paths().chain([".git/hooks"]).map(|name| paths::join(top, name)),
        );
    }
    let mut found = Vec::new();
    for (index, place) in places.iter().enumerate() {
        let Ok(facts) = paths::real(files, place) else { continue };
        if facts.kind == Kind::Folder {
            found.extend(link_targets(&facts.real, context));
        }
        if index < configured || facts.real != *place {
            found.push(ProtectedPlace { named: place.clone(), real: facts.real });
        }
    }
    Ok(found)
}

/// Where the links directly in a folder lead.
fn link_targets(folder: &str, context: &PathContext) -> Vec<ProtectedPlace> {
    let entries = context.files.entries(Path::new(folder)).unwrap_or_default();
    let links = entries.into_iter().filter(|(_, node)| matches!(node, Node::Link(_)));
    let follow = |named: String| {
        Some(ProtectedPlace { real: paths::real(&*context.files, &named).ok()?.real, named })
    };
    links.filter_map(|(name, _)| follow(paths::join(folder, name.to_str()?))).collect()
}

#[cfg(test)]
mod tests {
    use countersign_consent::effect::Extent;

    use super::*;

    #[test]
    fn only_a_change_of_a_default_branch_is_singled_out() {
        let changes = |category, item: &str| {
            changes_default_branch(&Effect::new(
                category,
                Some(Resource::Item(item.into())),
                Extent::Itself,
            ))
        };
        assert!(changes(Category::Update, "default/octo/app/branches/main"));
        assert!(changes(Category::Delete, "default/octo/app/branches/Master"));
        assert!(!changes(Category::Read, "default/octo/app/branches/main"));
        assert!(!changes(Category::Update, "default/octo/app/branches/fix%2Fmain"));
    }
}
