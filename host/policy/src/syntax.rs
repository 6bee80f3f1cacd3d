//! Searching a rule's syntax tree, in Cedar's JSON format.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::rules::Rule;

/// Only a template has no such tree, and the loader refuses templates.
pub(crate) fn tree(rule: &Rule) -> Value {
    rule.policy.to_json().unwrap_or_default()
}

/// The value and everything inside it.
pub(crate) fn nodes(tree: &Value) -> Vec<&Value> {
    let mut all = vec![tree];
    match tree {
        Value::Object(members) => all.extend(members.values().flat_map(nodes)),
        Value::Array(items) => all.extend(items.iter().flat_map(nodes)),
        _ => {}
    }
    all
}

/// The ids of the entities of one type.
pub(crate) fn entities<'a>(tree: &'a Value, kind: &str) -> Vec<&'a str> {
    let of_kind = nodes(tree).into_iter().filter(|node| node["type"] == kind);
    of_kind.filter_map(|node| node["id"].as_str()).collect()
}

/// The actions that a condition asks for with `==` or `in`. Negated ones are left out.
pub(crate) fn required_actions(condition: &Value) -> Vec<&str> {
    for operator in ["&&", "||"] {
        if let Some(both) = condition.get(operator) {
            return [required_actions(&both["left"]), required_actions(&both["right"])].concat();
        }
    }
    [entities(&condition["=="], "Action"), entities(&condition["in"], "Action")].concat()
}

fn is_attribute(node: &Value, variable: &str, attribute: &str) -> bool {
    node["."]["left"]["Var"] == variable && node["."]["attr"] == attribute
}

/// The strings that `variable.attribute` is compared with, by `==`, `!=` or `[…].contains`.
pub(crate) fn compared_with<'a>(tree: &'a Value, variable: &str, attribute: &str) -> Vec<&'a str> {
    let mut strings = Vec::new();
    for comparison in nodes(tree).into_iter().flat_map(|n| [&n["=="], &n["!="], &n["contains"]]) {
        let (left, right) = (&comparison["left"], &comparison["right"]);
        for (side, other) in [(left, right), (right, left)] {
            if is_attribute(side, variable, attribute) {
                strings.extend(nodes(other).into_iter().filter_map(|node| node["Value"].as_str()));
            }
        }
    }
    strings
}

/// The `like` patterns that `variable.attribute` is matched against.
pub(crate) fn patterns(tree: &Value, variable: &str, attribute: &str) -> Vec<String> {
    let mut patterns = Vec::new();
    for like in nodes(tree).into_iter().map(|node| &node["like"]) {
        if is_attribute(&like["left"], variable, attribute) {
            let pieces = like["pattern"].as_array().into_iter().flatten();
            patterns.push(pieces.map(|piece| piece["Literal"].as_str().unwrap_or("*")).collect());
        }
    }
    patterns
}

/// Whether the tree has an entity of this type, or tests for the type with `is`.
pub(crate) fn names_type(tree: &Value, kind: &str) -> bool {
    nodes(tree).iter().any(|node| node["type"] == kind || node["entity_type"] == kind)
}

/// Whether the tree reads an attribute of this name, or tests for one with `has`, on any value.
pub(crate) fn reads_attribute(tree: &Value, attribute: &str) -> bool {
    nodes(tree).iter().any(|node| nodes(&node["attr"]).iter().any(|name| *name == attribute))
}

/// The names that the tree gives to `hasTag` and `getTag`. Only facts have tags.
pub(crate) fn fact_names(tree: &Value) -> BTreeSet<&str> {
    let tags = nodes(tree).into_iter().flat_map(|node| [&node["hasTag"], &node["getTag"]]);
    tags.filter_map(|tag| tag["right"]["Value"].as_str()).collect()
}
