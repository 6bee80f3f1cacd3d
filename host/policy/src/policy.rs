//! The policy of one signed snapshot: the account's rules, and the manifests of its projects.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use countersign_consent::effect::{Category, Resource};
use countersign_consent::limit::Limit;
use countersign_consent::snapshot::Snapshot;
use countersign_consent::{Reason, Result, run};
use countersign_disk::paths::{self, Disk};

use crate::applicability::Known;
use crate::manifest::{MANIFEST, Manifest, parse_manifest};
use crate::matched::MatchedRules;
use crate::rule_set::{RuleSet, leads_to};
use crate::rules::{Rule, RuleKind, parse};
use crate::syntax::{fact_names, reads_attribute, tree};

pub struct Policy {
    pub(crate) user_rules: RuleSet,
    pub(crate) manifests: Vec<Manifest>,
    /// Real and folded.
    pub(crate) state_dir: String,
}

/// The names of the rules that restrict commands. A run does not see which commands its agent runs, so
/// it cannot enforce them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CommandRules {
    pub forbids: Vec<String>,
    pub each_time: Vec<String>,
}

impl Policy {
    pub fn load(snapshot: &Snapshot, state_dir: &Path) -> Result<Self> {
        let manifest =
            |(project, text): (&String, &String)| Manifest::load(project, text, &snapshot.links);
        Ok(Self {
            user_rules: RuleSet::new(parse(&snapshot.policies, None)?, &snapshot.links)?,
            manifests: snapshot.manifests.iter().map(manifest).collect::<Result<_>>()?,
            state_dir: paths::fold(&paths::from_command_line(&state_dir.to_string_lossy())?),
        })
    }

    /// The rules that could restrict some command in this actor's run in this project. A rule that
    /// names neither `execute` nor a command is not one, and neither is a rule on `elevate` alone.
    pub fn command_rules(&self, actor: &str, project: &str) -> CommandRules {
        let (actor, server, tool) = (Some(actor), Some(run::SERVER), Some(run::START));
        let known = Known { action: Category::Execute, actor, server, tool };
        let rules = self.rule_sets_of(project).flat_map(|set| &set.on_commands);
        let mut found = CommandRules::default();
        for rule in rules.filter(|rule| known.could_match(rule)) {
            let is_forbid = rule.kind == RuleKind::Forbid;
            let names = if is_forbid { &mut found.forbids } else { &mut found.each_time };
            names.push(rule.name.clone());
        }
        found
    }

    /// Whether some rule goes by what the session has read. If not, a call need not look that up.
    pub fn uses_history(&self) -> bool {
        self.rule_sets().any(|rules| rules.reads.session)
    }

    /// The rules that go by facts and could restrict this actor's use of files in a run. No plugin
    /// describes what the agent does to files there, so no such effect has any facts.
    pub fn fact_rules_on_files(&self, actor: &str, project: &str) -> Vec<String> {
        let (actor, server, tool) = (Some(actor), Some(run::SERVER), Some(run::START));
        let could_match = |rule: &Rule| {
            let mut actions = Category::ALL.iter().filter(|action| action.is_on_data());
            actions.any(|&action| Known { action, actor, server, tool }.could_match(rule))
        };
        let rules =
            self.rule_sets_of(project).filter(|set| set.reads.facts).flat_map(|set| &set.all);
        let on_facts =
            rules.filter(|rule| rule.can_make_harder() && reads_attribute(&tree(rule), "facts"));
        on_facts.filter(|rule| could_match(rule)).map(|rule| rule.name.clone()).collect()
    }

    /// The account's rules, and those of the manifests that are in this project or above it.
    fn rule_sets_of(&self, project: &str) -> impl Iterator<Item = &RuleSet> {
        let project = paths::fold(project);
        let overlaps = move |manifest: &&Manifest| {
            let own = paths::fold(&manifest.project);
            paths::is_within(&project, &own) || paths::is_within(&own, &project)
        };
        let manifests = self.manifests.iter().filter(overlaps).map(|manifest| &manifest.rules);
        [&self.user_rules].into_iter().chain(manifests)
    }

    /// The policy as it holds whatever a session reads, for what is decided once and cannot be taken
    /// back later, as a run's mounts are.
    pub(crate) fn for_any_session(self: &Arc<Self>) -> Result<Arc<Self>> {
        if !self.uses_history() {
            return Ok(self.clone());
        }
        let invalid = |why: String| Reason::PolicyInvalid.because(why);
        let manifests = self.manifests.iter().map(Manifest::for_any_session);
        Ok(Arc::new(Self {
            user_rules: self.user_rules.for_any_session().map_err(invalid)?,
            manifests: manifests.collect::<Result<_, _>>().map_err(invalid)?,
            state_dir: self.state_dir.clone(),
        }))
    }

    /// The names of the facts that some rule reads.
    pub fn facts_read(&self) -> BTreeSet<String> {
        Category::ALL.iter().flat_map(|action| self.facts_read_on(*action)).collect()
    }

    /// The names of the facts that some rule about this action reads.
    pub fn facts_read_on(&self, action: Category) -> BTreeSet<String> {
        let rules = self.rule_sets().filter(|rules| rules.reads.facts).flat_map(|rules| &rules.all);
        let trees: Vec<_> = rules.filter(|rule| rule.is_about(action)).map(tree).collect();
        trees.iter().flat_map(fact_names).map(str::to_owned).collect()
    }

    /// The limits of the account's rules and of every manifest.
    pub fn limits(&self) -> impl Iterator<Item = &Limit> {
        self.rule_sets().flat_map(|rules| &rules.all).filter_map(|rule| rule.limit.as_ref())
    }

    fn rule_sets(&self) -> impl Iterator<Item = &RuleSet> {
        self.manifests.iter().map(|manifest| &manifest.rules).chain([&self.user_rules])
    }

    /// The record of which of the account's rules have matched.
    pub fn matched_rules(&self) -> &MatchedRules {
        &self.user_rules.matched
    }

    /// The items of this server that some rule names and may treat more strictly than the rest.
    pub fn items_singled_out(&self, server: &str) -> Vec<Resource> {
        let top = Resource::Item(server.to_owned());
        self.rule_sets().flat_map(|rules| rules.exceptions_beneath(&top, &[])).collect()
    }
}

/// Names the account's policy and each manifest, if it has no `permit` for any connection or command.
pub fn without_connect_or_execute(snapshot: &Snapshot) -> Result<Vec<String>> {
    let permits_either = |rule: &Rule| {
        let could_match = |action| Known::only(action).could_match(rule);
        !rule.restricts() && (could_match(Category::Connect) || could_match(Category::Execute))
    };
    let mut found = Vec::new();
    if !parse(&snapshot.policies, None)?.iter().any(permits_either) {
        found.push("the policy".to_owned());
    }
    for (project, text) in &snapshot.manifests {
        if !parse_manifest(project, text)?.iter().any(permits_either) {
            found.push(format!("{project}/{MANIFEST}"));
        }
    }
    Ok(found)
}

/// The real path of each path literal that holds a link, for a snapshot to pin. A link that is made
/// or turned after a person signs must not widen what a `permit` covers.
pub fn links(snapshot: &Snapshot) -> Result<BTreeMap<String, String>> {
    let mut rules = parse(&snapshot.policies, None)?;
    for (project, text) in &snapshot.manifests {
        rules.extend(parse_manifest(project, text)?);
    }
    let literals = rules.iter().flat_map(|rule| rule.paths());
    let led = literals.map(|path| (path.to_owned(), leads_to(&Disk, path)));
    Ok(led.filter(|(path, real)| path != real).collect())
}
