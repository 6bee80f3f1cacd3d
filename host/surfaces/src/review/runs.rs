//! The Runs tab's first screen: the runs in force, and then the other projects that have checkpoints.

mod changes;
mod checkpoints;
mod diff;
mod restore;
mod sites;
mod terms;

use std::time::{Duration, Instant};

use countersign_consent::Result;
use countersign_consent::text::{count, listed};
use countersign_control::checkpoints::ProjectListing;
use countersign_control::runs::{RunListing, SiteListing, SiteStatus};
use crossterm::event::KeyCode::{self, Char, Enter};

use super::keys::distance;
use super::list::{List, Row};
use super::stack::{Next, Screen};
use super::table::{self, PAGE};
use super::text::{BOLD, CAUTION, DIM, GOOD, PLAIN, centred, paragraph};
use super::view::{Body, Context, Footer, Mode};
use checkpoints::Checkpoints;
use sites::Sites;
use terms::Terms;

/// Listing the projects reads a file for each checkpoint, so it is done less often than the rest.
const PROJECTS_EVERY: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Runs {
    runs: Vec<RunListing>,
    projects: Vec<ProjectListing>,
    projects_read: Option<Instant>,
    projects_failed: bool,
    /// A row's id is its run's grant, or else its project's id.
    list: List,
    is_asking: bool,
}

impl Runs {
    fn run(&self) -> Option<&RunListing> {
        self.runs.iter().find(|run| Some(run.id.as_str()) == self.list.selected.as_deref())
    }

    fn project(&self) -> Option<&ProjectListing> {
        let id = self.run().map(|run| &run.project_id).or(self.list.selected.as_ref())?;
        self.projects.iter().find(|project| project.id == *id)
    }

    fn rows(&self) -> Vec<Row> {
        let saved = |id: &String| self.projects.iter().find(|it| it.id == *id).map(checkpoints_of);
        let running = |run: &RunListing| {
            Row::new(&run.id)
                .cell(format!("{} left", run.time_left), GOOD)
                .cell(&run.actor, PLAIN)
                .cell(&run.program, PLAIN)
                .cell(&run.project, PLAIN)
                .details("project", [&run.project])
                .details("sites", [site_totals(&run.sites)])
                .details("saved", saved(&run.project_id))
                .details("session", &run.session)
        };
        let ended = |project: &ProjectListing| {
            Row::new(&project.id)
                .cell("ended", DIM)
                .cell("", PLAIN)
                .cell("", PLAIN)
                .cell(&project.folder, PLAIN)
                .details("project", [&project.folder])
                .details("saved", [checkpoints_of(project)])
        };
        let has_no_run = |it: &&ProjectListing| self.runs.iter().all(|run| run.project_id != it.id);
        let others = self.projects.iter().filter(has_no_run);
        self.runs.iter().map(running).chain(others.map(ended)).collect()
    }
}

fn checkpoints_of(ProjectListing { checkpoints, .. }: &ProjectListing) -> String {
    let newest = checkpoints.first().map(|it| it.time()).unwrap_or_default();
    format!("{}, last at {newest}", count(checkpoints.len(), "checkpoint"))
}

/// "1 waiting and 2 signed".
fn site_totals(sites: &[SiteListing]) -> String {
    let total = |status: &SiteStatus| match sites.iter().filter(|it| it.status == *status).count() {
        0 => None,
        number => Some(format!("{number} {status}")),
    };
    if sites.is_empty() { "none".into() } else { listed(SiteStatus::ALL.iter().filter_map(total)) }
}

impl Screen for Runs {
    fn reload(&mut self, Context { control, feedback, .. }: &mut Context) -> Result<Next> {
        let (runs, was_running_in) =
            (control.runs.list()?, self.run().map(|it| it.project_id.clone()));
        let is_due = self.projects_read.is_none_or(|read| read.elapsed() >= PROJECTS_EVERY);
        if is_due || runs.len() != self.runs.len() {
            // The runs can be read and ended without their checkpoints.
            let (projects, did_fail) = (control.checkpoints.projects(), self.projects_failed);
            self.projects_failed = projects.is_err();
            match projects {
                Ok(projects) => self.projects = projects,
                Err(_) if did_fail => {}
                Err(refusal) => feedback.warn(refusal),
            }
            self.projects_read = Some(Instant::now());
        }
        self.runs = runs;
        if self.list.reload(self.rows()).is_some() {
            // The selection follows a run that has ended to its project's row.
            self.list.selected =
                was_running_in.filter(|id| self.list.rows.iter().any(|it| it.id == *id));
            if std::mem::take(&mut self.is_asking) {
                feedback.warn("It has ended already.");
            }
        }
        Ok(Next::Stay)
    }

    fn body(&mut self, width: usize, height: usize) -> Body {
        if self.list.rows.is_empty() {
            let words =
                ["No run is in force.", "`countersign run -- claude` starts one in a sandbox."];
            return centred(words, BOLD, width, height).into();
        }
        let headings = ["RUN", "AGENT", "PROGRAM", "PROJECT"];
        table::lines(&mut self.list, &headings, "grants", width, height).into()
    }

    fn footer(&self, width: usize) -> Footer {
        match self.run() {
            Some(RunListing { program, project, .. }) if self.is_asking => {
                let question = format!(
                    "End the run of {program} in {project}? Every process in it is killed."
                );
                let lines = paragraph(&question, CAUTION, width);
                Footer { lines, ..Footer::hints(&[("y", "yes"), ("n", "no")]) }
            }
            Some(_) => Footer::hints(&[
                ("t", "terms"),
                ("s", "sites"),
                ("c", "checkpoints"),
                ("x", "end the run"),
            ]),
            None if self.project().is_some() => {
                Footer::hints(&[("c", "checkpoints"), ("↑↓", "select")])
            }
            None => Footer::default(),
        }
    }

    fn mode(&self) -> Mode {
        if self.is_asking { Mode::Asking } else { Mode::Browsing }
    }

    fn press(&mut self, key: KeyCode, Context { control, feedback, .. }: &mut Context) -> Next {
        let was_asking = std::mem::take(&mut self.is_asking);
        match (key, self.run(), self.project()) {
            (Char('y'), Some(run), _) if was_asking => match control.grants.revoke(run.id.as_str())
            {
                Ok(()) => feedback.notify(&format!("Ended the run of {}.", run.program)),
                Err(refusal) => feedback.warn(refusal),
            },
            _ if was_asking => {}
            (Char('x'), Some(_), _) => self.is_asking = true,
            (Char('t') | Enter, Some(run), _) => return Next::open(Terms::of(run.clone())),
            (Char('s'), Some(run), _) => return Next::open(Sites::of(run.clone())),
            (Char('c') | Enter, _, Some(project)) => return Next::open(Checkpoints::of(project)),
            (Char('c'), Some(_), None) if self.projects_failed => {
                feedback.warn("The checkpoints cannot be read.");
            }
            (Char('c'), Some(_), None) => feedback.warn("Its checkpoint is still being saved."),
            _ => distance(key, PAGE).into_iter().for_each(|by| self.list.step(by)),
        }
        Next::Stay
    }
}
