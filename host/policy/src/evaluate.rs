//! Evaluating one effect against a set of rules.
//!
//! To Cedar an id is opaque, so the host asks about every resource that the effect stands for: each
//! spelling of its path, and for a subtree, each place beneath it that a rule names.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use cedar_policy::{
    Authorizer, Context, Entities, Entity, PolicyId, PolicySet, Request, RestrictedExpression,
};
use countersign_consent::effect::{Category, Effect, Extent, Resource};
use countersign_consent::{Reason, Result};
use countersign_disk::paths;

use crate::question::Question;
use crate::rules::{Rule, RuleKind, TYPES, uid};

#[derive(Default)]
pub(crate) struct RuleSet {
    /// The kind and name of each rule, by the id that Cedar knows it by.
    rules: HashMap<PolicyId, (RuleKind, String)>,
    /// Rules by the action and the resource that their scope confines them to. Cedar's time grows with
    /// the size of a set, and only those anchored at a resource's ancestors can match it.
    slices: HashMap<(Category, Option<Resource>), PolicySet>,
    /// Every resource that a rule names. No rule can tell whether Cedar knows of any other ancestor.
    named: HashSet<Resource>,
    /// The places where a rule may be stricter than above them, by their folded spelling.
    exceptions: BTreeMap<Resource, BTreeSet<Resource>>,
}

/// What the rules said of an effect, over all the resources that it stands for.
#[derive(Debug, Default)]
pub(crate) struct Finding {
    pub(crate) error: Option<String>,
    pub(crate) forbids: Vec<String>,
    pub(crate) insists: Vec<String>,
    pub(crate) permits: Vec<String>,
    pub(crate) permitted: bool,
    pub(crate) waived: bool,
}

/// Where a literal leads now. One that cannot be followed stands for itself.
pub(crate) fn leads_to(path: &str) -> String {
    paths::real(&paths::Disk, path).map_or_else(|_| path.to_owned(), |facts| facts.real)
}

fn fold(resource: &Resource) -> Resource {
    match resource {
        Resource::Path(path) => Resource::Path(paths::fold(path)),
        item => item.clone(),
    }
}

fn id(resource: &Resource) -> &str {
    let (Resource::Path(id) | Resource::Item(id)) = resource;
    id
}

/// A resource of the same kind, at `rest` beneath it.
fn beneath(resource: &Resource, rest: &str) -> Resource {
    let joined = format!("{}/{}", id(resource).trim_end_matches('/'), rest.trim_start_matches('/'));
    match resource {
        _ if rest.is_empty() => resource.clone(),
        Resource::Path(_) => Resource::Path(joined),
        Resource::Item(_) => Resource::Item(joined),
    }
}

impl RuleSet {
    pub(crate) fn new(rules: Vec<Rule>, links: &BTreeMap<String, String>) -> Result<Self> {
        let mut set = Self::default();
        for rule in rules {
            let added =
                readings(&rule, links).and_then(|all| all.into_iter().try_for_each(|r| set.add(r)));
            added.map_err(|why| Reason::PolicyInvalid.because(format!("{}: {why}", rule.name)))?;
        }
        Ok(set)
    }

    fn add(&mut self, rule: Rule) -> Result<(), String> {
        // A permit's condition can carve a place out of it, just as a forbid does.
        if rule.restricts() || rule.policy.has_non_scope_constraint() {
            for resource in rule.resources() {
                self.exceptions.entry(fold(&resource)).or_default().insert(resource);
            }
        }
        let id = PolicyId::new(self.rules.len().to_string());
        for &action in Category::ALL.iter().filter(|action| rule.is_about(**action)) {
            let slice = self.slices.entry((action, rule.anchor())).or_default();
            slice.add(rule.policy.new_id(id.clone())).map_err(|error| error.to_string())?;
        }
        self.named.extend(rule.resources());
        self.rules.insert(id, (rule.kind, rule.name));
        Ok(())
    }

    /// With `also_as_read`, rules that restrict reading the resource apply as well.
    pub(crate) fn evaluate(
        &self,
        question: &Question,
        effect: &Effect,
        also_as_read: bool,
    ) -> Finding {
        let real = match &effect.resource {
            Some(Resource::Path(path)) => Resource::Path(path.clone()),
            Some(Resource::Item(item)) => Resource::Item(format!("{}/{item}", question.server)),
            None => Resource::Item(question.server.to_owned()),
        };
        let covered = self.stands_for(&real, effect.extent);
        let mut aliases = BTreeSet::new();
        for spelling in effect.typed.clone().map(Resource::Path).iter().chain([&real]) {
            for alias in self.spellings(spelling) {
                aliases.extend(self.stands_for(&alias, effect.extent));
            }
        }

        let mut finding = Finding { permitted: true, waived: true, ..Finding::default() };
        for resource in &aliases {
            self.note(
                &mut finding,
                question,
                effect.category,
                resource,
                covered.contains(resource),
            );
            if also_as_read {
                self.note(&mut finding, question, Category::Read, resource, false);
            }
        }
        finding
    }

    /// The resource; and for a subtree, an ordinary child and each exception beneath it.
    fn stands_for(&self, top: &Resource, extent: Extent) -> BTreeSet<Resource> {
        let mut all = BTreeSet::from([top.clone()]);
        if extent == Extent::Subtree {
            all.insert(beneath(top, "*"));
            let top = fold(top);
            let near =
                self.exceptions.range(&top..).take_while(|(key, _)| id(key).starts_with(id(&top)));
            let within = near.filter(|(key, _)| key.is_within(&top));
            all.extend(within.flat_map(|(_, literals)| literals.iter().cloned()));
        }
        all
    }

    /// The resource, and how it would be spelled by a rule that writes an equivalent name differently.
    fn spellings(&self, resource: &Resource) -> BTreeSet<Resource> {
        let mut all = BTreeSet::from([resource.clone(), fold(resource)]);
        for ancestor in resource.ancestry() {
            let rest = &id(resource)[id(&ancestor).len()..];
            let literals = self.exceptions.get(&fold(&ancestor)).into_iter().flatten();
            all.extend(literals.map(|literal| beneath(literal, rest)));
        }
        all
    }

    /// Adds what the rules say of one resource. Only a real resource needs to be, or can be, permitted.
    fn note(
        &self,
        finding: &mut Finding,
        question: &Question,
        action: Category,
        resource: &Resource,
        is_real: bool,
    ) {
        let matched = self.matches(question, action, resource).unwrap_or_else(|error| {
            finding.error = Some(error);
            Vec::new()
        });
        for (kind, name) in &matched {
            let names = match kind {
                RuleKind::Forbid => &mut finding.forbids,
                RuleKind::Insist => &mut finding.insists,
                RuleKind::Permit | RuleKind::Waive if is_real => &mut finding.permits,
                RuleKind::Permit | RuleKind::Waive => continue,
            };
            if let Err(place) = names.binary_search(name) {
                names.insert(place, name.clone());
            }
        }
        if is_real {
            let has = |wanted| matched.iter().any(|(kind, _)| *kind == wanted);
            finding.permitted &= has(RuleKind::Permit) || has(RuleKind::Waive);
            finding.waived &= has(RuleKind::Waive);
        }
    }

    /// Cedar skips a rule that fails, even a `forbid`. Here any failure is an error.
    fn matches(
        &self,
        question: &Question,
        action: Category,
        resource: &Resource,
    ) -> Result<Vec<&(RuleKind, String)>, String> {
        let named: Vec<_> =
            resource.ancestry().filter(|above| self.named.contains(above)).collect();
        let (request, entities) =
            request(question, action, resource, &named).map_err(|e| e.to_string())?;
        let anchors = named.into_iter().map(Some).chain([None]);
        let mut matched = Vec::new();
        for slice in anchors.filter_map(|anchor| self.slices.get(&(action, anchor))) {
            let response = Authorizer::new().is_authorized(&request, slice, &entities);
            if let Some(cedar_policy::AuthorizationError::PolicyEvaluationError(error)) =
                response.diagnostics().errors().next()
            {
                let name = self.rules.get(error.policy_id()).map_or("?", |(_, name)| name);
                return Err(format!("the rule `{name}` failed: {}", error.inner()));
            }
            matched.extend(response.diagnostics().reason().filter_map(|id| self.rules.get(id)));
        }
        Ok(matched)
    }
}

/// A rule that allows is read with its links as they were signed. One that restricts is also read with
/// them as they are now, and with its scope as it was written.
fn readings(rule: &Rule, links: &BTreeMap<String, String>) -> Result<Vec<Rule>, String> {
    let as_signed = |path: &str| links.get(path).map_or(path, String::as_str).to_owned();
    let mut readings = vec![rule.with_paths(as_signed)?];
    if rule.restricts() {
        if rule.paths().any(|path| leads_to(path) != as_signed(path)) {
            readings.push(rule.with_paths(leads_to)?);
        }
        if let Some(Resource::Path(scope)) =
            rule.anchor().filter(|anchor| links.contains_key(id(anchor)))
        {
            readings.push(
                rule.with_paths(
                    |path| if path == scope { scope.clone() } else { as_signed(path) },
                )?,
            );
        }
    }
    Ok(readings)
}

fn request(
    question: &Question,
    action: Category,
    resource: &Resource,
    ancestry: &[Resource],
) -> Result<(Request, Entities), Box<dyn std::error::Error>> {
    let kind = if resource.as_path().is_some() { &TYPES.path } else { &TYPES.item };
    let text =
        |key: &str, value: &str| (key.to_owned(), RestrictedExpression::new_string(value.into()));
    let (path, this) = (id(resource), uid(kind, id(resource)));
    let attributes = [text("path", path), text("name", path.rsplit('/').next().unwrap_or(path))];
    let parents = ancestry.iter().filter(|above| *above != resource);
    let parents = parents.map(|parent| uid(kind, id(parent))).collect();
    let entity = Entity::new(this.clone(), attributes.into(), parents)?;
    let context =
        Context::from_pairs([text("server", question.server), text("tool", question.tool)])?;
    let (agent, action) = (uid(&TYPES.agent, question.actor), uid(&TYPES.action, action.word()));
    Ok((
        Request::new(agent, action, this, context, None)?,
        Entities::from_entities([entity], None)?,
    ))
}
