//! How a headline names the things that effects are on.

use std::collections::{BTreeMap, BTreeSet};

use crate::effect::{Category, Effect, Extent, Resource};
use crate::facts::{RECIPIENT, UNKNOWN};
use crate::presentation::line::backticked;
use crate::presentation::paths::{is_outside, relative};
use crate::text::{count, listed};

const MAX_NAME_CHARS: usize = 72;
/// A few things are named, and not counted, if that takes no more than this.
const MAX_LIST_CHARS: usize = 80;

/// What decides how a call's resources are named.
#[derive(Clone, Copy)]
pub(super) struct Naming<'a> {
    pub(super) project: Option<&'a str>,
    /// Whether it is one of the protocol's own methods, such as `prompts/get`, whose items the host names.
    pub(super) is_method: bool,
    /// Whether it picks what to delete in a folder.
    pub(super) deletes_selectively: bool,
}

/// The things that effects of one category are on: by name if they are few, and otherwise by number.
pub(super) fn objects(category: Category, effects: &[&Effect], naming: Naming) -> String {
    let mut extents: BTreeMap<Option<&Resource>, Extent> = BTreeMap::new();
    for effect in effects {
        let widest = extents.entry(effect.resource.as_ref()).or_insert(effect.extent);
        *widest = effect.extent.max(*widest);
    }
    let issues = extents.keys().flatten().map(|resource| issue_or_pull_request(resource));
    if let [Some(issue), Some(pull_request)] = &issues.collect::<Vec<_>>()[..]
        && issue == pull_request
        && extents.len() == 2
    {
        return format!("the issue or pull request {issue}");
    }
    let one = |(resource, extent): (&Option<&Resource>, &Extent)| match resource {
        Some(resource) => object(category, resource, *extent, naming),
        None => "something".to_owned(),
    };
    let most_named = if category.is_on_data() { 2 } else { 3 };
    let named = (extents.len() <= most_named).then(|| listed(extents.iter().map(one)));
    let named = named.filter(|text| extents.len() == 1 || text.chars().count() <= MAX_LIST_CHARS);
    named.unwrap_or_else(|| counted(&extents, naming.project))
}

/// Whom some effects reach, if each of them says: by name if they are few, and otherwise by number.
pub(super) fn recipients(effects: &[&Effect]) -> Option<String> {
    let mut known: BTreeSet<_> =
        effects.iter().map(|effect| effect.facts.get(RECIPIENT)).collect::<Option<_>>()?;
    let has_unknown = known.remove(UNKNOWN);
    let unknown = if known.is_empty() { "unknown recipients" } else { "unknown others" };
    let mut names: Vec<_> = known.iter().map(|recipient| name(recipient)).collect();
    if names.len() > 2 || (names.len() == 2 && names.concat().chars().count() > MAX_LIST_CHARS) {
        names = vec![count(names.len(), "recipient")];
    }
    Some(listed(names.into_iter().chain(has_unknown.then(|| unknown.to_owned()))))
}

fn counted(extents: &BTreeMap<Option<&Resource>, Extent>, project: Option<&str>) -> String {
    let mut nouns: BTreeMap<&str, usize> = BTreeMap::new();
    for (resource, extent) in extents {
        let noun = match (resource, extent) {
            (Some(Resource::Path(_)), Extent::Itself) => "file",
            (Some(Resource::Path(_)), Extent::Subtree) => "whole folder",
            (Some(Resource::Item(_)), Extent::Itself) => "item",
            (Some(Resource::Item(_)), Extent::Subtree) => "whole collection",
            (Some(Resource::Site(_)), _) => "site",
            (Some(Resource::Command(_)), _) => "command",
            (None, _) => "unnamed thing",
        };
        *nouns.entry(noun).or_default() += 1;
    }
    let text = listed(nouns.into_iter().map(|(noun, number)| count(number, noun)));
    let paths = extents.keys().flatten().filter_map(|resource| resource.as_path());
    match paths.filter(|path| is_outside(path, project)).count() {
        0 => text,
        outside if outside == extents.len() => format!("{text} outside the project"),
        outside => format!("{text} ({outside} outside the project)"),
    }
}

fn object(category: Category, resource: &Resource, extent: Extent, naming: Naming) -> String {
    let (text, is_path) = match resource {
        // A site's name has only letters, digits and punctuation, so it needs no backticks.
        Resource::Site(site) => return site.to_string(),
        Resource::Command(command) => return name(command),
        Resource::Path(it) => (path(it, naming.project), true),
        Resource::Item(_) => (item(category, resource, naming), false),
    };
    match category {
        _ if extent == Extent::Itself => text,
        Category::Create | Category::Unknown => text,
        Category::Read | Category::Update if is_path => format!("files in {text}"),
        Category::Read | Category::Update => format!("anything in {text}"),
        Category::Delete if naming.deletes_selectively => format!("any of the files in {text}"),
        _ if is_path => format!("all of {text}"),
        _ => format!("{text} and anything in it"),
    }
}

pub(super) fn path(path: &str, project: Option<&str>) -> String {
    if project == Some(path) {
        return "the project".to_owned();
    }
    let shown = relative(path, project);
    match shown.strip_prefix(".git/refs/heads/") {
        Some(branch) => format!("the branch {}", name(branch)),
        None if is_outside(path, project) => format!("{} outside the project", name(&shown)),
        None => name(&shown),
    }
}

/// An item without its account. Items that are named in a common way get their usual noun.
fn item(category: Category, resource: &Resource, Naming { is_method, .. }: Naming) -> String {
    let names: Vec<_> = resource.item_names().skip(1).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    match names[..] {
        [] => "the account".to_owned(),
        ["resources", uri] if is_method => format!("the resource {}", name(uri)),
        ["prompts", prompt] if is_method => format!("the prompt {}", name(prompt)),
        ["tasks", task] if is_method => format!("the task {}", name(task)),
        [_, _, kind, _] if let Some(number) = issue_or_pull_request(resource) => {
            format!("the {} {number}", if kind == "issues" { "issue" } else { "pull request" })
        }
        ["database", "tables", table, "all-rows"] => {
            format!("every row of the table {}", name(table))
        }
        // Deleting rows and dropping their table are one effect.
        ["database", "tables", table] if category == Category::Delete => {
            format!("the table {} or its rows", name(table))
        }
        ["database", "tables", table] if category == Category::Create => {
            format!("the new or existing table {}", name(table))
        }
        ["database", "tables", table] => format!("the table {}", name(table)),
        _ => name(&names.join("/")),
    }
}

/// `octo/app#7`, for the item `octo/app/issues/7` or `octo/app/pulls/7`.
fn issue_or_pull_request(resource: &Resource) -> Option<String> {
    let names: Vec<_> = resource.item_names().collect();
    let [_, owner, repository, kind, number] = &names[..] else { return None };
    let is_numbered = matches!(kind.as_str(), "issues" | "pulls") && number.parse::<u64>().is_ok();
    is_numbered.then(|| name(&format!("{owner}/{repository}#{number}")))
}

/// A name between backticks. A long one loses its middle, because its end matters as much as its start.
pub(super) fn name(text: &str) -> String {
    let chars: Vec<char> = text.chars().collect();
    if chars.len() <= MAX_NAME_CHARS {
        return backticked(text);
    }
    let (start, end) = (&chars[..MAX_NAME_CHARS / 3], &chars[chars.len() - MAX_NAME_CHARS / 2..]);
    backticked(&start.iter().chain(&['…']).chain(end).collect::<String>())
}
