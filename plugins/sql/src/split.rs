//! Splits a text into statements, and finds the places where a database and the parser could disagree on
//! where a string, a name or a comment ends.
//!
//! A statement could hide in such a place. The parser therefore never sees a comment, a backslash or a
//! dollar quote, and never more than one statement.

use crate::dialect::Dialect;

/// The statements without their comments. An error finishes the sentence "the text has …".
pub(crate) fn statements(text: &str, dialect: Dialect) -> Result<Vec<String>, &'static str> {
    if text.contains('\0') {
        return Err("a NUL character");
    }
    let (mut all, mut current, mut rest) = (Vec::new(), String::new(), text);
    while let Some(first) = rest.chars().next() {
        let (length, replacement) = match first {
            ';' => {
                all.push(std::mem::take(&mut current));
                (1, Some(""))
            }
            '-' if rest.starts_with("--") => (dash_comment(rest, dialect)?, Some(" ")),
            '#' if dialect == Dialect::MySql => (line(rest)?, Some(" ")),
            '#' if dialect != Dialect::Postgres => return Err("a `#`, which may start a comment"),
            '/' if rest.starts_with("/*") => (block_comment(rest)?, Some(" ")),
            '"' if current.ends_with('&') => return Err("a name with Unicode escapes"),
            '\'' | '"' => (quoted(rest, first)?, None),
            '`' if dialect != Dialect::Postgres => (plain_name(rest, '`')?, None),
            '[' if dialect.may_be(Dialect::Sqlite) => (plain_name(rest, ']')?, None),
            '$' if current.ends_with(is_in_word) => return Err("a `$` inside a word"),
            '$' if rest[1..].starts_with(|c: char| c.is_ascii_digit()) => (1, None),
            '$' if dialect == Dialect::Postgres => (dollar_quoted(rest)?, Some(" '' ")),
            '$' | '`' | '\\' | '{' => return Err("a character that databases read differently"),
            _ if is_in_word(first) => (word(rest)?, None),
            _ if first.is_ascii_graphic() || " \t\r\n".contains(first) => (1, None),
            _ => return Err("an unusual character outside quotes"),
        };
        let (piece, after) = rest.split_at(length);
        match replacement {
            Some(replacement) => current.push_str(replacement),
            // No backslash that is left changes where its string ends, so the parser needs none.
            None => current.extend(piece.chars().map(|c| if c == '\\' { '/' } else { c })),
        }
        rest = after;
    }
    all.push(current);
    all.retain(|statement| !statement.trim().is_empty());
    Ok(all)
}

pub(crate) fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Databases disagree on whether `1from` and `1.from` are one word or two.
fn word(text: &str) -> Result<usize, &'static str> {
    let (word, after) = text.split_at(text.find(|c| !is_in_word(c)).unwrap_or(text.len()));
    if !word.starts_with(|c: char| c.is_ascii_digit()) {
        return Ok(word.len());
    }
    let is_number = match word.strip_prefix("0x") {
        Some(digits) => digits.chars().all(|c| c.is_ascii_hexdigit()),
        None => word.chars().all(|c| c.is_ascii_digit() || "_eE".contains(c)),
    };
    let starts_word = |text: &str| text.starts_with(|c: char| c.is_alphabetic() || c == '_');
    if !is_number || after.strip_prefix('.').is_some_and(starts_word) {
        return Err("a number that runs into a word");
    }
    Ok(word.len())
}

fn dash_comment(text: &str, dialect: Dialect) -> Result<usize, &'static str> {
    let is_spaced = text[2..].chars().next().is_none_or(|c| " \t\r\n".contains(c));
    if !is_spaced && dialect.may_be(Dialect::MySql) {
        return Err("`--` with no space after it, which is no comment in MySQL");
    }
    line(text)
}

/// PostgreSQL also ends a line at a carriage return, and the others do not.
fn line(text: &str) -> Result<usize, &'static str> {
    let length = text.find('\n').unwrap_or(text.len());
    if text[..length].trim_end_matches('\r').contains('\r') {
        return Err("a carriage return inside a comment");
    }
    Ok(length)
}

fn block_comment(text: &str) -> Result<usize, &'static str> {
    let inner = &text[2..];
    let end = inner.find("*/").ok_or("a comment that does not end")?;
    if inner[..=end].contains("/*") {
        return Err("a comment inside a comment");
    }
    if ["!", "M!", "+"].iter().any(|mark| inner.starts_with(mark)) {
        return Err("a comment that the database may obey");
    }
    Ok(end + 4)
}

/// Whether a backslash escapes a quote depends on the database's settings, which cannot be seen.
fn quoted(text: &str, quote: char) -> Result<usize, &'static str> {
    let mut start = 1;
    loop {
        let end = start + text[start..].find(quote).ok_or("a quote that does not end")?;
        let backslashes = text[start..end].bytes().rev().take_while(|byte| *byte == b'\\').count();
        if backslashes % 2 == 1 {
            return Err("a backslash before a quote (double the quote instead)");
        }
        if !text[end + 1..].starts_with(quote) {
            return Ok(end + 1);
        }
        start = end + 2;
    }
}

/// Backticks and brackets quote a name in some databases only, so they may hold nothing that would
/// matter without them.
fn plain_name(text: &str, close: char) -> Result<usize, &'static str> {
    let inner = &text[1..];
    let is_plain = |name: &str| {
        !name.contains("--") && name.chars().all(|c| is_in_word(c) || " ,.:-".contains(c))
    };
    let end = inner.find(close).filter(|end| is_plain(&inner[..*end]));
    // SQL Server reads `]]` as a bracket inside the name.
    let end = end.filter(|end| !inner[*end..].starts_with("]]"));
    end.map(|end| end + 2).ok_or("punctuation inside backticks or brackets")
}

fn dollar_quoted(text: &str) -> Result<usize, &'static str> {
    let tag_length = text[1..].find(|c| !is_in_word(c)).map(|length| length + 1);
    let tag_length = tag_length.filter(|at| text[*at..].starts_with('$')).ok_or("a stray `$`")?;
    let (tag, body) = text.split_at(tag_length + 1);
    Ok(body.find(tag).ok_or("a quote that does not end")? + 2 * tag.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_semicolon_ends_a_statement_only_outside_quotes_and_comments() {
        let text = "a ';''' /* ; */ \";\"; b $x$;$$;$x$ -- ;\r\n; ;c '\\\\'";
        let expected = ["a ';'''   \";\"", " b  ''   \n", "c '//'"];
        assert_eq!(statements(text, Dialect::Postgres).unwrap(), expected);
    }

    #[test]
    fn every_short_text_is_split_or_refused_without_a_panic() {
        let alphabet: Vec<_> = "'\"`[]$-/*\\#;1\u{e9}\r.".chars().collect();
        for number in 0..alphabet.len().pow(4) {
            let letter = |place| alphabet[number / alphabet.len().pow(place) % alphabet.len()];
            let text: String = (0..4).map(letter).collect();
            for dialect in [Dialect::Postgres, Dialect::MySql, Dialect::Sqlite, Dialect::Any] {
                let all = statements(&text, dialect).unwrap_or_default();
                assert!(all.iter().all(|statement| !statement.contains('\\')), "{text}");
            }
        }
    }
}
