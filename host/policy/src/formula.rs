//! A rule's scope and conditions as one formula, to tell whether one rule matches all that another does.
//!
//! This goes by the rules' form, so it can fail to see that one implies another. It never sees an
//! implication that is not there.

use cedar_policy::EntityUid;
use countersign_consent::effect::{Category, Resource};
use serde_json::{Value, json};

use crate::name_test::NameTest;
use crate::rules::{Rule, resource_of};
use crate::syntax::tree;

/// Negations are pushed down to the tests.
#[derive(Clone)]
pub(crate) enum Formula {
    All(Vec<Formula>),
    Any(Vec<Formula>),
    Holds(Test),
    Fails(Test),
}

/// Each `Value` is an expression in Cedar's JSON format.
#[derive(Clone, PartialEq)]
pub(crate) enum Test {
    /// An expression, and the literal that it equals.
    Equals(Value, Value),
    Like(Value, NameTest),
    ResourceIn(Resource),
    Other(Value),
}

impl Formula {
    /// All that the rule requires, apart from the actions in its scope.
    pub(crate) fn of(rule: &Rule) -> Self {
        let tree = tree(rule);
        let scopes = ["principal", "resource"].map(|name| scope(name, &tree[name]));
        let conditions = tree["conditions"].as_array().into_iter().flatten().map(|condition| {
            let body = expression(&condition["body"]);
            if condition["kind"] == "unless" { body.negated() } else { body }
        });
        Self::All(scopes.into_iter().chain(conditions).collect())
    }

    /// The same formula, for effects of one category.
    pub(crate) fn for_action(&self, action: Category) -> Self {
        let literal = json!({ "__entity": { "type": "Action", "id": action.word() } });
        Self::All(vec![
            Self::Holds(Test::Equals(json!({ "Var": "action" }), literal)),
            self.clone(),
        ])
    }

    pub(crate) fn implies(&self, other: &Self) -> bool {
        match (self, other) {
            (_, Self::All(parts)) => parts.iter().all(|part| self.implies(part)),
            (Self::Any(parts), _) => parts.iter().all(|part| part.implies(other)),
            (Self::All(parts), _) if parts.iter().any(|part| part.implies(other)) => true,
            (_, Self::Any(parts)) => parts.iter().any(|part| self.implies(part)),
            (Self::Holds(this), Self::Holds(that)) => this.implies(that),
            (Self::Fails(this), Self::Fails(that)) => that.implies(this),
            (Self::Holds(Test::Equals(left, one)), Self::Fails(Test::Equals(right, another))) => {
                left == right && one != another
            }
            _ => false,
        }
    }

    fn negated(self) -> Self {
        let each = |parts: Vec<Self>| parts.into_iter().map(Self::negated).collect();
        match self {
            Self::All(parts) => Self::Any(each(parts)),
            Self::Any(parts) => Self::All(each(parts)),
            Self::Holds(test) => Self::Fails(test),
            Self::Fails(test) => Self::Holds(test),
        }
    }
}

impl Test {
    fn implies(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::ResourceIn(inner), Self::ResourceIn(outer)) => inner.is_within(outer),
            (Self::Equals(left, literal), Self::ResourceIn(outer)) if left["Var"] == "resource" => {
                resource(literal).is_some_and(|inner| inner.is_within(outer))
            }
            (Self::Equals(left, literal), Self::Like(right, pattern)) => {
                left == right && literal.as_str().is_some_and(|text| pattern.passes(text))
            }
            (Self::Like(left, narrow), Self::Like(right, wide)) => {
                left == right && wide.includes(narrow)
            }
            _ => self == other,
        }
    }
}

/// The constraint on `principal` or `resource`.
fn scope(variable: &str, constraint: &Value) -> Formula {
    let left = json!({ "Var": variable });
    let entity = |holder: &Value| json!({ "Value": { "__entity": holder["entity"] } });
    match constraint["op"].as_str() {
        Some("All") => Formula::All(Vec::new()),
        Some("==") => equals(&left, &entity(constraint)),
        Some("in") => within(&left, &entity(constraint)),
        Some("is") => is(&left, constraint, constraint.get("in").map(entity).as_ref()),
        _ => Formula::Holds(Test::Other(constraint.clone())),
    }
}

fn expression(node: &Value) -> Formula {
    let other = || Formula::Holds(Test::Other(node.clone()));
    let Some((operator, operands)) = node.as_object().and_then(|it| it.iter().next()) else {
        return other();
    };
    let (left, right) = (&operands["left"], &operands["right"]);
    match (operator.as_str(), left["Set"].as_array(), right["Set"].as_array()) {
        ("Value", ..) if *operands == true => Formula::All(Vec::new()),
        ("Value", ..) if *operands == false => Formula::Any(Vec::new()),
        ("&&", ..) => Formula::All(vec![expression(left), expression(right)]),
        ("||", ..) => Formula::Any(vec![expression(left), expression(right)]),
        ("!", ..) => expression(&operands["arg"]).negated(),
        ("==", ..) => equals(left, right),
        ("!=", ..) => equals(left, right).negated(),
        ("in", _, Some(all)) => Formula::Any(all.iter().map(|one| within(left, one)).collect()),
        ("in", ..) => within(left, right),
        ("contains", Some(all), _) => {
            Formula::Any(all.iter().map(|one| equals(right, one)).collect())
        }
        ("is", ..) => is(left, operands, operands.get("in")),
        ("like", ..) => NameTest::of(node)
            .map_or_else(other, |pattern| Formula::Holds(Test::Like(left.clone(), pattern))),
        _ => other(),
    }
}

fn equals(left: &Value, right: &Value) -> Formula {
    Formula::Holds(match (left.get("Value"), right.get("Value")) {
        (_, Some(literal)) => Test::Equals(left.clone(), literal.clone()),
        (Some(literal), None) => Test::Equals(right.clone(), literal.clone()),
        (None, None) => Test::Other(json!({ "==": [left, right] })),
    })
}

fn within(left: &Value, right: &Value) -> Formula {
    match (left["Var"].as_str(), resource(&right["Value"])) {
        (Some("resource"), Some(place)) => Formula::Holds(Test::ResourceIn(place)),
        // Agents and actions have no parents.
        (Some("principal" | "action"), _) if right.get("Value").is_some() => equals(left, right),
        _ => Formula::Holds(Test::Other(json!({ "in": [left, right] }))),
    }
}

fn is(left: &Value, operands: &Value, place: Option<&Value>) -> Formula {
    let has_type = Formula::Holds(Test::Other(json!({ "is": [left, operands["entity_type"]] })));
    Formula::All([has_type].into_iter().chain(place.map(|place| within(left, place))).collect())
}

fn resource(literal: &Value) -> Option<Resource> {
    resource_of(&EntityUid::from_json(literal.get("__entity")?.clone()).ok()?)
}
