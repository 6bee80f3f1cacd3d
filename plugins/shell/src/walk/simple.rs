//! One simple command: its assignments, words and redirections, and then the program that it names.

use brush_parser::ast::{self, CommandPrefixOrSuffixItem as Item};

use super::state::{ARGUMENTS, Environment, Outcome, State};
use super::{Walker, assignments, builtins};
use crate::checkouts::Succeeded;
use crate::commands;
use crate::context::{Context, Nested, Run};
use crate::word::{Stream, Value, Word};

impl Walker {
    pub(super) fn simple(&mut self, command: &ast::SimpleCommand, mut state: State) -> Outcome {
        self.stdout = Stream::Unknown;
        if !self.spend(0) {
            return Outcome::either(vec![state]);
        }
        let before = state.clone();
        let prefix = command.prefix.iter().flat_map(|prefix| &prefix.0);
        let suffix = command.suffix.iter().flat_map(|suffix| &suffix.0);
        let declares =
            command.word_or_name.as_ref().is_some_and(|name| assignments::declares(&name.value));
        let mut words = command
            .word_or_name
            .as_ref()
            .map_or_else(Vec::new, |name| self.expand(name, &mut state));
        let mut declared = Vec::new();
        for item in suffix.clone() {
            match item {
                Item::AssignmentWord(assignment, word) if declares => {
                    declared.extend(self.assigned_value(assignment, word, &mut state));
                }
                Item::Word(word) | Item::AssignmentWord(_, word) => {
                    words.extend(self.expand(word, &mut state))
                }
                Item::ProcessSubstitution(kind, subshell) => {
                    words.push(self.process_substitution(kind, subshell, &state))
                }
                Item::IoRedirect(_) => {}
            }
        }
        let environment = self.prefix_assignments(prefix.clone(), &words, &mut state);
        let redirects: Vec<_> = prefix
            .chain(suffix)
            .filter_map(
                |item| if let Item::IoRedirect(redirect) = item { Some(redirect) } else { None },
            )
            .collect();
        // Shells differ on whether a redirection sees the assignments beside it.
        if words.is_empty() && state != before {
            self.redirect(&redirects, &mut before.clone());
        }
        let redirection = self.redirect(&redirects, &mut state);
        let stdin = redirection.stdin.clone().unwrap_or_else(|| self.stdin.clone());
        let outer_stdin = std::mem::replace(&mut self.stdin, stdin);
        let mut outcome = match words.first() {
            None => Outcome::either(vec![state]),
            Some(_) if declares => self.declare(&words, declared, &environment, state),
            Some(_) => self.run(&words, &environment, true, state),
        };
        // `exec` replaces the shell's own input, and may do so inside a function or `eval`.
        let is_input_replaced = match redirection.stdin {
            Some(_) => words.last().is_some_and(|last| last.is("exec")),
            None => self.stdin == Stream::Inherited,
        };
        self.stdin = if is_input_replaced { Stream::Inherited } else { outer_stdin };
        redirection.finish(&mut outcome, &mut self.stdout, before);
        outcome
    }

    /// Runs a function, a builtin or a program.
    pub(super) fn run(
        &mut self,
        words: &[Word],
        environment: &Environment,
        finds_functions: bool,
        mut state: State,
    ) -> Outcome {
        let Some((program, arguments)) = words.split_first() else {
            return Outcome::success(vec![state]);
        };
        let function = state
            .functions
            .iter()
            .rfind(|(name, _)| finds_functions && program.is(name))
            .map(|(_, index)| *index);
        if function.is_none() && !program.text().is_some_and(builtins::is_builtin) {
            let folder = state.folder.as_deref().map(String::from);
            let (stdin, environment) = (self.stdin.clone(), environment.clone());
            let mut succeeded = state.clone();
            let checkouts = &mut succeeded.checkouts;
            self.program(words, folder.as_deref(), stdin, environment, false, checkouts);
            return Outcome { succeeded: vec![succeeded], failed: vec![state] };
        }
        for (name, word) in environment {
            state.set(name, vec![word.value.clone()]);
        }
        let mut outcome = self.deeper(state, &mut |walker, state| match function {
            Some(index) => walker.call_function(
                index,
                arguments.iter().map(|word| word.value.clone()).collect(),
                state,
            ),
            None => walker.builtin(words, environment, state),
        });
        // Whether these last beyond the command depends on the shell.
        outcome.for_each(|state| {
            environment
                .iter()
                .filter(|(name, _)| name != "IFS")
                .for_each(|(name, _)| state.forget(name))
        });
        outcome
    }

    /// Asks the tables what a program does, and follows whatever it runs in its turn.
    fn program(
        &mut self,
        words: &[Word],
        folder: Option<&str>,
        stdin: Stream,
        environment: Environment,
        is_wrapped: bool,
        checkouts: &mut Succeeded,
    ) {
        let input_size = if let Stream::Text(text) = &stdin { text.len() } else { 0 };
        if !self.spend(input_size + 1000 * words.len()) {
            return;
        }
        let mut cx = Context::new(&mut self.report, words, folder, stdin);
        (cx.environment, cx.is_wrapped) = (environment, is_wrapped);
        cx.succeeded = checkouts.clone();
        commands::describe(&mut cx, words.get(1..).unwrap_or_default());
        *checkouts = cx.succeeded;
        let (mut stdout, nested) = (cx.stdout, cx.nested);
        for nested in nested {
            let passes_output = nested.passes_output;
            let mut after = checkouts.clone();
            self.nested(nested, &mut after);
            // A wrapper such as `timeout` succeeds only if its command does.
            if passes_output {
                *checkouts = after;
                stdout = self.stdout.clone();
            }
        }
        self.stdout = stdout;
    }

    fn nested(
        &mut self,
        Nested { run, folder, stdin, environment, .. }: Nested,
        checkouts: &mut Succeeded,
    ) {
        let mut state = State::new(folder.as_deref().map(Into::into));
        state.checkouts = checkouts.clone();
        self.stdout = Stream::Unknown;
        match run {
            Run::Command(words) => {
                self.deeper(state, &mut |walker, _| {
                    if !words.is_empty() {
                        walker.program(
                            &words,
                            folder.as_deref(),
                            stdin.clone(),
                            environment.clone(),
                            true,
                            checkouts,
                        );
                    }
                    Outcome::default()
                });
            }
            Run::Script { text, arguments, is_posix } => {
                for (name, word) in environment {
                    state.set(&name, vec![word.value]);
                }
                let mut values = arguments.into_iter().map(|word| word.value);
                match values.next() {
                    Some(many @ (Value::Words | Value::Numbers | Value::ManyFound(_))) => {
                        state.set("0", vec![many.clone()]);
                        state.set(ARGUMENTS, [many].into_iter().chain(values).collect());
                    }
                    first => {
                        state.set("0", vec![first.unwrap_or_else(Value::any_text)]);
                        state.set(ARGUMENTS, values.collect());
                    }
                }
                let was_posix = std::mem::replace(&mut self.is_posix, is_posix);
                let locals = std::mem::take(&mut self.locals);
                self.in_subshell(|walker| {
                    walker.stdin = stdin;
                    walker.script_in_word(&text, state)
                });
                (self.is_posix, self.locals) = (was_posix, locals);
            }
        }
    }

    pub(super) fn script_in_word(&mut self, word: &Word, state: State) -> Outcome {
        let Some(text) = word.text() else {
            self.unknown("it runs shell text that is not known", &word.typed, &state);
            return Outcome::either(vec![state]);
        };
        self.script(text, word.source.clone(), false, state)
    }
}
