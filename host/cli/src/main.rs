//! The `countersign` binary: a consent host for AI agents' tool calls.

mod commands;
mod demo;
mod log;
mod output;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgMatches, CommandFactory, FromArgMatches};
use countersign_consent::operation::{self, COMMANDS, Party};
use countersign_consent::text::visible;
use countersign_consent::{Reason, Result};
use countersign_surfaces::terminal;
use etcetera::BaseStrategy;

use commands::Cli;

fn main() -> ExitCode {
    #[cfg(target_os = "linux")]
    if let Some(code) = countersign_confine::run_as_part_of_sandbox() {
        return code;
    }
    #[cfg(target_os = "linux")]
    if let Some(lines) = countersign_run::watchdog::run_as_recovery() {
        lines.iter().for_each(|line| output::note(&visible(line)));
        return ExitCode::SUCCESS;
    }
    #[cfg(target_os = "linux")]
    if let Some(served) = countersign_surfaces::web::serve_if_started_by_run() {
        return exit_code(served);
    }
    if let Some(played) = countersign_scenarios::play_if_started_by_test() {
        countersign_mcp::Diagnostics::drain();
        return exit_code(played);
    }
    let matches = commands::help::grouped(Cli::command()).get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let done = match log::start().and_then(|()| check_party(&matches)).and_then(|()| home()) {
        Ok(home) => cli.run(&home),
        Err(refusal) => match matches.subcommand_matches("hook") {
            Some(arguments) => commands::hook::fail(arguments, refusal),
            None => Err(refusal),
        },
    };
    countersign_mcp::Diagnostics::drain();
    exit_code(done)
}

fn exit_code(done: Result<()>) -> ExitCode {
    match done {
        Ok(()) => ExitCode::SUCCESS,
        Err(refusal) => {
            output::note(&format!("countersign: {}", visible(&refusal.to_string())));
            ExitCode::FAILURE
        }
    }
}

/// Holds a command to what is declared of it, before any of it runs.
fn check_party(matches: &ArgMatches) -> Result<()> {
    let words = std::iter::successors(matches.subcommand(), |(_, rest)| rest.subcommand());
    let verb = words.map(|(word, _)| word).collect::<Vec<_>>().join(" ");
    match operation::find(COMMANDS, &verb).map(|operation| operation.party) {
        Some(Party::Agent | Party::Human) => Ok(()),
        Some(Party::HumanOutsideAgentShell) => terminal::require_not_agent(&verb),
        Some(Party::HumanAtTerminal) => terminal::require_person(&verb),
        None => Err(Reason::MethodUnknown.because(format!("`{verb}` is not a declared operation"))),
    }
}

fn home() -> Result<PathBuf> {
    if let Some(home) = std::env::var_os("COUNTERSIGN_HOME").filter(|home| !home.is_empty()) {
        return Ok(home.into());
    }
    let platform = etcetera::base_strategy::choose_native_strategy();
    let unknown =
        |_| Reason::NotInitialized.because("there is no home folder. Set COUNTERSIGN_HOME.");
    Ok(platform.map_err(unknown)?.data_dir().join("countersign"))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn verbs(command: &clap::Command, above: &str) -> Vec<String> {
        let named = |sub: &clap::Command| verbs(sub, format!("{above} {}", sub.get_name()).trim());
        if command.has_subcommands() {
            command.get_subcommands().flat_map(named).collect()
        } else {
            vec![above.into()]
        }
    }

    #[test]
    fn every_command_is_declared_exactly_once() {
        let mut offered = verbs(&Cli::command(), "");
        let mut declared: Vec<_> = COMMANDS.iter().map(|operation| operation.name).collect();
        offered.sort();
        declared.sort();
        assert_eq!(offered, declared);
        assert_eq!(declared.iter().collect::<BTreeSet<_>>().len(), declared.len());
    }

    /// The command lines in the help of a command, and of those beneath it.
    fn examples(command: &clap::Command) -> Vec<String> {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let own =
            help.lines().filter(|line| line.starts_with("  ") && line.contains("countersign "));
        own.map(str::to_owned).chain(command.get_subcommands().flat_map(examples)).collect()
    }

    #[test]
    fn a_command_that_takes_arguments_has_examples_and_they_parse() {
        let root = Cli::command();
        for command in root.get_subcommands() {
            let takes = command.has_subcommands()
                || command.get_arguments().any(|argument| argument.get_id() != "json");
            assert!(!takes || !examples(command).is_empty(), "{command} has no example");
        }
        for line in examples(&root).iter().filter(|line| line.starts_with("  countersign ")) {
            let words = shell_words::split(line).unwrap().into_iter();
            let words =
                words.take_while(|word| !["<", ">", "|", "&", "&&"].contains(&word.as_str()));
            assert_eq!(root.clone().try_get_matches_from(words).err().map(|e| e.to_string()), None);
        }
    }
}
