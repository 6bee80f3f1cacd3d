//! Which arguments a short view can leave out, because another part shows all of them.
//!
//! The other part does not show an argument's name. So an argument is left out only if a person can tell
//! that the part stands for it, and for no other.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::held::Held;
use crate::Json;
use crate::effect::{Category, Effect};

/// Two values of this length are not the same by chance.
const MIN_DISTINCTIVE_BYTES: usize = 40;

/// A part of a presentation that has the same text as an argument.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Twin {
    Code,
    Field(usize),
    /// The paths that have effects of just these categories.
    Paths(BTreeSet<Category>),
}

/// Whether each of the call's arguments is redundant, in their order.
pub(super) fn of_arguments(held: &Held) -> Vec<bool> {
    let arguments = held.intent.arguments.members();
    let in_diffs = held.preview.diffs.iter().flat_map(|diff| &diff.shows);
    let in_diffs: HashSet<_> = in_diffs.map(String::as_str).collect();
    let twins: Vec<_> = arguments.iter().map(|(name, value)| twin(name, value, held)).collect();
    let mut claims: BTreeMap<&Twin, usize> = BTreeMap::new();
    twins.iter().flatten().for_each(|twin| *claims.entry(twin).or_default() += 1);
    // An argument that the plugin does not know may repeat any path or field, and mean something else.
    let is_understood = held.intent.effects.iter().all(|it| it.category != Category::Unknown);
    let is_alone = |twin: &Twin| claims[twin] == 1 && (is_understood || *twin == Twin::Code);
    let is_redundant = |((name, value), twin): (&(String, Json), &Option<Twin>)| {
        is_in_diffs(&pointer("", name), value, &in_diffs) || twin.as_ref().is_some_and(is_alone)
    };
    arguments.iter().zip(&twins).map(is_redundant).collect()
}

fn pointer(parent: &str, name: &str) -> String {
    format!("{parent}/{}", name.replace('~', "~0").replace('/', "~1"))
}

fn is_in_diffs(place: &str, value: &Json, shown: &HashSet<&str>) -> bool {
    let inner = |name: &str, value| is_in_diffs(&pointer(place, name), value, shown);
    match value {
        Json::Array(items) if !items.is_empty() => {
            items.iter().enumerate().all(|(index, item)| inner(&index.to_string(), item))
        }
        Json::Object(members) if !members.is_empty() => {
            members.iter().all(|(key, member)| inner(key, member))
        }
        _ => shown.contains(place),
    }
}

/// An object has none, because nothing else would show its keys.
fn twin(name: &str, value: &Json, held: &Held) -> Option<Twin> {
    let texts: Vec<_> = match value {
        Json::Array(items) => items.iter().map(Json::as_str).collect::<Option<_>>()?,
        _ => vec![value.as_str()?],
    };
    if let [text] = texts[..] {
        if held.preview.code.as_deref() == Some(text) {
            return Some(Twin::Code);
        }
        let is_field = |(label, shown): &(String, String)| {
            shown == text
                && (label.eq_ignore_ascii_case(name) || text.len() >= MIN_DISTINCTIVE_BYTES)
        };
        let field = held.preview.fields.iter().position(is_field).map(Twin::Field);
        return as_paths(&texts, &held.intent.effects).or(field);
    }
    as_paths(&texts, &held.intent.effects)
}

/// Several paths must have the same effects, and be in the order in which those are listed.
fn as_paths(texts: &[&str], effects: &[Effect]) -> Option<Twin> {
    let categories = |text: &str| -> BTreeSet<_> {
        effects.iter().filter(|it| it.path() == Some(text)).map(|it| it.category).collect()
    };
    let first = categories(texts.first()?);
    let gravest = *first.last()?;
    let mut listed = effects.iter().filter(|it| it.category == gravest).filter_map(Effect::path);
    let is_next = |text: &&str| listed.any(|path| path == *text) && categories(text) == first;
    texts.iter().all(is_next).then_some(Twin::Paths(first))
}
