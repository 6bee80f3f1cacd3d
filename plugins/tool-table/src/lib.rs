//! Describes a server's tools as constant tables. Each [`Tool`] has [`Rule`]s, each of which gives
//! an effect on a [`Place`] when its conditions hold.
//!
//! A tool's *selector* is its `method` or `action` argument, which picks what the tool does.

mod facts;
mod place;
mod rule;

use std::collections::BTreeSet;

use countersign_plugin::{Call, Category, Effect, KnownTool, Object, Operand, Outline};
use countersign_plugin::{Result, Value};
pub use facts::Facts;
pub use place::{Part, Place};
pub use rule::{Rule, create, delete, read, share, unknown, update};

/// One tool of a server.
pub struct Tool {
    name: &'static str,
    arguments: &'static str,
    summary: &'static str,
    rules: &'static [Rule],
}

/// A tool with its arguments, separated by spaces, and the rules that give its effects.
pub const fn tool(name: &'static str, arguments: &'static str, rules: &'static [Rule]) -> Tool {
    Tool { name, arguments, summary: "", rules }
}

impl Tool {
    /// Gives the tool's previews a summary.
    pub const fn says(self, summary: &'static str) -> Self {
        Self { summary, ..self }
    }

    /// The names of the arguments that are understood.
    pub fn arguments(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.arguments.split_ascii_whitespace()
    }

    /// Whether `argument` is one of those.
    pub fn takes(&self, argument: &str) -> bool {
        self.arguments().any(|known| known == argument)
    }
}

/// Everything that is known about a server.
pub struct Table {
    /// The tools, in any grouping.
    pub tools: &'static [&'static [Tool]],
    /// Where a call with a selector that no rule names is taken to act, so that a `forbid` there
    /// still stops it.
    pub fallback: Place,
    /// The labels and arguments that a preview shows when they are given, most important first.
    pub fields: &'static [(&'static str, &'static str)],
}

impl Table {
    /// The answer to `Categorizer::tools`.
    pub fn known(&self) -> Vec<KnownTool> {
        let known = |tool: &Tool| {
            let categories = tool.rules.iter().map(|rule| rule.category);
            let facts: BTreeSet<_> = tool.rules.iter().flat_map(|rule| rule.facts.names).collect();
            let known = KnownTool::new(tool.name, tool.arguments(), categories);
            facts.into_iter().copied().fold(known, KnownTool::fact)
        };
        self.all().map(known).collect()
    }

    /// The tool that a call names.
    pub fn find(&self, call: &Call) -> Option<&'static Tool> {
        self.all().find(|tool| tool.name == call.tool)
    }

    /// The effects of every rule that holds for the call, without repeats.
    pub fn effects(&self, call: &Call) -> Result<Vec<Effect>> {
        let Some(tool) = self.find(call) else { return Ok(vec![Effect::unknown(Operand::None)]) };
        let mut selected = String::new();
        if tool.rules.iter().any(Rule::is_selective) {
            // Servers fold the case of some selectors and reject the others, so folding is safe.
            let selector = if tool.takes("method") { "method" } else { "action" };
            let typed: Option<&str> = call.arguments().optional(selector)?;
            selected = typed.unwrap_or_default().trim().to_ascii_lowercase();
            if !tool.rules.iter().any(|rule| rule.names(&selected)) {
                return self.fallback.effects(Category::Unknown, call);
            }
        }
        let mut effects = Vec::new();
        for rule in tool.rules.iter().filter(|rule| !rule.is_selective() || rule.names(&selected)) {
            for effect in rule.effects(call)? {
                // Past the host's limit the call is refused whatever follows.
                if effects.len() <= MAX_EFFECTS && !effects.contains(&effect) {
                    effects.push(effect);
                }
            }
        }
        Ok(effects)
    }

    /// The tool's summary, and those of the table's fields that the tool takes and the call gives.
    pub fn outline(&self, call: &Call) -> Outline {
        let Some(tool) = self.find(call) else { return Outline::new("") };
        let mut outline = Outline::new(tool.summary);
        for (label, name) in self.fields.iter().filter(|(_, name)| tool.takes(name)) {
            if let Some(value) = call.arguments().get(name) {
                outline = outline.field(*label, plain(value));
            }
        }
        outline
    }

    fn all(&self) -> impl Iterator<Item = &'static Tool> + use<> {
        self.tools.iter().copied().flatten()
    }
}

const MAX_EFFECTS: usize = 1024;

/// Whether an argument is there and is not an empty string or list.
pub fn is_given(arguments: Object, name: &str) -> bool {
    match arguments.get(name) {
        Some(Value::String(text)) => !text.is_empty(),
        Some(Value::Array(list)) => !list.is_empty(),
        other => other.is_some(),
    }
}

/// A value for a person to read: strings without quotes, lists with commas.
pub fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(list) if !list.is_empty() => {
            list.iter().map(plain).collect::<Vec<_>>().join(", ")
        }
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOTE: Place = Place::Item(&[Part::Fixed("notes"), Part::Each("ids")]);
    const TABLE: Table = Table {
        tools: &[&[tool(
            "notes",
            "method ids to",
            &[update(NOTE).on("edit mail"), share(NOTE).given("to"), delete(NOTE).on("erase")],
        )]],
        fallback: Place::Nowhere,
        fields: &[("To", "to"), ("Cc", "cc")],
    };

    fn call(arguments: &str) -> Call {
        Call::new("notes", arguments, "{}").unwrap()
    }

    fn categories(arguments: &str) -> Vec<Category> {
        TABLE.effects(&call(arguments)).unwrap().iter().map(|effect| effect.category).collect()
    }

    #[test]
    fn the_selector_picks_rules_and_the_others_always_apply() {
        use Category::{Delete, Share, Update};
        assert_eq!(categories(r#"{"method": " Erase", "ids": ["a"], "to": ""}"#), [Delete]);
        assert_eq!(categories(r#"{"method": "mail", "ids": ["a"], "to": "b"}"#), [Update, Share]);
    }

    #[test]
    fn a_selector_that_no_rule_names_is_unknown() {
        for arguments in [r#"{"method": "edit mail"}"#, r#"{"method": ""}"#, "{}"] {
            assert_eq!(categories(arguments), [Category::Unknown], "{arguments}");
        }
    }

    #[test]
    fn repeats_are_dropped_and_a_call_over_the_limit_stays_over_it() {
        assert_eq!(categories(r#"{"method": "edit", "ids": ["a", "b", "a"]}"#).len(), 2);
        let ids: Vec<String> = (0..2000).map(|id| format!("\"{id}\"")).collect();
        let many = format!(r#"{{"method": "edit", "ids": [{}]}}"#, ids.join(","));
        assert!(categories(&many).len() > MAX_EFFECTS);
    }

    #[test]
    fn a_preview_leaves_out_arguments_that_the_tool_ignores() {
        let outline = TABLE.outline(&call(r#"{"to": ["a", "b"], "cc": "c"}"#));
        assert_eq!(outline, Outline::new("").field("To", "a, b"));
    }
}
