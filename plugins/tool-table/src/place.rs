//! How a call's arguments name what it acts on.

use countersign_plugin::{Call, Category, Effect, Failure, Object, Operand, Result, Value};

/// What a rule acts on.
#[derive(Clone, Copy)]
pub enum Place {
    /// Nothing that has one name.
    Nowhere,
    /// The item that these parts name, or several if a part is a list.
    Item(&'static [Part]),
    /// The operands that this function finds.
    Found(fn(&Call) -> Result<Vec<Operand>>),
}

/// One segment of an item. Each `&str` but the first variant's names an argument.
#[derive(Clone, Copy)]
pub enum Part {
    /// This very text.
    Fixed(&'static str),
    /// A string that must be given.
    Text(&'static str),
    /// A counting number that must be given.
    Number(&'static str),
    /// A counting number that must be given under exactly one of two names.
    EitherNumber(&'static str, &'static str),
    /// A string if it is given, and otherwise the other part.
    TextOr(&'static str, &'static Part),
    /// Each string of a list.
    Each(&'static str),
    /// This string field of each object of a list.
    EachField(&'static str, &'static str),
    /// Ends the name here, and extends the effect to everything beneath it.
    Everything,
}

impl Place {
    pub(crate) fn effects(self, category: Category, call: &Call) -> Result<Vec<Effect>> {
        let effect = |operand| Effect::new(category, operand);
        let parts = match self {
            Self::Nowhere => return Ok(vec![effect(Operand::None)]),
            Self::Found(find) => return Ok(find(call)?.into_iter().map(effect).collect()),
            Self::Item(parts) => parts,
        };
        let mut items: Vec<Vec<String>> = vec![Vec::new()];
        for part in parts {
            let Some(names) = part.names(call.arguments())? else {
                let beneath = |item| effect(Operand::Item(item)).subtree();
                return Ok(items.into_iter().map(beneath).collect());
            };
            let longer = |item: &Vec<String>, name: &String| [item, &[name.clone()][..]].concat();
            items =
                items.iter().flat_map(|item| names.iter().map(|name| longer(item, name))).collect();
        }
        Ok(items.into_iter().map(Operand::Item).map(effect).collect())
    }
}

impl Part {
    /// The names that this segment takes, or none for [`Part::Everything`].
    fn names(self, arguments: Object) -> Result<Option<Vec<String>>> {
        let (argument, names): (_, Vec<&str>) = match self {
            Self::Everything => return Ok(None),
            Self::Fixed(text) => return Ok(Some(vec![text.into()])),
            Self::Number(name) => return Ok(Some(vec![number(arguments, name)?.to_string()])),
            Self::EitherNumber(usual, other) => {
                return match (arguments.get(usual), arguments.get(other)) {
                    (Some(_), Some(_)) => {
                        Err(Failure::invalid(format!("give `{usual}` or `{other}`, not both")))
                    }
                    (_, None) => Self::Number(usual).names(arguments),
                    (None, Some(_)) => Self::Number(other).names(arguments),
                };
            }
            Self::Text(name) => (name, vec![arguments.required(name)?]),
            Self::TextOr(name, other) => match arguments.optional(name)? {
                None | Some("") => return other.names(arguments),
                Some(text) => (name, vec![text]),
            },
            Self::Each(name) => (name, arguments.optional(name)?.unwrap_or_default()),
            Self::EachField(name, field) => {
                let list: Vec<Object> = arguments.required(name)?;
                (field, list.iter().map(|entry| entry.required(field)).collect::<Result<_>>()?)
            }
        };
        if names.contains(&"") {
            return Err(Failure::invalid(format!("`{argument}` may not give an empty name")));
        }
        Ok(Some(names.into_iter().map(Into::into).collect()))
    }
}

/// Takes only the spellings that every server reads alike. Some read `"010"` as 8, cut `7.9` to 7,
/// or wrap a number at 32 bits.
fn number(arguments: Object, name: &str) -> Result<i32> {
    let number = match arguments.get(name) {
        Some(Value::String(digits)) if !digits.starts_with(['0', '+']) => digits.parse().ok(),
        Some(Value::Number(number)) => number
            .as_f64()
            .filter(|float| f64::from(*float as i32) == *float)
            .map(|float| float as i32),
        _ => None,
    };
    number.filter(|number| *number > 0).ok_or_else(|| {
        Failure::invalid(format!("`{name}` must be a whole number from 1 to {}", i32::MAX))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn effects(parts: &'static [Part], arguments: &str) -> Result<Vec<Effect>> {
        Place::Item(parts).effects(Category::Read, &Call::new("t", arguments, "{}")?)
    }

    #[test]
    fn a_number_has_one_name_however_it_is_spelled() {
        for spelling in ["7", "7.0", "7e0", "\"7\""] {
            let found = effects(&[Part::Number("n")], &format!(r#"{{"n": {spelling}}}"#));
            assert_eq!(found, Ok(vec![Effect::read(Operand::item(["7"]))]), "{spelling}");
        }
    }

    #[test]
    fn a_number_that_servers_read_differently_is_invalid() {
        for spelling in ["7.9", "\"010\"", "\"0x7\"", "4294967303", "-7", "0", "true", "null"] {
            let found = effects(&[Part::Number("n")], &format!(r#"{{"n": {spelling}}}"#));
            assert!(matches!(found, Err(Failure::Invalid(_))), "{spelling}");
        }
    }

    #[test]
    fn a_missing_optional_name_widens_to_everything_beneath() {
        const PARTS: &[Part] =
            &[Part::Text("a"), Part::TextOr("b", &Part::Everything), Part::Fixed("c")];
        let narrow = Effect::read(Operand::item(["1", "2", "c"]));
        assert_eq!(effects(PARTS, r#"{"a": "1", "b": "2"}"#), Ok(vec![narrow]));
        let wide = Effect::read(Operand::item(["1"])).subtree();
        assert_eq!(effects(PARTS, r#"{"a": "1", "b": ""}"#), Ok(vec![wide]));
    }
}
