//! Paths, names and patterns that are written as a shell, a glob or a regular expression would take
//! them. Cedar takes a literal as it is, and knows only `*` in a pattern.

use std::path::Path;

use countersign_consent::text::{quoted, visible};
use countersign_disk::paths::{self, Disk, FileSystem};
use countersign_disk::text_file::nearest;
use serde_json::Value;

use crate::Rule;
use crate::syntax::{compared_with, entities, patterns};

const STAR: &str = "`*` is only a star here. `in` already covers everything beneath a folder; for a \
                    pattern, use `resource.path like`";

/// Each is the rest of a sentence that starts with the rule's name.
pub(super) fn problems<'a>(
    rule: &Rule,
    tree: &Value,
    servers: impl Iterator<Item = &'a str>,
) -> Vec<String> {
    let servers: Vec<_> = servers.collect();
    let mut problems = Vec::new();
    let mut report = |text: &str, why: Option<String>| {
        problems.extend(why.map(|why| format!("may never match {}: {why}", quoted(text))));
    };
    for path in entities(tree, "Path") {
        // However odd its name, a path that exists is what its author meant.
        if Path::new(path).symlink_metadata().is_err() {
            let near_miss = || near_miss(path).filter(|_| rule.restricts());
            report(path, literal_problem(path).or_else(near_miss));
        }
    }
    for item in entities(tree, "Item") {
        report(item, item.contains('*').then(|| STAR.to_owned()).or_else(|| spacing_problem(item)));
    }
    if super::sites::are_named(rule, tree) {
        return problems;
    }
    for path in compared_with(tree, "resource", "path") {
        report(path, literal_problem(path).or_else(|| whole_path_problem(path, &servers)));
    }
    for name in compared_with(tree, "resource", "name") {
        report(name, name_problem(name).or_else(|| literal_problem(name)));
    }
    for pattern in patterns(tree, "resource", "path") {
        report(
            &pattern,
            pattern_problem(&pattern).or_else(|| whole_path_problem(&pattern, &servers)),
        );
    }
    for pattern in patterns(tree, "resource", "name") {
        report(&pattern, name_problem(&pattern).or_else(|| pattern_problem(&pattern)));
    }
    problems.extend(folder_without_contents(rule, tree));
    problems
}

fn literal_problem(text: &str) -> Option<String> {
    if text.contains('*') { Some(STAR.to_owned()) } else { expansion_problem(text) }
}

fn pattern_problem(pattern: &str) -> Option<String> {
    if pattern.starts_with('^') || pattern.ends_with('$') || pattern.contains('|') {
        return Some("a pattern is not a regular expression, and knows only `*`".to_owned());
    }
    if pattern.contains("/**/") {
        let why = "`/**/` needs at least one folder in between, and `*` alone already matches `/`";
        return Some(why.to_owned());
    }
    expansion_problem(pattern)
}

/// Text that a shell or a glob would expand.
fn expansion_problem(text: &str) -> Option<String> {
    let has_alternatives = text.contains('{') && text.contains(',');
    let has_range = text.split('[').skip(1).any(|rest| rest.chars().nth(1) == Some('-'));
    let is_variable = |segment: &str| {
        let name = segment.strip_prefix('$').unwrap_or_default();
        name.starts_with(|c: char| c == '{' || c.is_ascii_uppercase())
    };
    if has_alternatives || has_range || text.contains('?') {
        Some("`?`, `[a-z]` and `{a,b}` stand only for themselves".to_owned())
    } else if text.split('/').any(is_variable) || text.contains("/~/") {
        Some("variables are not expanded, and `~` only at the start of a `Path`".to_owned())
    } else if text.contains('\\') {
        Some("a backslash neither separates folders nor escapes anything".to_owned())
    } else {
        spacing_problem(text)
    }
}

fn spacing_problem(text: &str) -> Option<String> {
    if text.split('/').any(|segment| segment != segment.trim()) {
        Some("a name in it starts or ends with a space".to_owned())
    } else if visible(text) != text {
        Some("it holds an invisible character".to_owned())
    } else {
        None
    }
}

fn name_problem(name: &str) -> Option<String> {
    let why = "`resource.name` is only the last segment, so use `resource.path` for a whole path";
    name.contains('/').then(|| why.to_owned())
}

/// `resource.path` is a real, absolute path, or an item's id, which starts with its server.
fn whole_path_problem(text: &str, servers: &[&str]) -> Option<String> {
    let segments: Vec<_> = text.split('/').collect();
    let first = segments.first().copied().unwrap_or_default();
    let is_item = servers.contains(&first) || segments.get(1) == Some(&"default");
    let is_anchored = text.starts_with(['/', '*']);

    if let Some(rest) = text.strip_prefix('~') {
        let whole = quoted(&format!("{}{rest}", paths::home().unwrap_or_default()));
        Some(format!("`~` is expanded only in a `Path`, so write {whole}"))
    } else if !is_anchored && !is_item {
        Some("a path starts with `/` and an item with its server, so start it with `*/`".to_owned())
    } else if text.len() > 1 && segments.iter().skip(1).any(|s| ["", ".", ".."].contains(s)) {
        Some("no path ends with `/` or holds `//`, `.` or `..`".to_owned())
    } else {
        link_problem(text)
    }
}

/// Calls are judged by their real paths, and the host follows links only in `Path` literals.
fn link_problem(text: &str) -> Option<String> {
    let (folder, _) = text.split('*').next()?.rsplit_once('/')?;
    let real = paths::real(&Disk, folder).ok()?.real;
    (real != folder).then(|| format!("{} is a link, so write {}", quoted(folder), quoted(&real)))
}

/// For a path that does not exist: an existing one that differs only slightly.
fn near_miss(path: &str) -> Option<String> {
    let is_missing = |path: &&Path| path.symlink_metadata().is_err();
    let first_missing = Path::new(path).ancestors().take_while(is_missing).last()?;
    let (folder, name) = (first_missing.parent()?, first_missing.file_name()?.to_str()?);
    let siblings = Disk.names(folder);
    // The host already matches names that the file system takes for the same.
    if siblings.iter().any(|sibling| paths::fold(sibling) == paths::fold(name)) {
        return None;
    }
    // Short names, and numbered ones such as `backup1` and `backup2`, are often alike on purpose.
    let near = nearest(name, siblings.iter().map(String::as_str))?;
    let is_typo = name.len() > 5 && !name.contains(|c: char| c.is_ascii_digit());
    let near_path = quoted(&folder.join(near).to_string_lossy());
    (is_typo || near.eq_ignore_ascii_case(name))
        .then(|| format!("there is no such path; did you mean {near_path}?"))
}

/// `resource == FOLDER` leaves the folder's contents open. With a rule that is only about deleting or
/// creating, the folder itself may well be meant.
fn folder_without_contents(rule: &Rule, tree: &Value) -> Option<String> {
    let actions = entities(&tree["action"], "Action");
    let is_about_contents =
        actions.is_empty() || actions.iter().any(|a| ["read", "update"].contains(a));
    let folder = *entities(&tree["resource"], "Path").first()?;
    let is_exact = tree["resource"]["op"] == "==";
    (rule.restricts() && is_exact && is_about_contents && Path::new(folder).is_dir()).then(|| {
        format!("does not match anything inside the folder {}: use `in`, not `==`", quoted(folder))
    })
}
