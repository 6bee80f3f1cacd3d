//! One plain sentence about a call: "claude wants to delete `src/old.rs`".
//!
//! It is made from the effects and never from the arguments, so lists and logs can show it. Each kind of
//! effect has a clause, the gravest first. An effect is left out only if the others imply it.

mod objects;

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use self::objects::{Naming, name, objects, recipients};
use super::paths::is_outside;
use crate::effect::{Category, DEFAULT_ACCOUNT, Effect, Extent, Resource};
use crate::run;
use crate::text::{check_name, listed};

/// How many shell commands a headline names after "using".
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

impl Hints {
    /// Whether a delete of a folder may stand for only some of the files in it.
    pub fn deletes_selectively(&self) -> bool {
        self.commands.iter().any(|command| matches!(command.as_str(), "find" | "git clean"))
    }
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
        Self::opening(self.actor) + &self.action()
    }

    /// The sentence up to its verb: "claude wants to ".
    pub fn opening(actor: &str) -> String {
        format!("{} wants to ", word_or_name(actor))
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
        listed(Category::ALL.iter().rev().filter_map(clause)) + &self.tool_and_server(&told)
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
            Category::Create if effect.path().is_some() => {
                effect.extent == Extent::Itself && any(&|other| holds(effect, other))
            }
            // Posting something, such as an issue, both creates it and shares it.
            Category::Create => {
                effect.resource.is_some()
                    && any(&|it| it.category == Category::Share && it.resource == effect.resource)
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

    /// "move `a` to `b`", if the call's only changes are to move one path, or several into one folder.
    fn move_clause(&self, effects: &[&Effect]) -> Option<String> {
        let is_change = |it: &&Effect| it.category.is_on_data() && it.category != Category::Read;
        let (sources, destinations): (Vec<&Effect>, Vec<&Effect>) = effects
            .iter()
            .copied()
            .filter(is_change)
            .partition(|it| it.category == Category::Delete);
        if !self.hints.is_move {
            return None;
        }
        let (&[source], &[destination]) = (&sources[..], &destinations[..]) else {
            let folder = objects::path(common_destination(&sources, &destinations)?, self.project);
            return Some(format!("move {} to {folder}", self.objects(Category::Delete, &sources)));
        };
        let (from, to) = source.path().zip(destination.path())?;
        let (from, to) = (objects::path(from, self.project), objects::path(to, self.project));
        Some(match destination.category {
            Category::Update => format!("overwrite {to} by moving {from} there"),
            _ => format!("move {from} to {to}"),
        })
    }

    fn objects(&self, category: Category, effects: &[&Effect]) -> String {
        let naming = Naming {
            project: self.project,
            is_method: self.tool.contains('/'),
            deletes_selectively: self.hints.deletes_selectively(),
        };
        objects(category, effects, naming)
    }

    fn clause(&self, category: Category, effects: &[&Effect]) -> String {
        let objects = self.objects(category, effects);
        let is_on = |test: fn(&Resource) -> bool| {
            effects.iter().all(|effect| effect.resource.as_ref().is_some_and(test))
        };
        let is_unnamed = effects.iter().all(|effect| effect.resource.is_none());
        let verb = match category {
            Category::Unknown if is_unnamed => return "do something unknown".to_owned(),
            Category::Unknown if effects.iter().any(|it| it.extent == Extent::Subtree) => {
                "do something unknown in"
            }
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
        match recipients(effects).filter(|_| category == Category::Share) {
            Some(recipients) if verb == "share" => format!("share {objects} with {recipients}"),
            Some(recipients) => format!("share something with {recipients} through {objects}"),
            None => format!("{verb} {objects}"),
        }
    }

    /// The end of the sentence, such as " using `git_commit`". It names the tool, the server and the
    /// account only where the effects alone would leave a person guessing.
    fn tool_and_server(&self, effects: &[&Effect]) -> String {
        if self.is_by_run_host() {
            return match self.tool {
                run::ELEVATE => ", with more access than its run has",
                _ => " from its run",
            }
            .to_owned();
        }
        let has = |category| effects.iter().any(|effect| effect.category == category);
        let is_on_item = |effect: &Effect| matches!(effect.resource, Some(Resource::Item(_)));
        let is_vague = |effect: &&Effect| match effect.category {
            Category::Unknown => true,
            _ if effect.resource.is_none() => !has(Category::Execute),
            Category::Read => false,
            Category::Share => true,
            _ => is_on_item(effect) || self.is_on_whole_folder(effect),
        };
        let commands = &self.hints.commands;
        let commands_do_it_all = (1..=MAX_COMMANDS).contains(&commands.len())
            && !has(Category::Unknown)
            && !has(Category::Execute);
        let mut means = String::new();
        let mut names_server = effects.iter().any(|effect| is_on_item(effect));
        match (effects.iter().any(is_vague), commands_do_it_all) {
            (true, true) => {
                means += &format!(" using {}", listed(commands.iter().map(|it| name(it))))
            }
            (true, false) => {
                means += &format!(" using {}", name(self.tool));
                names_server |= effects.iter().any(|effect| effect.resource.is_none());
            }
            (false, _) => {}
        }
        if names_server {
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

    /// Whether an effect is on a whole folder, as git's are. Only the tool's name then says what happens there.
    fn is_on_whole_folder(&self, effect: &Effect) -> bool {
        let is_unspecific = effect.category == Category::Update && effect.extent == Extent::Subtree;
        let is_git = self.tool.starts_with("git_")
            || self.hints.commands.iter().any(|command| command.starts_with("git "));
        effect.path().is_some_and(|path| is_unspecific || is_git || self.project == Some(path))
    }
}

/// The one folder that every source goes into under its own name, overwriting nothing.
fn common_destination<'a>(sources: &[&'a Effect], destinations: &[&'a Effect]) -> Option<&'a str> {
    let folder = Path::new(destinations.first()?.path()?).parent()?;
    let moved = |source: &&Effect| Some(folder.join(Path::new(source.path()?).file_name()?));
    let created =
        |it: &&Effect| Some(it.path().filter(|_| it.category == Category::Create)?.into());
    let expected: BTreeSet<_> = sources.iter().map(moved).collect::<Option<_>>()?;
    let found: BTreeSet<_> = destinations.iter().map(created).collect::<Option<_>>()?;
    // Of two sources with one name, only one would be left.
    (expected == found && expected.len() == sources.len()).then(|| folder.to_str())?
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
