//! Carrying what a person has signed for a tool into its next entry.

use countersign_consent::effect::Category;
use countersign_consent::text::quoted;
use countersign_consent::{Digest, Json};
use serde_json::json;

use crate::arguments::Argument;
use crate::role::Role;
use crate::suggestion::Suggestion;
use crate::summary::{self, rules, texts};

/// A tool's entry in force.
pub struct SignedEntry {
    entry: Json,
    /// The suggestion for the definition that it pins, unless that definition is lost.
    earlier: Option<Suggestion>,
}

/// The entry that records a person's choice to leave a tool `unknown`.
pub fn left_unknown(pin: Digest) -> Json {
    Json::of(&json!({"category": Category::Unknown, "definition": pin}))
}

impl SignedEntry {
    pub fn new(entry: Json, earlier: Option<Suggestion>) -> Self {
        Self { entry, earlier }
    }

    pub fn entry(&self) -> &Json {
        &self.entry
    }

    /// A suggestion with this entry's category and roles. An argument that the server has changed since
    /// gets the stricter of its signed and its suggested role.
    pub fn apply_to(&self, suggested: &Suggestion) -> Suggestion {
        let category = summary::category(&self.entry).unwrap_or(suggested.category);
        let mut signed = suggested.with_category(category);
        for (index, argument) in suggested.arguments.iter().enumerate() {
            let Some(role) = self.role(&signed, index) else { continue };
            let is_same = self.earlier.as_ref().is_some_and(|it| it.arguments.contains(argument));
            signed.arguments[index].role = if is_same { role } else { role.max(argument.role) };
        }
        signed
    }

    /// The entry for a choice. If the category and the arguments are as they were, it is this entry with
    /// a new pin, which keeps whatever the person has written in it.
    pub fn revised(&self, choice: &Suggestion, pin: Digest) -> Json {
        let is_same_category = summary::category(&self.entry) == Some(choice.category);
        let has_same_arguments = self.earlier.as_ref().is_some_and(|earlier| {
            let old = self.apply_to(earlier).arguments;
            old.len() == choice.arguments.len()
                && choice.arguments.iter().all(|it| old.contains(it))
        });
        let mut entry = match choice.category {
            _ if is_same_category && has_same_arguments => self.entry.clone(),
            Category::Unknown => return left_unknown(pin),
            _ => choice.entry(None),
        };
        if let Some(why) = self.entry.get("each-time").filter(|_| is_same_category) {
            entry.set("each-time", why.clone());
        }
        entry.set("definition", Json::of(&pin));
        entry
    }

    /// The role that the entry gives one argument, if it names it.
    fn role(&self, suggestion: &Suggestion, index: usize) -> Option<Role> {
        let argument = &suggestion.arguments[index];
        let signed = uses(&self.entry, argument);
        // Several roles can give the same effects, so the suggested one is tried first.
        let gives_the_same = |role: &Role| {
            let mut tried = suggestion.clone();
            tried.arguments[index].role = *role;
            uses(&tried.entry(None), argument) == signed
        };
        let role = signed.iter().map(|(role, _)| *role).max()?;
        let paths = [Role::Path, Role::Input, Role::Output].into_iter().filter(|_| role.is_path());
        Some([argument.role].into_iter().chain(paths).find(gives_the_same).unwrap_or(role))
    }
}

/// Each way in which an entry uses an argument. A path is `File`, with the category of its effect.
fn uses(entry: &Json, Argument { name, top, .. }: &Argument) -> Vec<(Role, Option<Category>)> {
    let mut found = Vec::new();
    for rule in rules(entry) {
        let has = |pointer: &str, text: &str| texts(rule.pointer(pointer)).contains(&text);
        let category = summary::category(rule);
        let keys = [
            ("/item", Role::Item),
            ("/url", Role::Url),
            ("/sql", Role::Sql),
            ("/facts/to", Role::Recipient),
        ];
        found.extend(
            keys.into_iter().filter(|(key, _)| has(key, name)).map(|(_, role)| (role, None)),
        );
        found.extend(has("/path", name).then_some((Role::File, category)));
        let is_blamed =
            texts(rule.get("each-time")).iter().any(|why| why.starts_with(&quoted(name)));
        let asks = category == Some(Category::Unknown) && (is_blamed || has("/optional", name));
        found.extend(asks.then_some((Role::Unknown, None)));
        found.extend(
            (has("/arguments", name) || has("/arguments", top)).then_some((Role::Plain, None)),
        );
    }
    found.sort();
    found.dedup();
    found
}
