//! What each kind of statement does to its own target. The tables that it reads are found by the walk.

use sqlparser::ast::{ContextModifier, CopySource, CopyTarget, Set, Statement};

use crate::access::{Action, Target, lower_parts};
use crate::findings::Findings;
use crate::functions::has_word;
use crate::{rows, schema};

/// Settings that change neither who the session is, what a name means nor how later text is read.
const HARMLESS_SETTINGS: &str = "\
    enable_bitmapscan enable_hashjoin enable_indexscan enable_mergejoin enable_nestloop \
    enable_seqscan lock_timeout statement_timeout time_zone timezone";

/// The kind of a statement that can stand inside another, or start with another word.
pub(crate) fn kind(statement: &Statement) -> Option<&'static str> {
    Some(match statement {
        Statement::Query(_) => "select",
        Statement::Insert(_) => "insert",
        Statement::Update(_) => "update",
        Statement::Delete(_) => "delete",
        Statement::Merge(_) => "merge",
        Statement::ExplainTable { .. } => "describe",
        _ => return None,
    })
}

/// Whether this is an `EXPLAIN` that does not run its statement.
pub(crate) fn only_plans(statement: &Statement) -> bool {
    let Statement::Explain { analyze: false, options, statement, .. } = statement else {
        return false;
    };
    let mut options = options.iter().flatten().map(|option| option.name.value.to_lowercase());
    !options.any(|name| has_word("analyze analyse", &name)) && kind(statement).is_some()
}

pub(crate) fn describe(statement: &Statement, found: &mut Findings) {
    match statement {
        Statement::Query(_) => {}
        Statement::Insert(insert) => rows::insert(insert, found),
        Statement::Update(update) => rows::update(update, found),
        Statement::Delete(delete) => rows::delete(delete, found),
        Statement::Merge(merge) => rows::merge(merge, found),
        Statement::Truncate(truncate) => rows::truncate(truncate, found),
        Statement::Copy { source, target: CopyTarget::Stdout, to: true, .. } => match source {
            CopySource::Table { table_name, .. } => found.on_table(Action::Read, table_name),
            CopySource::Query(_) => found.add(Action::Read, Target::Catalog),
        },
        Statement::Copy { .. } => found.unknown("it copies to or from a file, program or stream"),
        Statement::Explain { .. }
        | Statement::ExplainTable { .. }
        | Statement::ShowCharset(_)
        | Statement::ShowCollation { .. }
        | Statement::ShowColumns { .. }
        | Statement::ShowCreate { .. }
        | Statement::ShowDatabases { .. }
        | Statement::ShowFunctions { .. }
        | Statement::ShowProcessList { .. }
        | Statement::ShowSchemas { .. }
        | Statement::ShowStatus { .. }
        | Statement::ShowTables { .. }
        | Statement::ShowVariables { .. }
        | Statement::ShowViews { .. } => found.add(Action::Read, Target::Catalog),
        Statement::ShowVariable { variable } => {
            // The parser puts every other SHOW here, and MySQL's logs hold what was written to any table.
            let is_log = |word: &str| has_word("binlog engine relaylog", &word.to_lowercase());
            let shows_rows = variable.iter().any(|word| is_log(&word.value));
            found.add(Action::Read, if shows_rows { Target::Everything } else { Target::Catalog });
        }
        Statement::StartTransaction { modifier: None, .. }
        | Statement::Commit { .. }
        | Statement::Rollback { .. }
        | Statement::Savepoint { .. }
        | Statement::ReleaseSavepoint { .. } => {}
        // SQLite's BEGIN IMMEDIATE locks the whole database.
        Statement::StartTransaction { .. } => found.add(Action::Update, Target::Catalog),
        Statement::Set(set) if is_harmless(set) => {
            // Without LOCAL, the setting stays on the server's connection for later calls.
            let is_local = matches!(
                set,
                Set::SingleAssignment { scope: Some(ContextModifier::Local), .. }
                    | Set::SetTimeZone { local: true, .. }
            );
            found.add(if is_local { Action::Read } else { Action::Update }, Target::Catalog);
        }
        Statement::Set(_) | Statement::Use(_) => {
            found.unknown("it changes what later statements mean or may do");
        }
        other => schema::describe(other, found),
    }
}

fn is_harmless(set: &Set) -> bool {
    match set {
        Set::SingleAssignment { scope, variable, .. } => {
            *scope != Some(ContextModifier::Global)
                && has_word(HARMLESS_SETTINGS, &lower_parts(variable).join("."))
        }
        Set::SetTimeZone { .. } => true,
        _ => false,
    }
}
