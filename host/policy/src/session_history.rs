//! Rules that go by `context.session`: giving Cedar the history, and saying what in it made them match.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use cedar_policy::{ExpressionConstructionError, RestrictedExpression};
use countersign_consent::session_history::SessionHistory;
use serde_json::Value;

use crate::rules::Rule;
use crate::syntax::{nodes, reads_attribute, tree};

/// The value of `context.session`.
pub(crate) fn to_cedar(
    history: &SessionHistory,
) -> Result<RestrictedExpression, ExpressionConstructionError> {
    let set = |names: &BTreeSet<String>| {
        RestrictedExpression::new_set(names.iter().cloned().map(RestrictedExpression::new_string))
    };
    RestrictedExpression::new_record([
        ("servers".to_owned(), set(&history.servers)),
        ("sites".to_owned(), set(&history.sites)),
        ("secret".to_owned(), RestrictedExpression::new_bool(history.secret)),
    ])
}

/// The rules of one set that go by the history, by name.
#[derive(Default)]
pub(crate) struct HistoryRules(HashMap<String, Tests>);

/// What one rule asks about the history.
struct Tests {
    servers: Option<NamesTested>,
    sites: Option<NamesTested>,
    secret: bool,
}

/// The strings that a rule compares the servers or the sites with.
#[derive(Default)]
pub(crate) struct NamesTested {
    /// As in `context.session.sites.contains("a")`.
    pub(crate) sought: BTreeSet<String>,
    /// As in `["a"].containsAll(context.session.sites)`.
    pub(crate) exempt: BTreeSet<String>,
}

impl HistoryRules {
    pub(crate) fn add(&mut self, rule: &Rule) {
        if !rule.policy.has_non_scope_constraint() {
            return;
        }
        let tree = tree(rule);
        if reads_attribute(&tree["conditions"], "session") {
            let secret = nodes(&tree).into_iter().any(|node| is_part(node, "secret"));
            let [servers, sites] = ["servers", "sites"].map(|part| NamesTested::of(&tree, part));
            self.0.insert(rule.name.clone(), Tests { servers, sites, secret });
        }
    }

    /// For each of these rules that tests something that the session has read, a clause that says what.
    pub(crate) fn causes<'a>(
        &self,
        rules: impl Iterator<Item = &'a String>,
        history: &SessionHistory,
    ) -> BTreeMap<String, String> {
        let cause = |rule: &String| {
            let Tests { servers, sites, secret } = self.0.get(rule)?;
            let tested = SessionHistory {
                servers: servers.iter().flat_map(|it| it.relevant(&history.servers)).collect(),
                sites: sites.iter().flat_map(|it| it.relevant(&history.sites)).collect(),
                secret: *secret && history.secret,
            };
            let clause = || format!("this session has read {}", tested.summary());
            (!tested.is_empty()).then(|| (rule.clone(), clause()))
        };
        rules.filter_map(cause).collect()
    }
}

impl NamesTested {
    /// None unless the rule tests this part of the history.
    pub(crate) fn of(tree: &Value, part: &str) -> Option<Self> {
        let all = nodes(tree);
        let strings = |side: &Value| {
            let values = nodes(side).into_iter().filter_map(|node| node["Value"].as_str());
            values.map(str::to_owned).collect::<Vec<_>>()
        };
        let mut names = Self::default();
        for node in &all {
            for operator in ["contains", "containsAny", "containsAll", "==", "!="] {
                let (left, right) = (&node[operator]["left"], &node[operator]["right"]);
                if is_part(left, part) {
                    names.sought.extend(strings(right));
                } else if is_part(right, part) && operator == "containsAll" {
                    names.exempt.extend(strings(left));
                } else if is_part(right, part) {
                    names.sought.extend(strings(left));
                }
            }
        }
        all.into_iter().any(|node| is_part(node, part)).then_some(names)
    }

    /// Picks the sites or servers in `read` that could have made the rule match, for the prompt to name.
    fn relevant(&self, read: &BTreeSet<String>) -> Vec<String> {
        if self.sought.is_empty() {
            read.difference(&self.exempt).cloned().collect()
        } else {
            read.intersection(&self.sought).cloned().collect()
        }
    }
}

/// Whether the node is `context.session.PART`.
fn is_part(node: &Value, part: &str) -> bool {
    node["."]["attr"] == part && node["."]["left"]["."]["attr"] == "session"
}
