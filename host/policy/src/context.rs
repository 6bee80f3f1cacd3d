//! Cedar's `context`. A part of it is built only if one of the rules in question reads that part.

use cedar_policy::{Context, Entity, RestrictedExpression};
use countersign_consent::facts::Facts;
use serde_json::Value;

use crate::request::PolicyRequest;
use crate::rules::{TYPES, uid};
use crate::session_history;
use crate::syntax::reads_attribute;

/// The optional parts of the context that some rules read.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Reads {
    pub(crate) facts: bool,
    pub(crate) session: bool,
}

impl Reads {
    pub(crate) fn of(conditions: &Value) -> Self {
        Self {
            facts: reads_attribute(conditions, "facts"),
            session: reads_attribute(conditions, "session"),
        }
    }

    pub(crate) fn or(self, other: Self) -> Self {
        Self { facts: self.facts || other.facts, session: self.session || other.session }
    }
}

pub(crate) fn text(key: &str, value: &str) -> (String, RestrictedExpression) {
    (key.to_owned(), RestrictedExpression::new_string(value.into()))
}

/// The context, and the entities that it refers to. Only an entity can have tags, so the facts are one.
pub(crate) fn build(
    request: &PolicyRequest,
    facts: &Facts,
    reads: Reads,
) -> Result<(Context, Vec<Entity>), Box<dyn std::error::Error>> {
    let mut pairs = vec![text("server", &request.server), text("tool", &request.tool)];
    let mut entities = Vec::new();
    if reads.facts {
        let holder = uid(&TYPES.facts, "");
        pairs.push(("facts".to_owned(), RestrictedExpression::new_entity_uid(holder.clone())));
        let tags = facts.iter().map(|(name, value)| text(name, value));
        entities.push(Entity::new_with_tags(holder, [], [], tags)?);
    }
    if reads.session {
        pairs.push(("session".to_owned(), session_history::to_cedar(&request.history)?));
    }
    Ok((Context::from_pairs(pairs)?, entities))
}
