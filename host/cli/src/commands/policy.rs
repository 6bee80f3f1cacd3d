//! `policy`.

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use countersign_authoring::checking::{
    self, DefaultCases, PolicySource, Report, Suite, TestHarness,
};
use countersign_consent::text::{listed, quoted, visible};
use countersign_consent::{Reason, Result, ensure};
use countersign_gate::explain::Workbench;

use crate::output::{self, Format};

#[derive(Subcommand)]
pub(super) enum Policy {
    /// Find mistakes in policies, rules that can never match, and files that are not loaded
    Check {
        #[command(flatten)]
        policies: Policies,
        #[command(flatten)]
        format: Format,
    },
    /// Check the verdicts that a file of cases expects
    Test {
        #[command(flatten)]
        policies: Policies,
        #[command(flatten)]
        cases: Cases,
        #[command(flatten)]
        format: Format,
    },
    /// List the calls that a change of policy makes easier or harder; fail if any is easier
    Diff {
        /// A folder of Cedar files, a preset's name, or `trusted` for the policy in force
        old: PolicySource,
        /// The same
        new: PolicySource,
        #[command(flatten)]
        cases: Cases,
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

impl Policy {
    pub(super) fn run(self, home: &Path) -> Result<()> {
        let bench = Workbench::open(home)?;
        match self {
            Self::Check { policies, format } => {
                report(&checking::check(&bench, &policies.source(home)?)?, format)
            }
            Self::Test { policies, cases, format } => {
                let source = policies.source(home)?;
                cases.suites(&[&source], PolicySource::cases)?.iter().try_for_each(|suite| {
                    let harness = TestHarness::for_policy(&bench, suite, &source)?;
                    report(&checking::test(&harness, None)?, format)
                })
            }
            Self::Diff { old, new, cases, format } => diff(&bench, &old, &new, &cases, format),
        }
    }
}

fn diff(
    bench: &Workbench,
    old: &PolicySource,
    new: &PolicySource,
    cases: &Cases,
    format: Format,
) -> Result<()> {
    let compare = |suites: &[Suite]| {
        let harness = |suite, source| TestHarness::for_policy(bench, suite, source);
        let pairs = suites.iter().map(|suite| Ok((harness(suite, old)?, harness(suite, new)?)));
        report(&checking::compare(&pairs.collect::<Result<Vec<_>>>()?)?, format)
    };
    let has_cases = cases.cases.is_some()
        || old.cases()?.is_some()
        || new.cases()?.is_some()
        || Path::new("cases.toml").exists();
    if has_cases {
        return compare(&cases.suites(&[old, new], PolicySource::cases)?);
    }
    let DefaultCases { suites, loosened_rules } = DefaultCases::new(bench, old, new)?;
    compare(&suites)?;
    let detail = format!(
        "the built-in cases do not show the effect of changing {}, which may make calls easier. \
         Add cases for that to a cases.toml.",
        listed(loosened_rules.iter().map(|rule| quoted(rule)))
    );
    ensure!(loosened_rules.is_empty(), Reason::CheckFailed, detail);
    Ok(())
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
