//! Rules that Cedar accepts, and that will not do what their author meant.

use countersign_consent::effect::Resource;
use countersign_consent::text::{check_name, quoted};
use countersign_disk::text_file::nearest;
use countersign_policy::{Rule, RuleKind};
use serde_json::Value;

use super::reach::Server;

/// Each finishes a sentence that starts with the rule's name.
pub(super) fn doubts(rule: &Rule, all: &[Rule], servers: &[Server]) -> Vec<String> {
    if rule.impossible {
        return vec!["can never match: no call meets all of its conditions".to_owned()];
    }
    let tree = tree(rule);
    let mut doubts = Vec::new();
    for place in places(&tree) {
        let (Resource::Path(id) | Resource::Item(id)) = &place;
        if id.contains('*') {
            doubts.push(format!(
                "can never match a name by {}, where `*` is only a star. `in` already covers all \
                 beneath a place; for a pattern, use `resource.path like`",
                quoted(id)
            ));
        } else if let Resource::Item(item) = &place {
            let server = item.split('/').next().unwrap_or(item);
            doubts.extend(unknown_server(server, servers));
        }
    }
    for server in compared_with(&tree, "context", "server") {
        doubts.extend(unknown_server(server, servers));
    }
    let tools = servers.iter().flat_map(|server| server.tools.keys().map(String::as_str));
    for tool in compared_with(&tree, "context", "tool") {
        doubts.extend(misspelt("tool", tool, tools.clone()));
    }
    for name in compared_with(&tree, "resource", "name").into_iter().filter(|n| n.contains('/')) {
        let name = quoted(name);
        doubts
            .push(format!("can never match the name {name}: use `resource.path` for a whole path"));
    }
    if patterns(&tree).any(|start| start.starts_with('.')) {
        doubts.push(
            "can never match a `resource.path` that starts with `.`: a path is whole, so start the \
             pattern with `*/`"
                .to_owned(),
        );
    }
    for actor in entities(&tree, "Agent").filter(|actor| check_name("", actor).is_err()) {
        doubts
            .push(format!("can never match the agent {}: no agent has such a name", quoted(actor)));
    }
    let overriding =
        all.iter().find(|other| rule.kind != RuleKind::Forbid && overrides(other, rule));
    doubts.extend(overriding.map(|other| {
        format!("can never match a call that {} does not forbid, and `forbid` wins", other.name)
    }));
    doubts
}

fn unknown_server(name: &str, servers: &[Server]) -> Option<String> {
    if check_name("", name).is_err() {
        return Some(format!(
            "can never match the server {}: no server has such a name. An item is \
             `SERVER/ACCOUNT/…`",
            quoted(name)
        ));
    }
    misspelt("server", name, servers.iter().map(|server| server.name.as_str()))
}

/// A name that is nothing like a known one may well belong to a server that is not known here.
fn misspelt<'a>(
    what: &str,
    name: &str,
    known: impl Iterator<Item = &'a str> + Clone,
) -> Option<String> {
    let is_known = known.clone().any(|known| known == name);
    // Any two very short names are within two edits of each other.
    let near = nearest(name, known).filter(|near| !is_known && near.len().max(name.len()) > 3)?;
    Some(format!("may never match: no known {what} is {}; did you mean `{near}`?", quoted(name)))
}

/// Whether `other` forbids, without conditions, everything in the scope of `rule`.
fn overrides(other: &Rule, rule: &Rule) -> bool {
    if other.kind != RuleKind::Forbid || other.policy.has_non_scope_constraint() {
        return false;
    }
    let (wide, narrow) = (tree(other), tree(rule));
    let takes_in = |part: &str| wide[part]["op"] == "All" || wide[part] == narrow[part];
    let actions = |tree| entities(tree, "Action").collect::<Vec<_>>();
    let (forbidden, permitted) = (actions(&wide["action"]), actions(&narrow["action"]));
    let has_actions = !permitted.is_empty() && permitted.iter().all(|a| forbidden.contains(a));
    let holds = wide["resource"]["op"] == "in"
        && rule.anchor().zip(other.anchor()).is_some_and(|(inner, outer)| inner.is_within(&outer));
    takes_in("principal") && (takes_in("action") || has_actions) && (takes_in("resource") || holds)
}

/// The rule in Cedar's JSON format. Only a template has none, and those are refused when parsed.
pub(super) fn tree(rule: &Rule) -> Value {
    rule.policy.to_json().unwrap_or_default()
}

fn nodes(tree: &Value) -> Vec<&Value> {
    let (members, items) = (tree.as_object().into_iter(), tree.as_array().into_iter());
    let children = members.flat_map(|members| members.values()).chain(items.flatten());
    std::iter::once(tree).chain(children.flat_map(nodes)).collect()
}

/// The ids of the entities of one type that a rule names.
pub(super) fn entities<'a>(tree: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a str> {
    nodes(tree)
        .into_iter()
        .filter(move |node| node["type"] == kind)
        .filter_map(|n| n["id"].as_str())
}

pub(super) fn places(tree: &Value) -> Vec<Resource> {
    let paths = entities(tree, "Path").map(|id| Resource::Path(id.to_owned()));
    paths.chain(entities(tree, "Item").map(|id| Resource::Item(id.to_owned()))).collect()
}

/// The strings that `variable.attribute` is compared with, by `==`, `!=` or `[…].contains`.
pub(super) fn compared_with<'a>(tree: &'a Value, variable: &str, attribute: &str) -> Vec<&'a str> {
    let is_it =
        |side: &Value| side["."]["left"]["Var"] == variable && side["."]["attr"] == attribute;
    let comparisons = nodes(tree).into_iter().flat_map(|n| [&n["=="], &n["!="], &n["contains"]]);
    let sides = comparisons.flat_map(|c| [(&c["left"], &c["right"]), (&c["right"], &c["left"])]);
    let others = sides.filter(|(side, _)| is_it(side)).map(|(_, other)| other);
    others.flat_map(nodes).filter_map(|node| node["Value"].as_str()).collect()
}

/// The literal text at the start of each pattern that `resource.path` is matched against.
fn patterns(tree: &Value) -> impl Iterator<Item = &str> {
    let likes = nodes(tree).into_iter().map(|node| &node["like"]);
    let of_path = likes.filter(|like| like["left"]["."]["attr"] == "path");
    of_path.filter_map(|like| like["pattern"][0]["Literal"].as_str())
}
