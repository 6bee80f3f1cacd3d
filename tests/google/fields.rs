//! Google's `fields` parameter, which selects parts of an answer: `a,b(c,d)`.

use serde_json::Value;

/// A name with nothing under it selects all of that member.
#[derive(Default)]
pub struct Fields(pub Vec<(String, Fields)>);

impl Fields {
    pub fn parse(text: &str) -> Self {
        Self::until_closed(&mut text.chars())
    }

    fn until_closed(rest: &mut std::str::Chars) -> Self {
        let mut fields = vec![(String::new(), Self::default())];
        while let Some(next) = rest.next().filter(|next| *next != ')') {
            let (name, inner) = fields.last_mut().unwrap();
            match next {
                ',' => fields.push(Default::default()),
                '(' => *inner = Self::until_closed(rest),
                letter => name.push(letter),
            }
        }
        Self(fields)
    }

    pub fn select(&self, value: &Value) -> Value {
        let member =
            |(name, inner): &(String, Self)| Some((name.clone(), inner.select(value.get(name)?)));
        match value {
            _ if self.0.is_empty() => value.clone(),
            Value::Array(items) => items.iter().map(|item| self.select(item)).collect(),
            _ => Value::Object(self.0.iter().filter_map(member).collect()),
        }
    }
}
