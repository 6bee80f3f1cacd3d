//! How a headline names the things that effects are on.

use std::collections::BTreeMap;

use super::Headline;
use crate::effect::{Category, Effect, Extent, Resource};
use crate::presentation::line::backticked;
use crate::presentation::paths::{is_outside, relative};
use crate::text::{count, listed};

const MAX_NAME_CHARS: usize = 72;
/// Two things are named, and not counted, if that takes no more than this.
const MAX_PAIR_CHARS: usize = 48;

/// The things that effects of one category are on: by name if they are few, and otherwise by number.
pub(super) fn objects(category: Category, effects: &[&Effect], call: &Headline) -> String {
    let mut extents: BTreeMap<Option<&Resource>, Extent> = BTreeMap::new();
    for effect in effects {
        let widest = extents.entry(effect.resource.as_ref()).or_insert(effect.extent);
        *widest = effect.extent.max(*widest);
    }
    let one = |(resource, extent): (&Option<&Resource>, &Extent)| match resource {
        Some(resource) => object(category, resource, *extent, call),
        None => "something".to_owned(),
    };
    let named = (extents.len() <= 2).then(|| listed(extents.iter().map(one)));
    let named = named.filter(|text| extents.len() == 1 || text.chars().count() <= MAX_PAIR_CHARS);
    named.unwrap_or_else(|| counted(&extents, call.project))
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

fn object(category: Category, resource: &Resource, extent: Extent, call: &Headline) -> String {
    let (text, parts) = match resource {
        // A site's name has only letters, digits and punctuation, so it needs no backticks.
        Resource::Site(site) => return site.to_string(),
        Resource::Command(command) => return name(command),
        Resource::Path(it) => (path(it, call.project), "files"),
        Resource::Item(_) => (item(category, resource, call), "anything"),
    };
    match (extent, category) {
        (Extent::Itself, _) | (_, Category::Create) => text,
        (Extent::Subtree, Category::Read | Category::Update | Category::Unknown) => {
            format!("{parts} in {text}")
        }
        (Extent::Subtree, _) => format!("all of {text}"),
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
fn item(category: Category, resource: &Resource, call: &Headline) -> String {
    // The host names the items of the protocol's own methods, such as `prompts/get`.
    let is_method = call.tool.contains('/');
    let names: Vec<_> = resource.item_names().skip(1).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    match names[..] {
        [] => "the account".to_owned(),
        ["resources", uri] if is_method => format!("the resource {}", name(uri)),
        ["prompts", prompt] if is_method => format!("the prompt {}", name(prompt)),
        ["tasks", task] if is_method => format!("the task {}", name(task)),
        [owner, repository, kind @ ("issues" | "pulls"), number]
            if number.parse::<u64>().is_ok() =>
        {
            let noun = if kind == "issues" { "issue" } else { "pull request" };
            format!("the {noun} {}", name(&format!("{owner}/{repository}#{number}")))
        }
        // Deleting rows and dropping their table are one effect.
        ["database", "tables", table] if category == Category::Delete => {
            format!("the table {} or its rows", name(table))
        }
        ["database", "tables", table] => format!("the table {}", name(table)),
        _ => name(&names.join("/")),
    }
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
