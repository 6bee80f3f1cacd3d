//! Visits every part of a statement: the statements inside it, the tables that it reads and the
//! functions that it calls.

use std::ops::ControlFlow::{self, Continue};

use sqlparser::ast::{
    AccessExpr, BinaryOperator, Expr, Ident, InTarget, ObjectName, Query, Select, SetExpr,
    Statement, TableAlias, TableFactor, Visitor,
};

use crate::access::{Action, Target, lower_parts};
use crate::dialect::Dialect;
use crate::findings::Findings;
use crate::functions::{has_word, is_call_without_brackets, is_harmless};
use crate::hidden_calls::{HiddenCalls, folded};
use crate::{pragmas, statements};

/// If the parser takes one of these for a table or a column, it has misread the statement.
const NEVER_NAMES: &str = "from into lateral only select table";
/// SQL Server starts a new statement at one of these even with no semicolon, where the parser sees an alias.
const START_STATEMENTS: &str = "\
    alter backup begin checkpoint commit create dbcc delete deny disable drop enable exec execute \
    grant insert kill merge reconfigure restore revert revoke rollback set setuser shutdown \
    truncate update use waitfor";
/// The columns of the harmless functions that return rows.
const FUNCTION_COLUMNS: &str = "key ordinality value";

/// A query that is being visited.
struct Scope {
    /// The names that its `WITH` defines, each with the address of its query.
    defined: Vec<(Ident, *const Query)>,
    /// How many of those have been visited. The rest do not yet hide a table of the same name.
    visited: usize,
    is_recursive: bool,
    locks_rows: bool,
}

pub(crate) struct Walk<'a> {
    found: Findings<'a>,
    scopes: Vec<Scope>,
    /// For each statement that is being visited, the kind of the one around it, and how many accesses
    /// had been found before it.
    outer: Vec<(String, usize)>,
    hidden_calls: HiddenCalls,
    /// Whether the statement defines columns, whose defaults may draw on a sequence.
    defines_columns: bool,
}

impl<'a> Walk<'a> {
    pub(crate) fn new(found: Findings<'a>) -> Self {
        let (scopes, outer, hidden_calls, defines_columns) = Default::default();
        Self { found, scopes, outer, hidden_calls, defines_columns }
    }

    /// This comes last, because a column is visited before the `FROM` that says what its qualifier is.
    pub(crate) fn check_columns_that_may_be_calls(mut self) -> Findings<'a> {
        std::mem::take(&mut self.hidden_calls).names().for_each(|name| self.maybe_a_call(&name));
        self.found
    }

    fn maybe_a_call(&mut self, name: &str) {
        if self.found.options.dialect.may_be(Dialect::Postgres) && !has_word(FUNCTION_COLUMNS, name)
        {
            self.call(name);
        }
    }

    fn call(&mut self, name: &str) {
        if self.defines_columns && has_word("nextval pg_catalog.nextval", name) {
            self.found.add(Action::Update, Target::Catalog);
        } else if !is_harmless(name, &self.found.options.functions) {
            self.found.unknown(format!("it calls `{name}`, which could do anything"));
        }
    }

    fn call_in_from(&mut self, name: &ObjectName, alias: Option<&TableAlias>) {
        self.call(&lower_parts(name).join("."));
        if let Some(function) = name.0.last().and_then(|part| part.as_ident()) {
            self.hidden_calls.note_function(function, alias);
        }
    }

    fn read(&mut self, name: &ObjectName) {
        if !self.is_defined_by_with(name) {
            self.read_table(name);
        }
    }

    fn read_table(&mut self, name: &ObjectName) {
        // SQLite runs a pragma when the table of its name is read.
        let table = lower_parts(name).pop().unwrap_or_default();
        if let Some(pragma) = table.strip_prefix("pragma_")
            && self.found.options.dialect.may_be(Dialect::Sqlite)
        {
            match pragmas::reads(pragma, false) {
                Some(target) => self.found.add(Action::Read, target),
                None => self.found.unknown(format!("`{table}` runs a pragma that may write")),
            }
        }
        self.found.on_table(Action::Read, name);
        if self.scopes.iter().any(|scope| scope.locks_rows) {
            self.found.on_table(Action::Update, name);
        }
    }

    /// Databases differ on case, so only the same spelling surely hides a table.
    fn is_defined_by_with(&self, name: &ObjectName) -> bool {
        let [part] = &name.0[..] else { return false };
        let Some(used) = part.as_ident() else { return false };
        self.scopes.iter().any(|scope| {
            let visible = scope.visited + usize::from(scope.is_recursive);
            scope.defined.iter().take(visible).any(|(defined, _)| {
                defined.value == used.value && defined.quote_style == used.quote_style
            })
        })
    }

    /// `TABLE name` is the one way to read a table that the visitor does not report.
    fn read_whole_tables(&mut self, body: &SetExpr) {
        let mut pending = vec![body];
        while let Some(body) = pending.pop() {
            match body {
                SetExpr::SetOperation { left, right, .. } => pending.extend([&**left, &**right]),
                SetExpr::Table(table) => {
                    let parts = table.schema_name.iter().chain(&table.table_name).cloned();
                    self.read_table(&parts.collect::<Vec<_>>().into());
                }
                _ => {}
            }
        }
    }

    fn doubt_if_keyword(&mut self, name: &Ident, keywords: &str) {
        if name.quote_style.is_none() && has_word(keywords, &name.value.to_lowercase()) {
            self.found.unknown(format!("`{}` may be a keyword or a name", name.value));
        }
    }
}

impl Visitor for Walk<'_> {
    type Break = ();

    fn pre_visit_statement(&mut self, statement: &Statement) -> ControlFlow<()> {
        let kind = statements::kind(statement).unwrap_or(&self.found.statement).to_owned();
        let around = std::mem::replace(&mut self.found.statement, kind);
        self.outer.push((around, self.found.accesses.len()));
        // SQL Server writes through a `WITH` query to the table that it reads.
        let has_with = self.scopes.iter().any(|scope| !scope.defined.is_empty());
        if has_with && self.found.options.dialect == Dialect::Any {
            self.found.unknown("it writes beside a WITH, and the kind of database is not known");
        }
        self.defines_columns = match statement {
            Statement::CreateTable(table) => table.query.is_none(),
            other => matches!(other, Statement::AlterTable(_)),
        };
        statements::describe(statement, &mut self.found);
        Continue(())
    }

    fn post_visit_statement(&mut self, statement: &Statement) -> ControlFlow<()> {
        let Some((around, before)) = self.outer.pop() else { return Continue(()) };
        if statements::only_plans(statement) {
            let planned = self.found.accesses.split_off(before);
            for access in planned {
                match access.action {
                    Action::Unknown => self.found.accesses.push(access),
                    _ => self.found.add(Action::Read, access.target),
                }
            }
        }
        self.found.statement = around;
        Continue(())
    }

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        let definitions = query.with.iter().flat_map(|with| &with.cte_tables);
        self.scopes.push(Scope {
            defined: definitions.map(|it| (it.alias.name.clone(), &raw const *it.query)).collect(),
            visited: 0,
            is_recursive: query.with.as_ref().is_some_and(|with| with.recursive),
            locks_rows: !query.locks.is_empty(),
        });
        self.read_whole_tables(&query.body);
        Continue(())
    }

    fn post_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        self.scopes.pop();
        if let Some(Scope { defined, visited, .. }) = self.scopes.last_mut()
            && defined.get(*visited).is_some_and(|(_, next)| std::ptr::eq(*next, query))
        {
            *visited += 1;
        }
        Continue(())
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<()> {
        for target in select.into.iter().flat_map(|into| &into.targets) {
            let parts = match target {
                Expr::Identifier(name) => vec![name.clone()],
                Expr::CompoundIdentifier(parts) => parts.clone(),
                _ => Vec::new(),
            };
            // In MySQL, INTO names a variable or a file.
            if parts.is_empty() || self.found.options.dialect != Dialect::Postgres {
                self.found.unknown("its INTO may name a variable or a file");
            } else {
                self.found.on_table(Action::Create, &parts.into());
            }
        }
        Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &TableFactor) -> ControlFlow<()> {
        match factor {
            TableFactor::Table { name, alias, args: Some(_), .. }
            | TableFactor::Function { name, alias, .. } => self.call_in_from(name, alias.as_ref()),
            TableFactor::Table { name, alias, with_hints, .. } => {
                if let Some(first) = name.0.first().and_then(|part| part.as_ident()) {
                    self.doubt_if_keyword(first, NEVER_NAMES);
                    if name.0.len() == 1 && is_call_without_brackets(first) {
                        self.hidden_calls.note_function(first, alias.as_ref());
                    }
                }
                if !with_hints.is_empty() {
                    self.found.unknown("a table hint may lock rows");
                }
                self.read(name);
            }
            TableFactor::UNNEST { alias, .. } => {
                self.hidden_calls.note_function(&Ident::new("unnest"), alias.as_ref());
            }
            TableFactor::Derived { .. }
            | TableFactor::NestedJoin { .. }
            | TableFactor::JsonTable { .. } => {}
            _ => self.found.unknown("its FROM has a form that is not understood"),
        }
        Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<()> {
        match expr {
            Expr::Function(function) => self.call(&lower_parts(&function.name).join(".")),
            Expr::Identifier(name) | Expr::Prefixed { prefix: name, .. } => {
                self.doubt_if_keyword(name, NEVER_NAMES);
            }
            Expr::CompoundIdentifier(parts) => {
                if let [.., qualifier, column] = &parts[..] {
                    self.hidden_calls.note_column(qualifier, column);
                }
            }
            Expr::CompoundFieldAccess { root, access_chain } => {
                // In `t.tags[1]`, the first name is a column like any other.
                let mut qualifier =
                    if let Expr::Identifier(it) = &**root { Some(it) } else { None };
                for access in access_chain {
                    match (qualifier.take(), access) {
                        (Some(table), AccessExpr::Dot(Expr::Identifier(column))) => {
                            self.hidden_calls.note_column(table, column);
                        }
                        (None, AccessExpr::Dot(Expr::Identifier(name))) => {
                            self.maybe_a_call(&folded(name));
                        }
                        (_, AccessExpr::Dot(_)) => self.found.unknown("a field may be a function"),
                        (_, AccessExpr::Subscript(_)) => {}
                    }
                }
            }
            Expr::In { target: InTarget::Table { name, args }, .. } => match args {
                Some(_) => self.call(&lower_parts(name).join(".")),
                None => self.read(name),
            },
            Expr::BinaryOp { op: BinaryOperator::PGCustomBinaryOperator(path), .. }
                if path.first().is_none_or(|schema| schema != "pg_catalog") =>
            {
                self.found.unknown("it names an operator that could do anything");
            }
            _ => {}
        }
        Continue(())
    }

    fn pre_visit_ident(&mut self, name: &Ident) -> ControlFlow<()> {
        if self.found.options.dialect == Dialect::Any {
            self.doubt_if_keyword(name, START_STATEMENTS);
        }
        Continue(())
    }
}
