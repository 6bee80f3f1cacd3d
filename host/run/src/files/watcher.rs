//! Acting on changes to a run's folders as they happen.

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use countersign_consent::{Refusal, Result};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::changes::Removal;
use super::guard::Guard;
use super::survey::Survey;

/// Editors and git replace a file by removing it and making another. The run stays frozen this long
/// for the second step, so that the agent cannot take it.
const TIME_TO_REPLACE: Duration = Duration::from_millis(200);

/// A new protected file is set aside once it has been left alone for a moment, so that the person is
/// shown all of it, but soon in any case.
const QUIET: Duration = Duration::from_millis(40);
const LONGEST_IN_FORCE: Duration = Duration::from_millis(400);

/// If changes come faster than they can be looked at, the run is frozen while the watcher catches up.
/// Otherwise the agent could delay a cover for as long as it liked.
const LONGEST_BEHIND: Duration = Duration::from_millis(25);
const LONGEST_FREEZE: Duration = Duration::from_millis(250);

/// How often [`Watcher::step`] returns when nothing happens.
const IDLE: Duration = Duration::from_millis(500);

pub(crate) struct Watcher<'a> {
    guard: &'a Guard,
    /// New protected files, and when the first and the last change to them was seen.
    waiting: Option<(Vec<PathBuf>, Instant, Instant)>,
}

impl<'a> Watcher<'a> {
    pub(crate) fn new(guard: &'a Guard) -> Self {
        Self { guard, waiting: None }
    }

    /// Waits for changes, and deals with them. Returns the paths that it has covered. Whenever it has
    /// frozen the run, it calls `before_thaw`.
    pub(crate) fn step(&mut self, before_thaw: impl FnOnce(&Survey)) -> Result<Vec<PathBuf>> {
        let guard = self.guard;
        let (inotify, is_behind) = {
            let survey = guard.survey();
            (survey.inotify.clone(), !survey.backlog.is_empty())
        };
        if !is_behind {
            let timeout = if self.waiting.is_some() { QUIET / 4 } else { IDLE };
            wait_for(inotify.as_deref().into_iter().chain([&guard.ended]), timeout);
        }

        let mut survey = guard.survey();
        let (mut removals, mut covered) = (Vec::new(), Vec::new());
        let is_current = survey.catch_up(&mut removals, Instant::now() + LONGEST_BEHIND)?;
        if !is_current || !removals.is_empty() || !survey.found.to_cover.is_empty() {
            covered = guard.while_frozen(|| {
                let mut covered = guard.cover_findings(&mut survey)?;
                survey.catch_up(&mut removals, Instant::now() + LONGEST_FREEZE)?;
                covered.extend(guard.cover_findings(&mut survey)?);
                covered.extend(self.cover_replacements(&mut survey, removals)?);
                before_thaw(&survey);
                Ok::<_, Refusal>(covered)
            })?;
        }

        let now = Instant::now();
        if !survey.found.to_set_aside.is_empty() {
            let (paths, _, last) = self.waiting.get_or_insert_with(|| (Vec::new(), now, now));
            paths.extend(std::mem::take(&mut survey.found.to_set_aside));
            *last = now;
        }
        let is_due = |(_, first, last): &mut (_, Instant, Instant)| {
            now >= *last + QUIET || now >= *first + LONGEST_IN_FORCE
        };
        if let Some((paths, ..)) = self.waiting.take_if(is_due) {
            // The person may have signed for one of them meanwhile.
            let still_new = paths.into_iter().filter(|path| !survey.accepted.contains(path));
            survey.found.to_set_aside = still_new.collect();
            guard.while_frozen(|| guard.set_findings_aside(&mut survey))?;
        }
        Ok(covered)
    }

    /// Whether this is a new protected file that is about to be set aside, or just has been.
    pub(crate) fn is_setting_aside(&self, path: &Path) -> bool {
        let is_waiting = |(paths, ..): &(Vec<PathBuf>, _, _)| paths.iter().any(|it| it == path);
        self.waiting.as_ref().is_some_and(is_waiting) || path.symlink_metadata().is_err()
    }

    /// Gives the person a moment to replace what they have removed. If that is a protected file, it
    /// counts as theirs only if the run has stayed frozen.
    fn cover_replacements(
        &self,
        survey: &mut Survey,
        mut removals: Vec<Removal>,
    ) -> Result<Vec<PathBuf>> {
        let is_whole = |survey: &Survey, removals: &[Removal]| {
            removals.iter().all(|removal| survey.is_restored(&removal.path))
        };
        if is_whole(survey, &removals) {
            return Ok(Vec::new());
        }
        let (covered, has_held) = self.guard.while_held(|| {
            let deadline = Instant::now() + TIME_TO_REPLACE;
            loop {
                // Whatever has made them whole again has to be read after it is seen.
                let was_whole = is_whole(survey, &removals);
                let is_current = survey.catch_up(&mut removals, deadline)?;
                let left = deadline.saturating_duration_since(Instant::now());
                if was_whole || left.is_zero() {
                    return self.guard.cover_findings(survey);
                }
                if is_current && !is_whole(survey, &removals) {
                    wait_for(survey.inotify.as_deref().into_iter(), left);
                }
            }
        });
        for Removal { path, .. } in &removals {
            survey.forget_missing(path);
            if !has_held {
                survey.distrust(path)?;
            }
        }
        covered
    }
}

fn wait_for<'a>(files: impl Iterator<Item = &'a OwnedFd>, timeout: Duration) {
    let mut files: Vec<_> = files.map(|file| PollFd::new(file, PollFlags::IN)).collect();
    // Whether this is cut short or not, the caller goes on to read what there is.
    let _ = poll(&mut files, Timespec::try_from(timeout).ok().as_ref());
}
