//! What some policies can tell apart, so that calls which differ in no such way can share one verdict.
//!
//! A rule sees a path or an item only through the places that it names and the strings that it compares
//! with, and sees a tool, a fact or a session's history only through those strings. That stops being
//! so once a rule compares two parts of a call with each other, and then nothing is taken to be alike.
//!
//! This holds only where no disk is looked at, as when a log is replayed.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{Hash, Hasher};

use countersign_consent::effect::{DescribedEffect, Effect, Extent, Resource, Shows};
use countersign_consent::facts::UNKNOWN;
use countersign_consent::run;
use countersign_consent::session_history::SessionHistory;
use countersign_disk::paths::{self, PathContext};
use serde_json::Value;

use crate::context::Reads;
use crate::lists::{PROTECTED, SECRET};
use crate::name_test::NameTest;
use crate::policy::Policy;
use crate::safeguards;
use crate::syntax::{entities, nodes, tree};

/// The operators whose operands are true or false, and so are not compared with each other.
const LOGICAL: [&str; 2] = ["&&", "||"];

#[derive(Default)]
pub struct Distinctions {
    /// Each path and item that a rule names or that holds one, folded, with the ways in which rules
    /// spell it. An item starts with its server, so no item looks like a path.
    places: HashMap<String, BTreeSet<String>>,
    /// The named paths that lead elsewhere.
    links: Vec<String>,
    agents: HashSet<String>,
    /// The strings and the patterns in the rules' conditions.
    strings: HashSet<String>,
    patterns: BTreeSet<NameTest>,
    reads: Reads,
    compares_parts_of_a_call: bool,
}

/// A cache key that holds all that the policies can tell about a call. Calls with equal keys get equal
/// rulings.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Likeness(Vec<u8>);

/// A `Hasher` that stores its input instead of hashing it, so that different values cannot collide.
struct Recorder<'a>(&'a mut Vec<u8>);

impl Hasher for Recorder<'_> {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        0
    }
}

impl Likeness {
    /// Adds something that must be the same in calls that are alike.
    pub fn add(&mut self, value: impl Hash) {
        value.hash(&mut Recorder(&mut self.0));
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}

impl Distinctions {
    pub fn of(policies: &[&Policy], no_disk: &PathContext) -> Self {
        // The host treats these two strings specially, even if no rule names them.
        let strings = [UNKNOWN, run::SERVER].map(str::to_owned).into();
        let mut found = Self { strings, ..Self::default() };
        for policy in policies {
            let rules = &policy.user_rules;
            found.reads = found.reads.or(rules.reads);
            found.add_place(&policy.state_dir);
            for alias in rules.aliases(&*no_disk.files) {
                found.add_place(alias.place());
                found.links.push(alias.place().to_owned());
            }
            for rule in &rules.all {
                for resource in rule.resources() {
                    if let Resource::Path(id) | Resource::Item(id) = resource {
                        found.add_place(&id);
                    }
                }
                let tree = tree(rule);
                found.agents.extend(entities(&tree, "Agent").into_iter().map(str::to_owned));
                found.add_conditions(&tree["conditions"]);
            }
        }
        found
    }

    fn add_place(&mut self, id: &str) {
        for place in ancestors(id) {
            self.places.entry(paths::fold(place)).or_default().insert(place.to_owned());
        }
    }

    fn add_conditions(&mut self, conditions: &Value) {
        let all = nodes(conditions);
        for test in all.iter().copied().filter_map(NameTest::of) {
            match test.as_exact().map(str::to_owned) {
                Some(text) => self.strings.insert(text),
                None => self.patterns.insert(test),
            };
        }
        let varies = |side: &Value| nodes(side).iter().any(|node| node.get("Var").is_some());
        let mut operators = all.iter().filter_map(|node| node.as_object()).flatten();
        self.compares_parts_of_a_call |= operators.any(|(operator, operands)| {
            !LOGICAL.contains(&operator.as_str())
                && varies(&operands["left"])
                && varies(&operands["right"])
        });
    }

    pub fn add_caller(&self, likeness: &mut Likeness, actor: &str, server: &str, tool: &str) {
        if self.compares_parts_of_a_call {
            return likeness.add((actor, server, tool));
        }
        likeness.add(self.agents.get(actor));
        self.add_text(likeness, server);
        self.add_text(likeness, tool);
    }

    pub fn add_history(&self, likeness: &mut Likeness, history: &SessionHistory) {
        if !self.reads.session {
            return;
        }
        if self.compares_parts_of_a_call {
            return likeness.add(history);
        }
        likeness.add(history.secret);
        for names in [&history.servers, &history.sites] {
            let named = Vec::from_iter(names.iter().filter(|it| self.strings.contains(*it)));
            likeness.add((names.len() > named.len(), named));
        }
    }

    pub fn add_effect(
        &self,
        likeness: &mut Likeness,
        server: &str,
        described: &DescribedEffect,
        no_disk: &PathContext,
    ) {
        let effect = &described.effect;
        let is_like_no_other = self.compares_parts_of_a_call
            || effect.typed.is_some()
            || described.shows == Some(Shows::Files)
            || effect.path().is_some_and(|path| self.is_behind_link(path));
        likeness.add(is_like_no_other);
        if is_like_no_other {
            return likeness.add((server, described));
        }
        let DescribedEffect { effect: _, shows, git, not_moved, mentions, commands } = described;
        let Effect { category, resource, extent, each_time, typed: _, facts } = effect;
        likeness.add((shows, git, not_moved, mentions, commands, category, extent, each_time));
        likeness.add(safeguards::changes_default_branch(effect));
        likeness.add(resource.as_ref().map(std::mem::discriminant));
        match resource {
            Some(Resource::Path(path)) => {
                self.add_resource(likeness, path, *extent);
                likeness.add(listed_as(path, no_disk));
            }
            Some(Resource::Item(item)) => {
                self.add_resource(likeness, &format!("{server}/{item}"), *extent);
            }
            None => self.add_resource(likeness, server, *extent),
            Some(site_or_command) => likeness.add(site_or_command),
        }
        for (name, value) in facts.iter().filter(|_| self.reads.facts) {
            likeness.add(Some(name));
            self.add_text(likeness, value);
        }
        likeness.add(None::<&str>);
    }

    fn is_behind_link(&self, path: &str) -> bool {
        self.links.iter().any(|link| paths::is_within(&paths::fold(path), link))
    }

    /// Adds the nearest place at or above the resource, and what the tests of names make of each of its
    /// spellings. A resource that holds a named place is a place itself, so it is like no other.
    fn add_resource(&self, likeness: &mut Likeness, id: &str, extent: Extent) {
        let folded = paths::fold(id);
        let is_folded = folded == id;
        let mut spellings = vec![Cow::Borrowed(id), Cow::Owned(folded)];
        let mut nearest = None;
        for above in ancestors(id) {
            let place = if is_folded { Cow::Borrowed(above) } else { paths::fold(above).into() };
            let Some(spelled) = self.places.get(&*place) else { continue };
            nearest.get_or_insert(above);
            let others = spelled.iter().filter(|other| *other != above);
            spellings.extend(others.map(|other| format!("{other}{}", &id[above.len()..]).into()));
        }
        spellings.dedup();
        likeness.add((nearest, nearest == Some(id), spellings.len()));
        for spelling in spellings {
            self.add_text(likeness, &spelling);
            self.add_text(likeness, spelling.rsplit('/').next().unwrap_or_default());
            if extent == Extent::Subtree {
                self.add_text(likeness, &paths::join(&spelling, "*"));
            }
        }
    }

    fn add_text(&self, likeness: &mut Likeness, text: &str) {
        likeness.add(self.strings.get(text));
        self.patterns.iter().for_each(|pattern| likeness.add(pattern.passes(text)));
    }
}

/// A path or an item, and each one above it, nearest first.
fn ancestors(id: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(id), |id| match id.rsplit_once('/')? {
        (_, "") => None,
        ("", _) => Some("/"),
        (above, _) => Some(above),
    })
}

/// Whether the path is secret, protected, and part of git's store.
fn listed_as(path: &str, no_disk: &PathContext) -> [bool; 3] {
    let folded = paths::fold_case(path);
    let names: Vec<_> = folded.split('/').collect();
    let [is_secret, is_protected] = [&*SECRET, &*PROTECTED]
        .map(|list| list.may_hold(&names) && list.kind_by_name(path, no_disk).is_some());
    [is_secret, is_protected, folded.contains("/.git") && safeguards::is_named_git_store(path)]
}
