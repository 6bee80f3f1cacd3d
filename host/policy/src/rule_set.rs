//! Evaluating one effect against a set of Cedar rules.
//!
//! To Cedar an id is opaque, so the host asks it about every resource that the effect stands for: each
//! spelling of its path, and for a subtree, a placeholder child, `*`.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use cedar_policy::{
    Authorizer, Context, Entities, Entity, PolicyId, PolicySet, Request, RestrictedExpression,
};
use countersign_consent::effect::{Category, Effect, Extent, Resource};
use countersign_consent::{Reason, Result, command};
use countersign_disk::git;
use countersign_disk::paths::{self, FileSystem};

use crate::applicability::is_about_commands;
use crate::name_test::NameTest;
use crate::request::PolicyRequest;
use crate::rules::{Rule, RuleKind, TYPES, uid};
use crate::safeguards::Safeguard;

#[derive(Default)]
pub(crate) struct RuleSet {
    /// By the id that Cedar knows each by.
    rules: HashMap<PolicyId, Summary>,
    /// Rules by the action and the resource that their scope confines them to. Cedar's time grows with
    /// the size of a set, and only those anchored at a resource's ancestors can match it.
    slices: HashMap<(Category, Option<Resource>), PolicySet>,
    /// Every resource that a rule names. No rule can tell whether Cedar knows of any other ancestor.
    named: HashSet<Resource>,
    /// The places where a rule may be stricter than above them, by their folded spelling.
    exceptions: BTreeMap<Resource, BTreeSet<Resource>>,
    /// Each path that a restricting rule names, as it was written and as it resolved when signed.
    restricted_paths: BTreeMap<String, String>,
    /// For each action that has rules on `resource.path` or `resource.name`, names that those match.
    matching_names: HashMap<Category, BTreeSet<String>>,
    /// Every string and pattern in those rules.
    pub(crate) name_tests: BTreeSet<NameTest>,
    /// The anchors of those that can keep a file from being read.
    reads_restricted_by_name: Vec<Option<Resource>>,
    /// The restricting rules that name the action `execute` or a command.
    pub(crate) on_commands: Vec<Rule>,
}

struct Summary {
    name: String,
    kind: RuleKind,
    lifts: Option<Safeguard>,
    waives: Vec<Category>,
}

/// A place that a restricting rule covers through a link or a worktree, and the path that Cedar knows it by.
pub(crate) struct Alias {
    place: String,
    known_as: String,
}

impl Alias {
    /// How Cedar knows a folded path that is at or beneath this place.
    pub(crate) fn respell(&self, path: &str) -> Option<String> {
        Some(paths::join(&self.known_as, paths::relative(path, &self.place)?))
    }
}

/// What the rules said of an effect, over all the resources that it stands for.
#[derive(Debug, Default)]
pub(crate) struct RuleMatches {
    pub(crate) error: Option<String>,
    pub(crate) forbids: Vec<String>,
    pub(crate) insists: Vec<String>,
    pub(crate) permits: Vec<String>,
    pub(crate) lifted: Vec<Safeguard>,
    pub(crate) permitted: bool,
    pub(crate) waived: bool,
}

/// Where a literal leads now. One that cannot be followed stands for itself.
pub(crate) fn leads_to(files: &dyn FileSystem, path: &str) -> String {
    paths::real(files, path).map_or_else(|_| path.to_owned(), |facts| facts.real)
}

fn fold(resource: &Resource) -> Resource {
    match resource {
        Resource::Path(path) => Resource::Path(paths::fold(path)),
        item => item.clone(),
    }
}

fn id(resource: &Resource) -> Cow<'_, str> {
    match resource {
        Resource::Path(id) | Resource::Item(id) | Resource::Command(id) => id.into(),
        Resource::Site(site) => site.to_string().into(),
    }
}

/// The value of `resource.name`.
fn name(resource: &Resource) -> String {
    match resource {
        Resource::Path(id) | Resource::Item(id) => id.rsplit('/').next().unwrap_or(id).to_owned(),
        Resource::Site(site) => site.host().to_string(),
        Resource::Command(id) => command::program(command::without_folder(id)).to_owned(),
    }
}

/// A path or an item at `rest` beneath this one.
fn beneath(resource: &Resource, rest: &str) -> Resource {
    let joined = format!("{}/{}", id(resource).trim_end_matches('/'), rest.trim_start_matches('/'));
    match resource {
        _ if rest.is_empty() => resource.clone(),
        Resource::Path(_) => Resource::Path(joined),
        Resource::Item(_) => Resource::Item(joined),
        Resource::Site(_) | Resource::Command(_) => resource.clone(),
    }
}

impl RuleSet {
    /// Each path in a rule is replaced by where it led when the rule was signed, which `links` says.
    pub(crate) fn new(rules: Vec<Rule>, links: &BTreeMap<String, String>) -> Result<Self> {
        let as_signed = |path: &str| links.get(path).map_or(path, String::as_str).to_owned();
        let mut set = Self::default();
        for rule in rules {
            if rule.restricts() {
                set.restricted_paths
                    .extend(rule.paths().map(|path| (path.to_owned(), as_signed(path))));
            }
            let added = rule.with_paths(as_signed).and_then(|rule| set.add(rule));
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
        let (id, tests) = (PolicyId::new(self.rules.len().to_string()), rule.name_tests());
        for &action in Category::ALL.iter().filter(|action| rule.is_about(**action)) {
            let slice = self.slices.entry((action, rule.anchor())).or_default();
            slice.add(rule.policy.new_id(id.clone())).map_err(|error| error.to_string())?;
            if let Some(tests) = &tests {
                let examples = tests.iter().map(NameTest::example);
                self.matching_names.entry(action).or_default().extend(examples);
            }
        }
        if tests.is_some() && rule.restricts() && rule.is_about(Category::Read) {
            self.reads_restricted_by_name.push(rule.anchor());
        }
        self.name_tests.extend(tests.into_iter().flatten());
        self.named.extend(rule.resources());
        if rule.restricts() && is_about_commands(&rule) {
            self.on_commands.push(rule.clone());
        }
        let waives = Category::ALL.iter().copied().filter(|action| rule.waives(*action)).collect();
        let Rule { name, kind, lifts, .. } = rule;
        self.rules.insert(id, Summary { name, kind, lifts, waives });
        Ok(())
    }

    /// The other places that restricting rules cover at this moment. A rule follows its links afresh, so
    /// retargeting one cannot escape it. A rule on part of a repository also covers that part of each
    /// linked worktree, which holds the same files.
    pub(crate) fn aliases(&self, files: &dyn FileSystem) -> Vec<Alias> {
        let mut aliases = Vec::new();
        for (written, signed) in &self.restricted_paths {
            let real = leads_to(files, written);
            let copies = git::in_linked_work_trees(files, &real);
            let places: BTreeSet<_> = [written, &real]
                .into_iter()
                .chain(&copies)
                .map(|place| paths::fold(place))
                .collect();
            let others = places.into_iter().filter(|place| *place != paths::fold(signed));
            aliases.extend(others.map(|place| Alias { place, known_as: signed.clone() }));
        }
        aliases
    }

    /// None unless some rule for this action tests the path or the name of its resource.
    pub(crate) fn matching_names(&self, action: Category) -> Option<&BTreeSet<String>> {
        self.matching_names.get(&action)
    }

    /// Whether a rule could keep a file anywhere in this folder from being read, for its name.
    pub(crate) fn restricts_reads_by_name_in(&self, folder: &str) -> bool {
        self.reads_restricted_by_name.iter().any(|anchor| match anchor {
            Some(Resource::Path(top)) => {
                paths::is_within(folder, top) || paths::is_within(top, folder)
            }
            Some(_) => false,
            None => true,
        })
    }

    /// Every path that a rule names, by each spelling that leads to it, folded.
    pub(crate) fn named_paths(&self, aliases: &[Alias]) -> Vec<String> {
        let mut paths: Vec<_> = aliases.iter().map(|alias| alias.place.clone()).collect();
        for path in self.named.iter().filter_map(Resource::as_path) {
            let by_alias = |alias: &Alias| {
                Some(paths::join(&alias.place, paths::relative(path, &alias.known_as)?))
            };
            let spellings = aliases.iter().filter_map(by_alias).chain([path.to_owned()]);
            paths.extend(spellings.map(|spelling| paths::fold(&spelling)));
        }
        paths
    }

    /// The places beneath `top` that a rule may treat more strictly than `top`.
    pub(crate) fn exceptions_beneath(&self, top: &Resource, aliases: &[Alias]) -> Vec<Resource> {
        let top = fold(top);
        let is_beneath = |place: &Resource| place.is_within(&top) && *place != top;
        let near =
            self.exceptions.range(&top..).take_while(|(key, _)| id(key).starts_with(&*id(&top)));
        let named = near
            .filter(|(key, _)| is_beneath(key))
            .flat_map(|(_, literals)| literals.iter().cloned());
        let linked =
            aliases.iter().map(|alias| Resource::Path(alias.place.clone())).filter(is_beneath);
        named.chain(linked).collect()
    }

    /// With `also_as_read`, rules that restrict reading the resource apply as well.
    ///
    /// The places that rules name beneath an item are evaluated here. Those beneath a folder are not,
    /// because the host looks at what a folder really holds.
    pub(crate) fn evaluate(
        &self,
        request: &PolicyRequest,
        aliases: &[Alias],
        effect: &Effect,
        also_as_read: bool,
    ) -> RuleMatches {
        let real = match &effect.resource {
            Some(Resource::Path(path)) => Resource::Path(path.clone()),
            Some(Resource::Item(item)) => Resource::Item(format!("{}/{item}", request.server)),
            Some(other @ (Resource::Site(_) | Resource::Command(_))) => other.clone(),
            None => Resource::Item(request.server.clone()),
        };
        let mut spellings = BTreeSet::new();
        for spelling in effect.typed.clone().map(Resource::Path).iter().chain([&real]) {
            spellings.extend(self.spellings(spelling));
            let path = spelling.as_path().map(paths::fold).unwrap_or_default();
            let known = aliases.iter().filter_map(|alias| alias.respell(&path));
            spellings.extend(known.map(Resource::Path));
        }
        let real = self.stands_for(&real, effect.extent);
        let all: BTreeSet<_> =
            spellings.iter().flat_map(|top| self.stands_for(top, effect.extent)).collect();
        let mut matches = RuleMatches { permitted: true, waived: true, ..RuleMatches::default() };
        for resource in &all {
            self.note(&mut matches, request, effect.category, resource, real.contains(resource));
            if also_as_read {
                self.note(&mut matches, request, Category::Read, resource, false);
            }
        }
        matches
    }

    fn stands_for(&self, top: &Resource, extent: Extent) -> BTreeSet<Resource> {
        let mut all = BTreeSet::from([top.clone()]);
        if extent == Extent::Subtree {
            all.insert(beneath(top, "*"));
            if top.as_path().is_none() {
                all.extend(self.exceptions_beneath(top, &[]));
            }
        }
        all
    }

    /// The resource, and how it would be spelled by a rule that writes an equivalent name differently.
    fn spellings(&self, resource: &Resource) -> BTreeSet<Resource> {
        let mut all = BTreeSet::from([resource.clone(), fold(resource)]);
        let whole = match resource {
            Resource::Path(id) | Resource::Item(id) => id,
            Resource::Site(_) => return all,
            // A rule that restricts `curl` restricts `/usr/bin/curl` too.
            Resource::Command(id) => {
                all.insert(Resource::Command(command::without_folder(id).to_owned()));
                return all;
            }
        };
        for ancestor in resource.ancestry() {
            let rest = &whole[id(&ancestor).len()..];
            let literals = self.exceptions.get(&fold(&ancestor)).into_iter().flatten();
            all.extend(literals.map(|literal| beneath(literal, rest)));
        }
        all
    }

    /// Adds what the rules say of one resource. Any spelling can be restricted, but only the real
    /// resource has to be, or can be, permitted.
    fn note(
        &self,
        matches: &mut RuleMatches,
        request: &PolicyRequest,
        action: Category,
        resource: &Resource,
        is_real: bool,
    ) {
        let matched = self.matches(request, action, resource).unwrap_or_else(|error| {
            matches.error = Some(error);
            Vec::new()
        });
        for Summary { name, kind, .. } in &matched {
            let names = match kind {
                RuleKind::Forbid => &mut matches.forbids,
                RuleKind::Insist => &mut matches.insists,
                RuleKind::Permit | RuleKind::Waive if is_real => &mut matches.permits,
                RuleKind::Permit | RuleKind::Waive => continue,
            };
            if let Err(place) = names.binary_search(name) {
                names.insert(place, name.clone());
            }
        }
        if is_real {
            let has = |wanted| matched.iter().any(|rule| rule.kind == wanted);
            matches.permitted &= has(RuleKind::Permit) || has(RuleKind::Waive);
            matches.waived &= matched.iter().any(|rule| rule.waives.contains(&action));
            matches.lifted.extend(matched.iter().filter_map(|rule| rule.lifts));
        }
    }

    /// Cedar skips a rule that fails, even a `forbid`. Here any failure is an error.
    fn matches(
        &self,
        request: &PolicyRequest,
        action: Category,
        resource: &Resource,
    ) -> Result<Vec<&Summary>, String> {
        let named: Vec<_> =
            resource.ancestry().filter(|above| self.named.contains(above)).collect();
        let (asked, entities) =
            cedar_request(request, action, resource, &named).map_err(|e| e.to_string())?;
        let anchors = named.into_iter().map(Some).chain([None]);
        let mut matched = Vec::new();
        for slice in anchors.filter_map(|anchor| self.slices.get(&(action, anchor))) {
            let response = Authorizer::new().is_authorized(&asked, slice, &entities);
            if let Some(cedar_policy::AuthorizationError::PolicyEvaluationError(error)) =
                response.diagnostics().errors().next()
            {
                let name = self.rules.get(error.policy_id()).map_or("?", |rule| &rule.name);
                return Err(format!("the rule `{name}` failed: {}", error.inner()));
            }
            matched.extend(response.diagnostics().reason().filter_map(|id| self.rules.get(id)));
        }
        Ok(matched)
    }
}

fn cedar_request(
    request: &PolicyRequest,
    action: Category,
    resource: &Resource,
    ancestry: &[Resource],
) -> Result<(Request, Entities), Box<dyn std::error::Error>> {
    let kind = match resource {
        Resource::Path(_) => &TYPES.path,
        Resource::Item(_) => &TYPES.item,
        Resource::Site(_) => &TYPES.site,
        Resource::Command(_) => &TYPES.command,
    };
    let text =
        |key: &str, value: &str| (key.to_owned(), RestrictedExpression::new_string(value.into()));
    let this = uid(kind, &id(resource));
    let attributes = [text("path", &id(resource)), text("name", &name(resource))];
    let parents = ancestry.iter().filter(|above| *above != resource);
    let parents = parents.map(|parent| uid(kind, &id(parent))).collect();
    let entity = Entity::new(this.clone(), attributes.into(), parents)?;
    let context =
        Context::from_pairs([text("server", &request.server), text("tool", &request.tool)])?;
    let (agent, action) = (uid(&TYPES.agent, &request.actor), uid(&TYPES.action, action.word()));
    Ok((
        Request::new(agent, action, this, context, None)?,
        Entities::from_entities([entity], None)?,
    ))
}
