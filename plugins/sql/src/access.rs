//! What a statement does to a table, and the effects that stand for that.

use countersign_plugin::{Category, Effect, NOT_KNOWN, Operand};
use sqlparser::ast::ObjectName;

use crate::dialect::Dialect;
use crate::functions::has_word;

pub(crate) const FACTS: [&str; 3] = ["statement", "has-where", "schema"];

/// The item that holds the tables. A read of it alone is a read of the catalog.
const TABLES: &str = "tables";
/// The item beneath a table that a statement with no `WHERE` acts on, so that a rule can name it.
const ALL_ROWS: &str = "all-rows";

/// PostgreSQL cuts a longer name to this, so every longer spelling is the same table.
pub(crate) const MAX_POSTGRES_NAME_BYTES: usize = 63;

/// Catalog tables that show values from other tables.
const SHOW_OTHER_TABLES: &str = "\
    information_schema.column_statistics column_stats pg_statistic pg_statistic_ext_data pg_stats \
    pg_stats_ext pg_stats_ext_exprs sqlite_dbdata sqlite_dbpage sqlite_stat3 sqlite_stat4";
/// MySQL's logs hold the values that were written to any table, and its lists of locks hold keys.
const MYSQL_LOGS: &str = "data_locks general_log information_schema.innodb_locks slow_log";

/// Catalog tables that hold passwords or their hashes.
const HOLD_PASSWORDS: &str = "\
    information_schema.user_mapping_options mysql.global_priv mysql.password_history mysql.servers \
    mysql.slave_master_info mysql.user pg_authid pg_shadow pg_subscription pg_user_mapping \
    pg_user_mappings";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Table {
    pub(crate) name: String,
    pub(crate) schema: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Target {
    /// Names, columns and settings, or an object that is not a table.
    Catalog,
    Table(Table),
    /// Any table, since the text does not say which.
    Everything,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Action {
    Unknown,
    Delete,
    Share,
    Update,
    Create,
    Read,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Access {
    pub(crate) action: Action,
    pub(crate) target: Target,
    /// The statement's first word, in lower case.
    pub(crate) statement: String,
    /// For an update or delete of rows, whether a condition picks them.
    pub(crate) has_where: Option<bool>,
    /// Why it is signed each time.
    pub(crate) each_time: Option<String>,
}

/// The parts of a name, without quotes and in lower case.
pub(crate) fn lower_parts(name: &ObjectName) -> Vec<String> {
    let parts = name.0.iter().map(|part| part.as_ident().map_or("", |ident| &ident.value));
    parts.map(str::to_lowercase).collect()
}

impl Target {
    /// The schema is left out of a table's name, because only the database knows which schema a bare
    /// name is in. `parts` are in lower case.
    pub(crate) fn named(parts: &[String], dialect: Dialect) -> Self {
        let mut parts = parts.iter().rev().cloned();
        let (mut name, schema) = (parts.next().unwrap_or_default(), parts.next());
        if dialect.may_be(Dialect::Postgres) {
            name.truncate(name.floor_char_boundary(MAX_POSTGRES_NAME_BYTES));
        }
        // Its tables have names such as `columns`, which a person would take for their own.
        if schema.as_deref() == Some("information_schema") {
            name.insert_str(0, "information_schema.");
        }
        if name.is_empty() || name.starts_with("pg_toast") || has_word(SHOW_OTHER_TABLES, &name) {
            return Self::Everything;
        }
        let is_log = has_word(MYSQL_LOGS, &name) || name.starts_with("events_statements_");
        if is_log && dialect.may_be(Dialect::MySql) {
            return Self::Everything;
        }
        Self::Table(Table { name, schema })
    }

    fn holds_passwords(&self) -> bool {
        let Self::Table(Table { name, schema }) = self else { return false };
        has_word(HOLD_PASSWORDS, name)
            || schema.as_ref().is_some_and(|it| has_word(HOLD_PASSWORDS, &format!("{it}.{name}")))
    }

    /// Writing to one of the database's own tables can change settings, accounts or other tables.
    pub(crate) fn is_system_table(&self) -> bool {
        let Self::Table(Table { name, schema }) = self else { return false };
        ["pg_", "sqlite_", "information_schema."].iter().any(|start| name.starts_with(start))
            || schema
                .as_ref()
                .is_some_and(|schema| has_word("mysql performance_schema sys", schema))
    }
}

impl Access {
    pub(crate) fn new(action: Action, target: Target, statement: &str) -> Self {
        let each_time =
            target.holds_passwords().then(|| "it holds passwords or their hashes".into());
        Self { action, target, statement: statement.into(), has_where: None, each_time }
    }

    pub(crate) fn unknown(statement: &str, why: impl Into<String>) -> Self {
        let unknown = Self::new(Action::Unknown, Target::Everything, statement);
        Self { each_time: Some(why.into()), ..unknown }
    }

    /// `database` holds the names of the item that stands for the database.
    pub(crate) fn effect(&self, database: &[String]) -> Effect {
        let category = match self.action {
            Action::Unknown => Category::Unknown,
            Action::Delete => Category::Delete,
            Action::Share => Category::Share,
            Action::Update => Category::Update,
            Action::Create => Category::Create,
            Action::Read => Category::Read,
        };
        let table = if let Target::Table(table) = &self.target { Some(table) } else { None };
        let names = database.iter().map(String::as_str).chain([TABLES]);
        let names = names.chain(table.map(|table| table.name.as_str()));
        let all_rows = table.filter(|_| self.has_where == Some(false)).map(|_| ALL_ROWS);
        let mut effect = Effect::new(category, Operand::item(names.chain(all_rows)));
        effect.each_time.clone_from(&self.each_time);
        if self.target == Target::Everything {
            effect = effect.subtree();
        }
        // SQL that cannot be seen into may change every row of a table.
        let if_unknown = (self.action == Action::Unknown).then_some(NOT_KNOWN);
        let values = [
            Some(self.statement.as_str()).filter(|word| !word.is_empty()).or(if_unknown),
            self.has_where.map(|has| if has { "true" } else { "false" }).or(if_unknown),
            table.and_then(|table| table.schema.as_deref()),
        ];
        let facts = FACTS.into_iter().zip(values).filter_map(|(name, value)| Some((name, value?)));
        facts.fold(effect, |effect, (name, value)| effect.fact(name, value))
    }
}
