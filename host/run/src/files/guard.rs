//! The survey of a run, together with the sandboxes that it is enforced in.

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Instant;

use countersign_confine::{Frozen, Sandbox};
use countersign_consent::{Reason, Refusal, Result};
use countersign_disk::io_refusal;
use countersign_policy::FileRules;
use parking_lot::{Mutex, MutexGuard};
use rustix::event::{EventfdFlags, eventfd};

use super::set_aside::{Holding, SetAside};
use super::survey::{Phase, Survey};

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

    /// Does some work with every process of the run told to stop.
    pub(crate) fn while_frozen<T>(&self, work: impl FnOnce() -> T) -> T {
        let sandboxes = self.live();
        let _frozen: Vec<_> = sandboxes.iter().map(|(sandbox, _)| sandbox.freeze()).collect();
        work()
    }

    /// The same, and also returns whether the processes stayed stopped. If they did, nothing that
    /// happened meanwhile was the agent's doing.
    pub(super) fn while_held<T>(&self, work: impl FnOnce() -> T) -> (T, bool) {
        let sandboxes = self.live();
        let frozen: Vec<_> = sandboxes.iter().map(|(sandbox, _)| sandbox.freeze()).collect();
        let has_stopped = frozen.iter().all(Frozen::await_stop);
        let result = work();
        (result, has_stopped && frozen.iter().all(Frozen::has_held))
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

    /// Covers nothing yet, but ends the time in which whatever is found counts as the person's.
    pub(crate) fn stop_accepting(&self) -> Result<()> {
        let mut survey = self.survey();
        let mut removals = Vec::new();
        while !survey.catch_up(&mut removals, Instant::now())? {}
        removals.iter().for_each(|removal| survey.forget_missing(&removal.path));
        survey.phase = Phase::Running;
        survey.found.to_cover.clear();
        Ok(())
    }

    /// Once the run's processes have ended, looks through everything again and sets aside each protected
    /// file that is new. This catches what the watcher had not got to.
    pub(crate) fn last_sweep(&self) -> Result<()> {
        let mut survey = self.survey();
        survey.phase = Phase::Ended;
        let scanned = survey.scan_writable();
        self.set_findings_aside(&mut survey).and(scanned)
    }

    /// Holds the run to a policy that has been trusted since it started.
    pub(crate) fn change_rules(&self, rules: FileRules) -> Result<()> {
        let mut survey = self.survey();
        let accepted_before = survey.accepted.clone();
        let (changed, has_held) = self.while_held(|| {
            // What the new rules restrict is accepted, so the agent's own work has to go first.
            survey.scan_writable()?;
            self.set_findings_aside(&mut survey)?;
            survey.judge.rules = rules;
            let roots = survey.roots.iter().map(|top| top.root.clone()).collect();
            survey.set_roots(roots);
            survey.accepting(Survey::scan)?;
            self.cover_findings(&mut survey).map(drop)
        });
        if !has_held {
            survey.accepted = accepted_before;
            return Err(would_not_freeze());
        }
        changed
    }

    /// Has `write` put a protected file that the person has signed for at `path`, and covers it.
    pub(crate) fn admit(
        &self,
        path: &Path,
        write: impl FnOnce() -> std::io::Result<()>,
    ) -> Result<()> {
        let mut survey = self.survey();
        let (admitted, has_held) = self.while_held(|| {
            // Whatever the agent has put there since must not be accepted along with it.
            survey.revisit(path)?;
            self.set_findings_aside(&mut survey)?;
            let written = write().map_err(|error| io_refusal(path.display(), &error));
            if path.symlink_metadata().is_ok() {
                survey.accepted.insert(path.to_owned());
            }
            survey.revisit(path)?;
            self.cover_findings(&mut survey).and(written)
        });
        if !has_held {
            survey.distrust(path)?;
            self.set_findings_aside(&mut survey)?;
            return Err(would_not_freeze());
        }
        admitted
    }
}

fn would_not_freeze() -> Refusal {
    Reason::SandboxFailed
        .because("a process in the run would not stay frozen while its files were being covered")
}
