//! Reading Cedar files into rules: parsed, validated against the schema, and with plain literals.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::LazyLock;

use cedar_policy::{
    ActionConstraint, Effect, EntityId, EntityTypeName, EntityUid, Policy, PolicyId, PolicySet,
    ResourceConstraint, Schema, ValidationMode, ValidationWarning, Validator,
};
use countersign_consent::effect::{Category, Resource};
use countersign_consent::limit::Limit;
use countersign_consent::site::Site;
use countersign_consent::text::{quoted, visible};
use countersign_consent::{Reason, Refusal, Result, command};
use countersign_disk::{paths, text_file};
use miette::Diagnostic;
use serde_json::Value;

use crate::limit_annotation::limit_of;
use crate::name_test::NameTest;
use crate::safeguards::Safeguard;

const SCHEMA: &str = include_str!("../policies/schema.cedarschema");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleKind {
    Forbid,
    /// May be asked.
    Permit,
    /// `@consent("none")`
    Waive,
    /// `@consent("each-time")`, which permits nothing by itself.
    Insist,
}

#[derive(Clone, Debug)]
pub struct Rule {
    /// Its `@id` if it has one, with its file and line.
    pub name: String,
    /// The line of its file on which it starts.
    pub line: usize,
    pub kind: RuleKind,
    pub policy: Policy,
    /// Whether the schema shows that no call can match it.
    pub impossible: bool,
    /// The safeguard that `@lift` names.
    pub lifts: Option<Safeguard>,
    /// What `@limit` sets.
    pub limit: Option<Limit>,
    literals: Vec<EntityUid>,
}

pub(crate) struct Types {
    pub(crate) agent: EntityTypeName,
    pub(crate) action: EntityTypeName,
    pub(crate) path: EntityTypeName,
    pub(crate) item: EntityTypeName,
    pub(crate) site: EntityTypeName,
    pub(crate) command: EntityTypeName,
    pub(crate) facts: EntityTypeName,
}

#[expect(clippy::expect_used, reason = "the names are constants, which every test parses")]
pub(crate) static TYPES: LazyLock<Types> = LazyLock::new(|| {
    let names = ["Agent", "Action", "Path", "Item", "Site", "Command", "Facts"];
    let [agent, action, path, item, site, command, facts] =
        names.map(|name| name.parse().expect("a type's name"));
    Types { agent, action, path, item, site, command, facts }
});

#[expect(clippy::expect_used, reason = "the schema is a constant, which every test parses")]
static VALIDATOR: LazyLock<Validator> = LazyLock::new(|| {
    Validator::new(Schema::from_cedarschema_str(SCHEMA).expect("a valid schema").0)
});

/// The schema up to the actions `connect` and `execute`. A rule that is valid under it is accepted, even if
/// it takes any resource that is not an `Item` for a `Path`, so that every signed policy keeps loading.
#[expect(clippy::expect_used, reason = "the schema is a constant, which a test parses")]
static PATH_AND_ITEM_VALIDATOR: LazyLock<Validator> = LazyLock::new(|| {
    let (schema, _) = SCHEMA.split_once("action connect").expect("an action `connect`");
    Validator::new(Schema::from_cedarschema_str(schema).expect("a valid schema").0)
});

fn is_valid_for_paths_and_items(policy: &Policy) -> bool {
    PolicySet::from_policies([policy.clone()]).is_ok_and(|set| {
        let validation = PATH_AND_ITEM_VALIDATOR.validate(&set, ValidationMode::Strict);
        // One that can match no path or item is about something else, and has not been checked.
        validation.validation_passed_without_warnings()
    })
}

pub(crate) fn uid(kind: &EntityTypeName, id: &str) -> EntityUid {
    EntityUid::from_type_name_and_id(kind.clone(), EntityId::new(id))
}

/// Parses Cedar text, given by file name. In a manifest, relative paths start at `project`.
pub fn parse(files: &BTreeMap<String, String>, project: Option<&str>) -> Result<Vec<Rule>> {
    let mut rules = Vec::new();
    for (name, text) in files {
        rules.extend(Source { name, text, project }.rules()?);
    }
    Ok(rules)
}

struct Source<'a> {
    name: &'a str,
    text: &'a str,
    project: Option<&'a str>,
}

impl Source<'_> {
    fn rules(&self) -> Result<Vec<Rule>> {
        let set = PolicySet::from_str(self.text).map_err(|error| self.diagnosis(&error))?;
        if set.templates().next().is_some() {
            return Err(self.invalid(0, "templates (`?principal`, `?resource`) are not supported"));
        }
        let validation = VALIDATOR.validate(&set, ValidationMode::Strict);
        let errors = validation.validation_errors().filter(|error| {
            !set.policy(error.policy_id()).is_some_and(is_valid_for_paths_and_items)
        });
        if let Some(error) = errors.min_by_key(|error| offset_of(*error)) {
            return Err(self.diagnosis(error));
        }
        let impossible: Vec<&PolicyId> = validation
            .validation_warnings()
            .filter(|warning| matches!(warning, ValidationWarning::ImpossiblePolicy(_)))
            .map(ValidationWarning::policy_id)
            .collect();

        // Cedar numbers a file's policies in order, and keeps the text of each.
        let policies =
            (0..).map_while(|index| set.policy(&PolicyId::new(format!("policy{index}"))));
        let (mut rules, mut from, mut line) = (Vec::new(), 0, 1);
        for policy in policies {
            let text = policy.to_string();
            let start = from + self.text[from..].find(&text).unwrap_or_default();
            let end =
                if self.text[start..].starts_with(&text) { start + text.len() } else { start };
            line += self.text[from..start].matches('\n').count();
            let rule = self.evaluate(policy, line).map_err(|why| self.invalid(start, &why))?;
            rules.push(Rule { impossible: impossible.contains(&policy.id()), ..rule });
            line += self.text[start..end].matches('\n').count();
            from = end;
        }
        Ok(rules)
    }

    fn evaluate(&self, policy: &Policy, line: usize) -> Result<Rule, String> {
        let place = format!("{}:{line}", self.name);
        let name = policy.annotation("id").map_or(place.clone(), |id| format!("{id} ({place})"));
        let (kind, literals) = (kind_of(policy)?, policy.entity_literals());
        let rule = Rule {
            name,
            line,
            kind,
            policy: policy.clone(),
            impossible: false,
            lifts: None,
            limit: None,
            literals,
        };
        let home = paths::home();
        let mut plain = BTreeMap::new();
        for literal in &rule.literals {
            let id = literal.id().unescaped();
            if *literal.type_name() == TYPES.path {
                let whole = paths::absolute(id, self.project, home.as_deref());
                let whole =
                    whole.ok_or(format!("the path {} must start with `/` or `~/`", quoted(id)))?;
                plain.insert(literal.clone(), uid(&TYPES.path, &paths::normalize(&whole)));
            } else if *literal.type_name() == TYPES.item {
                plain.insert(literal.clone(), uid(&TYPES.item, id.trim_matches('/')));
            } else if *literal.type_name() == TYPES.site {
                plain.insert(literal.clone(), uid(&TYPES.site, &site_of(id)?.to_string()));
            } else if *literal.type_name() == TYPES.command {
                plain.insert(literal.clone(), uid(&TYPES.command, &command::parse_name(id)?));
            }
        }
        let rule = rule.substituted(plain)?;
        let limit = limit_of(&rule.policy, &rule.name, self.project)?;
        Ok(Rule { lifts: lifted_by(&rule)?, limit, ..rule })
    }

    fn diagnosis(&self, error: &dyn Diagnostic) -> Refusal {
        let mut message = in_authors_words(&error.to_string());
        let labels =
            error.labels().into_iter().flatten().filter_map(|l| l.label().map(str::to_owned));
        for hint in labels.take(1).chain(error.help().map(|help| help.to_string())) {
            message += &format!("; {}", in_authors_words(&hint));
        }
        if message.contains("safety of access to tag") {
            // Cedar's own advice is to add a test, which would hide a misspelt name.
            message.truncate(message.find("; try ").unwrap_or(message.len()));
            message += "; each `getTag` needs a `hasTag` before it, with the name spelled the same";
        } else if message.contains("on entity type `Facts`") {
            message += "; facts are tags, so use `context.facts.hasTag(\"NAME\")` and `getTag`";
        } else if message.contains("String") && self.text_at(error).contains("getTag") {
            message += "; a fact is always a string, so compare it with one, such as \"false\"";
        }
        self.invalid(offset_of(error), &message)
    }

    /// The text that an error points at.
    fn text_at(&self, error: &dyn Diagnostic) -> &str {
        let label = error.labels().into_iter().flatten().next();
        label.and_then(|it| self.text.get(it.offset()..it.offset() + it.len())).unwrap_or_default()
    }

    fn invalid(&self, offset: usize, why: &str) -> Refusal {
        let line = text_file::line_of(self.text, offset);
        Reason::PolicyInvalid.because(visible(&format!("{}:{line}: {why}", self.name)))
    }
}

/// Cedar's own number for a policy, and its own names for types, mean nothing to the author.
fn in_authors_words(message: &str) -> String {
    let numbered = message.strip_prefix("for policy `").and_then(|rest| rest.split_once("`, "));
    let message = numbered.map_or(message, |(_, rest)| rest);
    message.replace("__cedar::internal::False", "Bool").replace("__cedar::internal::True", "Bool")
}

/// A rule on a site that no connection can have would silently never match, so it is an error.
fn site_of(id: &str) -> Result<Site, String> {
    let site = quoted(id);
    if id.contains('/') {
        return Err(format!("the site {site} is a URL. Write only its host, such as `docs.rs`"));
    }
    if id.contains('*') {
        return Err(format!(
            "the site {site} has a `*`. Leave it out: `resource in` already covers subdomains"
        ));
    }
    id.parse().map_err(|why| format!("the site {site} is invalid: {why}"))
}

fn offset_of(error: &dyn Diagnostic) -> usize {
    error.labels().into_iter().flatten().next().map_or(0, |label| label.offset())
}

fn kind_of(policy: &Policy) -> Result<RuleKind, String> {
    // Passed over, a misspelt `@consent("each-time")` would leave a plain permit.
    let misspelt = |(key, value): &(&str, &str)| {
        *key != "consent"
            && (text_file::nearest(key, ["consent"]).is_some()
                || (*key != "id" && matches!(*value, "none" | "each-time")))
    };
    if let Some((key, _)) = policy.annotations().filter(|(key, _)| *key != "comment").find(misspelt)
    {
        return Err(format!("unknown annotation `@{key}`; did you mean `@consent`?"));
    }
    match (policy.effect(), policy.annotation("consent")) {
        (Effect::Forbid, None) => Ok(RuleKind::Forbid),
        (Effect::Forbid, Some(_)) => {
            Err("`@consent` goes on a `permit`, not a `forbid`".to_owned())
        }
        (Effect::Permit, None) => Ok(RuleKind::Permit),
        (Effect::Permit, Some("none")) => Ok(RuleKind::Waive),
        (Effect::Permit, Some("each-time")) => Ok(RuleKind::Insist),
        (Effect::Permit, Some(other)) => {
            Err(format!("`@consent` takes \"none\" or \"each-time\", not {}", quoted(other)))
        }
    }
}

/// A safeguard is lifted only for a place that the rule names, so that no broad rule does it in passing.
fn lifted_by(rule: &Rule) -> Result<Option<Safeguard>, String> {
    let Some(word) = rule.policy.annotation("lift") else { return Ok(None) };
    let safeguard =
        word.parse().map_err(|expected| format!("`@lift` has {}; {expected}", quoted(word)))?;
    if rule.restricts() {
        return Err("`@lift` goes on a `permit` that is not each-time".to_owned());
    }
    if rule.anchor().is_none_or(|place| place.as_path() == Some("/")) {
        return Err("`@lift` needs a named place in the rule's scope, such as `resource in Path::\"~/app/tests\"`".to_owned());
    }
    Ok(Some(safeguard))
}

impl Rule {
    /// Whether it can only make a call harder.
    pub fn restricts(&self) -> bool {
        matches!(self.kind, RuleKind::Forbid | RuleKind::Insist)
    }

    /// Whether matching it can make a call harder, as a `permit` with a limit also can.
    pub fn can_make_harder(&self) -> bool {
        self.restricts() || self.limit.is_some()
    }

    /// Whether its scope takes in this action. The schema has no groups of actions.
    pub(crate) fn is_about(&self, category: Category) -> bool {
        let action = uid(&TYPES.action, category.word());
        match self.policy.action_constraint() {
            ActionConstraint::Any => true,
            ActionConstraint::Eq(one) => one == action,
            ActionConstraint::In(several) => several.contains(&action),
        }
    }

    /// Whether it spells out this action, in its scope or in a condition.
    pub(crate) fn names_action(&self, category: Category) -> bool {
        self.literals.contains(&uid(&TYPES.action, category.word()))
    }

    /// Whether it waives effects of this category. A URL can carry data out and a program can do
    /// anything, so a waiver that does not name those actions only permits them.
    pub(crate) fn waives(&self, category: Category) -> bool {
        let must_be_named = matches!(category, Category::Connect | Category::Execute);
        self.kind == RuleKind::Waive && (!must_be_named || self.names_action(category))
    }

    /// If it tests a resource's `path` or `name`, the strings and patterns that it may test them
    /// against. Such a rule can single out any file, so the host has to look at each.
    pub(crate) fn name_tests(&self) -> Option<Vec<NameTest>> {
        fn nodes(tree: &Value) -> Vec<&Value> {
            let members = tree.as_object().into_iter().flat_map(|members| members.values());
            let children = members.chain(tree.as_array().into_iter().flatten());
            std::iter::once(tree).chain(children.flat_map(nodes)).collect()
        }
        if !self.policy.has_non_scope_constraint() {
            return None;
        }
        let Ok(tree) = self.policy.to_json() else { return Some(Vec::new()) };
        let nodes = nodes(&tree["conditions"]);
        let tests_names =
            nodes.iter().any(|node| matches!(node["attr"].as_str(), Some("path" | "name")));
        tests_names.then(|| nodes.into_iter().filter_map(NameTest::of).collect())
    }

    /// The paths that it names.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        let paths = self.literals.iter().filter(|literal| *literal.type_name() == TYPES.path);
        paths.map(|literal| literal.id().unescaped())
    }

    /// The resources that it names. An item's id starts with its server.
    pub(crate) fn resources(&self) -> impl Iterator<Item = Resource> {
        self.literals.iter().filter_map(resource_of)
    }

    /// The resource that its scope confines it to.
    pub fn anchor(&self) -> Option<Resource> {
        match self.policy.resource_constraint() {
            ResourceConstraint::In(uid)
            | ResourceConstraint::Eq(uid)
            | ResourceConstraint::IsIn(_, uid) => resource_of(&uid),
            ResourceConstraint::Any | ResourceConstraint::Is(_) => None,
        }
    }

    pub(crate) fn with_paths(&self, respell: impl Fn(&str) -> String) -> Result<Self, String> {
        let pair = |path| (uid(&TYPES.path, path), uid(&TYPES.path, &respell(path)));
        self.clone().substituted(self.paths().map(pair).collect())
    }

    fn substituted(mut self, mut changes: BTreeMap<EntityUid, EntityUid>) -> Result<Self, String> {
        changes.retain(|from, to| from != to);
        if !changes.is_empty() {
            self.policy = self.policy.sub_entity_literals(changes).map_err(|e| e.to_string())?;
            self.literals = self.policy.entity_literals();
        }
        Ok(self)
    }
}

pub(crate) fn resource_of(literal: &EntityUid) -> Option<Resource> {
    let id = literal.id().unescaped().to_owned();
    match literal.type_name() {
        kind if *kind == TYPES.path => Some(Resource::Path(id)),
        kind if *kind == TYPES.item => Some(Resource::Item(id)),
        kind if *kind == TYPES.site => id.parse().ok().map(Resource::Site),
        kind if *kind == TYPES.command => Some(Resource::Command(id)),
        _ => None,
    }
}
