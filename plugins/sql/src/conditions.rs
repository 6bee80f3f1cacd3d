//! Whether a condition picks some of a table's rows. This catches slips, such as a forgotten join. It
//! cannot catch a condition that is written to look as if it picked some.

use std::ops::ControlFlow::{Break, Continue};

use sqlparser::ast::{BinaryOperator, Expr, Ident, UnaryOperator, visit_expressions};
use sqlparser::dialect::MySqlDialect;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, Tokenizer};

use crate::dialect::Dialect;
use crate::functions::is_call_without_brackets;

/// `tables` are the names, in lower case, that a column of these rows may be qualified by.
pub(crate) fn picks_rows(condition: &Expr, tables: &[String], dialect: Dialect) -> bool {
    let in_mysql = dialect.may_be(Dialect::MySql).then(|| with_pipes_as_or(condition)).flatten();
    picks(condition, false, tables) && in_mysql.is_none_or(|it| picks(&it, false, tables))
}

/// MySQL reads `||` as `OR`, where the parser joins two strings.
fn with_pipes_as_or(condition: &Expr) -> Option<Expr> {
    let text = Some(condition.to_string()).filter(|text| text.contains("||"))?;
    let tokens = Tokenizer::new(&MySqlDialect {}, &text).tokenize().ok()?.into_iter();
    let tokens =
        tokens.map(|it| if it == Token::StringConcat { Token::make_keyword("OR") } else { it });
    Parser::new(&MySqlDialect {}).with_tokens(tokens.collect()).parse_expr().ok()
}

fn picks(condition: &Expr, is_negated: bool, tables: &[String]) -> bool {
    use BinaryOperator::{And, Or, Xor};
    match condition {
        Expr::BinaryOp { left, op: op @ (And | Or | Xor), right } => {
            let mut sides = [&**right, &**left].into_iter();
            let side_picks = |side| picks(side, is_negated, tables);
            // Beneath a NOT, AND and OR change places.
            match (op, is_negated) {
                (And, false) | (Or, true) => sides.any(side_picks),
                _ => sides.all(side_picks),
            }
        }
        Expr::Nested(inner)
        | Expr::Cast { expr: inner, .. }
        | Expr::IsTrue(inner)
        | Expr::IsNotFalse(inner) => picks(inner, is_negated, tables),
        Expr::UnaryOp { op: UnaryOperator::Not, expr: inner }
        | Expr::IsFalse(inner)
        | Expr::IsNotTrue(inner) => picks(inner, !is_negated, tables),
        Expr::BinaryOp { left, right, .. }
        | Expr::IsDistinctFrom(left, right)
        | Expr::IsNotDistinctFrom(left, right)
        | Expr::Like { expr: left, pattern: right, .. }
        | Expr::ILike { expr: left, pattern: right, .. }
            if is_one_column(left, right) =>
        {
            false
        }
        _ => names_a_column(condition, tables),
    }
}

fn names_a_column(condition: &Expr, tables: &[String]) -> bool {
    // The visitor also reports each name in `t.tags[1]`, so such a column counts as a bare one.
    let is_theirs = |(table, _): (Option<String>, _)| table.is_none_or(|it| tables.contains(&it));
    let stop_at_column =
        |expr: &Expr| if column(expr).is_some_and(is_theirs) { Break(()) } else { Continue(()) };
    visit_expressions(condition, stop_at_column).is_break()
}

/// If a bare name could be another table's column, the database would refuse it as ambiguous.
fn is_one_column(left: &Expr, right: &Expr) -> bool {
    column(left).zip(column(right)).is_some_and(|((table, name), (other_table, other_name))| {
        name == other_name && table.zip(other_table).is_none_or(|(one, other)| one == other)
    })
}

/// A column's qualifier and name, in lower case.
fn column(expr: &Expr) -> Option<(Option<String>, String)> {
    let lower = |name: &Ident| name.value.to_lowercase();
    match expr {
        Expr::Nested(inner) => column(inner),
        Expr::Identifier(name) if name.value.starts_with('@') => None,
        Expr::Identifier(name) if !is_call_without_brackets(name) => Some((None, lower(name))),
        Expr::CompoundIdentifier(parts) => match &parts[..] {
            [.., table, name] => Some((Some(lower(table)), lower(name))),
            _ => None,
        },
        _ => None,
    }
}
