//! `plugin test`, `diff` and `draft`.

use std::path::Path;

use clap::{Args, Subcommand};
use countersign_authoring::checking::{self, PolicySource, Subject, Suite, TestHarness};
use countersign_consent::Result;
use countersign_gate::explain::Workbench;
use countersign_mcp::probe;

use crate::commands::policy::{Cases, Review, report};
use crate::output::{self, Format};

#[derive(Subcommand)]
pub(in crate::commands) enum Checking {
    /// Run a plugin's cases in the sandbox, and compare it with a server's tools
    Test(Test),
    /// List the calls that a change of plugin makes easier or harder; fail if any is easier
    Diff(Diff),
    /// Print a table for the `rules` plugin, drafted from a server's tools
    Draft(Draft),
}

#[derive(Args)]
struct Options {
    #[command(flatten)]
    cases: Cases,
    /// A folder of Cedar files, or a preset's name, to take verdicts from [default: the trusted
    /// policies]
    #[arg(long, value_name = "DIR")]
    policies: Option<PolicySource>,
    #[command(flatten)]
    format: Format,
}

#[derive(Args)]
#[command(
    after_help = "Examples:\n  countersign plugin test\n  countersign plugin test git -- uvx mcp-server-git"
)]
pub(in crate::commands) struct Test {
    /// The name or file of a plugin or a table [default: the one `.wasm` file in the current folder]
    plugin: Option<String>,
    #[command(flatten)]
    options: Options,
    /// A server to start, only to list its tools
    #[arg(last = true, value_name = "COMMAND")]
    server: Vec<String>,
}

#[derive(Args)]
#[command(
    after_help = "Examples:\n  countersign plugin diff fs my-fs.wasm\n  countersign plugin diff old.wasm new.wasm --accept"
)]
pub(in crate::commands) struct Diff {
    /// The name or file of a plugin or a table
    old: String,
    /// The plugin to compare it with, in the same forms
    new: String,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    review: Review,
}

#[derive(Args)]
#[command(
    after_help = "Example:\n  countersign plugin draft -- npx -y some-mcp-server > some.toml"
)]
pub(in crate::commands) struct Draft {
    /// The server to start, only to list its tools
    #[arg(last = true, required = true, value_name = "COMMAND")]
    server: Vec<String>,
}

impl Checking {
    pub(super) fn run(self, home: &Path) -> Result<()> {
        match self {
            Self::Test(test) => test.run(&Workbench::open(home)?),
            Self::Diff(diff) => diff.run(&Workbench::open(home)?),
            Self::Draft(Draft { server }) => {
                output::print(&checking::draft(&*probe::list_tools(&server)?)?)?;
                output::note(&checking::how_to_use_draft(&server, home));
                Ok(())
            }
        }
    }
}

impl Test {
    fn run(self, workbench: &Workbench) -> Result<()> {
        let Options { cases, policies, format } = self.options;
        let policies = policies.unwrap_or(PolicySource::Trusted);
        let subject = match &self.plugin {
            Some(given) => Subject::load(workbench, given)?,
            None => Subject::here(workbench)?,
        };
        // With a server to compare against, the test is useful even if there are no cases yet.
        let suites = if self.server.is_empty() || cases.cases.is_some() {
            cases.suites(&[&subject], Subject::cases)?
        } else {
            vec![subject.cases()?.unwrap_or_else(Suite::empty)]
        };
        suites.iter().try_for_each(|suite| {
            let harness = TestHarness::for_plugin(workbench, suite, &subject, &subject, &policies)?;
            let live = (!self.server.is_empty()).then(|| probe::list_tools(&self.server));
            report(&checking::test(&harness, live.transpose()?.as_deref())?, format)
        })
    }
}

impl Diff {
    fn run(self, workbench: &Workbench) -> Result<()> {
        let Options { cases, policies, format } = self.options;
        let policies = policies.unwrap_or(PolicySource::Trusted);
        let (old, new) =
            (Subject::load(workbench, &self.old)?, Subject::load(workbench, &self.new)?);
        let suites = cases.suites(&[&old, &new], Subject::cases)?;
        let harness =
            |suite, subject| TestHarness::for_plugin(workbench, suite, subject, &old, &policies);
        let pairs = suites.iter().map(|suite| Ok((harness(suite, &old)?, harness(suite, &new)?)));
        let found = checking::compare(&pairs.collect::<Result<Vec<_>>>()?, None)?;
        self.review.report(found, new.folder(), format)
    }
}
