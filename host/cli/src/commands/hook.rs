//! `hook`: the command that Claude Code runs at each of its events.

use std::path::Path;

use clap::{Args, Subcommand};
use countersign_consent::text::visible;
use countersign_consent::time::Seconds;
use countersign_consent::{Refusal, Result};
use countersign_control::parse_duration;
use countersign_hook::Answer;

use crate::output;

/// The one exit code that stops a tool call. To the client, 1 is a warning.
const DENY: i32 = 2;

const EXAMPLES: &str = "\
Claude Code runs this, with an event on stdin. Exit code 2 denies a call, with the reason on stderr.

Examples:
  countersign install claude-code --hooks
  countersign hook --hold 0 < event.json";

#[derive(Subcommand)]
pub(super) enum Hook {
    /// Answer one of Claude Code's hook events
    #[command(after_help = EXAMPLES)]
    Hook(Options),
}

#[derive(Args)]
pub(super) struct Options {
    /// A trusted plugin to stack on `claude-code`
    #[arg(long = "plugin", value_name = "PLUGIN")]
    plugins: Vec<String>,
    /// How long to hold a call for a person before denying it as pending; 0 answers at once [default:
    /// the `hold` setting, 45s]
    #[arg(long, value_name = "SECS", value_parser = parse_duration)]
    hold: Option<Seconds>,
    /// When to give up and deny. Keep it below the hook's `timeout` in Claude Code's settings
    #[arg(long, value_name = "SECS", default_value = "55s", value_parser = parse_duration)]
    deadline: Seconds,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

impl Hook {
    pub(super) fn run(self, home: &Path) -> Result<()> {
        let Self::Hook(Options { plugins, hold, deadline }) = self;
        #[cfg(target_os = "linux")]
        if let Some(host) = countersign_run::ThinClient::find() {
            return report(host.hook(plugins, hold, deadline));
        }
        let hook = countersign_hook::Hook {
            home: std::path::absolute(home).unwrap_or_else(|_| home.to_owned()),
            token: variable("COUNTERSIGN_SESSION").map(Into::into),
            project: variable("CLAUDE_PROJECT_DIR"),
            plugins,
            hold,
            deadline,
        };
        report(hook.answer(std::io::stdin()))
    }
}

/// For a failure before the hook could run. Plain failure would let the tool call through.
pub(crate) fn fail(refusal: Refusal) -> Result<()> {
    report(countersign_hook::answer_failure(refusal, std::io::stdin()))
}

fn report(answer: Answer) -> Result<()> {
    match answer {
        Answer::NoObjection => Ok(()),
        Answer::Warning(refusal) => Err(refusal),
        Answer::Deny(why) => {
            output::note(&visible(&why));
            std::process::exit(DENY)
        }
    }
}
