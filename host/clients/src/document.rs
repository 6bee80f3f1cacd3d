//! A client's settings file, in JSON with comments or in TOML: its values, and edits to its text.
//!
//! jsonc-parser and toml_edit make the edits, and keep the comments and the layout around them.

mod edit;
mod json;
mod toml;

use serde_json::Value;

use edit::Edit;
pub(crate) use edit::Edited;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Syntax {
    Json,
    Toml,
    /// A file without values, which is only ever replaced as a whole.
    Text,
}

/// The path to a value: keys of tables, and indexes of lists.
pub(crate) type Keys = Vec<String>;

pub(crate) fn keys(path: &[&str]) -> Keys {
    under(&[], path)
}

pub(crate) fn under(path: &[String], more: &[&str]) -> Keys {
    path.iter().cloned().chain(more.iter().map(|key| (*key).to_owned())).collect()
}

/// The strings of a list that holds nothing else.
pub(crate) fn strings(list: &Value) -> Option<Vec<String>> {
    list.as_array()?.iter().map(|item| item.as_str().map(str::to_owned)).collect()
}

/// A string, or a number or a switch as a client would pass it on.
pub(crate) fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// Each item of a list, as [`text_of`] reads it.
pub(crate) fn texts(list: &Value) -> Option<Vec<String>> {
    list.as_array()?.iter().map(text_of).collect()
}

/// Each value in or beneath this one that is neither empty nor a table, with a name such as `auth.token`.
pub(crate) fn leaves<'a>(name: &str, value: &'a Value) -> Vec<(String, &'a Value)> {
    match value {
        Value::Object(members) => {
            members.iter().flat_map(|(key, it)| leaves(&format!("{name}.{key}"), it)).collect()
        }
        Value::Null => Vec::new(),
        _ if value == "" || value.as_array().is_some_and(Vec::is_empty) => Vec::new(),
        _ => vec![(name.to_owned(), value)],
    }
}

/// Whether this is a table or a list with something in it.
pub(crate) fn has_children(value: &Value) -> bool {
    match value {
        Value::Object(members) => !members.is_empty(),
        Value::Array(items) => !items.is_empty(),
        _ => false,
    }
}

pub(crate) struct Document {
    syntax: Syntax,
    text: String,
    /// A JSON file may hold only comments, and then has no root.
    root: Option<Value>,
}

impl Document {
    /// An error gives a line's number and never its text, which may hold a credential.
    pub(crate) fn parse(syntax: Syntax, text: String) -> Edited<Self> {
        let root = match syntax {
            Syntax::Json => json::values(&text)?,
            Syntax::Toml => Some(toml::values(&text)?),
            Syntax::Text => None,
        };
        if root.as_ref().is_some_and(|root| !root.is_object()) {
            return Err("it is not a JSON object".into());
        }
        Ok(Self { syntax, text, root })
    }

    pub(crate) fn syntax(&self) -> Syntax {
        self.syntax
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// Whether the other text has the same values, whatever its layout.
    pub(crate) fn has_same_values_as(&self, other: &str) -> bool {
        if self.syntax == Syntax::Text {
            return self.text == other;
        }
        Self::parse(self.syntax, other.to_owned()).is_ok_and(|other| other.root == self.root)
    }

    pub(crate) fn get(&self, path: &[impl AsRef<str>]) -> Option<&Value> {
        path.iter().try_fold(self.root.as_ref()?, |value, key| match value {
            Value::Array(items) => items.get(key.as_ref().parse::<usize>().ok()?),
            _ => value.get(key.as_ref()),
        })
    }

    pub(crate) fn text_at(&self, path: &[impl AsRef<str>]) -> Option<&str> {
        self.get(path)?.as_str()
    }

    /// The keys of the table at this path, if there is one.
    pub(crate) fn keys_at(&self, path: &[impl AsRef<str>]) -> Vec<&str> {
        let table = self.get(path).and_then(Value::as_object);
        table.into_iter().flat_map(|table| table.keys()).map(String::as_str).collect()
    }

    /// Puts another string in place of a string.
    pub(crate) fn replace(&mut self, path: &[String], text: &str) -> Edited {
        self.apply(path, Edit::Replace(text))
    }

    /// Adds a key that is not there, and any tables that it needs above it.
    pub(crate) fn add(&mut self, path: &[String], value: &Value) -> Edited {
        for above in (1..path.len()).map(|length| &path[..length]) {
            let is_list_item = self.get(&path[..=above.len()]).is_some();
            if self.get(above).is_some_and(|found| !found.is_object() && !is_list_item) {
                return Err(format!("`{}` is not a table", above.join(".")));
            }
        }
        self.apply(path, Edit::Add(value))
    }

    /// Removes a value with its key.
    pub(crate) fn remove(&mut self, path: &[String]) -> Edited {
        self.apply(path, Edit::Remove)
    }

    /// The same, with any comments in it or beside it moved to the top of the table that held it.
    pub(crate) fn remove_keeping_comments(&mut self, path: &[String]) -> Edited {
        self.apply(path, Edit::RemoveKeepingComments)
    }

    pub(crate) fn push(&mut self, list: &[String], value: &Value) -> Edited {
        self.apply(list, Edit::Push(value))
    }

    /// Puts strings at the start of a list, all on one line.
    pub(crate) fn prepend(&mut self, list: &[String], strings: &[&str]) -> Edited {
        self.apply(list, Edit::Prepend(strings))
    }

    /// Removes so many strings from the start of a list.
    pub(crate) fn remove_first(&mut self, list: &[String], count: usize) -> Edited {
        self.apply(list, Edit::RemoveFirst(count))
    }

    /// The result is parsed before it counts, so no edit can leave a file that its client cannot read.
    fn apply(&mut self, path: &[String], edit: Edit) -> Edited {
        let text = match self.syntax {
            Syntax::Json => json::apply(&self.text, path, edit),
            Syntax::Toml => toml::apply(&self.text, path, edit),
            Syntax::Text => None,
        };
        let text = text.ok_or_else(|| format!("`{}` is not a {}", path.join("."), edit.needs()))?;
        let edited = Self::parse(self.syntax, text);
        *self = edited.map_err(|why| format!("its layout cannot be edited safely: then {why}"))?;
        Ok(())
    }
}
