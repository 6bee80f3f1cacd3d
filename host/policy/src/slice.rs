//! The rules that share one action and one anchor, in the forms in which Cedar evaluates them.

use cedar_policy::{
    AuthorizationError, Authorizer, Entities, Policy, PolicyId, PolicySet, Request, Response,
};
use serde_json::Value;

use crate::bounds::{Bound, Unknown, bounded};
use crate::context::Reads;
use crate::syntax::nodes;

#[derive(Default)]
pub(crate) struct Slice {
    pub(crate) reads: Reads,
    rules: PolicySet,
    /// Each rule that tests a fact's value, rewritten to match if some value of an unknown fact would make
    /// it match.
    may_match: PolicySet,
    /// The same rules, rewritten to match only if every value would.
    must_match: PolicySet,
}

/// One rule, ready to be added to the slice of each of its actions.
pub(crate) struct Member {
    policy: Policy,
    reads: Reads,
    /// Its forms for `may_match` and `must_match`, if it tests a fact's value.
    bounds: Option<(Policy, Policy)>,
}

impl Member {
    pub(crate) fn new(id: &PolicyId, policy: &Policy, tree: &Value) -> Result<Self, String> {
        let reads = Reads::of(&tree["conditions"]);
        let bound = |bound| {
            // Cedar names only the forbids when any matches, so each bound is made a permit.
            let mut tree = tree.clone();
            tree["effect"] = "permit".into();
            bounded(tree, Unknown::Facts, bound).map(|policy| policy.new_id(id.clone()))
        };
        let tests_a_value = nodes(tree).iter().any(|node| node.get("getTag").is_some());
        let bounds =
            if tests_a_value { Some((bound(Bound::May)?, bound(Bound::Must)?)) } else { None };
        Ok(Self { policy: policy.new_id(id.clone()), reads, bounds })
    }

    pub(crate) fn reads(&self) -> Reads {
        self.reads
    }
}

impl Slice {
    pub(crate) fn add(&mut self, member: &Member) -> Result<(), String> {
        let add = |set: &mut PolicySet, policy: &Policy| {
            set.add(policy.clone()).map_err(|error| error.to_string())
        };
        self.reads = self.reads.or(member.reads);
        if let Some((may, must)) = &member.bounds {
            add(&mut self.may_match, may)?;
            add(&mut self.must_match, must)?;
        }
        add(&mut self.rules, &member.policy)
    }

    pub(crate) fn evaluate(&self, request: &Request, entities: &Entities) -> Response {
        Authorizer::new().is_authorized(request, &self.rules, entities)
    }

    /// The rules for which an unknown fact decides whether they match. One that fails counts too.
    pub(crate) fn undecided(&self, request: &Request, entities: &Entities) -> Vec<PolicyId> {
        let [may, must] = [&self.may_match, &self.must_match]
            .map(|rules| Authorizer::new().is_authorized(request, rules, entities));
        let failed = may.diagnostics().errors().map(|error| {
            let AuthorizationError::PolicyEvaluationError(error) = error;
            error.policy_id()
        });
        let is_open = |id: &&PolicyId| !must.diagnostics().reason().any(|sure| sure == *id);
        may.diagnostics().reason().chain(failed).filter(is_open).cloned().collect()
    }
}
