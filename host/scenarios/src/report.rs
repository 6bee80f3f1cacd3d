//! What came of each scenario and step, as data and as text.

use countersign_consent::text::{count, visible};
use countersign_consent::{Reason, Refusal, Result, ensure};
use serde::{Deserialize, Serialize};
use toml::Spanned;

use crate::format::Step;
use crate::scenario::Scenario;

/// Its JSON is the `--json` output.
#[derive(Serialize)]
pub struct Report {
    pub(crate) scenarios: Vec<ScenarioReport>,
}

countersign_consent::words! {
    Status {
        Passed = "passed",
        Failed = "failed",
        /// The scenario has a mistake, or could not be set up.
        Error = "error",
        Skipped = "skipped",
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ScenarioReport {
    pub(crate) file: String,
    pub(crate) name: String,
    pub(crate) status: Status,
    pub(crate) error: Option<String>,
    pub(crate) warnings: Vec<String>,
    pub(crate) seconds: f64,
    pub(crate) steps: Vec<StepReport>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StepReport {
    pub(crate) name: String,
    pub(crate) line: usize,
    pub(crate) status: Status,
    /// How it differed from what it expects.
    pub(crate) failure: Vec<String>,
    /// What happened, whether or not that was expected.
    pub(crate) details: Vec<String>,
    pub(crate) seconds: f64,
}

impl StepReport {
    pub(crate) fn new(name: String, line: usize) -> Self {
        let (failure, details) = Default::default();
        Self { name, line, status: Status::Skipped, failure, details, seconds: 0.0 }
    }
}

impl ScenarioReport {
    /// For a file that could not be read as a scenario.
    pub(crate) fn of_file(file: &str) -> Self {
        let (error, warnings, steps) = Default::default();
        let (file, name) = (file.to_owned(), file.to_owned());
        Self { file, name, status: Status::Skipped, error, warnings, seconds: 0.0, steps }
    }

    pub(crate) fn not_run(scenario: &Scenario) -> Self {
        let step = |it: &Spanned<Step>| StepReport::new(it.get_ref().title(), scenario.line(it));
        let steps = scenario.file.steps.iter().map(step).collect();
        Self { name: scenario.name(), steps, ..Self::of_file(&scenario.source) }
    }

    pub(crate) fn with_error(self, refusal: &Refusal) -> Self {
        Self { status: Status::Error, error: Some(refusal.detail.clone()), ..self }
    }

    /// Changes every text that may name a path.
    pub(crate) fn rewrite(&mut self, change: impl Fn(&str) -> String) {
        let of_steps = self.steps.iter_mut().flat_map(|step| {
            step.failure.iter_mut().chain(&mut step.details).chain([&mut step.name])
        });
        for text in self.error.iter_mut().chain(&mut self.warnings).chain(of_steps) {
            *text = change(text);
        }
    }

    fn lines(&self, verbose: bool) -> Vec<String> {
        let Self { file, name, .. } = self;
        let mut lines = vec![match self.status {
            Status::Passed => {
                format!("ok      {name} ({file}, {})", count(self.steps.len(), "step"))
            }
            Status::Failed => format!("FAILED  {name} ({file})"),
            Status::Error => format!("ERROR   {file}"),
            Status::Skipped => return Vec::new(),
        }];
        lines.extend(self.error.iter().map(|error| format!("  {error}")));
        lines.extend(self.warnings.iter().map(|warning| format!("  warning: {warning}")));
        for (index, step) in self.steps.iter().enumerate() {
            let shown = match step.status {
                Status::Failed if verbose => [&step.details[..], &step.failure].concat(),
                Status::Failed => step.failure.clone(),
                Status::Passed if verbose => step.details.clone(),
                _ => continue,
            };
            let failed = if verbose && step.status == Status::Failed { " FAILED" } else { "" };
            lines.push(format!(
                "  step {}, {} ({file}:{}){failed}",
                index + 1,
                step.name,
                step.line
            ));
            lines.extend(shown.iter().map(|line| format!("    {line}")));
        }
        lines
    }
}

impl Report {
    fn count(&self, status: Status) -> usize {
        self.scenarios.iter().filter(|scenario| scenario.status == status).count()
    }

    /// The report as text that is safe on a terminal.
    pub fn text(&self, verbose: bool) -> String {
        let lines = self.scenarios.iter().flat_map(|scenario| scenario.lines(verbose));
        let mut total = format!("{} passed", count(self.count(Status::Passed), "scenario"));
        let others = [(Status::Failed, "failed"), (Status::Error, "could not start")];
        for (status, words) in others.into_iter().chain([(Status::Skipped, "not run")]) {
            total.extend(
                (self.count(status) > 0).then(|| format!(", {} {words}", self.count(status))),
            );
        }
        lines.chain([total + "."]).map(|line| visible(&line)).collect::<Vec<_>>().join("\n")
    }

    /// A refusal unless every scenario passed.
    pub fn outcome(&self) -> Result<()> {
        let (errors, failed) = (self.count(Status::Error), self.count(Status::Failed));
        let detail = format!("{} could not start", count(errors, "scenario"));
        ensure!(errors == 0, Reason::ConfigInvalid, detail);
        ensure!(failed == 0, Reason::CheckFailed, format!("{} failed", count(failed, "scenario")));
        Ok(())
    }
}
