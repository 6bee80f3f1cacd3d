//! `when`: effects that depend on an argument's value.

use std::mem::discriminant;

use countersign_plugin::{Failure, FromJson, Object, Result, Value};

use crate::argument::Argument;
use crate::keys::{check_keys, entries, one_or_more, require};
use crate::values::Values;

/// An argument, and the values of it for which an effect applies.
pub(crate) struct Condition<'a> {
    pub(crate) argument: Argument,
    values: Wanted<'a>,
}

enum Wanted<'a> {
    OneOf(&'a [Value]),
    /// Text that matches one of the first patterns and none of the second.
    Like(Vec<&'a str>, Vec<&'a str>),
}

pub(crate) enum Verdict {
    Applies,
    DoesNotApply,
    /// The table does not say what the server does with this value, for the reason given.
    Unclear(String),
}

impl<'a> Condition<'a> {
    pub(crate) fn parse((name, value): (&str, &'a Value)) -> Result<Self> {
        let is_plain = |v: &Value| v.is_string() || v.is_boolean() || v.is_i64() || v.is_u64();
        let values = match (Object::from_json(value), entries(value)) {
            (Some(patterns), _) => {
                check_keys(patterns, &["like", "unlike"])?;
                let like = one_or_more(patterns, "like")?;
                require(!like.is_empty(), &format!("`{name}` needs a pattern in `like`"))?;
                Wanted::Like(like, one_or_more(patterns, "unlike")?)
            }
            (None, values) if !values.is_empty() && values.iter().all(is_plain) => {
                Wanted::OneOf(values)
            }
            _ => {
                return Err(Failure::invalid(format!(
                    "`{name}` must be a string, a whole number, true or false, or a list of those"
                )));
            }
        };
        Ok(Self { argument: Argument::parse(name)?, values })
    }

    /// `all` are the conditions of all the tool's effects. A value rules an effect out only if one of
    /// them names it, because the server might read `DELETE`, or no value at all, as `delete`.
    fn verdict(&self, values: &Values, all: &[&Condition]) -> Result<Verdict> {
        let shown = values.with_indices(&self.argument);
        let Some(value) = values.get(&self.argument)? else {
            return Ok(Verdict::Unclear(format!("its table has no default for `{shown}`")));
        };
        let mut on_it = all.iter().filter(|other| other.argument == self.argument);
        if !on_it.clone().any(|other| other.values.has_type_of(value)) {
            let expected = match self.values {
                Wanted::OneOf([example, ..]) => format!("a value such as {example}"),
                _ => "a string".into(),
            };
            return Err(Failure::invalid(format!("`{shown}` must be {expected}")));
        }
        Ok(if self.values.holds(value) {
            Verdict::Applies
        } else if value.is_boolean() || on_it.any(|other| other.values.holds(value)) {
            Verdict::DoesNotApply
        } else {
            Verdict::Unclear(format!("its table does not know this value of `{shown}`"))
        })
    }
}

impl Wanted<'_> {
    fn has_type_of(&self, value: &Value) -> bool {
        match self {
            Self::OneOf(values) => {
                !value.is_f64() && values.iter().any(|it| discriminant(it) == discriminant(value))
            }
            Self::Like(..) => value.is_string(),
        }
    }

    fn holds(&self, value: &Value) -> bool {
        match self {
            Self::OneOf(values) => values.contains(value),
            Self::Like(like, unlike) => value.as_str().is_some_and(|text| {
                let is_like = |pattern: &&str| matches(pattern, text);
                like.iter().any(is_like) && !unlike.iter().any(is_like)
            }),
        }
    }
}

/// `*` stands for any text, and every other character for itself.
fn matches(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    let find_all =
        |text| middle.split('*').try_fold(text, |it: &str, part| Some(it.split_once(part)?.1));
    between.and_then(find_all).is_some()
}

/// Whether an effect with these conditions applies. One that surely fails settles it.
pub(crate) fn verdict(own: &[Condition], values: &Values, all: &[&Condition]) -> Result<Verdict> {
    let mut verdict = Verdict::Applies;
    for condition in own {
        match condition.verdict(values, all)? {
            Verdict::Applies => {}
            Verdict::DoesNotApply => return Ok(Verdict::DoesNotApply),
            unclear @ Verdict::Unclear(_) => verdict = unclear,
        }
    }
    Ok(verdict)
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn a_star_stands_for_any_text_and_the_parts_may_not_overlap() {
        for (pattern, text) in [("*", ""), ("@*", "@a/b"), ("a*b*c*d", "abxcd"), ("*.x", "é.x")] {
            assert!(matches(pattern, text), "{pattern} {text}");
        }
        for (pattern, text) in [("a", "ab"), ("ab*ba", "aba"), ("a*c*b*d", "abcd"), ("@*", " @")] {
            assert!(!matches(pattern, text), "{pattern} {text}");
        }
    }
}
