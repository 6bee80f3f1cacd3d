//! The facts that rules read, and comparisons with values that a fact never has.

use std::collections::BTreeMap;

use countersign_consent::Result;
use countersign_consent::facts::{RECIPIENT, UNKNOWN};
use countersign_consent::snapshot::Snapshot;
use countersign_consent::text::quoted;
use serde_json::Value;

use crate::syntax::{fact_names, nodes, tree};
use crate::{MANIFEST, Rule, parse};

/// A rule's use of a fact.
pub struct FactUse {
    pub rule: String,
    pub name: String,
    /// `FILE:LINE`, where the rule first names it.
    pub place: String,
}

/// Each fact that these rules name. They were parsed from `text`, which is in `file`.
pub fn uses(file: &str, text: &str, rules: &[Rule]) -> Vec<FactUse> {
    let mut found = Vec::new();
    for rule in rules {
        for name in fact_names(&tree(rule)) {
            let call = format!("Tag(\"{name}\")");
            let names_it = |line: &str| {
                let code: String = line.split_whitespace().collect();
                !code.starts_with("//") && code.contains(&call)
            };
            let offset = text.lines().skip(rule.line - 1).position(names_it).unwrap_or_default();
            let place = format!("{file}:{}", rule.line + offset);
            found.push(FactUse { rule: rule.name.clone(), name: name.to_owned(), place });
        }
    }
    found
}

/// The same for a snapshot's policies and manifests.
pub fn uses_in_snapshot(snapshot: &Snapshot) -> Result<Vec<FactUse>> {
    let policies = snapshot.policies.iter().map(|(file, text)| (file.clone(), text, None));
    let manifests = snapshot.manifests.iter();
    let manifests =
        manifests.map(|(top, text)| (format!("{top}/{MANIFEST}"), text, Some(top.as_str())));
    let mut found = Vec::new();
    for (file, text, project) in policies.chain(manifests).filter(|it| it.1.contains("Tag")) {
        let rules = parse(&BTreeMap::from([(file.clone(), text.clone())]), project)?;
        found.extend(uses(&file, text, &rules));
    }
    Ok(found)
}

pub(super) fn problems(tree: &Value) -> Vec<String> {
    let mut problems = Vec::new();
    for node in nodes(tree) {
        let has = &node["has"];
        if let Some(name) = has["attr"].as_str().filter(|_| has["left"]["."]["attr"] == "facts") {
            problems.push(format!(
                "tests for the fact {} with `has`, which is never true; use `hasTag`",
                quoted(name)
            ));
        }
        for (fact, value) in comparisons(node) {
            problems.extend(why_never(fact, &value).map(|why| {
                format!("compares {} with {}, but {why}", quoted(fact), quoted(&value))
            }));
        }
    }
    problems
}

/// The fact that this node compares, with each string or pattern that it compares it with.
fn comparisons(node: &Value) -> Vec<(&str, String)> {
    fn fact(side: &Value) -> Option<&str> {
        side["getTag"]["right"]["Value"].as_str()
    }
    let mut found = Vec::new();
    for test in ["==", "!=", "contains"].map(|operator| &node[operator]) {
        for (side, other) in [(&test["left"], &test["right"]), (&test["right"], &test["left"])] {
            let others = other["Set"].as_array().map_or(std::slice::from_ref(other), Vec::as_slice);
            let values = others.iter().filter_map(|other| other["Value"].as_str());
            found.extend(values.filter_map(|value| Some((fact(side)?, value.to_owned()))));
        }
    }
    let pieces = node["like"]["pattern"].as_array().into_iter().flatten();
    let pattern = pieces.map(|piece| piece["Literal"].as_str().unwrap_or("*")).collect();
    found.extend(fact(&node["like"]["left"]).map(|fact| (fact, pattern)));
    found
}

/// Why the bundled plugins never give this fact such a value.
fn why_never(fact: &str, value: &str) -> Option<&'static str> {
    let has_capitals = value.contains(char::is_uppercase);
    match fact {
        _ if value == UNKNOWN => None,
        RECIPIENT if has_capitals && value.contains('@') => Some("an address is in lower case"),
        "statement" if has_capitals => Some("a statement is in lower case"),
        "force" | "has-where" if !["true", "false"].contains(&value) && !value.contains('*') => {
            Some("its values are \"true\" and \"false\"")
        }
        "base" | "branch" if value.starts_with("refs/heads/") => {
            Some("a branch has its short name, such as `main`")
        }
        "review" if has_capitals => Some("a verdict is in lower case, such as `approve`"),
        _ => None,
    }
}
