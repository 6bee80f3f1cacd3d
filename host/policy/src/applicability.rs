//! Whether a rule could match some connection, command or file, when it is not known which.
//!
//! What is known is put into the rule's syntax tree. Any part that cannot be worked out from that may be
//! true or false.

use countersign_consent::effect::Category;
use serde_json::{Value, json};

use crate::rules::Rule;
use crate::syntax::{names_type, nodes, tree};

/// What is known of the effects in question. An action on data is taken to be on a path.
#[derive(Clone, Copy)]
pub(crate) struct Known<'a> {
    pub(crate) action: Category,
    pub(crate) actor: Option<&'a str>,
    pub(crate) server: Option<&'a str>,
    pub(crate) tool: Option<&'a str>,
}

/// Whether a rule names the action `execute`, a command, or the type `Command`.
pub(crate) fn is_about_commands(rule: &Rule) -> bool {
    rule.is_about(Category::Execute)
        && (rule.names_action(Category::Execute) || names_type(&tree(rule), "Command"))
}

impl Known<'_> {
    pub(crate) fn only(action: Category) -> Self {
        Self { action, actor: None, server: None, tool: None }
    }

    pub(crate) fn could_match(&self, rule: &Rule) -> bool {
        let tree = tree(rule);
        let mut conditions = tree["conditions"].as_array().into_iter().flatten();
        let rules_out = |condition: &Value| {
            self.truth(&condition["body"]) == Some(condition["kind"] == "unless")
        };
        rule.is_about(self.action)
            && self.fits_principal(&tree["principal"])
            && self.fits_resource(&tree["resource"])
            && !conditions.any(rules_out)
    }

    fn resource_type(&self) -> &'static str {
        match self.action {
            Category::Connect => "Site",
            Category::Execute => "Command",
            _ => "Path",
        }
    }

    fn fits_principal(&self, scope: &Value) -> bool {
        let named = nodes(scope).into_iter().find_map(|node| node["id"].as_str());
        named.zip(self.actor).is_none_or(|(named, actor)| named == actor)
    }

    fn fits_resource(&self, scope: &Value) -> bool {
        let types = nodes(scope).into_iter().flat_map(|node| [&node["type"], &node["entity_type"]]);
        types.filter_map(Value::as_str).all(|named| named == self.resource_type())
    }

    /// None if it depends on something that is not known.
    fn truth(&self, expression: &Value) -> Option<bool> {
        let (operator, operands) = expression.as_object()?.iter().next()?;
        let (left, right) = (&operands["left"], &operands["right"]);
        match operator.as_str() {
            "Value" => operands.as_bool(),
            "!" => self.truth(&operands["arg"]).map(|truth| !truth),
            "&&" => self.unless_either_is(false, left, right),
            "||" => self.unless_either_is(true, left, right),
            "==" | "in" => self.is_among(left, right),
            "!=" => self.is_among(left, right).map(|truth| !truth),
            "contains" => self.is_among(right, left),
            "is" if left["Var"] == "resource" => {
                let has_type = operands["entity_type"] == self.resource_type();
                if has_type && operands.get("in").is_some() { None } else { Some(has_type) }
            }
            _ => None,
        }
    }

    /// `&&` and `||`: one operand with the value `decisive` decides the whole.
    fn unless_either_is(&self, decisive: bool, left: &Value, right: &Value) -> Option<bool> {
        let (left, right) = (self.truth(left), self.truth(right));
        if [left, right].contains(&Some(decisive)) { Some(decisive) } else { left.and(right) }
    }

    /// Whether one value is the other, or is a member of it. Agents and actions have no parents.
    fn is_among(&self, one: &Value, others: &Value) -> Option<bool> {
        let others = others["Set"].as_array().map_or(std::slice::from_ref(others), Vec::as_slice);
        let others = others.iter().map(|other| self.value(other)).collect::<Option<Vec<_>>>()?;
        if one["Var"] == "resource" {
            let has_type = |other: &Value| other["__entity"]["type"] == self.resource_type();
            return (!others.iter().any(has_type)).then_some(false);
        }
        let one = self.value(one)?;
        // One site or command can be `in` another without being equal to it.
        let has_parents =
            one["__entity"]["type"].as_str().is_some_and(|t| t != "Agent" && t != "Action");
        (!has_parents).then(|| others.contains(&one))
    }

    fn value(&self, expression: &Value) -> Option<Value> {
        let entity = |kind: &str, id: &str| json!({ "__entity": { "type": kind, "id": id } });
        let access = &expression["."];
        match (expression["Var"].as_str(), access["left"]["Var"].as_str(), access["attr"].as_str())
        {
            (Some("principal"), ..) => self.actor.map(|actor| entity("Agent", actor)),
            (Some("action"), ..) => Some(entity("Action", self.action.word())),
            (_, Some("context"), Some("server")) => self.server.map(Value::from),
            (_, Some("context"), Some("tool")) => self.tool.map(Value::from),
            _ => expression.get("Value").cloned(),
        }
    }
}
