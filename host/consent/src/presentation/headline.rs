//! One plain sentence about a call: "claude wants to delete `src/old.rs`".
//!
//! It is made from the effects and never from the arguments, so lists and logs can show it. Each kind of
//! effect has a clause, the gravest first. Only a read that adds nothing to the others is left out.

mod objects;

use serde::{Deserialize, Serialize};

use self::objects::{name, objects};
use super::paths::is_outside;
use crate::effect::{Category, DEFAULT_ACCOUNT, Effect, Extent, Resource};
use crate::run;
use crate::text::{check_name, listed};

/// How many commands a headline names as the means of a call.
const MAX_COMMANDS: usize = 2;

/// What the host knew about a call, and its effects do not say.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Hints {
    /// Whether all that it deletes is moved to the paths that it writes.
    pub is_move: bool,
    /// Whether it is a push that may discard commits.
    pub is_forced: bool,
    /// The shell commands that its effects describe, by name, such as `git commit`.
    pub commands: Vec<String>,
}

/// What a headline is made from. None of it is escaped yet.
#[derive(Clone, Copy, Debug)]
pub struct Headline<'a> {
    pub actor: &'a str,
    pub server: &'a str,
    pub tool: &'a str,
    pub placement: &'a str,
    pub effects: &'a [Effect],
    pub project: Option<&'a str>,
    pub hints: &'a Hints,
}

impl Headline<'_> {
    /// Names are between backticks, and no name holds one.
    pub fn sentence(&self) -> String {
        format!("{} wants to {}", word_or_name(self.actor), self.action())
    }

    /// The sentence from its verb on: "delete `src/old.rs`".
    pub fn action(&self) -> String {
        let told: Vec<_> = self.effects.iter().filter(|it| !self.is_implied(it)).collect();
        if told.is_empty() {
            return format!("use {} on {}", name(self.tool), word_or_name(self.server));
        }
        let moved = self.move_clause(&told);
        let clause = |category: &Category| {
            let effects: Vec<_> =
                told.iter().copied().filter(|e| e.category == *category).collect();
            match (category, &moved) {
                _ if effects.is_empty() => None,
                (Category::Delete, Some(moved)) => Some(moved.clone()),
                (Category::Create | Category::Update, Some(_)) => None,
                _ => Some(self.clause(*category, &effects)),
            }
        };
        listed(Category::ALL.iter().rev().filter_map(clause)) + &self.means(&told)
    }

    /// Whether the other effects say all that a person needs to know about this one.
    fn is_implied(&self, effect: &Effect) -> bool {
        let any = |test: &dyn Fn(&Effect) -> bool| self.effects.iter().any(test);
        match effect.category {
            Category::Read => {
                let is_changed = any(&|other| {
                    matches!(other.category, Category::Update | Category::Delete)
                        && other.resource == effect.resource
                });
                let sends =
                    any(&|other| matches!(other.category, Category::Connect | Category::Share));
                let is_notable = effect.each_time.is_some()
                    || effect.path().is_some_and(|path| sends || is_outside(path, self.project));
                (is_changed && !sends) || (!is_notable && any(&|it| it.category != Category::Read))
            }
            // A new folder is implied by the new file in it.
            Category::Create => {
                effect.extent == Extent::Itself && any(&|other| holds(effect, other))
            }
            Category::Connect => self.is_push(),
            _ => false,
        }
    }

    fn is_by_run_host(&self) -> bool {
        self.placement == run::PLACEMENT
    }

    fn is_push(&self) -> bool {
        self.is_by_run_host() && self.tool == run::PUSH
    }

    /// None unless the call's only changes are to take one path away and to put it at another.
    fn move_clause(&self, effects: &[&Effect]) -> Option<String> {
        let is_change = |it: &&Effect| it.category.is_on_data() && it.category != Category::Read;
        let (sources, destinations): (Vec<&Effect>, Vec<&Effect>) = effects
            .iter()
            .copied()
            .filter(is_change)
            .partition(|it| it.category == Category::Delete);
        let (&[source], &[destination]) = (&sources[..], &destinations[..]) else { return None };
        let (from, to) = source.path().zip(destination.path()).filter(|_| self.hints.is_move)?;
        let (from, to) = (objects::path(from, self.project), objects::path(to, self.project));
        Some(match destination.category {
            Category::Update => format!("overwrite {to} by moving {from} there"),
            _ => format!("move {from} to {to}"),
        })
    }

    fn clause(&self, category: Category, effects: &[&Effect]) -> String {
        let objects = objects(category, effects, self);
        let is_on = |test: fn(&Resource) -> bool| {
            effects.iter().all(|effect| effect.resource.as_ref().is_some_and(test))
        };
        let is_unnamed = effects.iter().all(|effect| effect.resource.is_none());
        let verb = match category {
            Category::Unknown if is_unnamed => return "do something unknown".to_owned(),
            Category::Unknown => "do something unknown to",
            Category::Share if self.is_push() && self.hints.is_forced => "force-push to",
            Category::Share if self.is_push() => "push to",
            Category::Share if is_unnamed || is_on(|it| it.as_path().is_some()) => "share",
            Category::Share => "share something through",
            Category::Execute => "run",
            Category::Connect => "connect to",
            Category::Delete => "delete",
            Category::Update => "change",
            // A new item's resource is its container.
            Category::Create if is_on(|it| matches!(it, Resource::Item(_))) => "add to",
            Category::Create => "create",
            Category::Read => "read",
        };
        format!("{verb} {objects}")
    }

    /// The tool, the server and the account, where the effects alone would leave a person guessing.
    fn means(&self, effects: &[&Effect]) -> String {
        if self.is_by_run_host() {
            return match self.tool {
                run::ELEVATE => ", with more access than its run has",
                _ => " from its run",
            }
            .to_owned();
        }
        let is_vague = |effect: &&Effect| {
            matches!(effect.category, Category::Share | Category::Unknown)
                || effect.resource.is_none()
                || (effect.category != Category::Read && self.is_on_whole_folder(effect))
        };
        let is_elsewhere =
            |effect: &&Effect| matches!(effect.resource, None | Some(Resource::Item(_)));
        let mut means = String::new();
        if effects.iter().any(is_vague) {
            let commands = &self.hints.commands;
            let is_explained = effects.iter().all(|effect| effect.category < Category::Execute);
            means += " using ";
            means += &match commands.len() {
                1..=MAX_COMMANDS if is_explained => listed(commands.iter().map(|it| name(it))),
                _ => name(self.tool),
            };
        }
        if effects.iter().any(is_elsewhere) {
            means += &format!(" on {}", word_or_name(self.server));
        }
        let mut accounts: Vec<_> = effects.iter().map(|effect| effect.account()).collect();
        accounts.retain(|account| *account != DEFAULT_ACCOUNT);
        accounts.sort_unstable();
        accounts.dedup();
        if !accounts.is_empty() {
            means += &format!(" as {}", listed(accounts.into_iter().map(name)));
        }
        means
    }

    /// Git's effects are on a whole repository, and only the tool's name says what it does there.
    fn is_on_whole_folder(&self, effect: &Effect) -> bool {
        let is_unspecific = effect.category == Category::Update && effect.extent == Extent::Subtree;
        let is_git = self.tool.starts_with("git_")
            || self.hints.commands.iter().any(|command| command.starts_with("git "));
        effect.path().is_some_and(|path| is_unspecific || is_git || self.project == Some(path))
    }
}

/// Whether `other` creates something beneath the path of `folder`.
fn holds(folder: &Effect, other: &Effect) -> bool {
    let beneath = folder.path().zip(other.path()).and_then(|(top, path)| path.strip_prefix(top));
    other.category == Category::Create && beneath.is_some_and(|rest| rest.starts_with('/'))
}

/// An agent chooses its own name, so anything but one simple word is delimited.
fn word_or_name(text: &str) -> String {
    if text.is_ascii() && check_name("", text).is_ok() { text.to_owned() } else { name(text) }
}
