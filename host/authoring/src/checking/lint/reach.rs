//! The recursive tools that a `forbid` blocks, because they would pass through what it names.
//!
//! A plugin does not declare which of its tools are recursive. For a bundled plugin its cases show
//! that, and for `rules` its table does.

use std::collections::BTreeMap;

use countersign_consent::effect::{Category, Effect, Extent, Resource};
use countersign_consent::snapshot::Snapshot;
use countersign_consent::{Json, Result};
use countersign_disk::paths::PathContext;
use countersign_gate::explain::DEFAULT_ACTOR;
use countersign_policy::{Policy, Question, Rule};

use super::{Blocked, dead};
use crate::checking::subject::RULES;
use crate::checking::{Suite, bundled};

pub(super) struct Server {
    pub(super) name: String,
    /// By tool, the effects on a subtree in each of its sample calls.
    pub(super) tools: Samples,
}

type Samples = BTreeMap<String, Vec<Vec<Effect>>>;

/// The trusted servers, and one named after each bundled plugin that has tools of its own.
pub(super) fn servers(snapshot: &Snapshot) -> Result<Vec<Server>> {
    let mut of_plugin = BTreeMap::new();
    for (plugin, _) in bundled::PLUGINS {
        let own = |suite: &Suite| suite.file.after.is_empty() && plugin != RULES;
        let Some(suite) = bundled::plugin(plugin)?.filter(own) else { continue };
        let mut samples = Samples::new();
        for case in suite.file.cases.into_iter().map(toml::Spanned::into_inner) {
            // A case with only `unknown` may well be about a tool that does not exist.
            let Some(effects) = case.effects.filter(|effects| effects != &["unknown"]) else {
                continue;
            };
            let recursive = effects.iter().filter_map(|effect| on_a_subtree(effect)).collect();
            samples.entry(case.tool).or_default().push(recursive);
        }
        of_plugin.insert(plugin, samples);
    }
    let mut servers = Vec::new();
    for (name, config) in &snapshot.servers {
        let tools = match config.categorizers.iter().chain(&config.plugins).next() {
            Some(plugin) if plugin == RULES => config.settings.get(RULES).map(|t| of_table(t)),
            plugin => plugin.and_then(|plugin| of_plugin.get(plugin.as_str()).cloned()),
        };
        servers.push(Server { name: name.clone(), tools: tools.unwrap_or_default() });
    }
    of_plugin.retain(|plugin, _| !snapshot.servers.contains_key(*plugin));
    servers.extend(of_plugin.into_iter().map(|(name, tools)| Server { name: name.into(), tools }));
    Ok(servers)
}

/// An effect from its spelling in a case, if it is understood and recursive.
fn on_a_subtree(spelled: &str) -> Option<Effect> {
    let rest = spelled.trim_end_matches(" (each-time)").strip_suffix(" (subtree)")?;
    let (category, resource) = rest.split_once(' ')?;
    let category = category.parse().ok().filter(|category| *category != Category::Unknown)?;
    Some(Effect::new(category, Some(resource.to_owned().try_into().ok()?), Extent::Subtree))
}

fn of_table(settings: &str) -> Samples {
    let recursive = |entry: &Json| {
        entry.get("subtree").filter(|subtree| **subtree == Json::Bool(true))?;
        let resource = match (entry.get("path"), entry.get("item")) {
            (Some(_), _) => Resource::Path("/".to_owned()),
            _ => Resource::item("default", &[]),
        };
        let category = entry.get("category")?.as_str()?.parse().ok()?;
        Some(Effect::new(category, Some(resource), Extent::Subtree))
    };
    let sample = |(tool, entry): &(String, Json)| {
        let also = if let Some(Json::Array(also)) = entry.get("also") { &also[..] } else { &[] };
        (tool.clone(), vec![std::iter::once(entry).chain(also).filter_map(recursive).collect()])
    };
    let table = Json::parse(settings).unwrap_or(Json::EMPTY);
    table.get("tools").map_or(&[][..], Json::members).iter().map(sample).collect()
}

/// Asks the policy about each sample call, moved to start above each place that the rule names.
pub(super) fn blocked(rule: &Rule, policy: &Policy, servers: &[Server]) -> Vec<Blocked> {
    let (tree, around) = (dead::tree(rule), PathContext::here(Vec::new()));
    let actors: Vec<_> = dead::entities(&tree, "Agent").chain([DEFAULT_ACTOR]).collect();
    let blocks = |server: &Server, tool: &str, effects: Vec<Effect>| {
        actors.iter().any(|actor| {
            let (server, arguments) = (&server.name, &Json::EMPTY);
            let question = Question { actor, server, tool, arguments, around: &around };
            policy.judge(&question, &effects).iter().any(|r| r.rules.contains(&rule.name))
        })
    };
    let at = |place: Resource| {
        let mut tools = BTreeMap::<_, Vec<_>>::new();
        for server in servers {
            for (tool, samples) in &server.tools {
                let moved = |sample: &Vec<Effect>| {
                    sample.iter().filter_map(|effect| above(effect, &place, &server.name)).collect()
                };
                if samples.iter().map(moved).any(|effects| blocks(server, tool, effects)) {
                    tools.entry(server.name.clone()).or_default().push(tool.clone());
                }
            }
        }
        let (Resource::Path(resource) | Resource::Item(resource)) = place;
        (!tools.is_empty()).then(|| Blocked { rule: rule.name.clone(), resource, tools })
    };
    dead::places(&tree).into_iter().filter_map(at).collect()
}

/// The same effect on something that holds `place`, if a call could have one.
fn above(effect: &Effect, place: &Resource, server: &str) -> Option<Effect> {
    let resource = match (effect.resource.as_ref()?, place) {
        (Resource::Path(_), Resource::Path(_)) => place.parent()?,
        // A tool can be pointed at any folder, but it reaches only the kind of item in its sample.
        (Resource::Item(sample), Resource::Item(named)) => {
            let within_server = named.strip_prefix(server)?.strip_prefix('/')?;
            let (account, _) = within_server.split_once('/')?;
            let kind = sample.find('/').map_or("", |slash| &sample[slash..]);
            let start = Resource::Item(format!("{account}{kind}"));
            Resource::Item(within_server.to_owned()).parent()?.is_within(&start).then_some(start)?
        }
        _ => return None,
    };
    Some(Effect { resource: Some(resource), ..effect.clone() })
}
