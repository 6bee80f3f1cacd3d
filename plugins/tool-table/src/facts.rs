//! The facts that a rule puts on its effects.

use countersign_plugin::{Call, Effect, Result};

/// The names of some facts, and how to find their values in a call.
#[derive(Clone, Copy)]
pub struct Facts {
    pub(crate) names: &'static [&'static str],
    values: Values,
}

#[derive(Clone, Copy)]
enum Values {
    One(fn(&Call) -> Result<Vec<String>>),
    Together(fn(&Call) -> Result<Vec<Vec<String>>>),
}

impl Facts {
    pub(crate) const NONE: Self = Self::together(&[], |_| Ok(Vec::new()));

    /// One fact. An effect is repeated for each value, and has no such fact if there is none.
    pub const fn one(
        name: &'static [&'static str; 1],
        of: fn(&Call) -> Result<Vec<String>>,
    ) -> Self {
        Self { names: name, values: Values::One(of) }
    }

    /// Facts that belong together, such as a person and their role. An effect is repeated for each
    /// list of values, which are in the order of the names.
    pub const fn together(
        names: &'static [&'static str],
        of: fn(&Call) -> Result<Vec<Vec<String>>>,
    ) -> Self {
        Self { names, values: Values::Together(of) }
    }

    pub(crate) fn put_on(&self, effects: Vec<Effect>, call: &Call) -> Result<Vec<Effect>> {
        let lists = match self.values {
            Values::One(of) => of(call)?.into_iter().map(|value| vec![value]).collect(),
            Values::Together(of) => of(call)?,
        };
        if lists.is_empty() {
            return Ok(effects);
        }
        let with = |effect: &Effect, values: &[String]| {
            let facts = self.names.iter().zip(values);
            facts.fold(effect.clone(), |effect, (name, value)| effect.fact(name, value))
        };
        Ok(effects.iter().flat_map(|effect| lists.iter().map(|it| with(effect, it))).collect())
    }
}
