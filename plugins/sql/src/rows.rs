//! The statements that add, change and remove rows.

use sqlparser::ast::{
    CascadeOption, Delete, Expr, FromTable, Insert, Join, JoinConstraint, JoinOperator, Merge,
    MergeAction, MergeClauseKind, ObjectName, OnConflict, OnConflictAction, OnInsert, SetExpr,
    SqliteOnConflict, TableAlias, TableFactor, TableObject, TableWithJoins, Truncate, Update,
    UpdateTableFromKind,
};

use crate::access::{Action, Target, lower_parts};
use crate::conditions::picks_rows;
use crate::dialect::Dialect;
use crate::findings::Findings;

const UNCLEAR_TARGET: &str = "it does not plainly name the table that it changes";

pub(crate) fn insert(insert: &Insert, found: &mut Findings) {
    let TableObject::TableName(name) = &insert.table else { return found.unknown(UNCLEAR_TARGET) };
    if insert.overwrite || insert.multi_table_insert_type.is_some() || insert.output.is_some() {
        found.unknown(UNCLEAR_TARGET);
    }
    found.on_table(Action::Create, name);
    let updates = match &insert.on {
        None
        | Some(OnInsert::OnConflict(OnConflict { action: OnConflictAction::DoNothing, .. })) => {
            insert.replace_into || insert.or == Some(SqliteOnConflict::Replace)
        }
        Some(_) => true,
    };
    if updates && may_overwrite_every_row(insert, name, found.options.dialect) {
        found.on_rows(Action::Update, found.target(name), false);
    } else if updates {
        found.on_table(Action::Update, name);
    }
    if updates || insert.returning.is_some() {
        found.on_table(Action::Read, name);
    }
}

/// An upsert overwrites as many rows as its source gives, unless its own `WHERE` picks some.
fn may_overwrite_every_row(insert: &Insert, name: &ObjectName, dialect: Dialect) -> bool {
    if let Some(OnInsert::OnConflict(conflict)) = &insert.on
        && let OnConflictAction::DoUpdate(update) = &conflict.action
        && let Some(condition) = &update.selection
    {
        let alias = insert.table_alias.as_ref().map(|it| it.alias.value.to_lowercase());
        let names = [alias, lower_parts(name).pop(), Some("excluded".into())];
        if picks_rows(condition, &names.into_iter().flatten().collect::<Vec<_>>(), dialect) {
            return false;
        }
    }
    insert.source.as_ref().is_some_and(|source| !gives_chosen_rows(&source.body, dialect))
}

/// Whether a query's rows are written out in it, or picked by a condition.
fn gives_chosen_rows(query: &SetExpr, dialect: Dialect) -> bool {
    match query {
        SetExpr::Values(_) => true,
        SetExpr::Query(inner) => gives_chosen_rows(&inner.body, dialect),
        SetExpr::SetOperation { left, right, .. } => {
            gives_chosen_rows(right, dialect) && gives_chosen_rows(left, dialect)
        }
        SetExpr::Select(select) => {
            let sources = factors(&select.from);
            let names: Vec<_> = sources.iter().filter_map(|it| qualifier(it)).collect();
            select.selection.as_ref().is_some_and(|it| picks_rows(it, &names, dialect))
                || sources.iter().all(|source| match source {
                    TableFactor::Derived { subquery, .. } => {
                        gives_chosen_rows(&subquery.body, dialect)
                    }
                    _ => false,
                })
        }
        _ => false,
    }
}

/// MySQL can change any of the tables that are joined before `SET`.
pub(crate) fn update(update: &Update, found: &mut Findings) {
    let others = match &update.from {
        Some(UpdateTableFromKind::BeforeSet(from) | UpdateTableFromKind::AfterSet(from)) => {
            &from[..]
        }
        None => &[],
    };
    if update.output.is_some() {
        found.unknown(UNCLEAR_TARGET);
    }
    let (targets, condition) = (std::slice::from_ref(&update.table), update.selection.as_ref());
    change(Action::Update, targets, others, condition, found);
    // SQLite deletes each row that a new value collides with.
    if update.or == Some(SqliteOnConflict::Replace) {
        change(Action::Delete, targets, others, condition, found);
    }
}

pub(crate) fn delete(delete: &Delete, found: &mut Findings) {
    let (FromTable::WithFromKeyword(from) | FromTable::WithoutKeyword(from)) = &delete.from;
    if delete.output.is_some() {
        found.unknown(UNCLEAR_TARGET);
    }
    // `DELETE a FROM a JOIN b` is taken to delete from both.
    let others = delete.using.as_deref().unwrap_or_default();
    change(Action::Delete, from, others, delete.selection.as_ref(), found);
}

pub(crate) fn merge(merge: &Merge, found: &mut Findings) {
    let Some((name, _)) = named(&merge.table) else { return found.unknown(UNCLEAR_TARGET) };
    found.on_table(Action::Read, name);
    let (names, dialect) = (Vec::from_iter(qualifier(&merge.table)), found.options.dialect);
    let picks = |condition: &Expr| picks_rows(condition, &names, dialect);
    for clause in &merge.clauses {
        // NOT MATCHED BY SOURCE hits every row when the source is empty, so ON does not count as a WHERE.
        let is_joined = clause.clause_kind != MergeClauseKind::NotMatchedBySource;
        let has_where =
            (is_joined && picks(&merge.on)) || clause.predicate.as_ref().is_some_and(picks);
        let target = found.target(name);
        match clause.action {
            MergeAction::Insert(_) => found.add(Action::Create, target),
            MergeAction::Update(_) => found.on_rows(Action::Update, target, has_where),
            MergeAction::Delete { .. } => found.on_rows(Action::Delete, target, has_where),
            MergeAction::DoNothing { .. } => {}
        }
    }
    // PostgreSQL locks the table for writing even if no clause changes it.
    if merge.clauses.iter().all(|it| matches!(it.action, MergeAction::DoNothing { .. })) {
        found.on_table(Action::Update, name);
    }
}

pub(crate) fn truncate(truncate: &Truncate, found: &mut Findings) {
    for table in &truncate.table_names {
        found.on_rows(Action::Delete, found.target(&table.name), false);
    }
    if truncate.cascade == Some(CascadeOption::Cascade) {
        found.on_rows(Action::Delete, Target::Everything, false);
    }
}

/// A target may be the alias of one of the `others`, which is then the table that changes.
fn change(
    action: Action,
    targets: &[TableWithJoins],
    others: &[TableWithJoins],
    condition: Option<&Expr>,
    found: &mut Findings,
) {
    let joins: Vec<_> = targets.iter().chain(others).collect();
    let (targets, others) = (factors(targets), factors(others));
    let is_plain = |factor: &&TableFactor| !matches!(factor, TableFactor::NestedJoin { .. });
    if !others.iter().all(is_plain) {
        found.unknown(UNCLEAR_TARGET);
    }
    for target in targets {
        let Some((name, _)) = named(target) else {
            found.unknown(UNCLEAR_TARGET);
            continue;
        };
        let names = tied_to(target, &joins);
        let has_where = condition.is_some_and(|it| picks_rows(it, &names, found.options.dialect));
        let is_meant = |alias: &TableAlias| lower_parts(name) == [alias.name.value.to_lowercase()];
        let aliased = others.iter().filter_map(|other| named(other));
        let aliased = aliased.filter(|(_, alias)| alias.is_some_and(is_meant));
        for name in aliased.map(|(name, _)| name).chain([name]) {
            // The walk would miss this read if a `WITH` query had the same name.
            found.on_table(Action::Read, name);
            found.on_rows(action, found.target(name), has_where);
        }
    }
}

fn factors(tables: &[TableWithJoins]) -> Vec<&TableFactor> {
    let joined = tables.iter().flat_map(|table| &table.joins).map(|join| &join.relation);
    tables.iter().map(|table| &table.relation).chain(joined).collect()
}

fn named(factor: &TableFactor) -> Option<(&ObjectName, Option<&TableAlias>)> {
    match factor {
        TableFactor::Table { name, alias, args: None, .. } => Some((name, alias.as_ref())),
        _ => None,
    }
}

/// The name by which a column says that it is this table's.
fn qualifier(factor: &TableFactor) -> Option<String> {
    match factor {
        TableFactor::Table { alias: Some(alias), .. }
        | TableFactor::Derived { alias: Some(alias), .. } => Some(alias.name.value.to_lowercase()),
        TableFactor::Table { name, .. } => lower_parts(name).pop(),
        _ => None,
    }
}

/// The qualifiers of the target and of the tables that are joined to it by a condition. To pick their rows
/// is to pick the target's.
fn tied_to(target: &TableFactor, joins: &[&TableWithJoins]) -> Vec<String> {
    let Some(own) = qualifier(target) else { return Vec::new() };
    let names = |tables: &&TableWithJoins| -> Vec<_> {
        factors(std::slice::from_ref(*tables)).into_iter().filter_map(qualifier).collect()
    };
    let tied = joins.iter().filter(|tables| tables.joins.iter().all(has_condition)).map(names);
    tied.filter(|names| names.contains(&own)).flatten().chain([own.clone()]).collect()
}

fn has_condition(join: &Join) -> bool {
    use JoinOperator::{Inner, Left, LeftOuter, Right, RightOuter, StraightJoin};
    match &join.join_operator {
        JoinOperator::Join(on)
        | Inner(on)
        | Left(on)
        | LeftOuter(on)
        | Right(on)
        | RightOuter(on)
        | StraightJoin(on) => *on != JoinConstraint::None,
        _ => false,
    }
}
