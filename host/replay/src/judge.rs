//! Putting calls to both policies. Cedar is slow, so calls that neither can tell apart are judged once.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use countersign_disk::paths::PathContext;
use countersign_policy::{Distinctions, Likeness, Policy};

use crate::call::LoggedCall;
use crate::logged_files::LoggedFiles;
use crate::outcome::Outcome;

/// The cache is emptied at this size, which bounds the memory that a long export takes.
const MAX_CACHED: usize = 50_000;

pub(crate) struct Judge {
    /// The old one, and the new one.
    policies: [Arc<Policy>; 2],
    distinctions: Distinctions,
    no_disk: PathContext,
    cache: HashMap<Likeness, Rc<[Outcome; 2]>>,
    /// The cache key of the current call. It is a field only so that its buffer is reused.
    likeness: Likeness,
    /// How many calls were put to Cedar.
    pub(crate) evaluated: usize,
}

impl Judge {
    pub(crate) fn new(old: Policy, new: Policy) -> Self {
        let no_disk = LoggedFiles::default().into_context();
        Self {
            distinctions: Distinctions::of(&[&old, &new], &no_disk),
            policies: [old, new].map(Arc::new),
            no_disk,
            cache: HashMap::new(),
            likeness: Likeness::default(),
            evaluated: 0,
        }
    }

    /// The old outcome and the new one, as they are while every limit has room.
    pub(crate) fn outcomes(&mut self, call: &LoggedCall) -> Rc<[Outcome; 2]> {
        self.likeness.clear();
        call.add_to_likeness(&self.distinctions, &self.no_disk, &mut self.likeness);
        if let Some(outcomes) = self.cache.get(&self.likeness) {
            return outcomes.clone();
        }
        if self.cache.len() == MAX_CACHED {
            self.cache.clear();
        }
        self.evaluated += 1;
        let outcomes = Rc::new(self.policies.each_ref().map(|it| Outcome::of(call.rulings(it))));
        self.cache.insert(self.likeness.clone(), outcomes.clone());
        outcomes
    }
}
