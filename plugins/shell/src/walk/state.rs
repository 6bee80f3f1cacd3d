//! What the shell remembers from one command to the next.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::checkouts::Succeeded;
use crate::word::{Value, Word};

const MAX_STATES: usize = 16;

/// The variable that holds the positional parameters, from `$1` on.
pub(super) const ARGUMENTS: &str = "@";

/// The variables that are set for one command.
pub(super) type Environment = Vec<(String, Word)>;

/// An absolute path as `cd` would print it, if it is known.
pub(super) type Folder = Option<Rc<str>>;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct State {
    pub(super) folder: Folder,
    /// The folder that `cd -` goes to.
    pub(super) previous: Folder,
    /// The folders that `pushd` has saved in this command.
    pub(super) saved: Vec<Folder>,
    /// The variables set in this command. Each is a list, of one value unless it is an array.
    variables: BTreeMap<Rc<str>, Rc<[Value]>>,
    /// Each function's name and its index in the walk's list, the newest last.
    pub(super) functions: Vec<(Rc<str>, usize)>,
    /// Set once states with different functions have been merged.
    pub(super) has_lost_functions: bool,
    pub(super) checkouts: Succeeded,
}

impl State {
    pub(super) fn new(folder: Folder) -> Self {
        Self { folder, ..Self::default() }
    }

    pub(super) fn in_folder(&self, folder: Folder) -> Self {
        Self { folder, ..self.clone() }
    }

    pub(super) fn get(&self, name: &str) -> Option<&[Value]> {
        self.variables.get(name).map(|values| &**values)
    }

    pub(super) fn set(&mut self, name: &str, values: Vec<Value>) {
        self.variables.insert(name.into(), values.into());
    }

    /// The variable has been set to something that is not known, which may be an array.
    pub(super) fn forget(&mut self, name: &str) {
        self.set(name, vec![Value::Words]);
    }

    /// Gives the variable the value that it has in an earlier state.
    pub(super) fn restore(&mut self, name: &str, earlier: &Self) {
        match earlier.get(name) {
            Some(values) => self.set(name, values.to_vec()),
            None => drop(self.variables.remove(name)),
        }
    }

    /// About how much work it is to copy or compare.
    pub(super) fn size(&self) -> usize {
        8 * (self.variables.len() + self.functions.len() + self.saved.len())
    }

    /// Whether the two differ at most in which checkouts have succeeded. That changes no word of a later
    /// command, so it is no reason to walk the command twice.
    fn is_same_shell(&self, other: &Self) -> bool {
        match self.checkouts == other.checkouts {
            true => self == other,
            false => *self == Self { checkouts: self.checkouts.clone(), ..other.clone() },
        }
    }

    /// Keeps only what is true of both.
    fn merge(&mut self, other: &Self) {
        self.checkouts.merge(&other.checkouts);
        if self.folder != other.folder {
            self.folder = None;
        }
        if self.previous != other.previous {
            self.previous = None;
        }
        if self.saved != other.saved {
            self.saved.clear();
        }
        self.has_lost_functions |= other.has_lost_functions || self.functions != other.functions;
        let names: Vec<Rc<str>> =
            self.variables.keys().chain(other.variables.keys()).cloned().collect();
        for name in names {
            match (self.get(&name), other.get(&name)) {
                (one, another) if one == another => {}
                (Some([one]), Some([another])) if one.is_number() && another.is_number() => {
                    self.set(&name, vec![Value::number()]);
                }
                _ => self.forget(&name),
            }
        }
    }
}

/// Merges each state into the first one that it is alike to.
pub(super) fn merged(states: Vec<State>, are_alike: fn(&State, &State) -> bool) -> Vec<State> {
    let mut kept: Vec<State> = Vec::new();
    for state in states {
        match kept.iter_mut().find(|known| are_alike(known, &state)) {
            Some(known) if *known == state => {}
            Some(known) => known.merge(&state),
            None => kept.push(state),
        }
    }
    kept
}

pub(super) fn are_in_one_place(one: &State, other: &State) -> bool {
    one.folder == other.folder && one.functions == other.functions
}

pub(super) fn limited(mut states: Vec<State>) -> Vec<State> {
    if states.len() <= 8 * MAX_STATES {
        states = merged(states, State::is_same_shell);
    }
    for are_alike in [are_in_one_place, |_: &State, _: &State| true] {
        if states.len() > MAX_STATES {
            states = merged(states, are_alike);
        }
    }
    states
}

/// The states after a command, by its exit status.
#[derive(Default)]
pub(super) struct Outcome {
    pub(super) succeeded: Vec<State>,
    pub(super) failed: Vec<State>,
}

impl Outcome {
    pub(super) fn success(states: Vec<State>) -> Self {
        Self { succeeded: states, failed: Vec::new() }
    }

    pub(super) fn either(states: Vec<State>) -> Self {
        Self { succeeded: states.clone(), failed: states }
    }

    pub(super) fn add(&mut self, other: Self) {
        for (states, more) in
            [(&mut self.succeeded, other.succeeded), (&mut self.failed, other.failed)]
        {
            states.extend(more);
            *states = limited(std::mem::take(states));
        }
    }

    pub(super) fn all(mut self) -> Vec<State> {
        self.succeeded.append(&mut self.failed);
        self.succeeded
    }

    pub(super) fn for_each(&mut self, change: impl FnMut(&mut State)) {
        self.succeeded.iter_mut().chain(&mut self.failed).for_each(change);
    }
}
