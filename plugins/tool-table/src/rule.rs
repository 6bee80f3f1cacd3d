//! When a tool has an effect.

use countersign_plugin::{Call, Category, Effect, Extent, Result};

use crate::{Facts, Place, is_given};

type Test = fn(&Call) -> Result<bool>;

/// An effect, and the conditions under which a call has it. All of them must hold.
#[derive(Clone, Copy)]
pub struct Rule {
    pub(crate) category: Category,
    pub(crate) facts: Facts,
    place: Place,
    subtree: bool,
    shows_files: Test,
    selectors: &'static str,
    given: &'static str,
    test: Test,
    each_time: Option<(&'static str, Test)>,
}

macro_rules! constructors {
    ($($name:ident $category:ident),*) => {$(
        #[doc = concat!("A rule that always gives a `", stringify!($name), "` effect on `place`.")]
        pub const fn $name(place: Place) -> Rule {
            Rule::new(Category::$category, place)
        }
    )*};
}

constructors!(read Read, create Create, update Update, delete Delete, share Share, unknown Unknown);

impl Rule {
    const fn new(category: Category, place: Place) -> Self {
        Self {
            category,
            facts: Facts::NONE,
            place,
            subtree: false,
            shows_files: |_| Ok(false),
            selectors: "",
            given: "",
            test: always,
            each_time: None,
        }
    }

    /// Extends the effect to everything beneath its place.
    pub const fn subtree(self) -> Self {
        Self { subtree: true, ..self }
    }

    /// Says that this read of a subtree shows what the files in it hold, as a diff does.
    pub const fn shows_files(self) -> Self {
        self.shows_files_if(always)
    }

    /// Says so only if the test does.
    pub const fn shows_files_if(self, shows_files: Test) -> Self {
        Self { shows_files, ..self }
    }

    /// Holds only if the tool's selector is one of these words.
    pub const fn on(self, selectors: &'static str) -> Self {
        Self { selectors, ..self }
    }

    /// Holds only if one of the arguments named by these words [is given](is_given).
    pub const fn given(self, given: &'static str) -> Self {
        Self { given, ..self }
    }

    /// Holds only if the test says so.
    pub const fn when(self, test: Test) -> Self {
        Self { test, ..self }
    }

    /// Marks the effect each-time.
    pub const fn each_time(self, reason: &'static str) -> Self {
        self.each_time_if(always, reason)
    }

    /// Marks the effect each-time if the test says so.
    pub const fn each_time_if(self, test: Test, reason: &'static str) -> Self {
        Self { each_time: Some((reason, test)), ..self }
    }

    /// Puts these facts on the effect, and declares them for the tool.
    pub const fn with(self, facts: Facts) -> Self {
        Self { facts, ..self }
    }

    pub(crate) fn is_selective(&self) -> bool {
        !self.selectors.is_empty()
    }

    pub(crate) fn names(&self, selected: &str) -> bool {
        self.selectors.split_ascii_whitespace().any(|selector| selector == selected)
    }

    pub(crate) fn effects(&self, call: &Call) -> Result<Vec<Effect>> {
        let mut wanted = self.given.split_ascii_whitespace();
        let given = self.given.is_empty() || wanted.any(|name| is_given(call.arguments(), name));
        if !given || !(self.test)(call)? {
            return Ok(Vec::new());
        }
        let reason = match self.each_time {
            Some((reason, test)) if test(call)? => Some(reason),
            _ => None,
        };
        let mut effects = self.place.effects(self.category, call)?;
        for effect in &mut effects {
            effect.each_time = reason.map(Into::into);
            if self.subtree {
                effect.extent = Extent::Subtree;
            }
        }
        if (self.shows_files)(call)? {
            effects = effects.into_iter().map(Effect::shows_files).collect();
        }
        self.facts.put_on(effects, call)
    }
}

fn always(_call: &Call) -> Result<bool> {
    Ok(true)
}
