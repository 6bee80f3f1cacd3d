//! `elevate`: the command with which an agent in a run asks for more than the run has.

use clap::{Args, Subcommand};
use countersign_consent::site::Site;
use countersign_consent::time::Seconds;
use countersign_consent::{Reason, Result};
use countersign_control::parse_duration;

const EXAMPLES: &str = "\
A person signs for it each time. Well-known commands, such as `git push`, `gh` and `npm publish`, need
no flags. The command's standard input is empty, and its exit code is passed on.

Examples:
  countersign elevate -- git push
  countersign elevate -- gh pr create --fill
  countersign elevate --variable DEPLOY_TOKEN --site api.example.com -- ./deploy.sh";

#[derive(Subcommand)]
pub(super) enum Elevate {
    /// Inside a run, ask to run one command with a credential or a site that the run lacks
    #[command(after_help = EXAMPLES)]
    Elevate(Options),
}

#[derive(Args)]
pub(super) struct Options {
    /// A site that the command connects to
    #[arg(long = "site", value_name = "HOST[:PORT]")]
    sites: Vec<Site>,
    /// A variable that the command needs, from the shell in which the run was started
    #[arg(long = "variable", value_name = "NAME")]
    variables: Vec<String>,
    /// A file that the command needs to read, and that the run hides or leaves out
    #[arg(long = "file", value_name = "PATH")]
    files: Vec<String>,
    /// How long to wait for a person; 0 returns at once [default: the `hold` setting, 45s]
    #[arg(long, value_name = "SECS", value_parser = parse_duration)]
    hold: Option<Seconds>,
    /// The command line
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

impl Elevate {
    pub(super) fn run(self) -> Result<()> {
        let Self::Elevate(options) = self;
        match options.ask_host()? {
            Some(code) => std::process::exit(code),
            None => Err(Reason::NotInRun.because(
                "`elevate` works only inside `countersign run`. Outside a run, start the command itself.",
            )),
        }
    }
}

impl Options {
    /// The command's exit code, or none if there is no run to ask.
    #[cfg(target_os = "linux")]
    fn ask_host(self) -> Result<Option<i32>> {
        let Some(host) = countersign_run::ThinClient::find() else { return Ok(None) };
        let Self { sites, variables, files, hold, command } = self;
        let directory = countersign_disk::paths::from_command_line(".")?;
        let elevation =
            countersign_run::Elevation { command, directory, sites, variables, files, hold };
        host.elevate(elevation).map(Some)
    }

    #[cfg(not(target_os = "linux"))]
    fn ask_host(self) -> Result<Option<i32>> {
        Ok(None)
    }
}
