//! Rules on sites and commands that will not do what they seem to.

use countersign_consent::effect::{Category, Resource};
use countersign_consent::text::quoted;
use serde_json::Value;

use crate::applicability::Known;
use crate::syntax::{compared_with, names_type, patterns};
use crate::{Rule, RuleKind};

const KINDS: [(Category, &str); 2] = [(Category::Connect, "Site"), (Category::Execute, "Command")];

/// Whether the rule is written for sites or commands, whose ids look nothing like paths.
pub(super) fn are_named(rule: &Rule, tree: &Value) -> bool {
    let is_on_paths = |action: &Category| {
        !matches!(action, Category::Connect | Category::Execute) && rule.is_about(*action)
    };
    !Category::ALL.iter().any(is_on_paths) || KINDS.iter().any(|(_, kind)| names_type(tree, kind))
}

/// Each is the rest of a sentence that starts with the rule's name.
pub(super) fn problems(rule: &Rule, tree: &Value) -> Vec<String> {
    let mut problems = Vec::new();
    for (action, kind) in KINDS {
        let is_meant = names_type(tree, kind) && Known::only(action).could_match(rule);
        if rule.kind == RuleKind::Waive && is_meant && !rule.waives(action) {
            problems.push(format!(
                "does not waive `{action}`, because it does not name that action. Add \
                 `action == Action::\"{action}\"`"
            ));
        }
    }
    if let Some(Resource::Command(name)) = rule.anchor()
        && rule.restricts()
        && tree["resource"]["op"] == "=="
    {
        let name = quoted(&name);
        problems.push(format!("does not match the subcommands of {name}: use `in`, not `==`"));
    }
    let is_only_on_sites =
        Category::ALL.iter().all(|action| rule.is_about(*action) == (*action == Category::Connect));
    if is_only_on_sites {
        problems
            .extend(["path", "name"].iter().flat_map(|attribute| unlike_a_site(tree, attribute)));
    }
    problems
}

/// Only `Site` literals are normalised. Strings and patterns are compared as they are written.
fn unlike_a_site(tree: &Value, attribute: &str) -> Vec<String> {
    let mut texts = patterns(tree, "resource", attribute);
    let exact = compared_with(tree, "resource", attribute);
    let has_star = |text: &&&str| text.contains('*');
    let starred = exact.iter().filter(has_star).map(|text| {
        format!(
            "may never match {}: `*` is only a star here. For a pattern, use `like`",
            quoted(text)
        )
    });
    let mut problems: Vec<_> = starred.collect();
    texts.extend(exact.into_iter().map(str::to_owned));
    for text in texts {
        let is_plain =
            |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "*.-_:[]".contains(c);
        let has_web_port = text.ends_with(":80") || text.ends_with(":443");
        if !text.chars().all(is_plain) || text.ends_with('.') || has_web_port {
            problems.push(format!(
                "may never match {}: a site is a host in lower case ASCII, with no scheme, path, \
                 final dot or port 80 or 443",
                quoted(&text)
            ));
        }
    }
    problems
}
