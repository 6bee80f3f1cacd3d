//! The statements that make, change and drop tables and other objects, or say who may use them.

use sqlparser::ast::{
    AlterColumnOperation, AlterTable, AlterTableOperation, ColumnDef, ColumnOption, CommentObject,
    CreateTable, CreateTableLikeKind, CreateTableOptions, DropBehavior, GrantObjects, ObjectName,
    ObjectType, RenameTableNameKind, SchemaName, SqlOption, Statement, TableConstraint,
};

use sqlparser::ast::UserDefinedTypeRepresentation::{Composite, Enum};

use crate::access::{Action, Target, lower_parts};
use crate::findings::Findings;
use crate::functions::has_word;

const FOR_GOOD: &str = "what is dropped cannot be brought back";
const ANOTHER_NAME: &str =
    "it gives rows another name, which a rule on their table does not follow";
const NOT_UNDERSTOOD: &str = "this kind of statement is not understood, or runs code";

/// MySQL's other table options can tie a table to other tables, files or servers.
const PLAIN_OPTIONS: [&str; 7] = [
    "auto_increment",
    "character set",
    "charset",
    "collate",
    "default character set",
    "default charset",
    "default collate",
];

pub(crate) fn describe(statement: &Statement, found: &mut Findings) {
    match statement {
        Statement::CreateTable(table) => create_table(table, found),
        Statement::CreateView(view) => {
            found.each_time(Action::Create, found.target(&view.name), ANOTHER_NAME);
            if view.or_replace || view.or_alter {
                found.on_table(Action::Update, &view.name);
            }
        }
        Statement::CreateIndex(index) => change_table(&index.table_name, found),
        Statement::CreateSchema { schema_name, or_replace: false, clone: None, .. } => {
            found.add(Action::Create, Target::Catalog);
            // AUTHORIZATION names an owner, who can drop whatever is put in the schema.
            if !matches!(schema_name, SchemaName::Simple(_)) {
                found.add(Action::Share, Target::Catalog);
            }
        }
        Statement::CreateSequence { .. }
        | Statement::CreateType { representation: Some(Enum { .. } | Composite { .. }), .. } => {
            found.add(Action::Create, Target::Catalog);
        }
        Statement::AlterTable(alter) => alter_table(alter, found),
        Statement::RenameTable(all) => {
            all.iter().for_each(|one| rename(&one.old_name, &one.new_name, found));
        }
        Statement::Drop { object_type, names, cascade, .. } => {
            drop(*object_type, names, *cascade, found);
        }
        Statement::Comment { object_type, object_name, .. } => {
            let mut parts = lower_parts(object_name);
            match object_type {
                CommentObject::Table | CommentObject::View | CommentObject::MaterializedView => {}
                CommentObject::Column => parts.truncate(parts.len().saturating_sub(1)),
                _ => return found.add(Action::Update, Target::Catalog),
            }
            found.add(Action::Update, Target::named(&parts, found.options.dialect));
        }
        Statement::RefreshMaterializedView(view) => found.on_table(Action::Update, &view.name),
        Statement::Analyze(analyze) => maintain(analyze.table_name.as_ref(), found),
        Statement::Vacuum(vacuum) => maintain(vacuum.table_name.as_ref(), found),
        Statement::Grant(grant) => share(grant.objects.as_ref(), found),
        Statement::Revoke(revoke) => share(revoke.objects.as_ref(), found),
        Statement::CreatePolicy(policy) => found.on_table(Action::Share, &policy.table_name),
        Statement::AlterPolicy(policy) => found.on_table(Action::Share, &policy.table_name),
        Statement::DropPolicy(policy) => found.on_table(Action::Share, &policy.table_name),
        _ => found.unknown(NOT_UNDERSTOOD),
    }
}

fn create_table(table: &CreateTable, found: &mut Findings) {
    found.on_table(Action::Create, &table.name);
    if table.or_replace {
        found.each_time(Action::Delete, found.target(&table.name), FOR_GOOD);
    }
    if let Some(CreateTableLikeKind::Plain(like) | CreateTableLikeKind::Parenthesized(like)) =
        &table.like
    {
        found.on_table(Action::Read, &like.name);
    }
    table.columns.iter().for_each(|column| add_column(column, found));
    table.constraints.iter().for_each(|constraint| add_constraint(constraint, found));
    let has_plain_options = match &table.table_options {
        CreateTableOptions::None => true,
        CreateTableOptions::Plain(options) => options.iter().all(is_plain),
        _ => false,
    };
    let is_tied = table.inherits.is_some() || table.partition_of.is_some() || table.clone.is_some();
    if is_tied || table.external || !has_plain_options {
        found.unknown("the new table may share its rows with another table or a file");
    }
}

fn is_plain(option: &SqlOption) -> bool {
    match option {
        SqlOption::Comment(_) => true,
        SqlOption::KeyValue { key, .. } => PLAIN_OPTIONS.contains(&&*lower_parts(key).join(" ")),
        SqlOption::NamedParenthesizedList(engine) => (engine.name.as_ref())
            .is_some_and(|name| has_word("innodb memory myisam", &name.value.to_lowercase())),
        _ => false,
    }
}

/// A foreign key tells whether a value is in the table that it refers to.
fn add_column(column: &ColumnDef, found: &mut Findings) {
    for option in &column.options {
        if let ColumnOption::ForeignKey(key) = &option.option {
            found.on_table(Action::Read, &key.foreign_table);
        }
    }
}

fn add_constraint(constraint: &TableConstraint, found: &mut Findings) {
    if let TableConstraint::ForeignKey(key) = constraint {
        found.on_table(Action::Read, &key.foreign_table);
    }
}

/// A new index or constraint reads the rows, and its error can quote them.
fn change_table(name: &ObjectName, found: &mut Findings) {
    found.on_table(Action::Read, name);
    found.on_table(Action::Update, name);
}

fn alter_table(alter: &AlterTable, found: &mut Findings) {
    use AlterTableOperation as Operation;
    change_table(&alter.name, found);
    for operation in &alter.operations {
        let table = found.target(&alter.name);
        if let Operation::DropColumn { drop_behavior, .. }
        | Operation::DropConstraint { drop_behavior, .. }
        | Operation::DropForeignKey { drop_behavior, .. }
        | Operation::DropPrimaryKey { drop_behavior } = operation
            && *drop_behavior == Some(DropBehavior::Cascade)
        {
            found.each_time(Action::Delete, Target::Everything, FOR_GOOD);
        }
        match operation {
            Operation::AddColumn { column_def, .. } => add_column(column_def, found),
            Operation::AddConstraint { constraint, .. } => add_constraint(constraint, found),
            Operation::DropColumn { .. } => found.each_time(Action::Delete, table, FOR_GOOD),
            Operation::AlterColumn { op: AlterColumnOperation::SetDataType { .. }, .. }
            | Operation::ChangeColumn { .. }
            | Operation::ModifyColumn { .. } => found.on_rows(Action::Update, table, false),
            Operation::RenameTable {
                table_name: RenameTableNameKind::As(new) | RenameTableNameKind::To(new),
            } => rename(&alter.name, new, found),
            Operation::DisableRowLevelSecurity
            | Operation::NoForceRowLevelSecurity
            | Operation::OwnerTo { .. } => found.add(Action::Share, table),
            Operation::AlterColumn { .. }
            | Operation::DropConstraint { .. }
            | Operation::DropForeignKey { .. }
            | Operation::DropIndex { .. }
            | Operation::DropPrimaryKey { .. }
            | Operation::EnableRowLevelSecurity
            | Operation::ForceRowLevelSecurity
            | Operation::RenameColumn { .. }
            | Operation::RenameConstraint { .. }
            | Operation::ValidateConstraint { .. } => {}
            _ => found.unknown(NOT_UNDERSTOOD),
        }
    }
}

/// Like the move of a file, a rename must pass every rule on the old name.
fn rename(old: &ObjectName, new: &ObjectName, found: &mut Findings) {
    change_table(old, found);
    found.each_time(Action::Delete, found.target(old), ANOTHER_NAME);
    found.on_table(Action::Create, new);
}

fn drop(kind: ObjectType, names: &[ObjectName], cascade: bool, found: &mut Findings) {
    match kind {
        ObjectType::Table | ObjectType::View | ObjectType::MaterializedView => {
            for name in names {
                found.each_time(Action::Delete, found.target(name), FOR_GOOD);
            }
        }
        // The text does not say which table the index is on.
        ObjectType::Index => found.add(Action::Update, Target::Everything),
        ObjectType::Sequence | ObjectType::Type => {
            found.each_time(Action::Delete, Target::Catalog, FOR_GOOD);
        }
        ObjectType::Schema | ObjectType::Database => {
            found.each_time(Action::Delete, Target::Everything, FOR_GOOD);
        }
        _ => found.unknown(NOT_UNDERSTOOD),
    }
    if cascade {
        found.each_time(Action::Delete, Target::Everything, FOR_GOOD);
    }
}

fn maintain(table: Option<&ObjectName>, found: &mut Findings) {
    found.add(Action::Update, table.map_or(Target::Catalog, |name| found.target(name)));
}

fn share(objects: Option<&GrantObjects>, found: &mut Findings) {
    match objects {
        Some(GrantObjects::Tables(names) | GrantObjects::Views(names)) => {
            for name in names {
                // MySQL's `app.*` is every table.
                let is_all = lower_parts(name).last().is_some_and(|last| last == "*");
                found.add(
                    Action::Share,
                    if is_all { Target::Everything } else { found.target(name) },
                );
            }
        }
        _ => found.add(Action::Share, Target::Everything),
    }
}
