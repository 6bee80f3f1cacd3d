//! How a table names an argument: by its name, or by a JSON Pointer in which `*` is every entry of a list.

use std::fmt;

use countersign_plugin::{Failure, Object, Result, Value};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Key(String),
    /// One entry of a list. It comes only from filling in a `*`.
    Entry(usize),
    EveryEntry,
}

/// The way from the arguments to a value. Its first step is always a key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Argument(Vec<Step>);

impl Argument {
    pub(crate) fn named(name: &str) -> Self {
        Self(vec![Step::Key(name.into())])
    }

    pub(crate) fn parse(text: &str) -> Result<Self> {
        let Some(pointer) = text.strip_prefix('/') else {
            return Ok(Self::named(text));
        };
        let step = |name: &str| {
            let is_escaped = name.split('~').skip(1).all(|rest| rest.starts_with(['0', '1']));
            match name {
                "*" => Some(Step::EveryEntry),
                _ if name.is_empty() || !is_escaped => None,
                _ => Some(Step::Key(name.replace("~1", "/").replace("~0", "~"))),
            }
        };
        match pointer.split('/').map(step).collect::<Option<Vec<_>>>() {
            Some(steps) if steps.first() != Some(&Step::EveryEntry) => Ok(Self(steps)),
            _ => Err(Failure::invalid(format!(
                "`{text}` is not a pointer to an argument, such as `/options/file` or `/edits/*/file`"
            ))),
        }
    }

    /// The top-level argument that it is, or is in.
    pub(crate) fn top(&self) -> &str {
        match self.0.first() {
            Some(Step::Key(name)) => name,
            _ => "",
        }
    }

    pub(crate) fn pointer(&self) -> String {
        let part = |step: &Step| match step {
            Step::Key(name) => format!("/{}", name.replace('~', "~0").replace('/', "~1")),
            Step::Entry(index) => format!("/{index}"),
            Step::EveryEntry => "/*".into(),
        };
        self.0.iter().map(part).collect()
    }

    pub(crate) fn key(&self, name: &str) -> Self {
        self.and(Step::Key(name.into()))
    }

    pub(crate) fn entry(&self, index: usize) -> Self {
        self.and(Step::Entry(index))
    }

    fn and(&self, step: Step) -> Self {
        Self([&self.0[..], &[step]].concat())
    }

    /// The list that its first `*` goes through.
    pub(crate) fn list(&self) -> Option<Self> {
        let before = self.0.iter().take_while(|step| **step != Step::EveryEntry);
        Some(Self(before.cloned().collect())).filter(|list| list != self)
    }

    /// The same argument in one entry of this list, if it goes through that list.
    pub(crate) fn in_entry(&self, list: &Self, index: usize) -> Self {
        match self.0.strip_prefix(&list.0[..]) {
            Some([Step::EveryEntry, rest @ ..]) => Self([&list.entry(index).0[..], rest].concat()),
            _ => self.clone(),
        }
    }

    /// Whether it is `other` or lies inside it, in whichever entries of lists.
    pub(crate) fn is_within(&self, other: &Self) -> bool {
        let is_same = |(own, other): (&Step, &Step)| match (own, other) {
            (Step::Key(_), _) | (_, Step::Key(_)) => own == other,
            _ => true,
        };
        self.0.len() >= other.0.len() && self.0.iter().zip(&other.0).all(is_same)
    }

    /// Its value. Anything of the wrong type on the way is invalid, since a server may convert it:
    /// some parse a string as JSON where they expect an object.
    pub(crate) fn find<'a>(&self, arguments: Object<'a>) -> Result<Option<&'a Value>> {
        let mut found = arguments.get(self.top());
        for (depth, step) in self.0.iter().enumerate().skip(1) {
            let mistyped = |expected: &str| {
                let outer = Self(self.0.iter().take(depth).cloned().collect());
                Failure::invalid(format!("`{outer}` must be {expected}"))
            };
            found = match (step, found) {
                (_, None | Some(Value::Null)) => None,
                (Step::Key(name), Some(Value::Object(members))) => members.get(name),
                (Step::Entry(index), Some(Value::Array(entries))) => entries.get(*index),
                (Step::Key(_), _) => return Err(mistyped("an object")),
                (Step::Entry(_) | Step::EveryEntry, _) => return Err(mistyped("a list")),
            };
        }
        Ok(found.filter(|value| !value.is_null()))
    }
}

impl fmt::Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.len() == 1 { f.write_str(self.top()) } else { f.write_str(&self.pointer()) }
    }
}
