//! Editing a configuration file as text. Whatever an edit does not name keeps its very bytes, and each
//! way of adding has a way of removing that brings the old bytes back.
//!
//! The parsers say where each value is. Their own editors are not used, since they lay out afresh what
//! is near an edit, and toml_edit also changes line ends and the order of dotted keys.

mod layout;
mod tree;

use serde_json::{Value, json};

use layout::Splice;
use tree::Form;
pub(crate) use tree::{Node, Syntax};

/// The way to a value: keys of tables, and indexes of lists.
pub(crate) type Keys = Vec<String>;

pub(crate) fn keys(path: &[&str]) -> Keys {
    under(&[], path)
}

pub(crate) fn under(path: &[String], more: &[&str]) -> Keys {
    path.iter().cloned().chain(more.iter().map(|key| (*key).to_owned())).collect()
}

/// A string as both languages can spell it.
pub(crate) fn literal(text: &str) -> String {
    Value::from(text).to_string()
}

/// The error says why the file cannot be read or changed, without naming the file.
pub(crate) type Edited<T = ()> = Result<T, String>;

pub(crate) struct Document {
    syntax: Syntax,
    text: String,
    root: Option<Node>,
}

fn is_not(path: &[String], what: &str) -> String {
    format!("`{}` is not a {what}", path.join("."))
}

impl Document {
    pub(crate) fn parse(syntax: Syntax, text: String) -> Edited<Self> {
        match tree::parse(syntax, &text)? {
            Some(root) if !root.is_table() => Err("it is not a JSON object".into()),
            root => Ok(Self { syntax, text, root }),
        }
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn get(&self, path: &[impl AsRef<str>]) -> Option<&Node> {
        path.iter().try_fold(self.root.as_ref()?, |node, key| node.get(key.as_ref()))
    }

    pub(crate) fn text_at(&self, path: &[impl AsRef<str>]) -> Option<&str> {
        self.get(path)?.text()
    }

    /// A value exactly as it is written.
    pub(crate) fn source(&self, path: &[String]) -> Option<&str> {
        self.text.get(self.get(path)?.span.clone())
    }

    /// Each edit is parsed before it counts, so none can leave a file that its client cannot read.
    fn apply(&mut self, mut splices: Vec<Splice>) -> Edited {
        let mut text = self.text.clone();
        splices.sort_by_key(|(range, _)| range.start);
        for (range, new) in splices.into_iter().rev() {
            text.replace_range(range, &new);
        }
        let edited = Self::parse(self.syntax, text);
        *self = edited.map_err(|why| format!("its layout cannot be edited safely: then {why}"))?;
        Ok(())
    }

    fn node(&self, path: &[String]) -> Edited<&Node> {
        self.get(path).ok_or_else(|| is_not(path, "value"))
    }

    fn list(&self, path: &[String]) -> Edited<(&Node, &[Node])> {
        let list = self.node(path)?;
        Ok((list, list.items().ok_or_else(|| is_not(path, "list"))?))
    }

    /// The nearest value at or above this path that has text of its own, and the length of its path.
    fn holder(&self, path: &[String]) -> Edited<(&Node, usize)> {
        let mut above = (0..=path.len()).rev().filter_map(|n| Some((self.get(&path[..n])?, n)));
        above
            .find(|(node, _)| node.form() != Some(Form::Dotted))
            .ok_or_else(|| is_not(path, "table"))
    }

    /// Puts other text, which must spell a value, in place of a value's.
    pub(crate) fn replace(&mut self, path: &[String], source: &str) -> Edited {
        self.apply(vec![(self.node(path)?.span.clone(), source.to_owned())])
    }

    /// Adds a key that is not there, and any tables that it needs above it.
    pub(crate) fn add(&mut self, path: &[String], value: Value) -> Edited {
        if self.root.is_none() {
            self.apply(vec![self.append_block(&["{", "}"])])?;
        }
        let known = (0..path.len()).rfind(|n| self.get(&path[..*n]).is_some()).unwrap_or(0);
        let form =
            self.node(&path[..known])?.form().ok_or_else(|| is_not(&path[..known], "table"))?;
        if form == Form::Implied || (form == Form::Header && known == 0) {
            let (table, key) = path.split_at(path.len() - 1);
            let lines = [format!("[{}]", self.key(table)), self.member(key, &value, None)];
            return self.apply(vec![self.append_block(&[&lines[0], &lines[1]])]);
        }
        let value = path[known + 1..].iter().rev().fold(value, |value, key| json!({ key: value }));
        let (holder, depth) = self.holder(&path[..known])?;
        let key = &path[depth..=known];
        self.apply(match holder.form() {
            Some(Form::Braces) => self.append(holder, |indent| self.member(key, &value, indent)),
            _ => vec![self.append_line(holder, &self.member(key, &value, None))],
        })
    }

    /// Removes a value with its key. A table under a header must be empty.
    pub(crate) fn remove(&mut self, path: &[String]) -> Edited {
        let node = self.node(path)?;
        let splices = match path.split_last() {
            None if self.syntax == Syntax::Toml => return Ok(()),
            Some((_, above)) if node.form() != Some(Form::Header) => match self.holder(above)?.0 {
                table if table.form() == Some(Form::Header) => vec![self.take_line(&node.span)],
                holder => self.take_out(holder, &node.span),
            },
            _ => vec![self.take_block(&node.span)],
        };
        self.apply(splices)
    }

    pub(crate) fn push(&mut self, path: &[String], value: &Value) -> Edited {
        self.apply(self.append(self.list(path)?.0, |indent| self.value(value, indent)))
    }

    /// Puts values, given as their text, at the start of a list.
    pub(crate) fn prepend(&mut self, path: &[String], sources: &[String]) -> Edited {
        let ((list, items), new) = (self.list(path)?, sources.join(", "));
        self.apply(match items.first() {
            Some(first) => vec![self.put_first(first, &new)],
            None => self.append(list, |_| new),
        })
    }

    /// Removes so many values from the start of a list.
    pub(crate) fn remove_first(&mut self, path: &[String], count: usize) -> Edited {
        let items = self.list(path)?.1;
        let followed = count.min(items.len().saturating_sub(1));
        self.apply(items[..followed].iter().flat_map(|item| self.take_first(item)).collect())?;
        if followed < count { self.remove(&under(path, &["0"])) } else { Ok(()) }
    }
}
