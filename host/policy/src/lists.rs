//! The built-in lists of protected and secret files, which go by name. The lists themselves are data,
//! in `policies/built-in/`.

use std::collections::HashSet;
use std::path::Path;
use std::sync::LazyLock;

use countersign_disk::paths::{self, Kind, Node, PathContext};
use serde::Deserialize;

/// Certificate bundles are the largest files that have to be looked into.
const MAX_PEM_BYTES: u64 = 1 << 20;

pub(crate) static PROTECTED: LazyLock<List> =
    LazyLock::new(|| List::parse(include_str!("../policies/built-in/protected.toml")));
pub(crate) static SECRET: LazyLock<List> =
    LazyLock::new(|| List::parse(include_str!("../policies/built-in/secret.toml")));

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct List {
    #[serde(default)]
    harmless_endings: Vec<String>,
    #[serde(default)]
    dependency_folders: Vec<Pattern>,
    #[serde(rename = "kind")]
    kinds: Vec<FileKind>,
    /// The last name of each pattern, and the first.
    #[serde(skip)]
    last_names: Names,
    #[serde(skip)]
    first_names: Names,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct FileKind {
    /// What such a file is, for the prompt.
    is: String,
    files: Vec<Pattern>,
    paths: Vec<Pattern>,
    except: Vec<Pattern>,
    unless_public: bool,
    acts_once_pushed: bool,
}

/// One or more names in a row, in any of which one `*` stands for any text.
#[derive(Deserialize)]
#[serde(from = "String")]
struct Pattern {
    written: String,
    folded: Vec<NamePattern>,
}

/// A whole name, or what comes before and after its `*`.
type NamePattern = (String, Option<String>);

/// The names that have no `*`, and the two sides of those that have one.
type Names = (HashSet<String>, Vec<NamePattern>);

fn sorted_names<'a>(all: impl Iterator<Item = &'a NamePattern>) -> Names {
    let (whole, partial): (Vec<_>, _) = all.cloned().partition(|(_, end)| end.is_none());
    (whole.into_iter().map(|(name, _)| name).collect(), partial)
}

fn fits(((start, end), name): (&NamePattern, &&str)) -> bool {
    match end {
        Some(end) => {
            name.strip_prefix(start.as_str()).is_some_and(|rest| rest.ends_with(end.as_str()))
        }
        None => name == start,
    }
}

impl From<String> for Pattern {
    fn from(written: String) -> Self {
        let name = |name: &str| match name.split_once('*') {
            Some((start, end)) => (start.to_owned(), Some(end.to_owned())),
            None => (name.to_owned(), None),
        };
        Self { folded: paths::fold_case(&written).split('/').map(name).collect(), written }
    }
}

impl Pattern {
    fn starts(&self, names: &[&str]) -> bool {
        names.len() >= self.folded.len() && self.folded.iter().zip(names).all(fits)
    }

    fn ends(&self, names: &[&str]) -> bool {
        names.len().checked_sub(self.folded.len()).is_some_and(|at| self.starts(&names[at..]))
    }
}

/// Whether one of the patterns matches anywhere in these names, at a place where no exception does.
fn occurs(patterns: &[Pattern], except: &[Pattern], names: &[&str]) -> bool {
    let any_starts =
        |patterns: &[Pattern], rest| patterns.iter().any(|pattern| pattern.starts(rest));
    (0..names.len())
        .any(|at| any_starts(patterns, &names[at..]) && !any_starts(except, &names[at..]))
}

impl List {
    #[expect(clippy::expect_used, reason = "the lists are constants, which every test parses")]
    fn parse(text: &str) -> Self {
        let mut list: Self = toml::from_str(text).expect("a valid list");
        let patterns = list.kinds.iter().flat_map(|kind| kind.files.iter().chain(&kind.paths));
        list.last_names = sorted_names(patterns.clone().filter_map(|it| it.folded.last()));
        list.first_names = sorted_names(patterns.filter_map(|it| it.folded.first()));
        list
    }

    /// Whether some pattern's last name matches this folded one.
    pub(crate) fn has_pattern_ending_in(&self, name: &str) -> bool {
        let (whole, partial) = &self.last_names;
        whole.contains(name) || partial.iter().any(|pattern| fits((pattern, &name)))
    }

    /// A quick test of a path's folded names. A path that fails it is not on the list.
    pub(crate) fn may_hold(&self, names: &[&str]) -> bool {
        let is_first = |name: &&str| {
            let (whole, partial) = &self.first_names;
            whole.contains(*name) || partial.iter().any(|pattern| fits((pattern, name)))
        };
        names.iter().any(is_first) && names.iter().any(|name| self.has_pattern_ending_in(name))
    }

    /// Whether the path ends in the first names of a longer pattern. Those such as `Code/User` do not
    /// count: they are found only in a home folder, and begin with words that projects use.
    pub(crate) fn has_pattern_continuing(&self, path: &str) -> bool {
        let folded = paths::fold_case(path);
        let names: Vec<_> = folded.split('/').collect();
        let ends_in = |start: &[NamePattern]| start.iter().rev().zip(names.iter().rev()).all(fits);
        let patterns = self.kinds.iter().flat_map(|kind| &kind.paths);
        let mut patterns = patterns.filter(|pattern| pattern.written.starts_with('.'));
        patterns.any(|Pattern { folded, .. }| (1..folded.len()).any(|n| ends_in(&folded[..n])))
    }

    /// Whether the path is listed as anything but a CI definition.
    pub(crate) fn has_kind_that_runs_here(&self, path: &str) -> bool {
        let folded = paths::fold_case(path);
        let names: Vec<_> = folded.split('/').collect();
        let mut kinds = self.kinds.iter().filter(|kind| !kind.acts_once_pushed);
        kinds.any(|kind| occurs(&kind.paths, &kind.except, &names))
    }

    /// What kind of listed file is at this path, if any.
    pub(crate) fn kind_of(&self, path: &str, context: &PathContext) -> Option<&str> {
        self.find(path, context, |kind| {
            let is_folder =
                matches!(context.files.node(Path::new(path)), Ok(Node::Plain(Kind::Folder)));
            !(is_folder || (kind.unless_public && is_public(path, context)))
        })
    }

    /// The same for a file in git's history, of which what is on the disk today says nothing.
    pub(crate) fn kind_by_name(&self, path: &str, context: &PathContext) -> Option<&str> {
        self.find(path, context, |_| true)
    }

    fn find(
        &self,
        path: &str,
        context: &PathContext,
        is_such_a_file: impl Fn(&FileKind) -> bool,
    ) -> Option<&str> {
        let folded = paths::fold_case(path);
        let names: Vec<_> = folded.split('/').collect();
        let is_file = |kind: &FileKind| {
            kind.files.iter().any(|pattern| pattern.ends(&names)) && is_such_a_file(kind)
        };
        let kind = self
            .kinds
            .iter()
            .find(|kind| is_file(kind) || occurs(&kind.paths, &kind.except, &names))?;
        let is_harmless = self.harmless_endings.iter().any(|ending| folded.ends_with(ending));
        (!is_harmless && !self.is_dependency(path, context)).then_some(&kind.is)
    }

    /// Whether this is a folder of dependencies, or is in one. The folders above a server's root do
    /// not count: a project may be kept in one that happens to be named `vendor`.
    pub(crate) fn is_dependency(&self, path: &str, context: &PathContext) -> bool {
        let in_root = context.roots.iter().filter_map(|root| paths::relative(path, root));
        let folded = paths::fold_case(in_root.min_by_key(|rest| rest.len()).unwrap_or(path));
        occurs(&self.dependency_folders, &[], &folded.split('/').collect::<Vec<_>>())
    }

    /// The patterns that name one path from a project or a home folder.
    pub(crate) fn fixed_paths(&self) -> impl Iterator<Item = &str> {
        let patterns = self.kinds.iter().flat_map(|kind| &kind.paths);
        patterns.map(|pattern| pattern.written.as_str()).filter(|written| !written.contains('*'))
    }
}

/// Whether the built-in list calls this path a secret.
pub fn is_secret_file(path: &str, context: &PathContext) -> bool {
    SECRET.kind_of(path, context).is_some()
}

fn is_public(path: &str, context: &PathContext) -> bool {
    context.files.start_of(Path::new(path), MAX_PEM_BYTES).is_some_and(|bytes| {
        let text = String::from_utf8_lossy(&bytes);
        let is_whole = (bytes.len() as u64) < MAX_PEM_BYTES;
        is_whole
            && (text.contains("BEGIN CERTIFICATE") || text.contains("PUBLIC KEY"))
            && !text.contains("PRIVATE KEY")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(list: &List, names: &str) -> Vec<bool> {
        let context = PathContext::here(vec!["/vendor/w".to_owned()]);
        names
            .split_whitespace()
            .map(|name| list.kind_of(&format!("/vendor/w/{name}"), &context).is_some())
            .collect()
    }

    #[test]
    fn secrets_are_known_by_name_at_any_depth_and_in_any_case() {
        let names = ".env a/.ENV .env.local prod.env deploy/id_rsa tls/site.key .npmrc .aws/sso/cache/a \
                     .config/gcloud/db client_secret_12.json .git/objects/ab/cd .\u{17f}\u{17f}h/k";
        assert_eq!(listed(&SECRET, names), [true; 12]);
    }

    #[test]
    fn their_neighbours_and_dependencies_are_no_secrets() {
        let names = ".env.example .environment .env/lib/site.py id_rsa.pub monkey .aws-notes/a \
                     .config/ghostty/config src/credentials.rs node_modules/a/.env .git/HEAD";
        assert_eq!(listed(&SECRET, names), [false; 10]);
    }

    #[test]
    fn a_protected_folder_covers_its_contents_apart_from_its_exceptions() {
        let names = ".husky/pre-commit a/.VSCode/tasks.json .claude/skills/a/SKILL.md .claude/worktrees/a/.claude/settings.json";
        assert_eq!(listed(&PROTECTED, names), [true; 4]);
        let names = "Cargo.toml package.json Makefile Dockerfile .gitignore .github/CODEOWNERS .claude/worktrees/a/src/main.rs";
        assert_eq!(listed(&PROTECTED, names), [false; 7]);
    }
}
