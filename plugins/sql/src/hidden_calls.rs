//! Finds the columns that may be calls.
//!
//! PostgreSQL reads `x.f` as `f(x)` if `x` has no such column. If `x` is a table, that reaches only the
//! built-in functions that take a row. If `x` is a function's result, such as text, `x.f` can call any
//! function of one argument.

use sqlparser::ast::{Ident, TableAlias};

use crate::access::MAX_POSTGRES_NAME_BYTES;

#[derive(Default)]
pub(crate) struct HiddenCalls {
    /// The functions in `FROM` clauses, by their aliases, with the columns that they surely have.
    results: Vec<(String, Vec<String>)>,
    /// Each `qualifier.column`.
    columns: Vec<(String, String)>,
}

impl HiddenCalls {
    pub(crate) fn note_function(&mut self, function: &Ident, alias: Option<&TableAlias>) {
        let name = alias.map_or(function, |alias| &alias.name);
        let declared = alias.iter().flat_map(|alias| &alias.columns);
        let mut columns: Vec<_> = declared.map(|column| folded(&column.name)).collect();
        // This function's column takes the alias as its name. Others have names of their own for theirs.
        if columns.is_empty() && folded(function) == "generate_series" {
            columns.push(folded(name));
        }
        self.results.push((qualifier(name), columns));
    }

    pub(crate) fn note_column(&mut self, table: &Ident, column: &Ident) {
        self.columns.push((qualifier(table), folded(column)));
    }

    /// The names of the functions that may be called.
    pub(crate) fn names(self) -> impl Iterator<Item = String> {
        let Self { results, columns } = self;
        columns.into_iter().filter_map(move |(table, column)| {
            let mut named = results.iter().filter(|(alias, _)| *alias == table);
            named.any(|(_, known)| !known.contains(&column)).then_some(column)
        })
    }
}

/// A name as PostgreSQL keeps it.
pub(crate) fn folded(name: &Ident) -> String {
    let kept = &name.value[..name.value.floor_char_boundary(MAX_POSTGRES_NAME_BYTES)];
    if name.quote_style.is_some() { kept.to_owned() } else { kept.to_ascii_lowercase() }
}

/// Qualifiers are compared loosely, because a match can only add a doubt.
fn qualifier(name: &Ident) -> String {
    folded(name).to_lowercase()
}
