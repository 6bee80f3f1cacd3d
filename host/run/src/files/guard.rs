//! The survey of a run, together with the sandboxes that it is enforced in.

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use countersign_confine::Sandbox;
use countersign_consent::Result;
use countersign_disk::io_refusal;
use countersign_policy::FileRules;
use parking_lot::{Mutex, MutexGuard};
use rustix::event::{EventfdFlags, eventfd};

use super::set_aside::{Holding, SetAside};
use super::survey::Survey;

pub(crate) struct Guard {
    survey: Mutex<Survey>,
    sandboxes: Mutex<Vec<Attached>>,
    holding: Holding,
    /// Files that have been set aside, until somebody takes them to ask about them.
    set_aside: Mutex<Vec<SetAside>>,
    /// Becomes readable when the run has ended, so that the watcher stops waiting.
    pub(super) ended: OwnedFd,
}

#[derive(Clone)]
struct Attached {
    sandbox: Weak<Sandbox>,
    /// The hidden files that this one may read.
    revealed: Vec<PathBuf>,
}

impl Guard {
    pub(crate) fn new(survey: Survey, holding: Holding) -> Result<Self> {
        let (sandboxes, set_aside) = Default::default();
        let ended = eventfd(0, EventfdFlags::CLOEXEC)
            .map_err(|error| io_refusal("watching the project", &error.into()))?;
        Ok(Self { survey: Mutex::new(survey), sandboxes, holding, set_aside, ended })
    }

    pub(crate) fn survey(&self) -> MutexGuard<'_, Survey> {
        self.survey.lock()
    }

    /// Mounts every cover in a new sandbox, and will mount later ones there too.
    pub(crate) fn attach(&self, sandbox: &Arc<Sandbox>, revealed: Vec<PathBuf>) -> Result<()> {
        let survey = self.survey();
        let mut covers = survey.mounts_for(survey.covered.keys(), &revealed);
        covers.extend(survey.pins_above_mount_points());
        sandbox.cover(covers)?;
        self.sandboxes.lock().push(Attached { sandbox: Arc::downgrade(sandbox), revealed });
        Ok(())
    }

    fn live(&self) -> Vec<(Arc<Sandbox>, Vec<PathBuf>)> {
        let mut all = self.sandboxes.lock();
        all.retain(|attached| attached.sandbox.strong_count() > 0);
        let live = |Attached { sandbox, revealed }| Some((sandbox.upgrade()?, revealed));
        all.iter().cloned().filter_map(live).collect()
    }

    /// Ends every process of the run, and returns when they are gone.
    pub(crate) fn kill_all(&self) {
        self.live().iter().for_each(|(sandbox, _)| sandbox.kill());
        let _ = rustix::io::write(&self.ended, &1_u64.to_ne_bytes());
    }

    /// Does some work while every process of the run is stopped.
    pub(crate) fn while_frozen<T>(&self, work: impl FnOnce() -> T) -> T {
        let sandboxes = self.live();
        let _frozen: Vec<_> = sandboxes.iter().map(|(sandbox, _)| sandbox.freeze()).collect();
        work()
    }

    /// Mounts the covers that the survey has found the need for.
    pub(super) fn cover_findings(&self, survey: &mut Survey) -> Result<Vec<PathBuf>> {
        let paths: Vec<_> = std::mem::take(&mut survey.found.to_cover).into_iter().collect();
        for (sandbox, revealed) in self.live() {
            match sandbox.cover(survey.mounts_for(paths.iter(), &revealed)) {
                Err(_) if sandbox.is_killed() => {}
                covered => covered?,
            }
        }
        Ok(paths)
    }

    /// Sets aside the new protected files that the survey has found. One failure does not stop the rest.
    pub(super) fn set_findings_aside(&self, survey: &mut Survey) -> Result<()> {
        let mut result = Ok(());
        for path in std::mem::take(&mut survey.found.to_set_aside) {
            match self.holding.take(&path) {
                Ok(taken) => self.set_aside.lock().extend(taken),
                Err(refusal) => result = Err(refusal),
            }
        }
        result
    }

    pub(crate) fn take_set_aside(&self) -> Vec<SetAside> {
        std::mem::take(&mut self.set_aside.lock())
    }

    /// Looks through everything again, and sets aside each protected file that is new. Once the run's
    /// processes have ended, nothing can escape this.
    pub(crate) fn sweep(&self) -> Result<()> {
        self.sweep_with(&mut self.survey())
    }

    fn sweep_with(&self, survey: &mut Survey) -> Result<()> {
        let scanned = survey.scan_writable();
        self.set_findings_aside(survey).and(scanned)
    }

    /// Holds the run to a policy that has been trusted since it started.
    pub(crate) fn change_rules(&self, rules: FileRules) -> Result<()> {
        let mut survey = self.survey();
        self.while_frozen(|| {
            // What the new rules restrict is accepted, so the agent's own work has to go first.
            self.sweep_with(&mut survey)?;
            survey.judge.rules = rules;
            let roots = survey.roots.iter().map(|top| top.root.clone()).collect();
            survey.set_roots(roots);
            survey.accepting(Survey::scan)?;
            self.cover_findings(&mut survey).map(drop)
        })
    }

    /// Has `write` put a protected file that the person has signed for at `path`, and covers it.
    pub(crate) fn admit(
        &self,
        path: &Path,
        write: impl FnOnce() -> std::io::Result<()>,
    ) -> Result<()> {
        let mut survey = self.survey();
        self.while_frozen(|| {
            // Whatever the agent has put there since must not be accepted along with it.
            self.sweep_with(&mut survey)?;
            let written = write().map_err(|error| io_refusal(path.display(), &error));
            if path.symlink_metadata().is_ok() {
                survey.accepted.insert(path.to_owned());
            }
            survey.scan_writable()?;
            self.cover_findings(&mut survey).and(written)
        })
    }
}
