//! Which branches a command may have checked out by the time that one of its parts runs.
//!
//! A checkout outlasts a subshell, so every one is kept in the report. The shell's state only knows which
//! of them are sure to have happened, as after `git checkout -b topic &&`.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use countersign_plugin::NOT_KNOWN;

const MAX_SEQUENCES: usize = 8;
const MAX_SEQUENCE_LENGTH: usize = 8;

/// What has been checked out, in order, as the host's `branches` entry takes it.
pub(crate) type Sequence = Vec<String>;

/// Where git runs.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub(crate) folder: Option<String>,
    /// The top of the working tree, if the plugin can see it.
    pub(crate) top: Option<String>,
}

impl Place {
    pub(crate) fn of_unknown_repository() -> Self {
        Self { folder: None, top: None }
    }

    fn key(&self) -> Option<&str> {
        self.top.as_deref().or(self.folder.as_deref())
    }

    fn may_be(&self, other: &Self) -> bool {
        self.top == other.top || self.folder.is_none()
    }
}

/// For each repository, the index of a checkout. That one or a later one has succeeded.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Succeeded(BTreeMap<Rc<str>, usize>);

impl Succeeded {
    /// Keeps only what is true of both.
    pub(crate) fn merge(&mut self, other: &Self) {
        self.0.retain(|key, index| {
            other.0.get(key).inspect(|other| *index = (*index).min(**other)).is_some()
        });
    }
}

/// Every checkout so far, each with the sequences that may end in it.
#[derive(Default)]
pub(crate) struct Checkouts(Vec<(Place, BTreeSet<Sequence>)>);

impl Checkouts {
    pub(crate) fn count(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn possible(&self, place: &Place, succeeded: &Succeeded) -> BTreeSet<Sequence> {
        let first = place.key().and_then(|key| succeeded.0.get(key)).copied();
        let later = self.0.iter().skip(first.unwrap_or(0)).filter(|(its, _)| its.may_be(place));
        let none_yet = first.is_none().then(Sequence::new);
        later.flat_map(|(_, sequences)| sequences.iter().cloned()).chain(none_yet).collect()
    }

    /// Adds a checkout of `name`, and makes `succeeded` say that it has happened.
    pub(crate) fn add(&mut self, place: &Place, name: &str, succeeded: &mut Succeeded) {
        let mut before = self.possible(place, succeeded);
        // Only the last name decides, unless it is `-` or a deleted file's, so the rest can be forgotten.
        if before.len() > MAX_SEQUENCES || before.iter().any(|it| it.len() >= MAX_SEQUENCE_LENGTH) {
            before = [vec![NOT_KNOWN.into()]].into();
        }
        let sequences = before.into_iter().map(|it| [it, vec![name.into()]].concat()).collect();
        if let Some(key) = place.key() {
            succeeded.0.insert(key.into(), self.0.len());
        }
        self.0.push((place.clone(), sequences));
    }
}
