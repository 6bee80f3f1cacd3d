//! What the host adds for a tool whose entry is pinned to a definition, as each classification is.
//!
//! Such an entry began as a guess from names, so a rule must hold even where the guess is wrong.

use countersign_components::extra::{self, AddedCategory, ToolExtra};
use countersign_consent::Json;
use countersign_consent::effect::{
    Category, DEFAULT_ACCOUNT, DescribedEffect, Effect, Extent, Resource,
};
use countersign_consent::facts::{Facts, UNKNOWN};

use crate::classify::{Classifier, category_of};
use crate::declared_facts;

/// The arguments without the values at these pointers. What remains is searched for forbidden paths, as
/// it was while the tool was unknown.
pub(super) fn without(arguments: &Json, pointers: &[String]) -> Json {
    let mut rest = arguments.clone();
    for pointer in pointers {
        if let Some(value) = rest.pointer_mut(pointer) {
            *value = Json::Null;
        }
    }
    rest
}

/// Every category that the tool's entry can give a call.
pub(super) fn categories(classifier: &Classifier, tool: &str) -> Vec<Category> {
    let Some(known) = classifier.known_tool(tool) else { return Vec::new() };
    let own = known.categories.iter().copied().map(category_of);
    let added = extra::parse::<ToolExtra>(&known.extra).unwrap_or_default().categories;
    let added = added.into_iter().map(|category| match category {
        AddedCategory::Connect => Category::Connect,
        AddedCategory::Execute => Category::Execute,
    });
    own.chain(added).collect()
}

/// The effects of a call whose arguments the entry cannot read: each of its categories, on any item,
/// with facts that are not known.
pub(super) fn possible_effects(classifier: &Classifier, tool: &str) -> Vec<DescribedEffect> {
    let effect = |category| match category {
        Category::Unknown => None,
        Category::Connect | Category::Execute => Some(Effect::new(category, None, Extent::Itself)),
        _ => {
            Some(Effect::new(category, Some(Resource::item(DEFAULT_ACCOUNT, &[])), Extent::Subtree))
        }
    };
    let names = declared_facts::declared_by(classifier.known_tool(tool));
    let facts: Facts = names.into_iter().map(|name| (name, UNKNOWN.to_owned())).collect();
    let effects = categories(classifier, tool).into_iter().filter_map(effect);
    effects.map(|effect| Effect { facts: facts.clone(), ..effect }.into()).collect()
}
