//! From a text to everything that its statements do.

use std::collections::BTreeSet;

use sqlparser::ast::{ObjectName, Statement, Visit};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, Tokenizer};

use crate::access::{Access, Action, Target};
use crate::dialect::Dialect;
use crate::findings::{Findings, Options};
use crate::functions::has_word;
use crate::pragmas;
use crate::split::{self, is_in_word};
use crate::transaction::Transaction;
use crate::walk::Walk;

/// More would not be parsed within a plugin's time limit.
const MAX_TEXT_BYTES: usize = 512 << 10;
const MAX_CHAIN_TOKENS: usize = 2000;
const SET_OPERATORS: [Keyword; 3] = [Keyword::UNION, Keyword::EXCEPT, Keyword::INTERSECT];

/// The first words that are reported as the fact `statement`. Any other could be content.
const STATEMENTS: &str = "\
    alter analyze attach begin call comment commit copy create delete describe do drop execute \
    explain grant insert lock merge pragma prepare refresh rename replace revoke rollback select \
    set show truncate update use vacuum";

/// What may stand between `ANALYZE` or `VACUUM` and its tables.
const MAINTENANCE_OPTIONS: [Keyword; 5] =
    [Keyword::FULL, Keyword::FREEZE, Keyword::VERBOSE, Keyword::ANALYZE, Keyword::TABLE];

/// Everything that the text does, the most dangerous first. Never empty.
pub(crate) fn accesses(text: &str, options: &Options) -> BTreeSet<Access> {
    if text.len() > MAX_TEXT_BYTES {
        return [Access::unknown("", "the text is over 512 KiB")].into();
    }
    let statements = match split::statements(text, options.dialect) {
        Ok(statements) => statements,
        Err(what) => return [Access::unknown("", format!("the text has {what}"))].into(),
    };
    let (mut all, mut transaction) = (BTreeSet::new(), Transaction::default());
    for statement in &statements {
        all.extend(of_statement(statement, options, &mut transaction));
    }
    // A text that only begins and ends a transaction has no use but to end an earlier one.
    if transaction.reaches_other_calls() || (all.is_empty() && !statements.is_empty()) {
        let mut words = statements.iter().map(|statement| first_word(statement));
        let word = words.rfind(|word| has_word("begin commit rollback", word));
        all.insert(Access::new(Action::Update, Target::Catalog, &word.unwrap_or_default()));
    }
    if all.is_empty() {
        all.insert(Access::new(Action::Read, Target::Catalog, ""));
    }
    all
}

fn of_statement(text: &str, options: &Options, transaction: &mut Transaction) -> Vec<Access> {
    let word = first_word(text);
    if word == "pragma"
        && let Some(target) = pragmas::statement_reads(text)
    {
        return vec![Access::new(Action::Read, target, &word)];
    }
    if let Some(names) = maintained_tables(text, &word, options.dialect) {
        let mut found = Findings { options, statement: word, accesses: Vec::new() };
        names.iter().for_each(|name| found.on_table(Action::Update, name));
        return found.accesses;
    }
    let statement = match parse(text, options.dialect) {
        Ok(statement) => statement,
        Err(ParserError::RecursionLimitExceeded) => {
            return vec![Access::unknown(&word, "a statement is too deeply nested or chained")];
        }
        Err(_) => return vec![Access::unknown(&word, "a statement cannot be parsed")],
    };
    // The parser keeps only the words of such a SHOW, and MySQL's can end in a condition with a subquery.
    if matches!(statement, Statement::ShowVariable { .. }) && text.contains('(') {
        return vec![Access::unknown(&word, "a statement cannot be parsed")];
    }
    transaction.follow(&statement);
    let mut walk = Walk::new(Findings { options, statement: word, accesses: Vec::new() });
    let _ = statement.visit(&mut walk);
    let mut found = walk.check_columns_that_may_be_calls();
    if found.accesses.is_empty() && matches!(statement, Statement::Query(_)) {
        found.statement = "select".into();
        found.add(Action::Read, Target::Catalog);
    }
    found.accesses
}

fn first_word(text: &str) -> String {
    let word = text.trim_start().split(|c| !is_in_word(c)).next().unwrap_or_default();
    Some(word.to_lowercase()).filter(|word| has_word(STATEMENTS, word)).unwrap_or_default()
}

fn parse(text: &str, dialect: Dialect) -> Result<Statement, ParserError> {
    // The parser knows `TABLE name` only inside another statement.
    let (word, rest) = text.trim_start().split_at_checked("table".len()).unwrap_or_default();
    if word.eq_ignore_ascii_case("table") && !rest.starts_with(is_in_word) {
        return parse(&format!("SELECT * FROM {rest}"), dialect);
    }
    let mut result = Err(ParserError::RecursionLimitExceeded);
    for grammar in dialect.grammars() {
        result = result.or_else(|_| {
            let tokens = Tokenizer::new(*grammar, text).tokenize()?;
            if has_long_chain(&tokens) {
                return Err(ParserError::RecursionLimitExceeded);
            }
            let mut parser = Parser::new(*grammar).with_tokens(tokens);
            let statement = parser.parse_statement()?;
            parser.expect_token(&Token::EOF).map(|_| statement)
        });
    }
    result
}

/// The parser limits nesting, but not a chain such as `a OR b OR …`, whose tree is as deep as it is long.
/// Visiting a very deep one would overflow the stack.
fn has_long_chain(tokens: &[Token]) -> bool {
    // `length` counts the tokens of the chains that are open, and `starts` has it at each open bracket.
    let (mut length, mut starts, mut set_operations) = (0, Vec::new(), 0);
    tokens.iter().any(|token| {
        match token {
            Token::Whitespace(_) => {}
            Token::LParen | Token::LBracket => starts.push(length),
            Token::RParen | Token::RBracket => length = starts.pop().unwrap_or(length) + 1,
            Token::Comma => length = starts.last().copied().unwrap_or(0),
            Token::Word(word) if SET_OPERATORS.contains(&word.keyword) => set_operations += 1,
            _ => length += 1,
        }
        length + 2 * set_operations > MAX_CHAIN_TOKENS
    })
}

/// The tables that an `ANALYZE` or `VACUUM` lists. The parser takes only one, and few of the options.
fn maintained_tables(text: &str, word: &str, dialect: Dialect) -> Option<Vec<ObjectName>> {
    if !has_word("analyze vacuum", word) {
        return None;
    }
    dialect.grammars().iter().find_map(|grammar| {
        let mut parser = Parser::new(*grammar).try_with_sql(text).ok()?;
        parser.next_token();
        while parser.parse_one_of_keywords(&MAINTENANCE_OPTIONS).is_some() {}
        let names = parser.parse_comma_separated(|it| it.parse_object_name(false)).ok()?;
        parser.expect_token(&Token::EOF).ok().map(|_| names)
    })
}
