//! `policy`.

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use countersign_authoring::checking::{
    self, Accepted, Comparison, PolicySource, Report, RuleChanges, Suite, TestHarness,
};
use countersign_consent::Result;
use countersign_consent::text::visible;
use countersign_consent::time::Moment;
use countersign_control::history::parse_time;
use countersign_gate::explain::Workbench;

use crate::output::{self, Format};

#[derive(Subcommand)]
pub(super) enum Policy {
    /// Find mistakes in policies, rules that can never match, and files that are not loaded
    #[command(
        after_help = "Example:\n  countersign policy check --policies policies --plugin notes.wasm"
    )]
    Check {
        #[command(flatten)]
        policies: Policies,
        /// The file of a plugin or a table that is not trusted yet, whose facts the rules may read
        #[arg(long = "plugin", value_name = "FILE")]
        plugins: Vec<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Check the verdicts that a file of cases expects, and list the rules that no case reaches
    #[command(after_help = "Example:\n  countersign policy test --policies ./policies --all-rules")]
    Test {
        #[command(flatten)]
        policies: Policies,
        #[command(flatten)]
        cases: Cases,
        /// Also fail if there is a rule that no case reaches
        #[arg(long)]
        all_rules: bool,
        #[command(flatten)]
        format: Format,
    },
    /// List the calls that a change of policy makes easier or harder; fail if any is easier
    #[command(after_help = "Examples:\n  \
        countersign policy diff trusted ./policies\n  \
        countersign policy diff ./released ./policies --accept\n  \
        countersign audit export | countersign policy diff trusted ./policies --audit - --since 7d")]
    Diff {
        /// A folder of Cedar files, a preset's name, or `trusted` for the policy in force
        old: PolicySource,
        /// The same
        new: PolicySource,
        #[command(flatten)]
        cases: Cases,
        #[command(flatten)]
        review: Review,
        /// Compare the calls in this audit export, in place of any cases. `-` is the standard input
        #[arg(long, value_name = "FILE", conflicts_with_all = ["cases", "accept", "accepted"])]
        audit: Option<PathBuf>,
        /// Compare only the export's calls from then on: how long ago (`7d`), or a time in UTC
        #[arg(long, value_name = "TIME", value_parser = parse_time, requires = "audit")]
        since: Option<Moment>,
        #[command(flatten)]
        format: Format,
    },
}

#[derive(Args)]
pub(super) struct Policies {
    /// A folder of Cedar files, or a preset's name [default: the state directory's policies, with
    /// any edits that are not yet trusted]
    #[arg(long, value_name = "DIR")]
    policies: Option<PolicySource>,
}

impl Policies {
    fn source(self, home: &Path) -> Result<PolicySource> {
        self.policies.map_or_else(|| PolicySource::edited(home), Ok)
    }
}

#[derive(Args)]
pub(super) struct Cases {
    /// A file of cases [default: the cases.toml that goes with what is tested, or else the current
    /// folder's]
    #[arg(long, value_name = "FILE")]
    pub(super) cases: Option<PathBuf>,
}

impl Cases {
    /// The file that was given, or else those that go with the things under test.
    pub(super) fn suites<T>(
        &self,
        tested: &[&T],
        own: fn(&T) -> Result<Option<Suite>>,
    ) -> Result<Vec<Suite>> {
        match &self.cases {
            Some(file) => Ok(vec![Suite::read(file)?]),
            None => Suite::among(tested.iter().map(|one| own(one)).collect::<Result<Vec<_>>>()?),
        }
    }
}

#[derive(Args)]
pub(super) struct Review {
    /// Record what has become easier as reviewed, so that the same comparison passes from now on
    #[arg(long)]
    accept: bool,
    /// The file of reviewed changes [default: accepted-changes.toml in NEW's folder]
    #[arg(long, value_name = "FILE")]
    accepted: Option<PathBuf>,
}

impl Review {
    /// Prints a comparison, and fails if it found a loosening that has not been reviewed.
    pub(super) fn report(self, found: Comparison, folder: &Path, format: Format) -> Result<()> {
        let is_named = self.accepted.is_some();
        let file = self.accepted.unwrap_or_else(|| folder.join(Accepted::FILE_NAME));
        let reviewed = if self.accept {
            found.to_accept()
        } else if is_named || file.exists() {
            Accepted::read(&file)?
        } else {
            Accepted::default()
        };
        if self.accept && (file.exists() || !reviewed.is_empty()) {
            reviewed.write(&file)?;
            output::note(&visible(&format!("Recorded the changes in {}.", file.display())));
        }
        report(&found.apart_from(&reviewed), format)
    }
}

impl Policy {
    pub(super) fn run(self, home: &Path) -> Result<()> {
        let bench = Workbench::open(home)?;
        match self {
            Self::Check { policies, plugins, format } => {
                report(&checking::check(&bench, home, &policies.source(home)?, &plugins)?, format)
            }
            Self::Test { policies, cases, all_rules, format } => {
                let source = policies.source(home)?;
                cases.suites(&[&source], PolicySource::cases)?.iter().try_for_each(|suite| {
                    report(&checking::test_policy(&bench, suite, &source, all_rules)?, format)
                })
            }
            Self::Diff { old, new, audit: Some(export), since, format, .. } => {
                report(&checking::replay(&bench, &old, &new, &export, since)?, format)
            }
            Self::Diff { old, new, cases, review, format, .. } => {
                review.report(compare(&bench, &old, &new, &cases)?, new.folder(), format)
            }
        }
    }
}

fn compare(
    bench: &Workbench,
    old: &PolicySource,
    new: &PolicySource,
    cases: &Cases,
) -> Result<Comparison> {
    let has_cases = cases.cases.is_some()
        || old.cases()?.is_some()
        || new.cases()?.is_some()
        || Path::new("cases.toml").exists();
    let suites = if has_cases {
        cases.suites(&[old, new], PolicySource::cases)?
    } else {
        checking::default_cases(bench, old, new)?
    };
    let harness = |suite, source| TestHarness::for_policy(bench, suite, source);
    let pairs = suites.iter().map(|suite| Ok((harness(suite, old)?, harness(suite, new)?)));
    let pairs = pairs.collect::<Result<Vec<_>>>()?;
    checking::compare(&pairs, Some(RuleChanges::new(bench, old, new)?))
}

/// Prints what a check found, and fails if it did.
pub(super) fn report(found: &impl Report, format: Format) -> Result<()> {
    if format.json {
        output::json(found)?;
    } else {
        found.lines().iter().try_for_each(|line| output::print(&visible(line)))?;
    }
    found.outcome()
}
