//! What the host remembers about a run's git directories. It is stored out of the agent's reach, so
//! that another process can finish the import if the host dies.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::refs::{Head, Snapshot};
use crate::repository::Repository;
use crate::rules::Covers;

#[derive(Serialize, Deserialize)]
pub(crate) struct State {
    pub(crate) repository: Repository,
    pub(crate) covers: Covers,
    /// One for each of the repository's checkouts.
    pub(crate) progress: Vec<Progress>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Progress {
    /// The value that each ref last had on both sides. The side that differs from it has moved.
    pub(crate) agreed: BTreeMap<String, String>,
    pub(crate) agreed_head: Head,
    /// The last value that the person gave each ref, or a detached `HEAD`. A run may only add to it.
    pub(crate) persons: BTreeMap<String, String>,
    pub(crate) start_commit: Option<String>,
    /// The commit of a merge that the person began and the run was given to finish.
    pub(crate) carried_merge: Option<String>,
    /// Versions of protected files that have passed the guard, as `MODE ID PATH`.
    pub(crate) accepted: BTreeSet<String>,
    /// What could not be applied, by the name that it has inside.
    pub(crate) kept: BTreeMap<String, Kept>,
    /// Other things to tell the person, by what they are about.
    pub(crate) notes: BTreeMap<String, String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Kept {
    /// The ref that holds it in the real repository.
    pub(crate) name: String,
    pub(crate) id: String,
    /// False if an earlier run made that ref, in which case this one never deletes it.
    pub(crate) is_ours: bool,
    pub(crate) report: String,
}

impl Progress {
    pub(crate) fn starting_at(real: &Snapshot) -> Self {
        let mut persons = real.refs.clone();
        if let Head::Detached(id) = &real.head {
            persons.insert("HEAD".to_owned(), id.clone());
        }
        Self {
            agreed: real.refs.clone(),
            agreed_head: real.head.clone(),
            persons,
            start_commit: real.head_commit().map(str::to_owned),
            carried_merge: real.merging.clone(),
            accepted: BTreeSet::new(),
            kept: BTreeMap::new(),
            notes: BTreeMap::new(),
        }
    }

    pub(crate) fn agreed(&self, name: &str) -> Option<&str> {
        self.agreed.get(name).map(String::as_str)
    }

    pub(crate) fn agree(&mut self, name: &str, id: Option<&str>) {
        set(&mut self.agreed, name, id);
        self.notes.remove(name);
    }

    /// The same, for a value that the person gave the ref.
    pub(crate) fn agree_with_person(&mut self, name: &str, id: Option<&str>) {
        self.agree(name, id);
        set(&mut self.persons, name, id);
    }

    pub(crate) fn agree_with_persons_head(&mut self, head: &Head) {
        self.agreed_head = head.clone();
        let detached = if let Head::Detached(id) = head { Some(id.as_str()) } else { None };
        set(&mut self.persons, "HEAD", detached);
    }
}

fn set(refs: &mut BTreeMap<String, String>, name: &str, id: Option<&str>) {
    match id {
        Some(id) => refs.insert(name.to_owned(), id.to_owned()),
        None => refs.remove(name),
    };
}
