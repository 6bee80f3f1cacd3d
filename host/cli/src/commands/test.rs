//! `test`.

use std::path::PathBuf;

use clap::Args;
use countersign_consent::Result;
use countersign_disk::io_refusal;
use countersign_scenarios::Options;

use crate::output::{self, Format};

#[derive(Args)]
#[command(after_help = "Examples:\n  \
    countersign test\n  \
    countersign test mail.toml --verbose\n  \
    countersign test --junit report.xml\n\n\
    A scenario is a TOML file of steps, such as:\n\n  \
    version = 1\n\n  \
    [[step]]\n  \
    server = \"files\"\n  \
    tool = \"write\"\n  \
    arguments = { path = \"notes.md\", content = \"hi\" }\n  \
    expect = \"asks\"\n\n  \
    [[step]]\n  \
    approve = \"once\"\n  \
    expect = \"runs\"\n  \
    files = { \"notes.md\" = \"hi\" }\n\n\
    docs/scenarios.md has every key.")]
pub(super) struct Test {
    /// A scenario's file, or a folder of them [default: scenario*.toml and scenarios/*.toml]
    #[arg(value_name = "SCENARIO")]
    scenarios: Vec<PathBuf>,
    /// Also write a JUnit XML report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Show the outcome, effects, requests and prompt of every step
    #[arg(long, short)]
    verbose: bool,
    /// Start the `command` of a scenario's server. It runs unconfined
    #[arg(long)]
    start_servers: bool,
    #[command(flatten)]
    format: Format,
}

impl Test {
    pub(super) fn run(self) -> Result<()> {
        let options = Options { start_servers: self.start_servers };
        let report = countersign_scenarios::test(&self.scenarios, &options)?;
        if self.format.json {
            output::json(&report)?;
        } else {
            output::print(&report.text(self.verbose))?;
        }
        if let Some(file) = &self.junit {
            let write = || {
                file.parent().map(std::fs::create_dir_all).transpose()?;
                std::fs::write(file, report.junit()?)
            };
            write()
                .map_err(|error| io_refusal(format!("cannot write {}", file.display()), &error))?;
        }
        report.outcome()
    }
}
