//! Acting on changes to a run's folders as they happen.

use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use countersign_consent::Result;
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

    /// Covers what has changed between the survey and the start of the run. None of it is the agent's.
    pub(crate) fn start(guard: &Guard) -> Result<()> {
        let mut survey = guard.survey();
        let mut removals = Vec::new();
        while survey.catch_up(&mut removals)? {}
        removals.iter().for_each(|removal| survey.forget_missing(&removal.path));
        survey.is_accepting = false;
        survey.found.to_cover.clear();
        Ok(())
    }

    /// Waits for changes, and deals with them. Returns the paths that it has covered. If there are any,
    /// `before_thaw` is called while the run is still frozen.
    pub(crate) fn step(&mut self, before_thaw: impl FnOnce(&Survey)) -> Result<Vec<PathBuf>> {
        let inotify = self.guard.survey().inotify.clone();
        let timeout = if self.waiting.is_some() { QUIET / 4 } else { IDLE };
        wait_for(inotify.as_deref().into_iter().chain([&self.guard.ended]), timeout);

        let guard = self.guard;
        let mut survey = guard.survey();
        let (mut removals, mut covered) = (Vec::new(), Vec::new());
        survey.catch_up(&mut removals)?;
        if !removals.is_empty() || !survey.found.to_cover.is_empty() {
            covered = guard.while_frozen(|| {
                wait_for_replacements(&mut survey, removals)?;
                guard.cover_findings(&mut survey).inspect(|_| before_thaw(&survey))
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
}

fn wait_for_replacements(survey: &mut Survey, mut removals: Vec<Removal>) -> Result<()> {
    let deadline = Instant::now() + TIME_TO_REPLACE;
    loop {
        let is_restored = removals.iter().all(|removal| survey.is_restored(&removal.path));
        let left = deadline.saturating_duration_since(Instant::now());
        // Whatever made them whole again has to be read before the run goes on.
        let has_changed = !removals.is_empty() && survey.catch_up(&mut removals)?;
        if left.is_zero() || (is_restored && !has_changed) {
            break;
        }
        if !has_changed {
            wait_for(survey.inotify.as_deref().into_iter(), left);
        }
    }
    removals.iter().for_each(|removal| survey.forget_missing(&removal.path));
    Ok(())
}

fn wait_for<'a>(files: impl Iterator<Item = &'a OwnedFd>, timeout: Duration) {
    let mut files: Vec<_> = files.map(|file| PollFd::new(file, PollFlags::IN)).collect();
    // Whether this is cut short or not, the caller goes on to read what there is.
    let _ = poll(&mut files, Timespec::try_from(timeout).ok().as_ref());
}
