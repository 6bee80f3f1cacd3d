//! The values that a call gives to the arguments that a table names.

use countersign_plugin::{Failure, Object, Result, Value};

use crate::argument::Argument;

/// The host's limit. Checking it here keeps several long lists from multiplying without bound.
const MAX_EFFECTS: usize = 1024;

/// A call's arguments, in which some lists have been narrowed to one entry. Two pointers through the
/// same list therefore speak of the same entry.
#[derive(Clone)]
pub(crate) struct Values<'a> {
    arguments: Object<'a>,
    defaults: &'a [(Argument, &'a Value)],
    entries: Vec<(Argument, usize)>,
}

/// One name that an argument gives.
pub(crate) struct Name {
    pub(crate) text: String,
    /// Where it is in the call. A default is nowhere.
    pub(crate) pointer: Option<String>,
}

pub(crate) fn check_count(count: usize) -> Result<()> {
    if count > MAX_EFFECTS {
        return Err(Failure::invalid(format!(
            "the call names over {MAX_EFFECTS} items; split it up"
        )));
    }
    Ok(())
}

impl<'a> Values<'a> {
    pub(crate) fn new(arguments: Object<'a>, defaults: &'a [(Argument, &'a Value)]) -> Self {
        Self { arguments, defaults, entries: Vec::new() }
    }

    /// One view for each entry of each list that these arguments go through. An empty or missing list
    /// gives one view, in which they are missing.
    pub(crate) fn for_each_entry(&self, arguments: &[&Argument]) -> Result<Vec<Self>> {
        let Some(list) = arguments.iter().find_map(|argument| self.with_indices(argument).list())
        else {
            return Ok(vec![self.clone()]);
        };
        let length = list.find(self.arguments)?.and_then(Value::as_array).map_or(0, Vec::len);
        let mut views = Vec::new();
        for index in 0..length.max(1) {
            let mut view = self.clone();
            view.entries.push((list.clone(), index));
            views.extend(view.for_each_entry(arguments)?);
            check_count(views.len())?;
        }
        Ok(views)
    }

    pub(crate) fn with_indices(&self, argument: &Argument) -> Argument {
        let place = |so_far: Argument, (list, index): &(_, _)| so_far.in_entry(list, *index);
        self.entries.iter().fold(argument.clone(), place)
    }

    fn given(&self, argument: &Argument) -> Result<Option<&'a Value>> {
        self.with_indices(argument).find(self.arguments)
    }

    /// The value in the call, or else the table's default.
    pub(crate) fn get(&self, argument: &Argument) -> Result<Option<&'a Value>> {
        let default = self.defaults.iter().find(|(named, _)| named == argument);
        Ok(self.given(argument)?.or(default.map(|(_, value)| *value)))
    }

    /// An empty string is not absent: a server may take it for its working directory.
    pub(crate) fn is_absent(&self, argument: &Argument) -> Result<bool> {
        Ok(self.get(argument)?.is_none_or(|value| value.as_array().is_some_and(Vec::is_empty)))
    }

    /// The names that an argument gives: none, one, or one for each entry of a list.
    pub(crate) fn names(&self, argument: &Argument) -> Result<Vec<Name>> {
        let (placed, is_given) = (self.with_indices(argument), self.given(argument)?.is_some());
        let name = |at: Argument, value: &Value| {
            let text = match value {
                Value::String(text) if !text.is_empty() => text.clone(),
                Value::Number(number) if !number.is_f64() => number.to_string(),
                _ => {
                    return Err(Failure::invalid(format!(
                        "`{placed}` must be a name, a whole number, or a list of those"
                    )));
                }
            };
            Ok(Name { text, pointer: is_given.then(|| at.pointer()) })
        };
        match self.get(argument)? {
            None => Ok(Vec::new()),
            Some(Value::String(text)) if text.is_empty() => Ok(Vec::new()),
            Some(Value::Array(list)) => {
                check_count(list.len())?;
                list.iter().enumerate().map(|(at, value)| name(placed.entry(at), value)).collect()
            }
            Some(value) => Ok(vec![name(placed.clone(), value)?]),
        }
    }
}

/// Each of `starts` followed by each of `ends`.
pub(crate) fn combinations<T: Clone>(starts: &[Vec<T>], ends: &[T]) -> Result<Vec<Vec<T>>> {
    check_count(starts.len().saturating_mul(ends.len()))?;
    let longer = |start: &Vec<T>, end: &T| [start, std::slice::from_ref(end)].concat();
    Ok(starts.iter().flat_map(|start| ends.iter().map(move |end| longer(start, end))).collect())
}

/// The first value inside an argument that the table reaches into, and that the table does not name.
pub(crate) fn first_unlisted(arguments: Object, listed: &[&Argument]) -> Option<Argument> {
    fn search(at: Argument, value: &Value, listed: &[&Argument]) -> Option<Argument> {
        if value.is_null() || listed.iter().any(|whole| at.is_within(whole)) {
            return None;
        }
        let is_reached_into = listed.iter().any(|inner| inner.is_within(&at));
        match value {
            Value::Object(members) if is_reached_into => {
                members.iter().find_map(|(name, value)| search(at.key(name), value, listed))
            }
            Value::Array(entries) if is_reached_into => {
                let mut entries = entries.iter().enumerate();
                entries.find_map(|(index, value)| search(at.entry(index), value, listed))
            }
            _ => Some(at),
        }
    }
    // The host itself notices a top-level argument that is not listed.
    let is_listed = |(name, _): &(&str, _)| listed.iter().any(|argument| argument.top() == *name);
    let mut tops = arguments.entries().filter(is_listed);
    tops.find_map(|(name, value)| search(Argument::named(name), value, listed))
}
