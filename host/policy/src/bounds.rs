//! Whether a rule may match, or must match, when a part of the context is not known.
//!
//! Each test in the rule that depends on that part is replaced by the answer that helps the rule to
//! match, or by the one that hinders it. Cedar evaluates the rest as usual. Tests are replaced one by one,
//! so a rule that contradicts itself still may match, which errs towards asking.

use cedar_policy::Policy;
use countersign_consent::facts::UNKNOWN;
use serde_json::{Value, json};

use crate::syntax::{nodes, reads_attribute};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Bound {
    /// The rule matches for some value of what is not known.
    May,
    /// It matches for every value.
    Must,
}

#[derive(Clone, Copy)]
pub(crate) enum Unknown {
    /// The value of each fact that the effect gives as `?`.
    Facts,
    /// All that the session has read, or will read.
    Session,
}

/// The rule with this syntax tree, rewritten so that it matches when the bound holds.
pub(crate) fn bounded(mut tree: Value, unknown: Unknown, bound: Bound) -> Result<Policy, String> {
    for condition in tree["conditions"].as_array_mut().into_iter().flatten() {
        let bound = if condition["kind"] == "unless" { bound.opposite() } else { bound };
        rewrite(&mut condition["body"], unknown, bound);
    }
    Policy::from_json(None, tree).map_err(|error| error.to_string())
}

fn rewrite(test: &mut Value, unknown: Unknown, bound: Bound) {
    let Some(is_unknown) = unknown.affects(test) else { return };
    let operator =
        test.as_object().and_then(|test| test.keys().next().cloned()).unwrap_or_default();
    let (operands, bound): (&[&str], _) = match operator.as_str() {
        "&&" | "||" => (&["left", "right"], bound),
        "!" => (&["arg"], bound.opposite()),
        "if-then-else" if unknown.affects(&test[&operator]["if"]).is_none() => {
            (&["then", "else"], bound)
        }
        _ => {
            *test = match bound {
                Bound::May => binary("||", is_unknown, test.take()),
                Bound::Must => binary("&&", json!({ "!": { "arg": is_unknown } }), test.take()),
            };
            return;
        }
    };
    for operand in operands {
        rewrite(&mut test[&operator][operand], unknown, bound);
    }
}

impl Bound {
    fn opposite(self) -> Self {
        if self == Self::May { Self::Must } else { Self::May }
    }
}

impl Unknown {
    /// An expression that is true when the test depends on what is not known. None if it never does.
    fn affects(self, test: &Value) -> Option<Value> {
        let is_unknown = |tag: &Value| {
            let is_marked = binary("==", json!({ "getTag": tag }), json!({ "Value": UNKNOWN }));
            binary("&&", json!({ "hasTag": tag }), is_marked)
        };
        match self {
            Self::Facts => {
                let tags = nodes(test).into_iter().filter_map(|node| node.get("getTag"));
                tags.map(is_unknown).reduce(|left, right| binary("||", left, right))
            }
            Self::Session => reads_attribute(test, "session").then(|| json!({ "Value": true })),
        }
    }
}

fn binary(operator: &str, left: Value, right: Value) -> Value {
    json!({ operator: { "left": left, "right": right } })
}
