//! One `[tools.NAME]` of a table.

use countersign_plugin::{Failure, FromJson, KnownTool, Object, Result, Value};

use crate::argument::Argument;
use crate::keys::{misspelt, require, within};
use crate::rule::{self, Rule, Sql, Subject};

/// The keys that are about the whole tool, and not about its first effect.
const KEYS: &[&str] = &["arguments", "defaults", "definition", "also"];

pub(crate) struct Tool<'a> {
    pub(crate) rules: Vec<Rule<'a>>,
    /// What the server assumes for an argument that a call leaves out.
    pub(crate) defaults: Vec<(Argument, &'a Value)>,
    /// The understood arguments that decide no effect.
    others: Vec<Argument>,
    definition: Option<&'a str>,
}

impl<'a> Tool<'a> {
    pub(crate) fn parse(name: &str, entry: &'a Value, sql: Option<Sql>) -> Result<Self> {
        Self::read(entry, sql).map_err(within(&format!("tool `{name}`")))
    }

    fn read(entry: &'a Value, sql: Option<Sql>) -> Result<Self> {
        let entry = Object::from_json(entry)
            .ok_or_else(|| Failure::invalid("must be a table with a `category`"))?;
        let mut rules = vec![Rule::read(entry, &[rule::KEYS, KEYS].concat(), sql)?];
        for also in entry.optional::<Vec<Object>>("also")?.unwrap_or_default() {
            rules.push(Rule::read(also, rule::KEYS, sql).map_err(within("in `also`"))?);
        }
        let others: Vec<&str> = entry.optional("arguments")?.unwrap_or_default();
        let definition = entry.optional("definition")?;
        require(
            definition.is_none_or(is_digest),
            "`definition` must be `sha256:` and 64 hex digits",
        )?;
        Ok(Self {
            defaults: read_defaults(entry, &rules).map_err(within("in `defaults`"))?,
            rules,
            others: others.into_iter().map(Argument::parse).collect::<Result<_>>()?,
            definition,
        })
    }

    /// The arguments that are understood, with all that they hold.
    pub(crate) fn listed(&self) -> Vec<&Argument> {
        let mut listed: Vec<_> =
            self.rules.iter().flat_map(Rule::arguments).chain(&self.others).collect();
        // `optional = "opts"` must not mark all of `opts` as understood when the table names only some
        // of its keys.
        for looked_for in self.rules.iter().flat_map(|rule| &rule.skipped_unless_given) {
            if !listed.iter().any(|argument| argument.is_within(looked_for)) {
                listed.push(looked_for);
            }
        }
        listed
    }

    pub(crate) fn known(&self, name: &str) -> KnownTool {
        let categories = self.rules.iter().filter_map(|rule| match rule.subject {
            Subject::Item(it) | Subject::Path(it, _) | Subject::Url(it, _) => Some(it),
            Subject::Statements(..) => None,
        });
        let mut known =
            KnownTool::new(name, self.listed().into_iter().map(Argument::top), categories);
        let sql = self.rules.iter().find_map(|rule| match rule.subject {
            Subject::Statements(sql, _) => Some(sql),
            _ => None,
        });
        if let Some(sql) = sql {
            known = (sql.declare)(known);
        }
        if self.rules.iter().any(|rule| matches!(rule.subject, Subject::Url(..))) {
            known = known.connects();
        }
        let mut facts: Vec<&str> = Vec::new();
        for (fact, _) in self.rules.iter().flat_map(|rule| &rule.facts) {
            if !facts.contains(fact) {
                facts.push(fact);
            }
        }
        let known = facts.into_iter().fold(known, KnownTool::fact);
        self.definition.into_iter().fold(known, KnownTool::definition)
    }
}

fn is_digest(text: &str) -> bool {
    let is_hex = |hex: &str| hex.len() == 64 && hex.bytes().all(|byte| byte.is_ascii_hexdigit());
    text.strip_prefix("sha256:").is_some_and(is_hex)
}

fn read_defaults<'a>(entry: Object<'a>, rules: &[Rule]) -> Result<Vec<(Argument, &'a Value)>> {
    let used: Vec<_> = rules.iter().flat_map(Rule::arguments).collect();
    let default = |(name, value)| {
        let argument = Argument::parse(name)?;
        require(!used.is_empty(), &format!("no effect depends on `{name}`; take it out"))?;
        if !used.contains(&&argument) {
            let used: Vec<_> = used.iter().map(ToString::to_string).collect();
            let used: Vec<_> = used.iter().map(String::as_str).collect();
            return Err(misspelt("argument", name, &used));
        }
        Ok((argument, value))
    };
    entry
        .optional::<Object>("defaults")?
        .into_iter()
        .flat_map(Object::entries)
        .map(default)
        .collect()
}
