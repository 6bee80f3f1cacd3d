//! Reads the table, and says exactly what is wrong with a bad one.

use countersign_plugin::{Category, Failure, FromJson, Object, Result, Value};

const CATEGORIES: [(&str, Category); 6] = [
    ("read", Category::Read),
    ("create", Category::Create),
    ("update", Category::Update),
    ("delete", Category::Delete),
    ("share", Category::Share),
    ("unknown", Category::Unknown),
];
const RULE_KEYS: &[&str] = &["category", "path", "item", "subtree", "each-time", "as-typed"];
const TOOL_KEYS: &[&str] =
    &["category", "path", "item", "subtree", "each-time", "as-typed", "arguments", "also"];

/// One `[tools.NAME]`.
pub(crate) struct Tool<'a> {
    pub(crate) rules: Vec<Rule<'a>>,
    /// The understood arguments that name no resource.
    pub(crate) arguments: Vec<&'a str>,
}

/// One effect of a tool.
pub(crate) struct Rule<'a> {
    pub(crate) category: Category,
    pub(crate) naming: Naming<'a>,
    pub(crate) subtree: bool,
    pub(crate) each_time: Option<&'a str>,
    /// Whether the server must get the path as the agent typed it, because it takes no absolute one.
    pub(crate) as_typed: bool,
}

/// The arguments that name an effect's resource.
pub(crate) enum Naming<'a> {
    Nothing,
    Path(&'a str),
    Item(Vec<&'a str>),
}

/// The `tools` table, if there is one, after checking the keys beside it.
pub(crate) fn tools(settings: Object<'_>) -> Result<Option<Object<'_>>> {
    check_keys(settings, &["version", "tools"])?;
    match settings.optional::<u64>("version")? {
        None | Some(1) => settings.optional("tools"),
        Some(other) => Err(Failure::invalid(format!(
            "the table is version {other}, and this plugin reads version 1"
        ))),
    }
}

impl<'a> Tool<'a> {
    pub(crate) fn parse(name: &str, entry: &'a Value) -> Result<Self> {
        Self::read(entry).map_err(|failure| within(&format!("tool `{name}`"), failure))
    }

    fn read(entry: &'a Value) -> Result<Self> {
        let entry = Object::from_json(entry)
            .ok_or_else(|| Failure::invalid("must be a table with a `category`"))?;
        let mut rules = vec![Rule::read(entry, TOOL_KEYS)?];
        for also in entry.optional::<Vec<Object>>("also")?.unwrap_or_default() {
            rules
                .push(Rule::read(also, RULE_KEYS).map_err(|failure| within("in `also`", failure))?);
        }
        Ok(Self { rules, arguments: entry.optional("arguments")?.unwrap_or_default() })
    }
}

impl<'a> Rule<'a> {
    fn read(entry: Object<'a>, keys: &[&str]) -> Result<Self> {
        check_keys(entry, keys)?;
        let word: &str = entry.required("category")?;
        let Some((_, category)) = CATEGORIES.into_iter().find(|(name, _)| *name == word) else {
            return Err(misspelt("category", word, &CATEGORIES.map(|(name, _)| name)));
        };
        let item = match entry.get("item") {
            Some(Value::String(argument)) => Some(vec![argument.as_str()]),
            _ => entry.optional("item")?,
        };
        let naming = match (entry.optional("path")?, item) {
            (None, None) => Naming::Nothing,
            (Some(argument), None) => Naming::Path(argument),
            (None, Some(arguments)) => Naming::Item(arguments),
            (Some(_), Some(_)) => {
                return Err(Failure::invalid(
                    "give `path` or `item`, not both; put the other in `also`",
                ));
            }
        };
        let each_time = match entry.get("each-time") {
            None | Some(Value::Bool(false)) => None,
            Some(Value::Bool(true)) => Some("the rules table asks for this each time"),
            Some(Value::String(reason)) if !reason.is_empty() => Some(reason.as_str()),
            Some(_) => return Err(Failure::invalid("`each-time` must be true, false or a reason")),
        };
        Ok(Self {
            category,
            naming,
            subtree: entry.optional("subtree")?.unwrap_or(false),
            each_time,
            as_typed: entry.optional("as-typed")?.unwrap_or(false),
        })
    }
}

impl<'a> Naming<'a> {
    pub(crate) fn arguments(&self) -> &[&'a str] {
        match self {
            Self::Nothing => &[],
            Self::Path(argument) => std::slice::from_ref(argument),
            Self::Item(arguments) => arguments,
        }
    }
}

fn check_keys(table: Object, keys: &[&str]) -> Result<()> {
    match table.entries().find(|(key, _)| !keys.contains(key)) {
        Some((key, _)) => Err(misspelt("key", key, keys)),
        None => Ok(()),
    }
}

fn misspelt(what: &str, word: &str, choices: &[&str]) -> Failure {
    let distance = |choice: &&&str| strsim::osa_distance(&word.to_ascii_lowercase(), choice);
    let advice = match choices.iter().min_by_key(distance).filter(|choice| distance(choice) <= 2) {
        Some(choice) => format!("did you mean `{choice}`?"),
        None => format!("use one of `{}`", choices.join("`, `")),
    };
    Failure::invalid(format!("unknown {what} `{word}`; {advice}"))
}

fn within(place: &str, failure: Failure) -> Failure {
    let (Failure::Invalid(message) | Failure::Failed(message)) = failure;
    Failure::invalid(format!("{place}: {message}"))
}

#[cfg(test)]
mod tests {
    use countersign_plugin::serde_json::json;
    use countersign_plugin::{Categorizer, KnownTool};

    use super::*;
    use crate::Rules;

    fn known(settings: Value) -> Result<Vec<KnownTool>> {
        Rules::tools(Object::from_json(&settings).unwrap())
    }

    #[test]
    fn a_tool_knows_the_arguments_and_categories_of_all_its_rules() {
        let copy = json!({
            "category": "create", "item": ["bucket"], "arguments": ["mode"],
            "also": [{"category": "read", "path": "file"}],
        });
        let expected =
            KnownTool::new("copy", ["bucket", "file", "mode"], [Category::Create, Category::Read]);
        assert_eq!(known(json!({"version": 1, "tools": {"copy": copy}})), Ok(vec![expected]));
        assert_eq!(known(json!({})), Ok(Vec::new()));
    }

    #[test]
    fn a_mistake_in_a_tool_is_named_with_its_remedy() {
        let mistakes = [
            (json!({"catgeory": "read"}), "unknown key `catgeory`; did you mean `category`?"),
            (
                json!({"category": "read", "each_time": true}),
                "unknown key `each_time`; did you mean `each-time`?",
            ),
            (json!({"category": "Raed"}), "unknown category `Raed`; did you mean `read`?"),
            (json!({"category": "write"}), "unknown category `write`; use one of `read`, `create`"),
            (
                json!({"category": "read", "also": [{"category": "read", "pth": "p"}]}),
                "in `also`: unknown key `pth`; did you mean `path`?",
            ),
            (json!({"category": "read", "path": "p", "item": ["i"]}), "give `path` or `item`"),
            (json!({"category": "read", "subtree": "yes"}), "`subtree` must be true or false"),
            (json!({"category": "read", "each-time": 1}), "`each-time` must be"),
            (json!({}), "`category` is missing"),
            (json!("read"), "must be a table"),
        ];
        for (entry, expected) in mistakes {
            let Err(Failure::Invalid(message)) = known(json!({"tools": {"t": entry}})) else {
                panic!("{entry} was accepted");
            };
            assert!(message.starts_with(&format!("tool `t`: {expected}")), "{message}");
        }
    }

    #[test]
    fn a_mistake_beside_the_tools_is_named_too() {
        let unknown = Failure::invalid("unknown key `tool`; did you mean `tools`?");
        assert_eq!(known(json!({"tool": {}})), Err(unknown));
        let newer = Failure::invalid("the table is version 2, and this plugin reads version 1");
        assert_eq!(known(json!({"version": 2})), Err(newer));
    }
}
