//! Putting calls to both policies. Cedar is slow, so calls that neither can tell apart are judged once.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use countersign_disk::paths::PathContext;
use countersign_policy::{Distinctions, Likeness, Policy};

use crate::call::LoggedCall;
use crate::logged_files::LoggedFiles;
use crate::outcome::Outcome;

/// This bounds the memory that a long export takes.
const MAX_KEPT: usize = 50_000;

pub(crate) struct Judge {
    /// The old one, and the new one.
    policies: [Arc<Policy>; 2],
    distinctions: Distinctions,
    no_disk: PathContext,
    kept: HashMap<Likeness, Rc<[Outcome; 2]>>,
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
            kept: HashMap::new(),
            likeness: Likeness::default(),
            evaluated: 0,
        }
    }

    /// The old outcome and the new one, as they are while every limit has room.
    pub(crate) fn outcomes(&mut self, call: &LoggedCall) -> Rc<[Outcome; 2]> {
        self.likeness.clear();
        call.add_to_likeness(&self.distinctions, &self.no_disk, &mut self.likeness);
        if let Some(outcomes) = self.kept.get(&self.likeness) {
            return outcomes.clone();
        }
        if self.kept.len() == MAX_KEPT {
            self.kept.clear();
        }
        self.evaluated += 1;
        let outcomes = Rc::new(self.policies.each_ref().map(|it| Outcome::of(call.rulings(it))));
        self.kept.insert(self.likeness.clone(), outcomes.clone());
        outcomes
    }
}
