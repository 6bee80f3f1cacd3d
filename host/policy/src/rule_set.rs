//! Evaluating one effect against a set of Cedar rules.
//!
//! To Cedar an id is opaque, so the host asks it about every resource that the effect stands for: each
//! spelling of its path, and for a subtree, a placeholder child, `*`.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use cedar_policy::{Entities, Entity, PolicyId, Request};
use countersign_consent::effect::{Category, Effect, Extent, Resource};
use countersign_consent::facts::Facts;
use countersign_consent::limit::Limit;
use countersign_consent::{Reason, Result, command};
use countersign_disk::git;
use countersign_disk::paths::{self, FileSystem};
use serde_json::Value;

use crate::applicability::is_about_commands;
use crate::bounds::{Bound, Unknown, bounded};
use crate::context::{self, Reads, text};
use crate::matched::MatchedRules;
use crate::name_test::NameTest;
use crate::request::PolicyRequest;
use crate::rules::{Rule, RuleKind, TYPES, uid};
use crate::safeguards::Safeguard;
use crate::session_history::HistoryRules;
use crate::slice::{Member, Slice};
use crate::syntax::{fact_names, tree};

#[derive(Default)]
pub(crate) struct RuleSet {
    /// By the id that Cedar knows each by.
    rules: HashMap<PolicyId, Summary>,
    /// Rules by the action and the resource that their scope confines them to. Cedar's time grows with
    /// the size of a set, and only those anchored at a resource's ancestors can match it.
    slices: HashMap<(Category, Option<Resource>), Slice>,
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
    /// Every rule, in order, with its paths as they were signed.
    pub(crate) all: Vec<Rule>,
    pub(crate) reads: Reads,
    /// The actions that some rule with a limit is about.
    limited: HashSet<Category>,
    pub(crate) matched: MatchedRules,
    pub(crate) history: HistoryRules,
}

struct Summary {
    name: String,
    kind: RuleKind,
    lifts: Option<Safeguard>,
    waives: Vec<Category>,
    limit: Option<Limit>,
    /// Whether a match can make a call harder, so that a person is asked if it may match.
    tightens: bool,
    /// The facts that it names.
    facts: BTreeSet<String>,
}

/// The rules that match one resource, and those that would or would not for other values of an
/// unknown fact.
#[derive(Default)]
struct Matched<'a> {
    rules: Vec<&'a Summary>,
    undecided: Vec<&'a Summary>,
}

/// A rule whose answer depends on a fact that is not known.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Undecided {
    pub(crate) rule: String,
    pub(crate) fact: String,
}

impl Summary {
    fn undecided(&self, facts: &Facts) -> Undecided {
        let named = facts.unknown().find(|name| self.facts.contains(*name));
        let fact = named.or(facts.unknown().next()).unwrap_or_default().to_owned();
        Undecided { rule: self.name.clone(), fact }
    }
}

/// A place that a restricting rule covers through a link or a worktree, and the path that Cedar knows it by.
pub(crate) struct Alias {
    place: String,
    known_as: String,
}

impl Alias {
    pub(crate) fn place(&self) -> &str {
        &self.place
    }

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
    pub(crate) undecided: BTreeSet<Undecided>,
    pub(crate) limits: Vec<Limit>,
    /// What the session has read, for each of the `forbids` and `insists` that goes by that.
    pub(crate) causes: BTreeMap<String, String>,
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
            if rule.can_make_harder() {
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
        if rule.can_make_harder() || rule.policy.has_non_scope_constraint() {
            for resource in rule.resources() {
                self.exceptions.entry(fold(&resource)).or_default().insert(resource);
            }
        }
        let (id, tests) = (PolicyId::new(self.rules.len().to_string()), rule.name_tests());
        let tree = if rule.policy.has_non_scope_constraint() { tree(&rule) } else { Value::Null };
        let member = Member::new(&id, &rule.policy, &tree)?;
        self.reads = self.reads.or(member.reads());
        for &action in Category::ALL.iter().filter(|action| rule.is_about(**action)) {
            self.slices.entry((action, rule.anchor())).or_default().add(&member)?;
            self.limited.extend(rule.limit.as_ref().map(|_| action));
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
        self.history.add(&rule);
        if rule.can_make_harder() && is_about_commands(&rule) {
            self.on_commands.push(rule.clone());
        }
        let waives = Category::ALL.iter().copied().filter(|action| rule.waives(*action)).collect();
        let tightens = rule.can_make_harder();
        let facts = fact_names(&tree).into_iter().map(str::to_owned).collect();
        self.all.push(rule.clone());
        let Rule { name, kind, lifts, limit, .. } = rule;
        self.rules.insert(id, Summary { name, kind, lifts, waives, limit, tightens, facts });
        Ok(())
    }

    /// These rules as they hold whatever a session reads: one that restricts matches if it ever could,
    /// and one that permits matches only if it always does.
    pub(crate) fn for_any_session(&self) -> Result<Self, String> {
        let mut set = Self { restricted_paths: self.restricted_paths.clone(), ..Self::default() };
        for rule in &self.all {
            let bound = if rule.restricts() { Bound::May } else { Bound::Must };
            let mut strictest = rule.clone();
            strictest.policy = bounded(tree(rule), Unknown::Session, bound)?;
            set.add(strictest)?;
            // A rule with a limit both permits and restricts, and past its limit it is an each-time rule.
            if rule.limit.is_some() && Reads::of(&tree(rule)).session {
                let mut used_up = rule.clone();
                (used_up.kind, used_up.limit, used_up.lifts) = (RuleKind::Insist, None, None);
                used_up.policy = bounded(tree(rule), Unknown::Session, Bound::May)?;
                set.add(used_up)?;
            }
        }
        Ok(set)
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

    pub(crate) fn has_limit(&self, action: Category) -> bool {
        self.limited.contains(&action)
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
            let (facts, is_real) = (&effect.facts, real.contains(resource));
            self.note(&mut matches, request, effect.category, resource, facts, is_real);
            if also_as_read {
                let limits = matches.limits.len();
                self.note(&mut matches, request, Category::Read, resource, facts, false);
                // An edit does not count against a limit on reads.
                matches.limits.truncate(limits);
            }
        }
        matches.causes =
            self.history.causes(matches.forbids.iter().chain(&matches.insists), &request.history);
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
        facts: &Facts,
        is_real: bool,
    ) {
        let found = self.matches(request, action, resource, facts).unwrap_or_else(|error| {
            matches.error = Some(error);
            Matched::default()
        });
        let Matched { rules: matched, undecided } = found;
        let permits = |rule: &&&Summary| matches!(rule.kind, RuleKind::Permit | RuleKind::Waive);
        let tightening =
            undecided.iter().filter(|rule| rule.tightens && (is_real || !permits(rule)));
        matches.undecided.extend(tightening.map(|rule| rule.undecided(facts)));
        for Summary { name, kind, .. } in &matched {
            let names = match kind {
                RuleKind::Forbid => &mut matches.forbids,
                RuleKind::Insist => &mut matches.insists,
                RuleKind::Permit | RuleKind::Waive if is_real => &mut matches.permits,
                RuleKind::Permit | RuleKind::Waive => continue,
            };
            self.matched.note(name, action);
            if let Err(place) = names.binary_search(name) {
                names.insert(place, name.clone());
            }
        }
        // An effect that may match a limit counts against it.
        for limit in matched.iter().chain(&undecided).filter_map(|rule| rule.limit.as_ref()) {
            if !matches.limits.contains(limit) {
                matches.limits.push(limit.clone());
            }
        }
        if is_real {
            let has = |wanted| matched.iter().any(|rule| rule.kind == wanted);
            matches.permitted &= has(RuleKind::Permit) || has(RuleKind::Waive);
            // Nothing is made easier by a rule that might not match if the facts were known.
            let is_certain =
                |rule: &&&Summary| !undecided.iter().any(|it| std::ptr::eq(*it, **rule));
            let (certain, uncertain): (Vec<&&Summary>, Vec<_>) =
                matched.iter().filter(permits).partition(is_certain);
            matches.waived &= certain.iter().any(|rule| rule.waives.contains(&action));
            matches.lifted.extend(certain.iter().filter_map(|rule| rule.lifts));
            if certain.is_empty() {
                matches.undecided.extend(uncertain.iter().map(|rule| rule.undecided(facts)));
            }
        }
    }

    /// Cedar skips a rule that fails, even a `forbid`. Here any failure is an error.
    fn matches(
        &self,
        request: &PolicyRequest,
        action: Category,
        resource: &Resource,
        facts: &Facts,
    ) -> Result<Matched<'_>, String> {
        let named: Vec<_> =
            resource.ancestry().filter(|above| self.named.contains(above)).collect();
        let anchors = named.iter().cloned().map(Some).chain([None]);
        let slices: Vec<_> =
            anchors.filter_map(|anchor| self.slices.get(&(action, anchor))).collect();
        let reads = slices.iter().fold(Reads::default(), |reads, slice| reads.or(slice.reads));
        let (asked, entities) = cedar_request(request, action, resource, &named, facts, reads)
            .map_err(|e| e.to_string())?;
        let mut matched = Matched::default();
        for slice in slices {
            let response = slice.evaluate(&asked, &entities);
            if let Some(cedar_policy::AuthorizationError::PolicyEvaluationError(error)) =
                response.diagnostics().errors().next()
            {
                let name = self.rules.get(error.policy_id()).map_or("?", |rule| &rule.name);
                return Err(format!("the rule `{name}` failed: {}", error.inner()));
            }
            matched
                .rules
                .extend(response.diagnostics().reason().filter_map(|id| self.rules.get(id)));
            if slice.reads.facts && facts.unknown().next().is_some() {
                let undecided = slice.undecided(&asked, &entities);
                matched.undecided.extend(undecided.iter().filter_map(|id| self.rules.get(id)));
            }
        }
        Ok(matched)
    }
}

fn cedar_request(
    request: &PolicyRequest,
    action: Category,
    resource: &Resource,
    ancestry: &[Resource],
    facts: &Facts,
    reads: Reads,
) -> Result<(Request, Entities), Box<dyn std::error::Error>> {
    let kind = match resource {
        Resource::Path(_) => &TYPES.path,
        Resource::Item(_) => &TYPES.item,
        Resource::Site(_) => &TYPES.site,
        Resource::Command(_) => &TYPES.command,
    };
    let this = uid(kind, &id(resource));
    let attributes = [text("path", &id(resource)), text("name", &name(resource))];
    let parents = ancestry.iter().filter(|above| *above != resource);
    let parents = parents.map(|parent| uid(kind, &id(parent))).collect();
    let entity = Entity::new(this.clone(), attributes.into(), parents)?;
    let (context, others) = context::build(request, facts, reads)?;
    let (agent, action) = (uid(&TYPES.agent, &request.actor), uid(&TYPES.action, action.word()));
    Ok((
        Request::new(agent, action, this, context, None)?,
        Entities::from_entities(others.into_iter().chain([entity]), None)?,
    ))
}
