//! What a command's table is given: the means to report effects, and to have other commands judged.

mod narrowing;
mod operands;
mod trees;

use countersign_plugin::path::Kind;
use countersign_plugin::{Effect, NOT_KNOWN, Operand};

use crate::checkouts::{Place, Succeeded};
use crate::commands::{BranchChange, with_branch_changes};
use crate::options::{Options, Order, Takes};
use crate::report::Report;
use crate::word::{Found, Stream, Word};
use crate::{disk, mentions};

pub(crate) use narrowing::{Exclusions, Restricted};

/// Reports what one program does with these arguments.
pub(crate) type Describe = fn(&mut Context, &[Word]);

/// The names of some programs, separated by spaces, and what they do.
pub(crate) type Row = (&'static str, Describe);

/// Something that a command runs in its turn.
pub(crate) struct Nested {
    pub(crate) run: Run,
    pub(crate) folder: Option<String>,
    pub(crate) stdin: Stream,
    /// The variables that are set for it.
    pub(crate) environment: Vec<(String, Word)>,
    /// Whether what it prints is all that the outer command prints.
    pub(crate) passes_output: bool,
}

pub(crate) enum Run {
    Command(Vec<Word>),
    /// A new shell, with its text and its arguments from `$0` on.
    Script {
        text: Word,
        arguments: Vec<Word>,
        is_posix: bool,
    },
}

/// One run of one program.
pub(crate) struct Context<'a> {
    pub(crate) report: &'a mut Report,
    pub(crate) stdin: Stream,
    pub(crate) stdout: Stream,
    pub(crate) nested: Vec<Nested>,
    /// The variables that are set for this command alone.
    pub(crate) environment: Vec<(String, Word)>,
    /// Whether another program runs it, so that no alias or function of the shell's stands in for it.
    pub(crate) is_wrapped: bool,
    /// The checkouts that are sure to have happened, which include this program's once it succeeds.
    pub(crate) succeeded: Succeeded,
    /// What this run of git does to branches. Its updates and its `execute` carry that as facts.
    pub(crate) branch_changes: Vec<BranchChange>,
    /// The options whose next word is only a message, so that a path in it is not taken to be opened.
    pub(crate) message_options: &'static [&'static str],
    /// The program and its arguments.
    words: &'a [Word],
    name: &'a str,
    folder: Option<String>,
    is_unknown: bool,
    has_executed: bool,
}

impl<'a> Context<'a> {
    pub(crate) fn new(
        report: &'a mut Report,
        words: &'a [Word],
        folder: Option<&str>,
        stdin: Stream,
    ) -> Self {
        Self {
            folder: folder.map(|folder| report.files.real(folder)),
            report,
            stdin,
            stdout: Stream::Unknown,
            nested: Vec::new(),
            environment: Vec::new(),
            is_wrapped: false,
            succeeded: Succeeded::default(),
            branch_changes: Vec::new(),
            message_options: &[],
            words,
            name: words.first().and_then(Word::text).map_or("", disk::last_name),
            is_unknown: false,
            has_executed: false,
        }
    }

    /// The last name of the program's path.
    pub(crate) fn name(&self) -> &'a str {
        self.name
    }

    pub(crate) fn program(&self) -> Word {
        self.words.first().cloned().unwrap_or_else(|| Word::known(""))
    }

    /// Whether the program is found by its name, or is the system's own copy.
    pub(crate) fn is_system_program(&self) -> bool {
        let typed = self.words.first().and_then(Word::text);
        matches!(
            typed.and_then(|typed| typed.strip_suffix(self.name)),
            Some("" | "/bin/" | "/usr/bin/")
        )
    }

    /// The real path of the folder that the program works in.
    pub(crate) fn folder(&self) -> Option<String> {
        self.folder.clone()
    }

    /// For a flag such as `git -C`. It lasts for the rest of this command.
    pub(crate) fn change_folder(&mut self, word: &Word) {
        self.folder = self.path(word).map(|path| self.real(&path));
    }

    pub(crate) fn kind(&self, path: &str) -> Option<Kind> {
        self.report.files.kind(path)
    }

    pub(crate) fn real(&self, path: &str) -> String {
        self.report.files.real(path)
    }

    pub(crate) fn list(&self, folder: &str) -> Option<Vec<String>> {
        self.report.files.list(folder)
    }

    /// Parses flags that may stand anywhere, and reports what they read and write.
    pub(crate) fn options(&mut self, list: &'static str, words: &[Word]) -> Options {
        let options = Options::parse(&[list], words, Order::Mixed);
        self.accept(&options);
        options
    }

    /// The same, for a program whose flags end at its first operand.
    pub(crate) fn leading_options(&mut self, list: &'static str, words: &[Word]) -> Options {
        let options = Options::parse(&[list], words, Order::FlagsFirst);
        self.accept(&options);
        options
    }

    /// Reports a flag that is not known, and the files that flags name.
    pub(crate) fn accept(&mut self, options: &Options) {
        #[cfg(test)]
        self.report.option_lists.extend(&options.lists);
        if let Some(problem) = options.problem {
            self.unknown(problem);
        }
        for flag in &options.flags {
            match (flag.takes, flag.value.as_ref().filter(|value| !value.is("-"))) {
                (Takes::InputFile, Some(file)) => self.read(file),
                (Takes::OutputFile, Some(file)) => self.write(file),
                _ => {}
            }
        }
    }

    pub(crate) fn emit(&mut self, effect: Effect) {
        self.report.add(effect, false);
    }

    pub(crate) fn reads_environment(&mut self) {
        self.report.reads_environment();
    }

    /// Says that the command cannot be worked out. The reason is logged, so it is fixed text.
    pub(crate) fn unknown(&mut self, reason: &'static str) {
        // One reason for each command is enough for the person.
        if !std::mem::replace(&mut self.is_unknown, true) {
            self.add_opaque(Effect::unknown(Operand::None).each_time(reason));
        }
    }

    /// The same, for a command that contacts a site which cannot be named. The host then counts the session
    /// as having read one.
    pub(crate) fn unknown_site(&mut self, reason: &'static str) {
        self.is_unknown = true;
        self.add_opaque(Effect::unknown(Operand::None).each_time(reason).fact("site", NOT_KNOWN));
    }

    /// Says that the program runs and cannot be seen into. Its name comes before these subcommands.
    pub(crate) fn execute(&mut self, subcommands: &[&str]) {
        self.has_executed = true;
        let Some(program) = self.program_name() else {
            return self.unknown("its program is not known");
        };
        let words =
            Vec::from_iter([program.as_str()].into_iter().chain(subcommands.iter().copied()));
        let effect = match &self.folder {
            Some(folder) if self.report.is_in_roots(folder) => Effect::execute(&words),
            Some(_) => Effect::execute(&words).each_time("it runs outside the project"),
            None => Effect::execute(&words).each_time("the folder that it runs in is not known"),
        };
        with_branch_changes(self, effect).into_iter().for_each(|effect| self.add_opaque(effect));
    }

    /// Says that git ends on this branch, revision or `-`, if the program succeeds.
    pub(crate) fn checks_out(&mut self, place: &Place, name: &str) {
        self.report.checkouts.add(place, name, &mut self.succeeded);
    }

    /// Names the command with these subcommands, so that a rule which singles it out holds although it
    /// is no `execute`. The program's own name is always given.
    pub(crate) fn names(&mut self, subcommands: &[&str]) {
        let words = [self.name].into_iter().chain(subcommands.iter().copied());
        self.report.name_command(words.map(String::from).collect());
    }

    pub(crate) fn has_executed(&self) -> bool {
        self.has_executed
    }

    /// The name that grants and the log use. A path in the project is given from its root, so that
    /// one name always means one file.
    fn program_name(&mut self) -> Option<String> {
        let program = self.program();
        let name = if self.is_system_program() {
            self.name.to_owned()
        } else {
            let path = self.path(&program)?;
            let detours = self.report.files.detours(&path, true, false);
            let is_device =
                ["/dev/", "/proc/"].iter().any(|folder| self.real(&path).starts_with(folder));
            if is_device || detours.is_incomplete || !detours.paths.is_empty() {
                return None;
            }
            let path = self.report.files.unfollowed(&path);
            let relative = self.report.roots.first().and_then(|root| disk::beneath(&path, root));
            relative.map_or(path.clone(), |relative| format!("./{relative}"))
        };
        // The words of a name are joined by spaces, so a space inside one would make it ambiguous.
        // A brace or a bracket is syntax to some shell, as in zsh's `{rm a}`.
        let is_odd = |c: char| c.is_whitespace() || c.is_control() || "={[".contains(c);
        Some(name).filter(|name| (1..=200).contains(&name.len()) && !name.contains(is_odd))
    }

    fn add_opaque(&mut self, effect: Effect) {
        let is_message = |index: usize, word: &Word| {
            let before = index.checked_sub(1).and_then(|index| self.words.get(index));
            before.and_then(Word::text).is_some_and(|flag| self.message_options.contains(&flag))
                // The option before it could itself be a value, and this word an option.
                && word.text().is_some_and(|text| text.starts_with("- ") || !text.starts_with('-'))
        };
        let own = self.words.iter().enumerate().filter(|(index, word)| !is_message(*index, word));
        let words =
            self.environment.iter().map(|(_, value)| value).chain(own.map(|(_, word)| word));
        let mut texts: Vec<&str> = Vec::new();
        for word in words {
            texts.extend(word.text().map_or([word.start(), &word.typed], |text| [text, ""]));
            texts.extend(
                word.found()
                    .iter()
                    .flat_map(|found| found.folders.iter().chain(&found.paths))
                    .map(String::as_str),
            );
        }
        // A program that is found by its name is no path in this folder.
        if self.is_system_program()
            && (self.name == "countersign" || !self.name.eq_ignore_ascii_case("countersign"))
        {
            texts.remove(2 * self.environment.len());
        }
        match &self.stdin {
            Stream::Text(text) | Stream::Partly(text) => texts.push(text),
            Stream::Found(found) => texts.extend(found.paths.iter().map(String::as_str)),
            _ => {}
        }
        mentions::add_opaque(self.report, effect, self.folder.as_deref(), &texts);
        // Their words are messages and titles. An option of theirs that runs a command is unknown anyway.
        if !(self.is_system_program() && matches!(self.name, "git" | "gh")) {
            mentions::add_own_commands(self.report, self.folder.as_deref(), &texts);
        }
    }

    /// A description of paths that this command prints, all beneath these absolute folders.
    pub(crate) fn found(&self, folders: Vec<String>) -> Found {
        Found { base: self.folder(), folders, ..Found::default() }
    }

    /// Has another command judged, once this one's table returns.
    pub(crate) fn run(&mut self, words: Vec<Word>) {
        self.queue(Run::Command(words), false);
    }

    /// Has shell text judged, as a new shell would run it.
    pub(crate) fn run_script(&mut self, text: &Word, arguments: &[Word]) {
        let (text, arguments) = (text.clone(), arguments.to_vec());
        let is_posix = !matches!(self.name, "bash" | "zsh");
        self.queue(Run::Script { text, arguments, is_posix }, false);
    }

    /// As [`Self::run`], for a wrapper that prints nothing of its own.
    pub(crate) fn wrap(&mut self, words: &[Word]) {
        self.queue(Run::Command(words.to_vec()), true);
    }

    fn queue(&mut self, run: Run, passes_output: bool) {
        let (folder, stdin, environment) =
            (self.folder(), self.stdin.clone(), self.environment.clone());
        self.nested.push(Nested { run, folder, stdin, environment, passes_output });
    }
}

impl Context<'_> {
    pub(crate) fn roots(&self) -> Vec<String> {
        self.report.roots.clone()
    }

    pub(crate) fn home(&self) -> Option<String> {
        self.report.home.clone()
    }

    /// The effects so far, apart from `execute` and `unknown`.
    pub(crate) fn effects(&self) -> impl Iterator<Item = &Effect> {
        self.report.effects.iter()
    }

    /// Leaves a note for the commands after this one.
    pub(crate) fn note(&mut self, note: &'static str) {
        self.report.notes.push(note);
    }

    pub(crate) fn noted(&self, note: &str) -> bool {
        self.report.notes.contains(&note)
    }
}
