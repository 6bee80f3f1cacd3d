//! Where new text goes so that it looks at home, and so that taking it out leaves the old bytes.

use std::ops::Range;

use serde_json::Value;

use super::{Document, Node, Syntax};

/// A part of the text, and what takes its place.
pub(super) type Splice = (Range<usize>, String);

fn insert(at: usize, text: impl Into<String>) -> Splice {
    (at..at, text.into())
}

fn cut(range: Range<usize>) -> Splice {
    (range, String::new())
}

/// The indentation of a line, and one more step of it.
pub(super) struct Indent<'a> {
    line: String,
    step: &'a str,
}

impl Document {
    pub(super) fn newline(&self) -> &'static str {
        if self.text.contains("\r\n") { "\r\n" } else { "\n" }
    }

    pub(super) fn key(&self, path: &[String]) -> String {
        match self.syntax {
            Syntax::Json => Value::from(path.concat()).to_string(),
            Syntax::Toml => {
                let keys = path.iter().map(|key| toml_edit::Key::new(key).to_string());
                keys.collect::<Vec<_>>().join(".")
            }
        }
    }

    pub(super) fn member(&self, key: &[String], value: &Value, indent: Option<&Indent>) -> String {
        let between = if self.syntax == Syntax::Json { ": " } else { " = " };
        format!("{}{between}{}", self.key(key), self.value(value, indent))
    }

    /// On one line, unless it is JSON and has an indent.
    pub(super) fn value(&self, value: &Value, indent: Option<&Indent>) -> String {
        let indent = indent.filter(|_| self.syntax == Syntax::Json);
        let inner = indent.map(|i| Indent { line: format!("{}{}", i.line, i.step), step: i.step });
        let (open, parts, close): (_, Vec<_>, _) = match value {
            Value::Array(items) if !items.is_empty() => {
                ("[", items.iter().map(|item| self.value(item, inner.as_ref())).collect(), "]")
            }
            Value::Object(members) if !members.is_empty() => {
                let member = |(k, v)| self.member(std::slice::from_ref(k), v, inner.as_ref());
                ("{", members.iter().map(member).collect(), "}")
            }
            plain => return plain.to_string(),
        };
        let Some((outer, inner)) = indent.zip(inner.as_ref()) else {
            return format!("{open} {} {close}", parts.join(", "));
        };
        let [outer, inner] = [outer, inner].map(|i| format!("{}{}", self.newline(), i.line));
        format!("{open}{inner}{}{outer}{close}", parts.join(&format!(",{inner}")))
    }

    /// The start of the white space that ends here.
    fn space_before(&self, at: usize) -> usize {
        self.text[..at].trim_end().len()
    }

    fn space_after(&self, at: usize) -> usize {
        self.text.len() - self.text[at..].trim_start().len()
    }

    /// The first place from here on that is neither white space nor a comment.
    fn next_token(&self, from: usize) -> usize {
        let at = self.space_after(from);
        let rest = &self.text[at..];
        let comment = match rest.as_bytes() {
            [b'/', b'/', ..] | [b'#', ..] => rest.find(['\n', '\r']),
            [b'/', b'*', ..] => rest[2..].find("*/").map(|end| end + 4),
            _ => None,
        };
        comment.map_or(at, |length| self.next_token(at + length))
    }

    fn comma_after(&self, piece: &Range<usize>) -> Option<usize> {
        Some(self.next_token(piece.end)).filter(|at| self.text[*at..].starts_with(','))
    }

    /// The white space that begins the line which this place is on.
    fn indent_at(&self, at: usize) -> &str {
        let line = &self.text[self.text[..at].rfind('\n').map_or(0, |end| end + 1)..at];
        &line[..line.len() - line.trim_start().len()]
    }

    /// Where the text up to here would end without its last line break.
    fn before_newline(&self, at: usize) -> usize {
        let before = &self.text[..at];
        before.strip_suffix("\r\n").or(before.strip_suffix('\n')).unwrap_or(before).len()
    }

    /// Puts an item last between brackets or braces, after any comment that is there.
    pub(super) fn append(
        &self,
        holder: &Node,
        item: impl FnOnce(Option<&Indent>) -> String,
    ) -> Vec<Splice> {
        let (close, last) = (holder.span.end - 1, holder.pieces().pop());
        let at = self.space_before(close);
        let mut text = if self.text[at..close].contains('\n') {
            let outer = self.indent_at(close);
            let line = last.as_ref().map(|last| self.indent_at(last.start));
            let step = line.and_then(|line| line.strip_prefix(outer)).filter(|s| !s.is_empty());
            let step = step.unwrap_or("  ");
            let indent = Indent { line: format!("{outer}{step}"), step };
            format!("{}{}{}", self.newline(), indent.line, item(Some(&indent)))
        } else {
            format!("{}{}", if last.is_some() { " " } else { "" }, item(None))
        };
        match last {
            Some(last) if self.comma_after(&last).is_none() => {
                return vec![insert(last.end, ","), insert(at, text)];
            }
            Some(_) => text.push(','),
            None => {}
        }
        vec![insert(at, text)]
    }

    /// Takes an item from between brackets or braces, with its key and one comma.
    pub(super) fn take_out(&self, holder: &Node, item: &Range<usize>) -> Vec<Splice> {
        let previous = holder.pieces().into_iter().rfind(|piece| piece.end <= item.start);
        let comma_before = previous.and_then(|previous| self.comma_after(&previous));
        let start = self.next_token(comma_before.unwrap_or(holder.span.start) + 1);
        let comma = self.comma_after(item).or(comma_before).map(|at| cut(at..at + 1));
        comma.into_iter().chain([cut(self.space_before(start)..item.end)]).collect()
    }

    /// Puts items before this first one of a list: on a line of their own, if it has one.
    pub(super) fn put_first(&self, first: &Node, items: &str) -> Splice {
        let at = first.span.start;
        let between = match self.text[self.space_before(at)..at].contains('\n') {
            true => format!("{}{}", self.newline(), self.indent_at(at)),
            false => " ".to_owned(),
        };
        insert(at, format!("{items},{between}"))
    }

    /// Takes out an item that has another after it, which moves up into its place.
    pub(super) fn take_first(&self, item: &Node) -> Vec<Splice> {
        let comma = self.comma_after(&item.span).map(|at| cut(at..self.space_after(at + 1)));
        [cut(item.span.clone())].into_iter().chain(comma).collect()
    }

    /// Puts a line after the last one of a table under a header.
    pub(super) fn append_line(&self, table: &Node, line: &str) -> Splice {
        let last = table.pieces().pop().filter(|last| last.end > table.span.end);
        let last = last.unwrap_or(table.span.clone());
        let end = self.text[last.end..].find('\n').map(|length| last.end + length + 1);
        let at = end.map_or(self.text.len(), |end| self.before_newline(end));
        insert(at, format!("{}{}{line}", self.newline(), self.indent_at(last.start)))
    }

    /// Takes out the line that holds this value.
    pub(super) fn take_line(&self, value: &Range<usize>) -> Splice {
        let start = self.text[..value.start].rfind('\n').map_or(0, |end| end + 1);
        cut(self.before_newline(start)..value.end)
    }

    /// Puts lines at the end of the file, after a blank one.
    pub(super) fn append_block(&self, lines: &[&str]) -> Splice {
        let (newline, at) = (self.newline(), self.before_newline(self.text.len()));
        match lines.join(newline) {
            block if self.text.is_empty() => insert(0, block + newline),
            block => insert(at, format!("{newline}{newline}{block}")),
        }
    }

    pub(super) fn take_block(&self, block: &Range<usize>) -> Splice {
        match block.start {
            0 => cut(0..self.space_after(block.end)),
            start => cut(self.before_newline(self.before_newline(start))..block.end),
        }
    }
}
