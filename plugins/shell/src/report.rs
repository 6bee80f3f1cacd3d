//! What the walk of one command has found: its effects, and how to keep it from restricted files.

use std::collections::BTreeSet;
use std::rc::Rc;

use countersign_plugin::path;
use countersign_plugin::{Call, Category, Effect, Extent, Narrowing, Operand};

use crate::checkouts::Checkouts;
use crate::disk::{self, Disk};
use crate::files::{Alias, Files};
use crate::source::{self, Insertion};

/// The host takes 1,024 effects. The rest of them are kept for `unknown` and `execute`.
const MAX_EFFECTS: usize = 900;
const MAX_OPAQUE_EFFECTS: usize = 80;
const MAX_MENTIONS: usize = 3000;

pub(crate) struct Report {
    pub(crate) files: Files,
    pub(crate) roots: Vec<String>,
    pub(crate) home: Option<String>,
    /// The real paths to keep away from. Empty unless the command is being narrowed.
    pub(crate) restricted: Vec<String>,
    insertions: Vec<Insertion>,
    /// What a command has noted for those after it.
    pub(crate) notes: Vec<&'static str>,
    /// Set if the call is to be refused without asking anyone, to what the agent should change.
    pub(crate) refusal: Option<String>,
    /// How many names have been looked up in search of links.
    pub(crate) names_checked: usize,
    /// Each folder whose names are safe to split, with the working folder and the number of files that
    /// had been made by then.
    pub(crate) well_named: Vec<(String, String, usize)>,
    /// The folders in which git runs.
    pub(crate) git_folders: Vec<String>,
    pub(crate) checkouts: Checkouts,
    /// Whether the shell may be in another folder afterwards.
    pub(crate) may_leave_folder: bool,
    #[cfg(test)]
    pub(crate) option_lists: Vec<&'static str>,
    pub(crate) effects: Vec<Effect>,
    /// Each `execute` and `unknown`, with the paths that it mentions.
    opaque: Vec<(Effect, BTreeSet<String>)>,
    mentions: usize,
    /// The known programs that run, each with its subcommands.
    commands: Vec<Vec<String>>,
    /// Each effect with facts that one of those has, and which that is.
    commands_with_facts: Vec<(Effect, Vec<String>)>,
    /// Set if the command cannot be narrowed, to the advice for the agent. That may be empty.
    advice: Option<String>,
}

impl Report {
    pub(crate) fn new(
        call: &Call,
        disk: Rc<dyn Disk>,
        restricted: &[String],
        aliases: Vec<Alias>,
    ) -> Self {
        Self {
            files: Files::new(disk, aliases),
            roots: call.roots.clone(),
            home: call.home.clone(),
            restricted: restricted.to_vec(),
            insertions: Vec::new(),
            notes: Vec::new(),
            refusal: None,
            names_checked: 0,
            well_named: Vec::new(),
            git_folders: Vec::new(),
            checkouts: Checkouts::default(),
            may_leave_folder: false,
            #[cfg(test)]
            option_lists: Vec::new(),
            effects: Vec::new(),
            opaque: Vec::new(),
            mentions: 0,
            commands: Vec::new(),
            commands_with_facts: Vec::new(),
            advice: None,
        }
    }

    /// Adds an effect, and the same effect on whatever the command's own links lead it to.
    /// `is_narrowed` says that the restricted paths beneath it have been dealt with.
    pub(crate) fn add(&mut self, effect: Effect, is_narrowed: bool) {
        let Operand::Path(path) = effect.operand.clone() else {
            return self.push(effect, is_narrowed);
        };
        if !disk::is_possible(&path) {
            return self.unknown("a path is too long", Vec::new());
        }
        let searches = effect.extent == Extent::Subtree && effect.category == Category::Read;
        let detours = self.files.detours(&path, !has_extra(&effect, "no-follow"), searches);
        self.push(effect.clone(), is_narrowed);
        for path in detours.paths.into_iter().filter(|path| disk::is_possible(path)) {
            self.push(Effect { operand: Operand::Path(path), ..effect.clone() }, false);
        }
        let writes_tree = effect.extent == Extent::Subtree
            && matches!(effect.category, Category::Create | Category::Update)
            && !has_extra(&effect, "git");
        if detours.is_incomplete || (writes_tree && self.files.has_new_link_beneath(&path)) {
            self.unknown("it uses a link that it also makes or moves", Vec::new());
        }
    }

    fn push(&mut self, effect: Effect, is_narrowed: bool) {
        let path =
            if let Operand::Path(path) = &effect.operand { Some(path.clone()) } else { None };
        if let Some(path) = &path
            && !self.restricted.is_empty()
        {
            let real = self.files.real(path);
            let is_wide = effect.extent == Extent::Subtree || has_extra(&effect, "git");
            let is_reached = |restricted: &String| {
                path::is_within(&real, restricted)
                    || (!is_narrowed && path::is_within(restricted, &real))
            };
            if is_wide && self.restricted.iter().any(is_reached) {
                self.cannot_narrow("");
            }
        }
        if self.effects.contains(&effect) {
            return;
        }
        if self.effects.len() >= MAX_EFFECTS {
            return self.unknown("it has too many effects to list", Vec::from_iter(path));
        }
        match (effect.category, &path) {
            (Category::Create, Some(path)) => self.files.note_made(path, false),
            (Category::Update | Category::Delete, Some(path)) if !has_extra(&effect, "git") => {
                self.files.note_changed(path);
            }
            _ => {}
        }
        self.effects.push(effect);
    }

    /// The reason is shown to the person and logged, so it must hold nothing from the command.
    pub(crate) fn unknown(&mut self, reason: &'static str, mentions: Vec<String>) {
        self.add_opaque(unknown(reason), mentions);
    }

    /// Adds an `execute` or an `unknown`.
    pub(crate) fn add_opaque(&mut self, mut effect: Effect, mentions: Vec<String>) {
        if self.opaque.len() >= MAX_OPAQUE_EFFECTS {
            effect = unknown("it runs too many programs to list");
        }
        if !self.opaque.iter().any(|(known, _)| *known == effect) {
            self.opaque.push((effect.clone(), BTreeSet::new()));
        }
        for (_, known) in self.opaque.iter_mut().filter(|(known, _)| *known == effect) {
            for mention in &mentions {
                if self.mentions <= MAX_MENTIONS && known.insert(mention.clone()) {
                    self.mentions += 1;
                }
            }
        }
    }

    pub(crate) fn name_command(&mut self, words: Vec<String>) {
        // A rule on a program also holds for each of its subcommands.
        if !self.commands.iter().any(|known| known.starts_with(&words)) {
            self.commands.retain(|known| !words.starts_with(known));
            self.commands.push(words);
        }
    }

    /// Says that this effect, which has facts, comes from that command.
    pub(crate) fn name_command_of(&mut self, effect: &Effect, words: Vec<String>) {
        let pair = (effect.clone(), words);
        if !self.commands_with_facts.contains(&pair) && self.commands_with_facts.len() < MAX_EFFECTS
        {
            self.commands_with_facts.push(pair);
        }
    }

    pub(crate) fn reads_environment(&mut self) {
        let effect = Effect::read(Operand::item(["environment"]));
        self.add(effect.each_time("environment variables can hold credentials"), false);
    }

    pub(crate) fn insert(&mut self, insertion: Insertion) {
        if !self.insertions.contains(&insertion) {
            self.insertions.push(insertion);
        }
    }

    /// With advice, the call is refused and the agent is told it. Without, a person may sign.
    pub(crate) fn cannot_narrow(&mut self, advice: &str) {
        if self.advice.as_ref().is_none_or(String::is_empty) {
            self.advice = Some(advice.into());
        }
    }

    pub(crate) fn is_in_roots(&self, real: &str) -> bool {
        self.roots.iter().any(|root| path::is_within(real, root))
    }

    /// Git takes any folder with a `HEAD` or a `.git` for a repository, and runs the programs that its
    /// settings name. The host has checked only the repository that is there now.
    fn may_make_repository(&self, effect: &Effect) -> bool {
        let Operand::Path(path) = &effect.operand else { return false };
        if !matches!(effect.category, Category::Create | Category::Update)
            || has_extra(effect, "git")
            || self.git_folders.is_empty()
        {
            return false;
        }
        let real = if has_extra(effect, "no-follow") {
            self.files.unfollowed(path)
        } else {
            self.files.real(path)
        };
        let real = real.to_ascii_lowercase();
        let made = match disk::last_name(&real) {
            "head" | ".git" => disk::parent(&real),
            _ if self.files.is_aliased(path)
                || (effect.category == Category::Create && effect.extent == Extent::Subtree) =>
            {
                &real
            }
            _ => return false,
        };
        self.git_folders.iter().any(|folder| path::is_within(&folder.to_ascii_lowercase(), made))
    }

    /// A call with no effect would count as `unknown`. So one that touches nothing reads the item
    /// `conversation`, which the host logs and never asks about.
    pub(crate) fn into_effects(mut self) -> Vec<Effect> {
        if self.effects.iter().any(|effect| self.may_make_repository(effect)) {
            self.unknown("it may run git in a repository that it also makes", Vec::new());
        }
        if self.mentions > MAX_MENTIONS {
            self.unknown("it names too many paths to check", Vec::new());
        }
        for (effect, mentions) in self.opaque {
            let mentions = Vec::from_iter(mentions);
            self.effects.push(if mentions.is_empty() {
                effect
            } else {
                effect.mentions(&mentions)
            });
        }
        if self.effects.is_empty() {
            self.effects.push(Effect::read(Operand::item(["conversation"])));
        }
        // A rule on a command is judged with the facts of the effect that names it.
        let with_facts = &self.commands_with_facts;
        let is_named = |words: &Vec<String>| {
            with_facts.iter().any(|(effect, its)| its == words && self.effects.contains(effect))
        };
        self.commands.retain(|words| !is_named(words));
        let carrier =
            self.effects.iter().position(|it| with_facts.iter().all(|(its, _)| its != it));
        for (index, effect) in self.effects.iter_mut().enumerate() {
            let own = with_facts.iter().filter(|(its, _)| its == effect).map(|(_, words)| words);
            let others = self.commands.iter().filter(|_| index == carrier.unwrap_or(0));
            let commands = Vec::from_iter(own.chain(others).cloned());
            if !commands.is_empty() {
                *effect = effect.clone().commands(&commands);
            }
        }
        self.effects
    }

    pub(crate) fn into_narrowing(self, call: &Call, command: &str) -> Narrowing {
        match (self.advice, source::insert(command, &self.insertions)) {
            (Some(advice), _) => {
                Narrowing::Impossible(Some(advice).filter(|text| !text.is_empty()))
            }
            (None, _) if self.insertions.is_empty() => Narrowing::Unaffected,
            (None, Some(narrower)) => Narrowing::with_argument(call, "command", narrower),
            (None, None) => Narrowing::Impossible(None),
        }
    }
}

fn unknown(reason: &str) -> Effect {
    Effect::unknown(Operand::None).each_time(reason)
}

fn has_extra(effect: &Effect, name: &str) -> bool {
    effect.extra.iter().any(|(known, _)| known == name)
}
