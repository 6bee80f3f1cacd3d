//! Finding rules that Cedar accepts and that will not do what their author meant.
//!
//! These are warnings and not errors of the loader, so that a policy which has been signed always loads.

pub mod facts;
mod paths;
mod session;
mod sites;

use std::collections::BTreeMap;

use countersign_consent::snapshot::Snapshot;
use countersign_consent::text::{check_name, quoted};
use countersign_consent::{Result, run};
use countersign_disk::text_file::nearest;
use serde::Serialize;
use serde_json::Value;

use crate::syntax::{self, compared_with, entities, patterns, tree};
use crate::{MANIFEST, Rule, RuleKind, parse};

const ANNOTATIONS: [&str; 5] = ["id", "consent", "comment", "lift", "limit"];

/// The tools of the requests that a run's host makes.
const RUN_TOOLS: [&str; 5] = ["connect", "elevate", "protected-file", "push", run::START];

#[derive(Debug, Serialize)]
pub struct Warning {
    pub rule: String,
    /// The rest of a sentence that starts with the rule's name. It is not yet escaped.
    pub detail: String,
}

/// A server that rules may name. Others may exist, since `wrap` needs no configuration.
pub struct KnownServer {
    pub name: String,
    pub tools: Vec<String>,
    /// Whether all of its items are in the account `default`.
    pub has_one_account: bool,
}

/// Checks a snapshot's policies and each of its manifests.
pub fn check_snapshot(snapshot: &Snapshot, servers: &[KnownServer]) -> Result<Vec<Warning>> {
    let mut warnings = check(&parse(&snapshot.policies, None)?, servers);
    for (project, text) in &snapshot.manifests {
        let file = BTreeMap::from([(format!("{project}/{MANIFEST}"), text.clone())]);
        let rules = parse(&file, Some(project))?;
        warnings.extend(check(&rules, servers));
        for rule in rules.iter().filter(|rule| rule.kind == RuleKind::Waive) {
            let detail = "cannot waive a question, because a manifest only restricts".to_owned();
            warnings.push(Warning { rule: rule.name.clone(), detail });
        }
    }
    Ok(warnings)
}

/// Checks rules that are evaluated together. It looks at the disk to see what their paths name.
pub fn check(rules: &[Rule], servers: &[KnownServer]) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for rule in rules {
        let tree = tree(rule);
        let mut details = annotation_problems(rule, &tree);
        details.extend(facts::problems(&tree));
        if rule.impossible {
            details.push("can never match: no call meets all of its conditions".to_owned());
        } else {
            details.extend(paths::problems(rule, &tree, servers.iter().map(|s| s.name.as_str())));
            details.extend(sites::problems(rule, &tree));
            details.extend(session::problems(&tree));
            details.extend(name_problems(&tree, servers));
            details.extend(overridden(rule, rules));
        }
        let warning = |detail| Warning { rule: rule.name.clone(), detail };
        warnings.extend(details.into_iter().map(warning));
    }
    warnings
}

fn annotation_problems(rule: &Rule, tree: &Value) -> Vec<String> {
    let mut problems = Vec::new();
    for (key, _) in rule.policy.annotations().filter(|(key, _)| !ANNOTATIONS.contains(key)) {
        problems.push(format!(
            "has the annotation {}, which has no effect. The annotations are `@id`, `@consent`, \
             `@limit`, `@lift` and `@comment`",
            quoted(&format!("@{key}"))
        ));
    }
    if rule.kind == RuleKind::Waive {
        let mut actions = entities(&tree["action"], "Action");
        let conditions = syntax::nodes(&tree["conditions"]);
        for condition in conditions.into_iter().filter(|node| node["kind"] == "when") {
            actions.extend(syntax::required_actions(&condition["body"]));
        }
        for action in actions.into_iter().filter(|action| ["share", "unknown"].contains(action)) {
            problems.push(format!(
                "cannot waive `{action}`: such a call is signed each time, even with \
                 `@consent(\"none\")`"
            ));
        }
    }
    problems
}

/// Problems with the agents, servers, accounts and tools that a rule names.
fn name_problems(tree: &Value, servers: &[KnownServer]) -> Vec<String> {
    let mut problems = Vec::new();
    for agent in entities(tree, "Agent").into_iter().filter(|name| check_name("", name).is_err()) {
        let agent = quoted(agent);
        problems.push(format!("can never match the agent {agent}: no agent has such a name"));
    }
    // An id with a star has a warning of its own.
    for item in entities(tree, "Item").into_iter().filter(|item| !item.contains('*')) {
        problems.extend(item_problem(item, servers));
    }
    let read_from = session::named(tree, "servers");
    let named_servers = compared_with(tree, "context", "server").into_iter();
    let named_servers = named_servers.chain(read_from.iter().map(String::as_str));
    for server in named_servers.filter(|server| *server != run::SERVER) {
        problems.extend(server_problem(server, servers));
    }
    let tools: Vec<_> = servers.iter().flat_map(|s| &s.tools).map(String::as_str).collect();
    let named_tools = compared_with(tree, "context", "tool").into_iter();
    for tool in named_tools.filter(|tool| !RUN_TOOLS.contains(tool)) {
        problems.extend(tool_problem(tool, &tools, servers));
    }
    for pattern in patterns(tree, "context", "tool") {
        problems.extend(prefixed_tool(&pattern, servers));
    }
    problems
}

fn item_problem(item: &str, servers: &[KnownServer]) -> Option<String> {
    let mut segments = item.split('/');
    let (name, account) = (segments.next()?, segments.next());
    let has_one_account = servers.iter().any(|s| s.name == name && s.has_one_account);
    if has_one_account && account.is_some_and(|account| account != "default") {
        let mended = item.replacen('/', "/default/", 1);
        let (item, mended) = (quoted(item), quoted(&mended));
        return Some(format!(
            "can never match {item}, which has no account; did you mean {mended}?"
        ));
    }
    server_problem(name, servers)
}

fn server_problem(name: &str, servers: &[KnownServer]) -> Option<String> {
    if check_name("", name).is_err() {
        return Some(format!(
            "can never match the server {}: no server has such a name. An item is \
             `SERVER/ACCOUNT/…`",
            quoted(name)
        ));
    }
    let known: Vec<_> = servers.iter().map(|server| server.name.as_str()).collect();
    misspelt("server", name, &known)
}

fn tool_problem(tool: &str, known: &[&str], servers: &[KnownServer]) -> Option<String> {
    if tool.contains('*') {
        let tool = quoted(tool);
        return Some(format!("can never match the tool {tool}: for a pattern, use `like`"));
    }
    prefixed_tool(tool, servers).or_else(|| misspelt("tool", tool, known))
}

/// Clients and `countersign mcp` put the server's name before a tool's. Policies see it without.
fn prefixed_tool(tool: &str, servers: &[KnownServer]) -> Option<String> {
    let (prefix, _) = tool.split_once("__")?;
    let is_prefixed = prefix == "mcp" || servers.iter().any(|server| server.name == prefix);
    is_prefixed.then(|| {
        let tool = quoted(tool);
        format!("may never match the tool {tool}: `context.tool` has no server's name before it")
    })
}

/// Only a near miss is reported, since any other name may belong to a server that is not known here.
fn misspelt(what: &str, name: &str, known: &[&str]) -> Option<String> {
    if known.contains(&name) {
        return None;
    }
    // Any two very short names are within two edits of each other.
    let near =
        nearest(name, known.iter().copied()).filter(|near| near.len().max(name.len()) > 3)?;
    Some(format!("may never match: no known {what} is {}; did you mean `{near}`?", quoted(name)))
}

fn overridden(rule: &Rule, all: &[Rule]) -> Option<String> {
    if rule.kind == RuleKind::Forbid {
        return None;
    }
    let forbid = all.iter().find(|other| forbids_whole_scope(other, rule))?;
    Some(format!("can never match a call that {} does not forbid, and `forbid` wins", forbid.name))
}

/// Whether `other` forbids, without conditions, everything in the scope of `rule`.
fn forbids_whole_scope(other: &Rule, rule: &Rule) -> bool {
    if other.kind != RuleKind::Forbid || other.policy.has_non_scope_constraint() {
        return false;
    }
    let (wide, narrow) = (tree(other), tree(rule));
    let covers = |part: &str| wide[part]["op"] == "All" || wide[part] == narrow[part];
    let forbidden = entities(&wide["action"], "Action");
    let permitted = entities(&narrow["action"], "Action");
    let has_actions = !permitted.is_empty() && permitted.iter().all(|a| forbidden.contains(a));
    let holds_resource = wide["resource"]["op"] == "in"
        && rule.anchor().zip(other.anchor()).is_some_and(|(inner, outer)| inner.is_within(&outer));
    covers("principal")
        && (covers("action") || has_actions)
        && (covers("resource") || holds_resource)
}
