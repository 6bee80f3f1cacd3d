//! The `countersign` binary: a consent host for AI agents' tool calls.

mod commands;
mod demo;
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
    let matches = Cli::command().get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let log = tracing_subscriber::fmt()
        .with_writer(|| countersign_mcp::Diagnostics)
        .with_target(false)
        .without_time();
    log.with_max_level(tracing_subscriber::filter::LevelFilter::WARN).init();
    match check_party(&matches).and_then(|()| cli.run(&home()?)) {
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
}
